#include "tools/mote/Progress.h"

#include <algorithm>
#include <cmath>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utility>

namespace mote::tool {
namespace {

constexpr double kBarIntervalSeconds = 0.1, kLineIntervalSeconds = 5;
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
  first = done;
  total = frames;
  stopwatch = runtime::Stopwatch();
  if (onTerminal && total > done)
    drawBar(done, fmt::format("frame {}/{}", done, total));
}

void Progress::update(int64_t done) {
  const double now = stopwatch.seconds();
  const bool due = now - shownAt >= (onTerminal ? kBarIntervalSeconds : kLineIntervalSeconds);
  if (!due && (visible || !onTerminal))
    return;
  shownAt = now;
  const double rate = static_cast<double>(done - first) / now;
  const std::string status =
      fmt::format("frame {}/{}, {:.{}f} frames/s, {} left", done, total, rate, rate < 1 ? 3 : 1,
                  spellSeconds(static_cast<double>(total - done) / rate));
  if (onTerminal)
    drawBar(done, status);
  else
    tell("{}\n", status);
}

void Progress::drawBar(int64_t done, const std::string &status) {
  // A line that wrapped could not be erased.
  const int columns = terminalColumns() - 1;
  const int cells = std::clamp(columns - static_cast<int>(status.size()) - 3, 0, kMaxBarCells);
  const int filled = static_cast<int>(static_cast<double>(done) / static_cast<double>(total) * cells);
  const std::string line = fmt::format("[{:<{}}] {}", std::string(filled, '='), cells, status);
  tell("{}{}", kEraseLine, line.substr(0, columns));
  visible = true;
}

void Progress::hide() {
  if (std::exchange(visible, false))
    std::fputs(kEraseLine, stderr);
}

} // namespace mote::tool
