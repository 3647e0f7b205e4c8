#include "runtime/base/Team.h"

#include "runtime/base/Allowance.h"
#include "runtime/base/Stopwatch.h"

#include <fmt/format.h>

namespace mote::runtime {
namespace {

int chooseSize(int threads) {
  if (threads < 0 || threads > Team::kMaxThreads)
    throw RunError(fmt::format("cannot use {} threads; the limit is {}", threads, Team::kMaxThreads), {});
  return threads ? threads : std::min(allowedCores(), Team::kMaxThreads);
}

/// The task boundary that is nearest to `part` / `parts` of the work.
int64_t cut(std::span<const int64_t> workBefore, int part, int parts) {
  int64_t goal = workBefore.front() + (workBefore.back() - workBefore.front()) * part / parts;
  auto above = std::ranges::lower_bound(workBefore, goal);
  bool belowIsNearer = above != workBefore.begin() && goal - above[-1] < *above - goal;
  return above - workBefore.begin() - belowIsNearer;
}

} // namespace

Team::Team(int threads) : shares(chooseSize(threads)) {}

void Team::forEach(int64_t count, bool shared, Body body, std::span<const int64_t> workBefore,
                   const std::function<void()> &whileWaiting) {
  if (profile && shared)
    return timeEach(count, body);
  int threads = size();
  if (!shared || threads == 1 || count < 2) {
    for (int64_t task = 0; task < count; ++task)
      body(0, task);
    return;
  }

  uint32_t begin = 0;
  for (int next = 1; next <= threads; ++next) {
    bool even = workBefore.empty() || next == threads;
    auto end = uint32_t(even ? count * next / threads : cut(workBefore, next, threads));
    shares[next - 1].tasks.store({std::exchange(begin, end), end}, std::memory_order_relaxed);
  }

  Crew::ofThisThread(threads).share([&](int thread) { work(thread, body); }, whileWaiting);

  std::exception_ptr exception;
  for (Share &share : shares)
    if (share.exception)
      exception = std::exchange(share.exception, nullptr);
  if (exception)
    std::rethrow_exception(exception);
}

void Team::timeEach(int64_t count, Body body) {
  constexpr double kSharingSeconds = 2e-6;
  const Stopwatch stopwatch;
  double all = 0, longest = 0;
  for (int64_t task = 0; task < count; ++task) {
    body(0, task);
    const double before = std::exchange(all, stopwatch.seconds());
    longest = std::max(longest, all - before);
  }
  profile->taskSeconds += all;
  profile->longestSeconds += longest;
  for (size_t number = 0; const int cores : Profile::kCores)
    profile->secondsOnCores[number++] += std::max(all / cores, longest) + kSharingSeconds;
}

void Team::work(int thread, Body body) noexcept {
  try {
    for (int offset = 0; offset < size(); ++offset) {
      std::atomic<Range> &tasks = shares[(thread + offset) % size()].tasks;
      bool own = offset == 0;
      for (Range left = tasks.load(std::memory_order_relaxed); left.begin < left.end;) {
        Range rest = own ? Range{left.begin + 1, left.end} : Range{left.begin, left.end - 1};
        if (tasks.compare_exchange_weak(left, rest, std::memory_order_relaxed)) {
          body(thread, own ? left.begin : rest.end);
          left = rest;
        }
      }
    }
  } catch (...) {
    shares[thread].exception = std::current_exception();
  }
}

void Team::forRanges(int64_t count, int64_t grain, int64_t cost, FunctionRef<void(int64_t, int64_t)> body) {
  forEach((count + grain - 1) / grain, isWorthSharing(double(count) * double(cost)),
          [&](int, int64_t range) { body(range * grain, std::min(count, (range + 1) * grain)); });
}

} // namespace mote::runtime
