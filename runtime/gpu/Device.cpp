#include "runtime/gpu/Device.h"

#include "runtime/base/Box.h"

#include <fmt/format.h>

namespace mote::runtime::gpu {

void DeviceBuffer::reserveBytes(Device &device, ByteCount wanted, const Purpose &purpose) {
  if (memory && wanted <= bytes)
    return;
  // Something that has grown once tends to go on growing. The driver refuses to allocate nothing.
  wanted = std::max<ByteCount>({wanted, size() + size() / 2, 1});
  memory.reset();
  memory = device.allocate(wanted, purpose);
  bytes = size_t(wanted);
}

void Device::check(Result result, const char *action) {
  hasFailed |= result != kSuccess;
  gpu::check(driver, result, action);
}

Result Device::inContext(FunctionRef<Result()> calls) {
  if (const Result entered = driver.pushContext(context.get()); entered != kSuccess)
    return entered;
  Context ours = nullptr;
  const Result result = calls(), left = driver.popContext(&ours);
  return result != kSuccess ? result : left;
}

template <class... Parameters>
void Device::call(const char *action, Result (*function)(Parameters...),
                  std::type_identity_t<Parameters>... arguments) {
  check(inContext([&] { return function(arguments...); }), action);
}

template <class Handle>
Owned<Handle> Device::own(Handle handle, std::function<Result(Handle)> release) {
  return {handle, [this, release](Handle owned) {
            // A destructor cannot throw, and after one error a driver tends to repeat it for every call.
            const Result result =
                std::is_same_v<Handle, Context> ? release(owned) : inContext([&] { return release(owned); });
            if (result != kSuccess && !std::exchange(hasFailed, true))
              fmt::print(stderr, "mote: warning: {} cannot release a resource (error {})\n", driver.name,
                         result);
          }};
}

Device::Device(const Driver &driver, DeviceInfo info, const void *image)
    : driver(driver), properties(std::move(info)) {
  Context primary = nullptr;
  check(driver.retainContext(&primary, properties.handle), "create a context");
  context = own<Context>(primary, [this, &driver](Context owned) {
    return driver.destroyContext ? driver.destroyContext(owned) : driver.releaseContext(properties.handle);
  });
  loadModule(image);
  stream = createStream();
  outputStream = createStream();
  queue = own<LaunchQueue *>(new LaunchQueue(driver), [this, &driver](LaunchQueue *owned) {
    const std::unique_ptr<LaunchQueue> last(owned);
    const Result waited = driver.waitForStream(stream.get()), released = last->releaseGraphs();
    return waited != kSuccess ? waited : released;
  });
}

void Device::loadModule(const void *image) {
  std::array<char, 4096> log{};
  std::array options{kErrorLog, kErrorLogBytes};
  std::array<void *, 2> settings{log.data(), reinterpret_cast<void *>(log.size() - 1)};
  Module loaded = nullptr;
  const Result result = inContext(
      [&] { return driver.loadModule(&loaded, image, options.size(), options.data(), settings.data()); });
  check(result, fmt::format("load the kernels{}{}", log[0] ? ": " : "", log.data()).c_str());
  module = own<Module>(loaded, driver.unloadModule);
}

Owned<Stream> Device::createStream() {
  Stream created = nullptr;
  call("create a stream", driver.createStream, &created, kNonBlockingStream);
  return own<Stream>(created, driver.destroyStream);
}

Stream Device::submitted() {
  check(inContext([&] { return queue->submit(stream.get()); }), "launch a kernel");
  return stream.get();
}

Result Device::waitForBothStreams() {
  Result result = queue->submit(stream.get());
  for (const Owned<Stream> *which : {&stream, &outputStream})
    if (const Result waited = driver.waitForStream(which->get()); result == kSuccess)
      result = waited;
  return result;
}

Owned<Address> Device::allocate(ByteCount bytes, const Purpose &purpose) {
  constexpr double kGibibyte = 1 << 30;
  Address address = nullptr;
  const Result result = bytes > properties.memoryBytes
                            ? kOutOfMemory
                            : inContext([&] { return driver.allocate(&address, size_t(bytes)); });
  if (result == kOutOfMemory)
    throw RunError(fmt::format("out of memory: {} needs {} bytes ({:.1f} GiB), and {} has {:.1f} GiB in all",
                               purpose.name, bytes, double(bytes) / kGibibyte, properties.name,
                               double(properties.memoryBytes) / kGibibyte),
                   purpose.trace);
  check(result, "allocate memory");
  return own<Address>(address, [this](Address owned) {
    const Result waited = waitForBothStreams(), released = driver.release(owned);
    return waited != kSuccess ? waited : released;
  });
}

Owned<void *> Device::allocatePinned(size_t bytes) {
  void *pinned = nullptr;
  call("allocate pinned memory", driver.allocatePinned, &pinned, bytes);
  return own<void *>(pinned, [this](void *owned) {
    const Result waited = waitForBothStreams(), released = driver.releasePinned(owned);
    return waited != kSuccess ? waited : released;
  });
}

int64_t Device::blocksFor(int64_t items) const {
  return std::min((items - 1) / kBlockThreads + 1, items > 0 ? maxBlocks() : 0);
}

void Device::launch(const std::string &name, Shape shape, std::span<const std::byte> argument) {
  if (shape.blocks == 0)
    return;
  Kernel &kernel = kernels[name];
  if (!kernel)
    call("load a kernel", driver.findKernel, &kernel, module.get(), name.c_str());
  if (queue->add({kernel,
                  unsigned(shape.blocks),
                  unsigned(shape.threads),
                  unsigned(shape.sharedBytes),
                  {argument.begin(), argument.end()}}))
    submitted();
}

// Unlike the driver's fills and copies, kernels can join a graph.
void Device::fill(Address target, uint32_t word, size_t bytes) {
  run(ceilDiv(int64_t(bytes), 16), CopyWords{static_cast<char *>(target), nullptr, int64_t(bytes / 4), word});
}

void Device::copy(Address target, const void *source, size_t bytes) {
  run(ceilDiv(int64_t(bytes), 16),
      CopyWords{static_cast<char *>(target), static_cast<const char *>(source), int64_t(bytes / 4)});
}

void Device::upload(Address target, const void *source, size_t bytes) {
  if (bytes)
    call("copy to the device", driver.upload, target, source, bytes, submitted());
  call("run the kernels", driver.waitForStream, submitted());
}

void Device::download(void *target, const void *source, size_t bytes) {
  if (bytes)
    call("copy from the device", driver.download, target, source, bytes, submitted());
  call("run the kernels", driver.waitForStream, submitted());
}

void Device::downloadLater(void *pinned, const void *source, size_t bytes, Marker arrived) {
  call("copy from the device", driver.download, pinned, source, bytes, submitted());
  record(arrived);
}

uint64_t Device::readBits(const char *source, int size) {
  uint64_t bits = 0;
  download(&bits, source, size);
  return bits;
}

void Device::writeBits(char *target, int size, uint64_t bits) {
  // Unlike an upload, a fill need not be waited for.
  for (int byte = 0; byte < size; byte += 4)
    fill(target + byte, uint32_t(bits >> 8 * byte), 4);
}

std::shared_ptr<Transfer> Device::send(size_t bytes, const Purpose &purpose,
                                       const std::function<void(char *)> &stage) {
  const auto idle = std::ranges::find(transfers, 1, &std::shared_ptr<Transfer>::use_count);
  std::shared_ptr<Transfer> transfer =
      idle != transfers.end() ? *idle
                              : transfers.emplace_back(std::make_shared<Transfer>(
                                    Transfer{.staged = createMarker(), .arrived = createMarker()}));
  // It may have been given up on its way.
  receive(*transfer);
  stage(transfer->staging.reserve(*this, bytes, purpose));
  if (transfer->pinnedBytes < transfer->staging.size()) {
    transfer->pinned = allocatePinned(transfer->staging.size());
    transfer->pinnedBytes = transfer->staging.size();
  }
  record(transfer->staged.get());
  call("order the streams", driver.streamAwait, outputStream.get(), transfer->staged.get(), 0);
  if (bytes)
    call("copy a frame from the device", driver.download, transfer->pinned.get(), transfer->staging.as(),
         bytes, outputStream.get());
  call("record an event", driver.recordMarker, transfer->arrived.get(), outputStream.get());
  return transfer;
}

const std::byte *Device::receive(const Transfer &transfer) {
  await(transfer.arrived.get());
  return static_cast<const std::byte *>(transfer.pinned.get());
}

Owned<Marker> Device::createMarker() {
  Marker created = nullptr;
  call("create an event", driver.createMarker, &created, 0);
  return own<Marker>(created, driver.destroyMarker);
}

void Device::record(Marker marker) { call("record an event", driver.recordMarker, marker, submitted()); }

void Device::await(Marker marker) { call("run the kernels", driver.waitForMarker, marker); }

double Device::secondsBetween(Marker first, Marker last) {
  float milliseconds = 0;
  await(last);
  call("time a kernel", driver.millisecondsBetween, &milliseconds, first, last);
  return milliseconds / 1e3;
}

} // namespace mote::runtime::gpu
