#include "python/native/Interruption.h"

namespace mote::python {

using namespace std::chrono_literals;

/// Taking the GIL from a busy thread takes 5 ms.
static constexpr auto kCheckInterval = 100ms;
static constexpr auto kLeastGrace = 2s;

Interruption::Interruption(Clock::duration longest)
    : nextCheck(start + kCheckInterval), expectedEnd(start + 2 * longest) {}

void Interruption::hold(nanobind::python_error error) {
  deadline = held ? Clock::now() : std::max(Clock::now() + kLeastGrace, expectedEnd);
  held.emplace(std::move(error));
}

void Interruption::poll() {
  const Clock::time_point now = Clock::now();
  if (now < nextCheck)
    return;
  nextCheck = now + kCheckInterval;
  runPython([this] {
    if (PyErr_CheckSignals() == 0)
      return;
    nanobind::python_error error;
    if (!held && error.matches(PyExc_KeyboardInterrupt))
      PySys_WriteStderr("mote: stopping after this call; Ctrl-C again stops at once, and loses the state\n");
    throw std::move(error);
  });
  if (Clock::now() >= deadline)
    throw std::runtime_error("interrupted");
}

void Interruption::finish(bool stateIsLost) {
  if (!held)
    return;
  if (stateIsLost)
    held->value().attr("add_note")(
        "The kernel did not finish, so the simulation's state is lost. Call `init`, or load a checkpoint.");
  throw std::move(*held);
}

} // namespace mote::python
