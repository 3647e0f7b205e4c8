// Decides when a Python exception, such as that of Ctrl-C, ends a kernel call.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <optional>

namespace mote::python {

/// Ending a call early loses the program's state. So the first exception is held while the call has a chance
/// to finish, and only a second one ends it at once. All members but `runPython` and `poll` need the GIL.
class Interruption {
public:
  using Clock = std::chrono::steady_clock;

  /// Starts to watch a call of a kernel whose longest call so far took `longest`.
  explicit Interruption(Clock::duration longest);

  Clock::duration elapsed() const { return Clock::now() - start; }

  /// Takes the GIL for `body`, and holds what it raises.
  template <class Body>
  void runPython(Body body) {
    const nanobind::gil_scoped_acquire gil;
    try {
      body();
    } catch (nanobind::python_error &error) {
      hold(std::move(error));
    }
  }

  /// Now and then runs Python's signal handlers. Throws if the call must end.
  void poll();
  /// Raises the exception that is held, if there is one.
  void finish(bool stateIsLost);

private:
  void hold(nanobind::python_error error);

  Clock::time_point start = Clock::now(), nextCheck, expectedEnd, deadline = Clock::time_point::max();
  std::optional<nanobind::python_error> held;
};

} // namespace mote::python
