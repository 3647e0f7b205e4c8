#include "tools/mote/StopSignals.h"

#include "tools/session/Launch.h"

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <string_view>
#include <tuple>
#include <unistd.h>

namespace mote::tool {
namespace {

using Clock = std::chrono::steady_clock;

/// `timeout` signals its child and then their group, so one request can arrive twice.
constexpr std::chrono::milliseconds kEchoTime{50};

std::atomic<bool> answers;
std::atomic<int> firstSignal;
std::atomic<Clock::time_point> firstArrival = Clock::time_point::max();

void dieOf(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void answer() {
  std::string_view text =
      "\nmote: stopping at the end of this frame; a second signal stops at once, and loses "
      "what came after the last checkpoint\n";
  // A terminal's line holds the bar.
  text.remove_prefix(isatty(STDERR_FILENO) ? 0 : 1);
  std::ignore = write(STDERR_FILENO, text.data(), text.size());
}

void handle(int signal) {
  const int interruptedErrno = errno;
  if (int none = 0; firstSignal.compare_exchange_strong(none, signal)) {
    firstArrival = Clock::now();
    // The same signal may have ended the reader of a pipe, as in `mote run ... | tee log`.
    std::signal(SIGPIPE, SIG_IGN);
    if (answers)
      answer();
  } else if (signal != SIGHUP && Clock::now() - kEchoTime > firstArrival.load()) {
    // A terminal and its shell each send SIGHUP, so that never counts as a second.
    dieOf(signal);
  }
  errno = interruptedErrno;
}

} // namespace

void deferStopSignals() {
  answers = isFirstLaunched();
  std::signal(SIGINT, handle);
  std::signal(SIGTERM, handle);
  // `nohup` has had it ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN)
    std::signal(SIGHUP, handle);
}

bool isStopRequested() { return firstSignal != 0; }

void raiseDeferredSignal() {
  if (!isStopRequested())
    return;
  leaveRanks();
  dieOf(firstSignal);
}

} // namespace mote::tool
