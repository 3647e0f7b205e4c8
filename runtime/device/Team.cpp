#include "runtime/device/Team.h"

#include <chrono>
#include <fmt/format.h>
#include <omp.h>
#include <thread>

namespace mote::runtime {
namespace {

constexpr uint32_t kOpen = 2 * Team::kMaxThreads, kHelpers = kOpen - 1, kDismissed = 2 * kOpen,
                   kNextJob = 4 * kOpen;

/// Spins for the usual gap between two jobs, then yields for as long as a task takes, and then sleeps, which
/// frees the core for a thread that has lost its own.
template <class Ready>
uint32_t waitUntil(const std::atomic<uint32_t> &word, Ready ready) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  for (const Clock::time_point start = Clock::now();;) {
    const uint32_t value = word.load(std::memory_order_acquire);
    if (ready(value))
      return value;
    if (const Clock::duration waited = Clock::now() - start; waited > 300us)
      word.wait(value, std::memory_order_relaxed);
    else if (waited > 20us)
      std::this_thread::yield();
  }
}

int chooseSize(int threads) {
  if (threads < 0 || threads > Team::kMaxThreads)
    throw RunError(fmt::format("cannot use {} threads; the limit is {}", threads, Team::kMaxThreads), {});
  return threads ? threads : std::min(omp_get_num_procs(), Team::kMaxThreads);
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

void Team::standBy(FunctionRef<void()> serial) {
  if (standingBy || size() == 1)
    return serial();
  standingBy = true;
  gate.store(0, std::memory_order_relaxed);
  std::exception_ptr exception;
  // If OpenMP grants fewer threads, the shares of the missing ones are stolen.
#pragma omp parallel num_threads(size())
  if (const int thread = omp_get_thread_num(); thread > 0) {
    help(thread);
  } else {
    try {
      serial();
    } catch (...) {
      exception = std::current_exception();
    }
    gate.store(kDismissed, std::memory_order_relaxed);
    gate.notify_all();
  }
  standingBy = false;
  if (exception)
    std::rethrow_exception(exception);
}

void Team::help(int thread) {
  for (uint32_t lastJob = 0;;) {
    uint32_t seen = waitUntil(gate, [&](uint32_t value) {
      return value & kDismissed || (value & kOpen && value / kNextJob != lastJob);
    });
    if (seen & kDismissed)
      return;
    if (!gate.compare_exchange_weak(seen, seen + 1, std::memory_order_acquire))
      continue;
    lastJob = seen / kNextJob;
    work(thread, *job);
    if ((gate.fetch_sub(1, std::memory_order_release) & (kOpen | kHelpers)) == 1)
      gate.notify_all();
  }
}

void Team::share(Body body) {
  job = &body;
  gate.fetch_add(kNextJob + kOpen, std::memory_order_release);
  gate.notify_all();
  work(0, body);
  gate.fetch_sub(kOpen, std::memory_order_relaxed);
  waitUntil(gate, [](uint32_t value) { return (value & kHelpers) == 0; });
}

void Team::forEach(int64_t count, bool shared, Body body, std::span<const int64_t> workBefore) {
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

  standBy([&] { share(body); });

  std::exception_ptr exception;
  for (Share &share : shares)
    if (share.exception)
      exception = std::exchange(share.exception, nullptr);
  if (exception)
    std::rethrow_exception(exception);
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
