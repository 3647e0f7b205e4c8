// Shares tasks out among threads.
#pragma once

#include "runtime/base/Crew.h"

#include <atomic>
#include <exception>
#include <span>
#include <vector>

namespace mote::runtime {

class Team {
public:
  using Body = FunctionRef<void(int thread, int64_t task)>;
  static constexpr int kMaxThreads = Crew::kMaxThreads;

  /// 0 threads means one per core that the process may use.
  explicit Team(int threads);

  int size() const { return int(shares.size()); }

  /// Whether work of roughly this many operations repays sharing, which takes a microsecond.
  bool isWorthSharing(double operations) const { return size() > 1 && operations >= 32768; }

  /// Runs tasks 0 to `count` - 1, fewer than 2^32, on the calling thread or shared among all. Each thread
  /// starts on a range of its own, the same from call to call so that its cache stays warm, and then steals
  /// from the ends of the others'. `workBefore` has a running total of the tasks' costs, with `count` + 1
  /// entries; without it they cost the same. An exception from a task is thrown again when all threads have
  /// finished. Crew::share describes `whileWaiting`.
  void forEach(int64_t count, bool shared, Body body, std::span<const int64_t> workBefore = {},
               const std::function<void()> &whileWaiting = {});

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

  void work(int thread, Body body) noexcept;

  std::vector<Share> shares;
};

} // namespace mote::runtime
