// Threads that wait to help the one that made them.
#pragma once

#include "runtime/base/FunctionRef.h"
#include "runtime/base/Memory.h"

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

namespace mote::runtime {

class Crew {
public:
  static constexpr int kMaxThreads = 1024;

  /// The calling thread's crew of `threads`, itself included. Programs that take turns on a thread share it.
  static Crew &ofThisThread(int threads);

  /// Makes do with fewer helpers if the system grants no more.
  explicit Crew(int threads);
  ~Crew();

  /// Calls `work(0)`, while each helper that gets there before that ends calls it with its own number. Unlike
  /// a fork and join, this waits for no thread that has not begun, so one that has no core holds nothing up.
  /// If the helpers then take long, it calls `whileWaiting` now and then. Neither may throw.
  void share(FunctionRef<void(int thread)> work, const std::function<void()> &whileWaiting = {});

private:
  void help(int thread);

  /// One word, so that a helper can join just the job that it saw, and sleep on it. Bits 0 to 10 count the
  /// helpers in the job, 11 says that they may still join, 12 dismisses them, and the rest number the job.
  alignas(2 * kCacheLineBytes) std::atomic<uint32_t> gate = 0;
  const FunctionRef<void(int)> *job = nullptr;
  std::vector<std::jthread> helpers;
};

} // namespace mote::runtime
