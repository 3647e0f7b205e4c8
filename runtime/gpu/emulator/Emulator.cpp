// Queued work runs as late as the API allows: only when something waits for it. So host code that reads a
// result, or reuses or releases memory, without waiting goes wrong here every time.
#include "runtime/gpu/emulator/Emulator.h"

#include "runtime/gpu/emulator/Fault.h"
#include "runtime/gpu/emulator/ThreadBlock.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <fstream>
#include <functional>
#include <numeric>

namespace mote::runtime::gpu {

struct OpaqueContext {};

struct OpaqueKernel {
  const abi::emulation::Kernel *code;
  std::byte *shared;
};

struct OpaqueModule {
  std::vector<OpaqueKernel> kernels;
};

struct OpaqueStream {
  std::deque<std::function<void()>> work;
};

struct OpaqueNode {
  size_t number;
};

struct OpaqueGraph {
  std::deque<OpaqueNode> nodes;
  std::vector<emulator::Launch> launches;
};

struct OpaqueReplay {
  std::vector<emulator::Launch> launches;
};

struct OpaqueMarker {
  struct Recording {
    Stream stream;
    std::optional<std::chrono::steady_clock::time_point> reached;
  };
  std::shared_ptr<Recording> last;
};

} // namespace mote::runtime::gpu

namespace mote::emulator {
namespace {

using namespace runtime::gpu;

constexpr Result kInvalidContext = 201, kFaulted = 719;
/// Few multiprocessors make kernels stride over their work even in small tests.
constexpr int kMultiprocessors = 1, kCapability = 90, kVersion = 13000;
constexpr size_t kScratchBytes = 256;

struct State {
  State() {
    if (const char *path = std::getenv("MOTE_EMULATOR_TRACE"))
      trace.open(path);
  }

