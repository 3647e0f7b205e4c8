// Shares tasks out among threads.
#pragma once

#include "runtime/base/Crew.h"

#include <array>
#include <atomic>
#include <exception>
#include <span>
#include <vector>

namespace mote::runtime {

class Team {
public:
  using Body = FunctionRef<void(int thread, int64_t task)>;
  static constexpr int kMaxThreads = Crew::kMaxThreads;

  /// What the shared work would take on many cores, if its tasks were as quick there as on one.
  struct Profile {
    static constexpr std::array kCores{16, 64};
    /// Of all tasks, and of the longest in each `forEach`.
    double taskSeconds = 0, longestSeconds = 0;
    std::array<double, kCores.size()> secondsOnCores{};
  };

  /// 0 threads means one per core that the process may use.
  explicit Team(int threads);

  int size() const { return int(shares.size()); }
  /// While this is set, the calling thread runs and times all tasks.
  Profile *profile = nullptr;
  /// How many threads work should be cut up for.
  int plannedSize() const { return profile ? Profile::kCores.back() : size(); }

  /// Whether work of roughly this many operations repays sharing, which takes a microsecond.
  bool isWorthSharing(double operations) const { return plannedSize() > 1 && operations >= 32768; }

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
  void timeEach(int64_t count, Body body);

  std::vector<Share> shares;
};

} // namespace mote::runtime
