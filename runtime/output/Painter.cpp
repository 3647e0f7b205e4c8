#include "runtime/output/Painter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace mote::io {
namespace {

constexpr int kViewPixels = 560, kMargin = 14, kLegendRow = 18, kScalePixels = 120;
constexpr size_t kMaxLegendRows = 6;
constexpr Color kBackdrop{16, 20, 28}, kFloor{30, 36, 48}, kShadow{20, 24, 33}, kEdge{70, 80, 98},
    kText{190, 198, 210};

using Ramp = std::array<Color, 5>;
/// Each set has a hue of its own, which brightens with the value.
constexpr std::array<Ramp, 5> kSetRamps = {{
    {{{28, 84, 196}, {24, 138, 232}, {58, 192, 244}, {158, 232, 250}, {255, 255, 255}}},
    {{{196, 84, 28}, {232, 124, 32}, {248, 168, 56}, {252, 212, 110}, {255, 246, 190}}},
    {{{28, 132, 76}, {48, 168, 84}, {104, 204, 92}, {170, 230, 120}, {228, 252, 184}}},
    {{{150, 52, 160}, {192, 68, 180}, {228, 104, 196}, {246, 156, 214}, {255, 214, 238}}},
    {{{112, 116, 126}, {144, 148, 156}, {178, 180, 186}, {210, 212, 216}, {242, 242, 244}}},
}};
constexpr Ramp kGridRamp = {{{12, 8, 38}, {88, 20, 110}, {186, 54, 86}, {248, 142, 16}, {252, 250, 170}}};

/// Turned 30 degrees about y and tilted by 25.
constexpr std::array<std::array<double, 3>, 3> kOblique = {
    {{0.8660, 0, -0.5}, {-0.2113, 0.9063, -0.3660}, {0.4532, 0.4226, 0.7849}}};

} // namespace

Painter::Painter(const Film &film) : film(film), box(chooseBox(film)), values(chooseValues(film)) {
  if (film.dimensions() == 1)
    box[1] = {0, box[0].size() / 2};
  if (film.dimensions() == 3)
    axes = kOblique;
  fitView();
  for (size_t layer = 0; layer < film.layerNames().size(); ++layer) {
    const double spacing = spacingOf(film, layer) * pixelsPerUnit;
    const double radius = spacing > 0 ? spacing * (film.dimensions() == 3 ? 0.7 : 0.55) : INFINITY;
    radii.push_back(static_cast<float>(std::clamp(radius, 1.2, film.dimensions() == 1 ? 2.5 : 7)));
  }
  stage = Canvas(width, viewHeight + static_cast<int>(std::min(radii.size(), kMaxLegendRows)) * kLegendRow,
                 kBackdrop);
  if (film.dimensions() == 3)
    paintFloor(stage);
}

void Painter::fitView() {
  std::array<double, 2> extent{};
  for (int direction = 0; direction < 2; ++direction)
    for (int axis = 0; axis < 3; ++axis)
      extent[direction] += std::abs(axes[direction][axis]) * box[axis].size();
  pixelsPerUnit = kViewPixels / std::max(extent[0], extent[1]);
  width = kViewPixels + 2 * kMargin;
  viewHeight = static_cast<int>(std::ceil(extent[1] * pixelsPerUnit)) + 2 * kMargin;
}

Painter::Vector Painter::corner(int bits) const {
  Vector point;
  for (int axis = 0; axis < 3; ++axis)
    point[axis] = bits >> axis & 1 ? box[axis].high : box[axis].low;
  return point;
}

Pixel Painter::project(const Vector &point) const {
  Vector seen{};
  for (int direction = 0; direction < 3; ++direction)
    for (int axis = 0; axis < 3; ++axis)
      seen[direction] +=
          axes[direction][axis] * (point[axis] - (box[axis].low + box[axis].high) / 2) * pixelsPerUnit;
  return {static_cast<float>(width / 2.0 + seen[0]), static_cast<float>(viewHeight / 2.0 - seen[1]),
          static_cast<float>(seen[2])};
}

Pixel Painter::place(const Dot &dot) const {
  return project({dot.at[0], film.dimensions() == 1 ? level(dot.value) * box[1].high : dot.at[1], dot.at[2]});
}

float Painter::level(float value) const {
  if (!values || values->size() == 0 || std::isnan(value))
    return 0.3F;
  return static_cast<float>(std::clamp((value - values->low) / values->size(), 0.0, 1.0));
}