  std::ofstream trace; ///< Gets a line for each call that costs time.
  OpaqueContext context;
  DeviceMemory memory;
  ThreadBlock block{memory};
  std::string fault; ///< Every call repeats it until the context is released, as after a kernel's crash.
};

State &state() {
  static State only;
  return only;
}

thread_local std::vector<Context> contextStack;

void trace(std::string_view call, const auto &detail) {
  if (std::ofstream &file = state().trace; file.is_open())
    file << call << ' ' << detail << '\n' << std::flush;
}

void require(bool condition, const char *complaint) {
  if (!condition)
    throw Fault(complaint);
}

/// Runs the body of a call that needs a context.
Result attempt(const std::function<void()> &body) {
  try {
    require(!contextStack.empty() && contextStack.back() == &state().context,
            "a call while the context is not current");
    if (state().fault.empty())
      body();
  } catch (const Fault &fault) {
    state().fault = fmt::format("the emulator found a fault: {}", fault.what());
  }
  return state().fault.empty() ? kSuccess : kFaulted;
}

Result enqueue(Stream stream, std::function<void()> work) {
  return attempt([&] {
    require(stream, "work for the default stream, which the others do not wait for");
    stream->work.push_back(std::move(work));
  });
}

void runNext(Stream stream) {
  const std::function<void()> work = std::move(stream->work.front());
  stream->work.pop_front();
  work();
}

void runUntil(const std::shared_ptr<OpaqueMarker::Recording> &recording) {
  while (recording && !recording->reached)
    runNext(recording->stream);
}

template <class T>
T *onHost(T *address, size_t count) {
  return reinterpret_cast<T *>(state().memory.translate(address, count * sizeof(T)));
}

template <class T>
Result create(T **handle) {
  return attempt([&] { *handle = new T; });
}

template <class T>
Result destroy(T *handle) {
  delete handle;
  return attempt([] {});
}

Result loadModule(Module *module, const void *code, unsigned, int *, void **) {
  return attempt([&] {
    auto &image = *static_cast<abi::emulation::Image *>(const_cast<void *>(code));
    image.hooks = ThreadBlock::hooks();
    *module = new OpaqueModule;
    for (const abi::emulation::Kernel &kernel : std::span(image.kernels, image.kernelCount))
      (*module)->kernels.push_back({&kernel, image.shared});
  });
}

Result findKernel(Kernel *kernel, Module module, const char *name) {
  return attempt([&] {
    const auto found = std::ranges::find(module->kernels, std::string_view(name),
                                         [](const OpaqueKernel &candidate) { return candidate.code->name; });
    if (found == module->kernels.end())
      throw Fault(fmt::format("the module has no kernel {}", name));
    *kernel = &*found;
  });
}

Launch describe(const NodeSettings &settings) {
  const auto &[kernel, blocks, threads, sharedBytes, parameters, unused] = settings;
  require(blocks[0] > 0 && blocks[0] <= unsigned(std::numeric_limits<int32_t>::max()),
          "a launch of too few or too many blocks");
  require(threads[0] == kernel->code->threads && (blocks[1] | blocks[2] | threads[1] | threads[2]) == 1,
          "a launch of a shape that the kernel was not compiled for");
  require(sharedBytes <= abi::gpu::kMaxSharedBytes, "a launch with too much shared memory");
  require(kernel->code->argumentBytes <= abi::gpu::kMaxArgumentBytes, "a launch with too large an argument");
  const auto *argument = static_cast<const std::byte *>(parameters[0]);
  return {kernel->code, kernel->shared, {argument, argument + kernel->code->argumentBytes},
          blocks[0],    threads[0],     sharedBytes};
}

void start(const Launch &queued, Stream stream) {
  trace("launch", queued.kernel->name);
  enqueue(stream, [=] { trace("reach", state().block.run(queued)); });
}

Result launch(Kernel kernel, unsigned blocks, unsigned blocksY, unsigned blocksZ, unsigned threads,
              unsigned threadsY, unsigned threadsZ, unsigned sharedBytes, Stream stream, void **parameters,
              void **) {
  return attempt([&] {
    start(describe(
              {kernel, {blocks, blocksY, blocksZ}, {threads, threadsY, threadsZ}, sharedBytes, parameters}),
          stream);
  });
}

Result addNode(Node *node, Graph graph, const Node *after, size_t count, const NodeSettings *settings) {
  return attempt([&] {
    require(graph->nodes.empty() ? count == 0 : count == 1 && *after == &graph->nodes.back(),
            "a graph whose kernels may run in any order");
    *node = &graph->nodes.emplace_back(OpaqueNode{graph->nodes.size()});
    graph->launches.push_back(describe(*settings));
  });
}

Result replay(Replay graph, Stream stream) {
  return attempt([&] {
    trace("replay", graph->launches.size());
    for (const Launch &queued : graph->launches)
      start(queued, stream);
  });
}

Result allocate(Address *address, size_t bytes) {
  const Result result = attempt([&] { *address = state().memory.allocate(bytes); });
  return result == kSuccess && !*address ? kOutOfMemory : result;
}

template <bool ToDevice, bool FromDevice = !ToDevice>
Result copy(void *target, const void *source, size_t bytes, Stream stream) {
  trace(ToDevice ? "upload" : "download", bytes);
  return enqueue(stream, [=] {
    require(DeviceMemory::isDeviceAddress(target) == ToDevice &&
                DeviceMemory::isDeviceAddress(source) == FromDevice,
            "a copy that mixes up host and device addresses");
    std::memcpy(ToDevice ? state().memory.translate(target, bytes) : target,
                FromDevice ? state().memory.translate(source, bytes) : source, bytes);
  });
}

Result waitForStream(Stream stream) {
  return attempt([&] {
    if (!stream->work.empty())
      trace("wait", "for a stream");
    while (!stream->work.empty())
      runNext(stream);
  });
}

/// A wait leaves the device idle, and a pause does not.
Result waitForMarker(Marker marker) {
  return attempt([&] {
    if (!marker->last || marker->last->reached)
      return;
    runUntil(marker->last);
    trace(marker->last->stream->work.empty() ? "wait" : "pause", "for an event");
  });
}

Result recordMarker(Marker marker, Stream stream) {
  trace("record", "an event");
  marker->last = std::make_shared<OpaqueMarker::Recording>(OpaqueMarker::Recording{stream});
  return enqueue(stream,
                 [recording = marker->last] { recording->reached = std::chrono::steady_clock::now(); });
}

Result millisecondsBetween(float *milliseconds, Marker first, Marker last) {
  return attempt([&] {
    require(first->last && first->last->reached && last->last && last->last->reached,
            "the time of an event that has not been reached");
    *milliseconds =
        std::chrono::duration<float, std::milli>(*last->last->reached - *first->last->reached).count();
  });
}

/// Queues a sort or scan, for which CUB takes so many launches, or answers the question of its scratch
/// memory.
const char *enqueueWithScratch(Work &work, int launches, std::function<void(size_t count)> body) {
  if (!work.scratch) {
    work.scratchBytes = kScratchBytes;
    return nullptr;
  }
  while (launches-- > 0)
    trace("launch", "cub");
  const Result result = enqueue(work.stream, [work, body] {
    state().memory.translate(work.scratch, kScratchBytes);
    body(work.count);
  });
  return result == kSuccess ? nullptr : state().fault.c_str();
}

const char *sortPairs(Work &work, const uint64_t *keys, uint64_t *sortedKeys, const int32_t *values,
                      int32_t *sortedValues, int bits) {
  // Two fills, a histogram and its scan; then a fill and a pass for each digit.
  return enqueueWithScratch(work, 4 + 2 * ((bits + 7) / 8), [=](size_t count) {
    require(keys != sortedKeys && values != sortedValues && bits > 0 && bits <= 64,
            "a sort that CUB does not allow");
    const uint64_t *key = onHost(keys, count);
    std::vector<size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](size_t item) { return std::pair(key[item] << (64 - bits), item); });
    std::ranges::transform(order, onHost(sortedKeys, count), [&](size_t item) { return key[item]; });
    std::ranges::transform(order, onHost(sortedValues, count),
                           [value = onHost(values, count)](size_t item) { return value[item]; });
  });
}

