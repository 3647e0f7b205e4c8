// The threads that run parallel work.
#pragma once

#include "runtime/device/FunctionRef.h"
#include "runtime/device/Memory.h"

#include <atomic>
#include <exception>
#include <span>
#include <vector>

namespace mote::runtime {

class Team {
public:
  using Body = FunctionRef<void(int thread, int64_t task)>;
  static constexpr int kMaxThreads = 1024;

  /// 0 threads means one per core.
  explicit Team(int threads);

  int size() const { return int(shares.size()); }

  /// Whether work of roughly this many operations repays sharing, which takes a microsecond.
  bool isWorthSharing(double operations) const { return size() > 1 && operations >= 32768; }

  /// Runs `serial` on this thread while the others stand by for the work that it shares out. Unlike a fork
  /// and join, sharing then waits for no thread that has not begun a task, so one that has no core holds
  /// nothing up.
  void standBy(FunctionRef<void()> serial);

  /// Runs tasks 0 to `count` - 1, fewer than 2^32, on the calling thread or shared among all. Each thread
  /// starts on a range of its own, the same from call to call so that its cache stays warm, and then steals
  /// from the ends of the others'. `workBefore` has a running total of the tasks' costs, with `count` + 1
  /// entries; without it they cost the same. An exception from a task is thrown again when all threads have
  /// finished.
  void forEach(int64_t count, bool shared, Body body, std::span<const int64_t> workBefore = {});

  /// Cuts 0 to `count` - 1 into ranges of `grain` items, of roughly `cost` operations each.
  void forRanges(int64_t count, int64_t grain, int64_t cost,
                 FunctionRef<void(int64_t begin, int64_t end)> body);

private:
  struct alignas(8) Range {
    uint32_t begin, end;
  };
  struct alignas(2 * kCacheLineBytes) Share {
    std::atomic<Range> tasks;
    std::exception_ptr exception;
  };

  void help(int thread);
  void work(int thread, Body body) noexcept;
  void share(Body body);

  std::vector<Share> shares;
  bool standingBy = false;
  /// A job's number, whether the helpers may go, whether they may still join the job, and how many are in it.
  alignas(2 * kCacheLineBytes) std::atomic<uint32_t> gate = 0;
  const Body *job = nullptr;
};

} // namespace mote::runtime
