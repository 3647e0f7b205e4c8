// Fills the driver's table with OpenCL. Kernels reach memory by plain addresses, and the host finds the
// buffer that an address lies in.
#include "runtime/gpu/opencl/OpenCl.h"

#include "runtime/abi/Spirv.h"
#include "runtime/gpu/opencl/Devices.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <ranges>
#include <span>
#include <utility>

namespace mote::runtime::gpu::opencl {
namespace {

// From cl_ext_buffer_device_address, which older headers lack.
constexpr cl_uint kHasAddress = 0x5000, kAddressOfBuffer = 0x5001, kAddressesInUse = 0x5002;

struct ClContext {
  const KnownDevice &device;
  cl_context handle;
  std::map<char *, cl_mem> buffers;
  /// Counts the changes to them.
  uint64_t changes = 0;
  /// Holds an argument that is too large to pass by value.
  cl_mem argument = nullptr;
};

struct ClKernel {
  cl_kernel handle;
  uint64_t argumentBytes, knownChanges = 0;
};

struct ClModule {
  const abi::spirv::Image &image;
  std::map<const char *, cl_program> programs;
  std::deque<ClKernel> kernels;
};

struct ClMarker {
  cl_event last = nullptr;
};

thread_local std::vector<ClContext *> contextStack;
/// What the driver's compiler said of its last failure.
thread_local std::string buildLog;

ClContext &current() { return *contextStack.back(); }

// The table's handles are opaque.
cl_command_queue queueOf(Stream stream) { return reinterpret_cast<cl_command_queue>(stream); }
cl_event &eventOf(Marker marker) { return reinterpret_cast<ClMarker *>(marker)->last; }

Result createContext(Context *context, int handle) {
  const KnownDevice &device = knownDevices().at(handle);
  cl_int error = CL_SUCCESS;
  if (cl_context made = library().clCreateContext(nullptr, 1, &device.id, nullptr, nullptr, &error))
    *context = reinterpret_cast<Context>(new ClContext{device, made});
  return error;
}

Result destroyContext(Context context) {
  const std::unique_ptr<ClContext> last(reinterpret_cast<ClContext *>(context));
  if (last->argument)
    library().clReleaseMemObject(last->argument);
  return library().clReleaseContext(last->handle);
}

const char *findLacking(const abi::spirv::Image &image, const abi::GpuFeatures &features) {
  if (int64_t(image.sharedBytes) > features.sharedBytes)
    return "enough local memory";
  if (image.addsF32 > features.addsF32 || image.addsF64 > features.addsF64)
    return "cl_ext_float_atomics";
  if (image.dividesExactly > features.dividesExactly)
    return "correctly rounded division";
  return image.hasDivergentWarps > features.hasDivergentWarps ? "cl_khr_subgroup_non_uniform_vote" : nullptr;
}

/// Its settings are the log and the log's size.
Result loadModule(Module *module, const void *code, unsigned, int *, void **settings) {
  const auto &image = *static_cast<const abi::spirv::Image *>(code);
  const DeviceInfo &info = current().device.info;
  if (const char *lacking = findLacking(image, info.features)) {
    fmt::format_to_n(static_cast<char *>(settings[0]), reinterpret_cast<size_t>(settings[1]), "{} lacks {}",
                     info.name, lacking);
    return CL_INVALID_DEVICE;
  }
  *module = reinterpret_cast<Module>(new ClModule{image});
  return kSuccess;
}

Result unloadModule(Module module) {
  const std::unique_ptr<ClModule> last(reinterpret_cast<ClModule *>(module));
  for (const ClKernel &kernel : last->kernels)
    library().clReleaseKernel(kernel.handle);
  for (cl_program program : std::views::values(last->programs))
    if (program)
      library().clReleaseProgram(program);
  return kSuccess;
}

Result build(cl_program &program, const abi::spirv::Kernel &kernel) {
  const KnownDevice &device = current().device;
  cl_int error = CL_SUCCESS;
  program = library().clCreateProgramWithIL(current().handle, kernel.module, kernel.moduleBytes, &error);
  if (!program)
    return error;
  error = library().clBuildProgram(
      program, 1, &device.id,
      device.info.features.dividesExactly ? "-cl-fp32-correctly-rounded-divide-sqrt" : "", nullptr, nullptr);
  if (size_t size = 0; error != CL_SUCCESS) {
    library().clGetProgramBuildInfo(program, device.id, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
    buildLog.resize(size);
    library().clGetProgramBuildInfo(program, device.id, CL_PROGRAM_BUILD_LOG, size, buildLog.data(), nullptr);
  }
  return error;
}

/// A module is built only when one of its kernels is first needed.
Result findKernel(Kernel *kernel, Module module, const char *name) {
  ClModule &loaded = *reinterpret_cast<ClModule *>(module);
  const std::span all(loaded.image.kernels, loaded.image.kernelCount);
  const auto found = std::ranges::find(all, std::string_view(name), &abi::spirv::Kernel::name);
  if (found == all.end())
    return CL_INVALID_KERNEL_NAME;
  cl_program &program = loaded.programs[found->module];
  cl_int error = program ? CL_SUCCESS : build(program, *found);
  if (cl_kernel made = error == CL_SUCCESS ? library().clCreateKernel(program, name, &error) : nullptr)
    *kernel = reinterpret_cast<Kernel>(&loaded.kernels.emplace_back(ClKernel{made, found->argumentBytes}));
  return error;
}

Result setArgument(const ClKernel &kernel, const void *argument, Stream stream) {
  if (kernel.argumentBytes <= abi::spirv::kMaxValueBytes)
    return library().clSetKernelArg(kernel.handle, 0, kernel.argumentBytes, argument);
  cl_mem &buffer = current().argument;
  cl_int error = CL_SUCCESS;
  if (!buffer)
    buffer = library().clCreateBuffer(current().handle, CL_MEM_READ_ONLY, abi::gpu::kMaxArgumentBytes,
                                      nullptr, &error);
  if (buffer)
    error = library().clEnqueueWriteBuffer(queueOf(stream), buffer, CL_TRUE, 0, kernel.argumentBytes,
                                           argument, 0, nullptr, nullptr);
  return error != CL_SUCCESS ? error : library().clSetKernelArg(kernel.handle, 0, sizeof(cl_mem), &buffer);
}

/// A driver keeps on the device only what it is told that a kernel may reach.
Result listBuffers(ClKernel &kernel) {
  if (std::exchange(kernel.knownChanges, current().changes) == current().changes)
    return kSuccess;
  const auto all = std::views::keys(current().buffers);
  const std::vector addresses(all.begin(), all.end());
  return library().clSetKernelExecInfo(
      kernel.handle, current().device.hasAddresses ? kAddressesInUse : CL_KERNEL_EXEC_INFO_SVM_PTRS,
      addresses.size() * sizeof(char *), static_cast<const void *>(addresses.data()));
}

Result launch(Kernel which, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
              unsigned sharedBytes, Stream stream, void **parameters, void **) {
  ClKernel &kernel = *reinterpret_cast<ClKernel *>(which);
  for (const Result result :
       {setArgument(kernel, parameters[0], stream), listBuffers(kernel),
        library().clSetKernelArg(kernel.handle, 1, std::max<size_t>(sharedBytes, sizeof(uint64_t)), nullptr)})
    if (result != kSuccess)
      return result;
  const size_t inBlock = threads, inAll = inBlock * blocks;
  return library().clEnqueueNDRangeKernel(queueOf(stream), kernel.handle, 1, nullptr, &inAll, &inBlock, 0,
                                          nullptr, nullptr);
}

Result allocate(Address *address, size_t bytes) {
  ClContext &context = current();
  if (bytes > context.device.mostBufferBytes)
    return kOutOfMemory;
  cl_int error = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  cl_mem buffer = nullptr;
  if (context.device.hasAddresses) {
    const std::array<cl_mem_properties, 3> properties{kHasAddress, CL_TRUE, 0};
    buffer = library().clCreateBufferWithProperties(context.handle, properties.data(), CL_MEM_READ_WRITE,
                                                    bytes, nullptr, &error);
    if (buffer)
      error = library().clGetMemObjectInfo(buffer, kAddressOfBuffer, sizeof(Address),
                                           static_cast<void *>(address), nullptr);
  } else if (*address = library().clSVMAlloc(context.handle, CL_MEM_READ_WRITE, bytes, 0); *address) {
    buffer = library().clCreateBuffer(context.handle, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes,
                                      *address, &error);
  }
  if (error != CL_SUCCESS)
    return error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_HOST_MEMORY ? kOutOfMemory : error;
  context.buffers[static_cast<char *>(*address)] = buffer;
  ++context.changes;
  return kSuccess;
}

Result release(Address address) {
  ClContext &context = current();
  const Result result =
      library().clReleaseMemObject(context.buffers.extract(static_cast<char *>(address)).mapped());
  if (!context.device.hasAddresses)
    library().clSVMFree(context.handle, address);
  ++context.changes;
  return result;
}

template <class Enqueue, class Host>
Result copy(Enqueue enqueue, const void *onDevice, Host *onHost, size_t bytes, Stream stream) {
  char *const address = static_cast<char *>(const_cast<void *>(onDevice));
  const auto &[start, buffer] = *std::prev(current().buffers.upper_bound(address));
  return enqueue(queueOf(stream), buffer, CL_FALSE, address - start, bytes, onHost, 0, nullptr, nullptr);
}

Result createStream(Stream *stream, unsigned) {
  const std::array<cl_queue_properties, 3> properties{CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
  cl_int error = CL_SUCCESS;
  *stream = reinterpret_cast<Stream>(library().clCreateCommandQueueWithProperties(
      current().handle, current().device.id, properties.data(), &error));
  return error;
}

Result dropEvent(Marker marker) {
  return eventOf(marker) ? library().clReleaseEvent(std::exchange(eventOf(marker), nullptr)) : kSuccess;
}

Result recordMarker(Marker marker, Stream stream) {
  dropEvent(marker);
  const Result result = library().clEnqueueMarkerWithWaitList(queueOf(stream), 0, nullptr, &eventOf(marker));
  // Another queue may wait only for what has been flushed.
  return result != kSuccess ? result : library().clFlush(queueOf(stream));
}

Result millisecondsBetween(float *milliseconds, Marker first, Marker last) {
  std::array<cl_ulong, 2> nanoseconds{};
  for (size_t end = 0; Marker marker : {first, last})
    if (const Result result = library().clGetEventProfilingInfo(
            eventOf(marker), CL_PROFILING_COMMAND_END, sizeof(cl_ulong), &nanoseconds[end++], nullptr))
      return result;
  *milliseconds = float(nanoseconds[1] - nanoseconds[0]) / 1e6F;
  return kSuccess;
}

constexpr Driver kDriver{
    .name = "OpenCL",
    .listDevices =
        [](const Driver &) {
          const auto all = std::views::transform(knownDevices(), &KnownDevice::info);
          return std::vector(all.begin(), all.end());
        },
    .errorString =
        [](Result error, const char **text) {
          *text = error == CL_BUILD_PROGRAM_FAILURE && buildLog.size() > 1 ? buildLog.c_str()
                                                                           : nameOfError(error);
          return kSuccess;
        },
    .retainContext = createContext,
    .pushContext =
        [](Context context) {
          contextStack.push_back(reinterpret_cast<ClContext *>(context));
          return kSuccess;
        },
    .popContext =
        [](Context *) {
          contextStack.pop_back();
          return kSuccess;
        },
    .loadModule = loadModule,
    .unloadModule = unloadModule,
    .findKernel = findKernel,
    .launch = launch,
    .allocate = allocate,
    .release = release,
    .allocatePinned =
        [](void **memory, size_t bytes) {
          *memory = new std::byte[bytes];
          return kSuccess;
        },
    .releasePinned =
        [](void *memory) {
          delete[] static_cast<std::byte *>(memory);
          return kSuccess;
        },
    .upload =
        [](Address target, const void *source, size_t bytes, Stream stream) {
          return copy(library().clEnqueueWriteBuffer, target, source, bytes, stream);
        },
    .download =
        [](void *target, const void *source, size_t bytes, Stream stream) {
          return copy(library().clEnqueueReadBuffer, source, target, bytes, stream);
        },
    .createStream = createStream,
    .destroyStream = [](Stream stream) { return library().clReleaseCommandQueue(queueOf(stream)); },
    .waitForStream = [](Stream stream) { return library().clFinish(queueOf(stream)); },
    .streamAwait =
        [](Stream stream, Marker marker, unsigned) {
          return library().clEnqueueBarrierWithWaitList(queueOf(stream), 1, &eventOf(marker), nullptr);
        },
    .createMarker =
        [](Marker *marker, unsigned) {
          *marker = reinterpret_cast<Marker>(new ClMarker);
          return kSuccess;
        },
    .destroyMarker =
        [](Marker marker) {
          const std::unique_ptr<ClMarker> last(reinterpret_cast<ClMarker *>(marker));
          return dropEvent(marker);
        },
    .recordMarker = recordMarker,
    .waitForMarker =
        [](Marker marker) {
          return eventOf(marker) ? library().clWaitForEvents(1, &eventOf(marker)) : kSuccess;
        },
    .millisecondsBetween = millisecondsBetween,
    .destroyContext = destroyContext};

} // namespace
} // namespace mote::runtime::gpu::opencl

const mote::runtime::gpu::Driver &mote::runtime::gpu::loadOpenCl() {
  opencl::library();
  return opencl::kDriver;
}
