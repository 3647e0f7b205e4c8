#include "runtime/output/Plot.h"

#include "runtime/output/Canvas.h"
#include "runtime/output/View.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace mote::io {
namespace {

using runtime::FieldData;

constexpr int64_t kMostGraphs = 16, kMostLines = 9;
constexpr int kGraphWidth = 600, kGraphHeight = 210, kLeft = 96, kRight = 28, kTop = 26, kBottom = 34;
constexpr Color kRule{36, 43, 56};
constexpr std::array<Color, kMostLines> kLineColors{{{58, 170, 244},
                                                     {248, 150, 48},
                                                     {104, 204, 92},
                                                     {228, 104, 196},
                                                     {240, 220, 90},
                                                     {150, 130, 250},
                                                     {240, 90, 90},
                                                     {90, 220, 200},
                                                     {200, 200, 200}}};

/// A range with round ends, and round numbers along it.
class Axis {
public:
  Axis(const FieldData &data, int64_t rows, int64_t lines) {
    constexpr double kLargest = 1e300;
    std::optional<Range> found;
    for (int64_t row = 0; row < rows; ++row)
      for (int64_t line = 0; line < lines; ++line)
        if (const double value = entryAt(data, row * entryCount(data.field) + line);
            std::abs(value) < kLargest)
          widen(found, {value, value});
    range = found.value_or(Range());
    // Rounding errors should not fill a graph.
    if (const double size = std::abs(range.middle()); range.size() <= std::max(1e-5 * size, 1 / kLargest)) {
      const double margin = size > 1 / kLargest ? size / 100 : 1;
      range = {range.low - margin, range.high + margin};
    }
    step = std::pow(10, std::floor(std::log10(range.size() / 3)));
    step *= range.size() > 15 * step ? 5 : range.size() > 6 * step ? 2 : 1;
    range = {std::floor(range.low / step + 1e-6) * step, std::ceil(range.high / step - 1e-6) * step};
  }

  /// From 0 to 1, or NaN for a value that cannot be drawn.
  float share(double value) const {
    const double along = (value - range.low) / range.size();
    return along > -0.01 && along < 1.01 ? float(along) : NAN;
  }

  template <class Visit>
  void forEachTick(Visit visit) const {
    for (int64_t tick = std::llround(range.low / step); tick <= std::llround(range.high / step); ++tick)
      visit(share(double(tick) * step), fmt::format("{:.7g}", double(tick) * step));
  }

private:
  Range range;
  double step;
};

void drawGraph(Canvas &canvas, Pixel corner, const FieldData &clock, const FieldData &data, int64_t rows) {
  const int64_t entries = entryCount(data.field), lines = std::min(entries, kMostLines);
  const Axis across(clock, rows, 1), up(data, rows, lines);
  const auto place = [&](float x, float y) {
    return Pixel{corner.x + kLeft + x * (kGraphWidth - kLeft - kRight),
                 corner.y + kGraphHeight - kBottom - y * (kGraphHeight - kTop - kBottom)};
  };
  const auto label = [&](Pixel at, const std::string &text, float shareLeft, Color color = kText) {
    canvas.drawText(int(at.x - shareLeft * float(Canvas::widthOf(text))), int(at.y), text, color);
  };
  across.forEachTick([&](float x, const std::string &text) {
    canvas.drawLine(place(x, 0), place(x, 1), kRule);
    label({place(x, 0).x, place(x, 0).y + 7}, text, 0.5F);
  });
  up.forEachTick([&](float y, const std::string &text) {
    canvas.drawLine(place(0, y), place(1, y), kRule);
    label({place(0, y).x - 6, place(0, y).y - 4}, text, 1);
  });
  label({place(0.5F, 0).x, place(0, 0).y + 20}, clock.field.name, 0.5F);

  Pixel title{place(0, 1).x, corner.y + 10};
  for (int64_t line = 0; line < lines; ++line) {
    const std::string name = abi::nameEntry(line == 0 ? data.field.name : "", data.field.shape, line) + " ";
    label(title, name, 0, kLineColors[line]);
    title.x += float(Canvas::widthOf(name));
    Pixel last{NAN, NAN};
    for (int64_t row = 0; row < rows; ++row) {
      const Pixel next = place(across.share(entryAt(clock, row * entryCount(clock.field))),
                               up.share(entryAt(data, row * entries + line)));
      if (std::abs(next.x - last.x) + std::abs(next.y - last.y) < 0.5F)
        continue;
      if (!std::isnan(next.x + next.y))
        std::isnan(last.x + last.y) ? canvas.drawDisc(next, 1.5F, kLineColors[line])
                                    : canvas.drawLine(last, next, kLineColors[line]);
      last = next;
    }
  }
}

} // namespace

Image plot(const runtime::Snapshot &rows) {
  const int graphs = int(std::clamp<int64_t>(std::ssize(rows.fields) - 1, 1, kMostGraphs)),
            across = graphs > 3 ? 2 : 1;
  Canvas canvas(across * kGraphWidth, (graphs + across - 1) / across * kGraphHeight, kBackdrop);
  for (int graph = 0; graph < graphs; ++graph) {
    const int column = graph % across, row = graph / across;
    drawGraph(canvas, {float(column * kGraphWidth), float(row * kGraphHeight)}, rows.fields.front(),
              rows.fields[std::min<size_t>(graph + 1, rows.fields.size() - 1)], rows.count);
  }
  return std::move(canvas.image);
}

} // namespace mote::io
