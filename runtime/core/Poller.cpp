#include "runtime/core/Poller.h"

namespace mote::runtime {

static constexpr std::chrono::milliseconds kInterval{10};

void Poller::ask() noexcept {
  if (!host || interruption)
    return;
  const auto now = std::chrono::steady_clock::now();
  if (now < nextQuestion)
    return;
  nextQuestion = now + kInterval;
  try {
    host();
  } catch (...) {
    interruption = std::current_exception();
    isInterrupted.store(true, std::memory_order_release);
  }
}

} // namespace mote::runtime
