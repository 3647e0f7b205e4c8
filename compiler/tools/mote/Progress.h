// Shows on standard error how far a simulation has come: a bar on a terminal, else a line now and then.
#pragma once

#include "compiler/tools/mote/Executable.h"

#include <fmt/format.h>

namespace mote::tool {

/// Writes to standard error. Unlike fmt::print it does not throw, so a run can end well after its terminal.
template <class... Arguments>
void tell(fmt::format_string<Arguments...> format, Arguments &&...arguments) {
  std::fputs(fmt::format(format, std::forward<Arguments>(arguments)...).c_str(), stderr);
}

/// Three digits at most, as in `840 ms`, `12.5 s` or `3 h 07 min`.
std::string spellSeconds(double seconds);

class Progress {
public:
  Progress();
  ~Progress() { hide(); }

  void start(int64_t done, int64_t frames);
  void update(int64_t done);
  /// Makes way for other text, until the next update.
  void hide();
  double seconds() const { return stopwatch.seconds(); }

private:
  void drawBar(int64_t done, const std::string &status);

  bool onTerminal, visible = false;
  int64_t first = 0, total = 0;
  Stopwatch stopwatch;
  double shownAt = 0;
};

} // namespace mote::tool
