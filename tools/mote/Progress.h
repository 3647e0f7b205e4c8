// Shows on standard error how far a simulation has come: a bar on a terminal, else a line now and then.
#pragma once

#include "runtime/base/Stopwatch.h"
#include "runtime/core/Setting.h"
#include "tools/session/Tell.h"

namespace mote::tool {

/// Three digits at most, as in `840 ms`, `12.5 s` or `3 h 07 min`.
std::string spellSeconds(double seconds);

class Progress {
public:
  Progress();
  ~Progress() { hide(); }

  void start(int64_t done, int64_t frames);
  void update(int64_t done);
  /// A gradient takes the bar over once it has lasted for a while.
  void update(const runtime::GradientProgress &gradient);
  /// Makes way for other text, until the next update.
  void hide();
  double seconds() const { return stopwatch.seconds(); }

private:
  bool isDue();
  void show(double share, const std::string &status);

  bool onTerminal, visible = false;
  int64_t first = 0, latest = 0, total = 0;
  runtime::Stopwatch stopwatch;
  double shownAt = 0, gradientStart = 0;
};

} // namespace mote::tool