Color Painter::colorOf(size_t layer, float level) const {
  const bool heatMap = film.shots().front().cellsPerDot > 0 && film.dimensions() == 2;
  const Ramp &ramp = heatMap ? kGridRamp : kSetRamps[layer % kSetRamps.size()];
  const float position = level * static_cast<float>(ramp.size() - 1);
  const size_t below = std::min(static_cast<size_t>(position), ramp.size() - 2);
  return mix(ramp[below], ramp[below + 1], position - static_cast<float>(below));
}

void Painter::paintBox(Canvas &canvas) const {
  // The three edges at the nearest corner would cross the picture.
  constexpr int kNearestCorner = 7;
  const int corners = film.dimensions() == 3 ? kNearestCorner : 4;
  for (int from = 0; from < corners; ++from)
    for (const int bit : {1, 2, 4})
      if (const int to = from | bit; to != from && to < corners)
        canvas.drawLine(project(corner(from)), project(corner(to)), kEdge);
}

void Painter::paintFlat(Canvas &canvas, const Shot &shot) const {
  paintBox(canvas);
  // Overlapping a little leaves no seams between cells.
  const auto halfCell = static_cast<float>(static_cast<double>(shot.cellsPerDot) * pixelsPerUnit / 2 + 0.01);
  for (size_t layer = 0; layer < shot.layers.size(); ++layer) {
    for (const Dot &dot : shot.layers[layer]) {
      const Pixel at = place(dot);
      const Color color = colorOf(layer, level(dot.value));
      const float half = std::max(halfCell, 0.5F);
      if (shot.cellsPerDot > 0 && film.dimensions() == 2)
        canvas.fillRectangle({at.x - half, at.y - half}, {at.x + half, at.y + half}, color);
      else
        canvas.drawDisc(at, radii[layer], color);
    }
  }
}

void Painter::paintFloor(Canvas &canvas) const {
  for (int step = 0; step <= kViewPixels; ++step) {
    const double x = std::lerp(box[0].low, box[0].high, static_cast<double>(step) / kViewPixels);
    canvas.drawLine(project({x, box[1].low, box[2].low}), project({x, box[1].low, box[2].high}), kFloor);
  }
}

void Painter::paintSolid(Canvas &canvas, const Shot &shot) const {
  std::vector<Ball> balls;
  for (size_t layer = 0; layer < shot.layers.size(); ++layer) {
    for (const Dot &dot : shot.layers[layer]) {
      if (const Pixel below = project({dot.at[0], box[1].low, dot.at[2]}); canvas.colorAt(below) != kShadow)
        canvas.drawDisc(below, radii[layer], kShadow);
      balls.push_back({place(dot), radii[layer], colorOf(layer, level(dot.value))});
    }
  }
  paintBox(canvas);
  canvas.drawBalls(std::move(balls));
  canvas.shadeByDepth(static_cast<int>(2 * std::ranges::max(radii)) + 2);
}

void Painter::paintLegend(Canvas &canvas, const Shot &shot) const {
  const auto top = static_cast<float>(viewHeight);
  canvas.fillRectangle({0, top}, {INFINITY, INFINITY}, kBackdrop);
  canvas.drawText(kMargin, viewHeight, shot.caption, kText);
  const auto widthOf = [](const std::string &text) {
    return static_cast<int>(text.size()) * Canvas::kLetterSize;
  };
  const std::string high = values ? fmt::format(" {:.3g}", values->high) : "";
  const int scaleLeft = width - kMargin - widthOf(high) - kScalePixels;
  const size_t rows = std::min(shot.layers.size(), kMaxLegendRows);
  for (size_t layer = 0; layer < rows; ++layer) {
    const int y = viewHeight + static_cast<int>(layer) * kLegendRow;
    std::string label = rows > 1 || !values ? film.layerNames()[layer] + " " : "";
    if (values)
      label += fmt::format("{} {:.3g} ", film.valueName(), values->low);
    canvas.drawText(scaleLeft - widthOf(label), y, label, kText);
    canvas.drawText(scaleLeft + kScalePixels, y, high, kText);
    for (int step = 0; step < kScalePixels; ++step) {
      const Pixel corner{static_cast<float>(scaleLeft + step), static_cast<float>(y)};
      canvas.fillRectangle(
          corner, {corner.x + 1, corner.y + Canvas::kLetterSize},
          colorOf(layer, values ? static_cast<float>(step) / (kScalePixels - 1) : level(NAN)));
    }
  }
}

Image Painter::paint(const Shot &shot) const {
  Canvas canvas = stage;
  if (film.dimensions() == 3)
    paintSolid(canvas, shot);
  else
    paintFlat(canvas, shot);
  paintLegend(canvas, shot);
  return std::move(canvas.image);
}

} // namespace mote::io
