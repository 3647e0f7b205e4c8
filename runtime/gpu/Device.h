// One GPU with a program's kernels loaded. Work is queued on one stream; only what says so waits for it.
// Its context is current only during each call of the driver, so a host and its callbacks keep their own.
#pragma once

#include "runtime/base/FunctionRef.h"
#include "runtime/base/Memory.h"
#include "runtime/gpu/LaunchQueue.h"
#include "runtime/gpu/kernels/Kernels.h"

#include <functional>
#include <map>
#include <memory>
#include <span>

namespace mote::runtime::gpu {

using namespace abi::gpu;
class Device;

/// Something that the driver must be told to release.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

/// Device memory. Releasing it waits for the device.
class DeviceBuffer {
public:
  /// Makes room for at least this much. If it has to grow, its contents are lost.
  template <class T = char>
  T *reserve(Device &device, ByteCount count, const Purpose &purpose) {
    reserveBytes(device, count * sizeof(T), purpose);
    return as<T>();
  }

  template <class T = char>
  T *as() const {
    return static_cast<T *>(memory.get());
  }
  size_t size() const { return memory ? bytes : 0; }

private:
  void reserveBytes(Device &device, ByteCount wanted, const Purpose &purpose);

  Owned<Address> memory;
  size_t bytes = 0;
};

/// Carries bytes to the host on the second stream, while the first goes on.
struct Transfer {
  DeviceBuffer staging;
  Owned<void *> pinned;
  size_t pinnedBytes = 0;
  Owned<Marker> staged, arrived;
};

class Device {
public:
  Device(const Driver &driver, DeviceInfo info, const void *image);
  Device(const Device &) = delete;

  const DeviceInfo &info() const { return properties; }
  Owned<Address> allocate(ByteCount bytes, const Purpose &purpose);
  Owned<void *> allocatePinned(size_t bytes);

  /// Kernels stride over their items, so more blocks than fill the device a few times would gain nothing.
  int64_t maxBlocks() const { return int64_t{16} * properties.multiprocessors; }
  int64_t blocksFor(int64_t items) const;
  struct Shape {
    int64_t blocks, threads = kBlockThreads, sharedBytes = 0;
  };
  void launch(const std::string &kernel, Shape shape, std::span<const std::byte> argument);
  /// Runs one of the kernels of Kernels.h. `items` only sizes the launch.
  template <class Job>
  void run(int64_t items, const Job &job) {
    runBlocks(blocksFor(items), job);
  }
  template <class Job>
  void runBlocks(int64_t blocks, const Job &job) {
    Shape shape{blocks};
    if constexpr (requires { Job::kSharedBytes; })
      shape.sharedBytes = Job::kSharedBytes;
    launch(Job::kName, shape, std::as_bytes(std::span(&job, 1)));
  }

  /// Hands the driver the launches that have been held back.
  void submit() { submitted(); }

  /// These take whole words.
  void fill(Address target, uint32_t word, size_t bytes);
  void copy(Address target, const void *source, size_t bytes);
  /// These wait for all that is queued.
  void upload(Address target, const void *source, size_t bytes);
  void download(void *target, const void *source, size_t bytes);
  template <class T>
  T *upload(DeviceBuffer &target, const std::vector<T> &items, const Purpose &purpose) {
    upload(target.reserve<T>(*this, items.size(), purpose), items.data(), items.size() * sizeof(T));
    return target.as<T>();
  }
  template <class T>
  std::vector<T> download(const T *source, size_t count) {
    std::vector<T> items(count);
    download(items.data(), source, count * sizeof(T));
    return items;
  }
  /// Queues a copy into pinned memory, which is there once the marker is reached.
  void downloadLater(void *pinned, const void *source, size_t bytes, Marker arrived);
  /// One value of 4 or 8 bytes.
  uint64_t readBits(const char *source, int size);
  void writeBits(char *target, int size, uint64_t bits);

  // Sorting.cpp
  /// Room for pairs, which `sort` then sorts into other room. Both last until the next sort.
  Pairs unsorted(int64_t count, const Purpose &purpose);
  Pairs sort(int64_t count, int bits, const Purpose &purpose);
  void runningTotals(const int32_t *values, int32_t *totals, int64_t count, const Purpose &purpose);

  /// Calls `stage` to queue work that fills some bytes, and then sends those on their way.
  std::shared_ptr<Transfer> send(size_t bytes, const Purpose &purpose,
                                 const std::function<void(char *)> &stage);
  const std::byte *receive(const Transfer &transfer);

  Owned<Marker> createMarker();
  void record(Marker marker);
  void await(Marker marker);
  /// Waits for `last`.
  double secondsBetween(Marker first, Marker last);

private:
  void check(Result result, const char *action);
  Result inContext(FunctionRef<Result()> calls);
  /// Calls a function of the driver in the context, and throws if it fails.
  template <class... Parameters>
  void call(const char *action, Result (*function)(Parameters...),
            std::type_identity_t<Parameters>... arguments);
  template <class Handle>
  Owned<Handle> own(Handle handle, std::function<Result(Handle)> release);
  Owned<Stream> createStream();
  /// Gives the stream, with all launches in it.
  Stream submitted();
  Result waitForBothStreams();
  void loadModule(const void *image);
  void runWithScratch(int64_t count, const Purpose &purpose,
                      const std::function<const char *(Work &)> &enqueue);
  void sortByDigits(int64_t count, int bits, const Purpose &purpose);
  /// `room` must hold the sums of the runs, and of their runs, and so on.
  void scanByRuns(const int32_t *values, int32_t *totals, int64_t count, int32_t *room);

  const Driver &driver;
  DeviceInfo properties;
  bool hasFailed = false;
  Owned<Context> context;
  Owned<Module> module;
  Owned<Stream> stream, outputStream;
  std::map<std::string, Kernel> kernels;
  Owned<LaunchQueue *> queue;
  DeviceBuffer keys, values, sortedKeys, sortedValues, scratch, digitCounts;
  std::vector<std::shared_ptr<Transfer>> transfers;

public:
  /// For small jobs whose result the host waits for. They come last, to be released before the context.
  DeviceBuffer question, answer;
};

} // namespace mote::runtime::gpu