const char *runningTotals(Work &work, const int32_t *values, int32_t *totals) {
  return enqueueWithScratch(work, 2, [=](size_t count) {
    std::inclusive_scan(onHost(values, count), onHost(values, count) + count, onHost(totals, count));
  });
}

template <class T>
Result answer(T *question, T value) {
  *question = value;
  return kSuccess;
}

Result popContext(Context *context) {
  if (contextStack.empty())
    return kInvalidContext;
  *context = contextStack.back();
  contextStack.pop_back();
  return kSuccess;
}

constexpr Driver kDriver{
    .name = "CUDA",
    .listDevices = listCudaDevices,
    .version = [](int *version) { return answer(version, kVersion); },
    .init = [](unsigned) { return kSuccess; },
    .errorString = [](Result, const char **text) { return answer(text, state().fault.c_str()); },
    .deviceCount = [](int *count) { return answer(count, 1); },
    .deviceAt = [](int *device, int number) { return answer(device, number); },
    .deviceName = [](char *name, int size,
                     int) { return answer(fmt::format_to_n(name, size - 1, "the CUDA emulator").out, '\0'); },
    .deviceAttribute =
        [](int *value, int which, int) {
          return answer(value, which == kMultiprocessorCount ? kMultiprocessors
                               : which == kCapabilityMajor   ? kCapability / 10
                                                             : kCapability % 10);
        },
    .deviceMemory = [](size_t *bytes, int) { return answer(bytes, DeviceMemory::kBytes); },
    .retainContext = [](Context *context, int) { return answer(context, &state().context); },
    .releaseContext =
        [](int) {
          state().fault.clear();
          return kSuccess;
        },
    .pushContext =
        [](Context context) {
          contextStack.push_back(context);
          return kSuccess;
        },
    .popContext = popContext,
    .loadModule = loadModule,
    .unloadModule = destroy<OpaqueModule>,
    .findKernel = findKernel,
    .launch = launch,
    .allocate = allocate,
    .release = [](Address address) { return attempt([&] { state().memory.release(address); }); },
    .allocatePinned = [](void **memory,
                         size_t bytes) { return attempt([&] { *memory = new std::byte[bytes]; }); },
    .releasePinned =
        [](void *memory) {
          delete[] static_cast<std::byte *>(memory);
          return attempt([] {});
        },
    .upload = copy<true>,
    .download = copy<false>,
    .createStream = [](Stream *stream, unsigned) { return create(stream); },
    .destroyStream = destroy<OpaqueStream>,
    .waitForStream = waitForStream,
    .streamAwait = [](Stream stream, Marker marker,
                      unsigned) { return enqueue(stream, [last = marker->last] { runUntil(last); }); },
    .createMarker = [](Marker *marker, unsigned) { return create(marker); },
    .destroyMarker = destroy<OpaqueMarker>,
    .recordMarker = recordMarker,
    .waitForMarker = waitForMarker,
    .millisecondsBetween = millisecondsBetween,
    .createGraph = [](Graph *graph, unsigned) { return create(graph); },
    .destroyGraph = destroy<OpaqueGraph>,
    .addNode = addNode,
    .createReplay =
        [](Replay *made, Graph graph, unsigned long long) {
          return attempt([&] { *made = new OpaqueReplay{graph->launches}; });
        },
    .destroyReplay = destroy<OpaqueReplay>,
    .changeNode =
        [](Replay graph, Node node, const NodeSettings *settings) {
          return attempt([&] { graph->launches.at(node->number) = describe(*settings); });
        },
    .replay = replay,
    .sortPairs = sortPairs,
    .runningTotals = runningTotals};

} // namespace

const Driver &driver() { return kDriver; }

} // namespace mote::emulator
