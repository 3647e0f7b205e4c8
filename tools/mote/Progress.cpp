#include "tools/mote/Progress.h"

#include <algorithm>
#include <cmath>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utility>

namespace mote::tool {
namespace {

constexpr double kBarIntervalSeconds = 0.1, kLineIntervalSeconds = 5, kGradientPatienceSeconds = 0.5;
constexpr int kMaxBarCells = 30;
constexpr const char *kEraseLine = "\r\x1b[K";

int terminalColumns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

} // namespace

std::string spellSeconds(double seconds) {
  if (seconds < 0.9995e-3)
    return fmt::format("{:.3g} us", seconds * 1e6);
  if (seconds < 0.9995)
    return fmt::format("{:.3g} ms", seconds * 1e3);
  if (seconds < 60)
    return fmt::format("{:.3g} s", seconds);
  const bool hours = seconds >= 3600;
  const double small = std::floor(hours ? seconds / 60 : seconds);
  return fmt::format("{:.0f} {} {:02.0f} {}", std::floor(small / 60), hours ? "h" : "min",
                     std::fmod(small, 60), hours ? "min" : "s");
}

Progress::Progress() : onTerminal(isatty(STDERR_FILENO) != 0) {}

void Progress::start(int64_t done, int64_t frames) {
  first = latest = done;
  total = frames;
  stopwatch = runtime::Stopwatch();
  if (onTerminal && total > done)
    show(double(done) / double(total), fmt::format("frame {}/{}", done, total));
}

bool Progress::isDue() {
  const double now = stopwatch.seconds();
  if (now - shownAt < (onTerminal ? kBarIntervalSeconds : kLineIntervalSeconds) && (visible || !onTerminal))
    return false;
  shownAt = now;
  return true;
}

void Progress::update(int64_t done) {
  latest = done;
  if (!isDue())
    return;
  const double rate = static_cast<double>(done - first) / shownAt;
  show(double(done) / double(total),
       fmt::format("frame {}/{}, {:.{}f} frames/s, {} left", done, total, rate, rate < 1 ? 3 : 1,
                   spellSeconds(static_cast<double>(total - done) / rate)));
}

void Progress::update(const runtime::GradientProgress &gradient) {
  if (!gradient.isBack && gradient.done == 0)
    gradientStart = stopwatch.seconds();
  const double patience = onTerminal ? kGradientPatienceSeconds : kLineIntervalSeconds;
  if (stopwatch.seconds() - gradientStart < patience || !isDue())
    return;
  // The bar fills on the way out, and empties on the way back.
  const int64_t step = gradient.isBack ? gradient.steps - gradient.done : gradient.done;
  show(gradient.steps ? double(step) / double(gradient.steps) : 0,
       fmt::format("{}gradient, way {}, step {}{}", total ? fmt::format("frame {}/{}, ", latest, total) : "",
                   gradient.isBack ? "back" : "out", step,
                   gradient.steps ? fmt::format("/{}", gradient.steps) : ""));
}

void Progress::show(double share, const std::string &status) {
  if (!onTerminal)
    return tell("{}\n", status);
  // A line that wrapped could not be erased.
  const int columns = terminalColumns() - 1;
  const int cells = std::clamp(columns - static_cast<int>(status.size()) - 3, 0, kMaxBarCells);
  const int filled = static_cast<int>(share * cells);
  const std::string line = fmt::format("[{:<{}}] {}", std::string(filled, '='), cells, status);
  tell("{}{}", kEraseLine, line.substr(0, columns));
  visible = true;
}

void Progress::hide() {
  if (std::exchange(visible, false))
    tell("{}", kEraseLine);
}

} // namespace mote::tool
