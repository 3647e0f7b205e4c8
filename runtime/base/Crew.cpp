#include "runtime/base/Crew.h"

#include <cfenv>
#include <chrono>
#include <map>
#include <memory>
#include <pthread.h>

namespace mote::runtime {
namespace {

constexpr uint32_t kOpen = 2 * Crew::kMaxThreads, kHelpers = kOpen - 1, kDismissed = 2 * kOpen,
                   kNextJob = 4 * kOpen;

thread_local std::map<int, std::unique_ptr<Crew>> crewsBySize;

/// The child of a fork has none of the helpers, and would wait for ever to join them.
void abandonCrews() {
  for (auto &[size, crew] : crewsBySize)
    std::ignore = crew.release();
}

/// Spins for the usual gap between two jobs, then yields for as long as a task takes, and then sleeps, which
/// frees the core for a thread that has lost its own.
template <class Ready>
uint32_t waitUntil(const std::atomic<uint32_t> &word, Ready ready,
                   const std::function<void()> &whileWaiting = {}) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  for (const Clock::time_point start = Clock::now();;) {
    const uint32_t value = word.load(std::memory_order_acquire);
    if (ready(value))
      return value;
    const Clock::duration waited = Clock::now() - start;
    if (waited > 300us && !whileWaiting) {
      word.wait(value, std::memory_order_relaxed);
    } else if (waited > 300us) {
      // An atomic has no timed wait. Naps of this length are late by a small part of the whole.
      whileWaiting();
      std::this_thread::sleep_for(std::min<Clock::duration>(waited / 64, 1ms));
    } else if (waited > 20us) {
      std::this_thread::yield();
    }
  }
}

} // namespace

Crew &Crew::ofThisThread(int threads) {
  std::unique_ptr<Crew> &crew = crewsBySize[threads];
  if (!crew) {
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, abandonCrews);
    crew = std::make_unique<Crew>(threads);
  }
  return *crew;
}

Crew::Crew(int threads) {
  helpers.reserve(threads);
  try {
    for (int thread = 1; thread < threads; ++thread)
      helpers.emplace_back([this, thread] { help(thread); });
  } catch (const std::system_error &) {
    helpers.shrink_to_fit();
  }
}

Crew::~Crew() {
  gate.store(kDismissed, std::memory_order_relaxed);
  gate.notify_all();
}

void Crew::help(int thread) {
  // A new thread starts with its maker's rounding mode and traps.
  std::fesetenv(FE_DFL_ENV);
  for (uint32_t lastJob = 0;;) {
    uint32_t seen = waitUntil(gate, [&](uint32_t value) {
      return value & kDismissed || (value & kOpen && value / kNextJob != lastJob);
    });
    if (seen & kDismissed)
      return;
    if (!gate.compare_exchange_weak(seen, seen + 1, std::memory_order_acquire))
      continue;
    lastJob = seen / kNextJob;
    (*job)(thread);
    if ((gate.fetch_sub(1, std::memory_order_release) & (kOpen | kHelpers)) == 1)
      gate.notify_all();
  }
}

void Crew::share(FunctionRef<void(int)> work, const std::function<void()> &whileWaiting) {
  // A host's signal handler may run another program from inside a job.
  if (job)
    return work(0);
  job = &work;
  gate.fetch_add(kNextJob + kOpen, std::memory_order_release);
  gate.notify_all();
  work(0);
  gate.fetch_sub(kOpen, std::memory_order_relaxed);
  waitUntil(gate, [](uint32_t value) { return (value & kHelpers) == 0; }, whileWaiting);
  job = nullptr;
}

} // namespace mote::runtime
