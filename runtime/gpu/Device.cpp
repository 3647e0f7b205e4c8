#include "runtime/gpu/Device.h"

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
              fmt::print(stderr, "mote: warning: CUDA cannot release a resource (error {})\n", result);
          }};
}

Device::Device(const Driver &driver, int turn, const void *image)
    : driver(driver), properties(findDevice(driver, turn)) {
  Context primary = nullptr;
  check(driver.retainContext(&primary, properties.handle), "create a context");
  context = own<Context>(primary, [this](Context) { return this->driver.releaseContext(properties.handle); });
  loadModule(image);
  stream = createStream();
  outputStream = createStream();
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

Result Device::waitForBothStreams() {
  const Result result = driver.waitForStream(stream.get());
  return result != kSuccess ? result : driver.waitForStream(outputStream.get());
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

int64_t Device::blocksFor(int64_t items) const {
  return std::min((items - 1) / kBlockThreads + 1, items > 0 ? maxBlocks() : 0);
}

void Device::launch(const std::string &name, int64_t blocks, int64_t sharedBytes, const void *argument) {
  if (blocks == 0)
    return;
  Kernel &kernel = kernels[name];
  if (!kernel)
    call("find a kernel", driver.findKernel, &kernel, module.get(), name.c_str());
  void *parameter = const_cast<void *>(argument);
  call("launch a kernel", driver.launch, kernel, unsigned(blocks), 1, 1, kBlockThreads, 1, 1,
       unsigned(sharedBytes), stream.get(), &parameter, nullptr);
}

void Device::fill(Address target, uint32_t word, size_t bytes) {
  if (bytes)
    call("fill memory", driver.fill, target, word, bytes / sizeof word, stream.get());
}

void Device::copy(Address target, const void *source, size_t bytes) {
  if (bytes)
    call("copy memory", driver.copy, target, source, bytes, stream.get());
}

void Device::upload(Address target, const void *source, size_t bytes) {
  if (bytes)
    call("copy to the device", driver.upload, target, source, bytes, stream.get());
  call("run the kernels", driver.waitForStream, stream.get());
}

void Device::download(void *target, const void *source, size_t bytes) {
  if (bytes)
    call("copy from the device", driver.download, target, source, bytes, stream.get());
  call("run the kernels", driver.waitForStream, stream.get());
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

void Device::runWithScratch(int64_t count, const Purpose &purpose,
                            const std::function<const char *(Work &)> &enqueue) {
  if (count == 0)
    return;
  Work work{nullptr, 0, int(count), stream.get()};
  const auto attempt = [&] {
    const char *error = nullptr;
    check(inContext([&] {
            error = enqueue(work);
            return kSuccess;
          }),
          "enter the context");
    if (error)
      throw std::runtime_error(fmt::format("CUDA cannot sort {}: {}", purpose.name, error));
  };
  attempt();
  work.scratch = scratch.reserve(*this, work.scratchBytes, purpose);
  attempt();
}

Pairs Device::unsorted(int64_t count, const Purpose &purpose) {
  return {keys.reserve<uint64_t>(*this, count, purpose), values.reserve<int32_t>(*this, count, purpose)};
}

Pairs Device::sort(int64_t count, int bits, const Purpose &purpose) {
  const Pairs sorted{sortedKeys.reserve<uint64_t>(*this, count, purpose),
                     sortedValues.reserve<int32_t>(*this, count, purpose)};
  runWithScratch(count, purpose, [&](Work &work) {
    return driver.sortPairs(work, keys.as<uint64_t>(), sorted.keys, values.as<int32_t>(), sorted.values,
                            bits);
  });
  return sorted;
}

void Device::runningTotals(const int32_t *items, int32_t *totals, int64_t count, const Purpose &purpose) {
  runWithScratch(count, purpose, [&](Work &work) { return driver.runningTotals(work, items, totals); });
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
    void *pinned = nullptr;
    call("allocate pinned memory", driver.allocatePinned, &pinned, transfer->staging.size());
    transfer->pinned = own<void *>(pinned, [this](void *owned) {
      const Result waited = waitForBothStreams(), released = driver.releasePinned(owned);
      return waited != kSuccess ? waited : released;
    });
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
  call("copy a frame from the device", driver.waitForMarker, transfer.arrived.get());
  return static_cast<const std::byte *>(transfer.pinned.get());
}

Owned<Marker> Device::createMarker() {
  Marker created = nullptr;
  call("create an event", driver.createMarker, &created, 0);
  return own<Marker>(created, driver.destroyMarker);
}

void Device::record(Marker marker) { call("record an event", driver.recordMarker, marker, stream.get()); }

double Device::secondsBetween(Marker first, Marker last) {
  float milliseconds = 0;
  call("run the kernels", driver.waitForMarker, last);
  call("time a kernel", driver.millisecondsBetween, &milliseconds, first, last);
  return milliseconds / 1e3;
}

} // namespace mote::runtime::gpu
