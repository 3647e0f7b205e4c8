#include "runtime/output/Painter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace mote::io {
namespace {

constexpr int kMargin = 14, kLegendRow = 18, kScalePixels = 120;
constexpr size_t kMaxLegendRows = 6;
constexpr Color kFloor{30, 36, 48}, kShadow{20, 24, 33}, kObstacle{140, 134, 122}, kFlatObstacle{78, 76, 72};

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

} // namespace

void View::check() const {
  const auto fits = [](int pixels) { return pixels >= kLeastPixels && pixels <= kMostPixels; };
  if (!fits(width) || (height != 0 && !fits(height)))
    throw std::invalid_argument(
        fmt::format("a picture's sides are from {} to {} pixels", kLeastPixels, kMostPixels));
  if (!std::isfinite(azimuth) || !(std::abs(elevation) <= 90) || !(zoom >= 0.01 && zoom <= 100))
    throw std::invalid_argument(
        "a camera has an azimuth, an elevation from -90 to 90 degrees, and a zoom from 0.01 to 100");
  if (values && !(values->size() > 0 && std::isfinite(values->size())))
    throw std::invalid_argument("a colour range goes from a number to a greater one");
}

Painter::Painter(const Film &film, const View &view, Framing chosen)
    : film(film), framing(std::move(chosen)) {
  if (view.values)
    framing.values = view.values;
  if (film.dimensions() == 1)
    framing.box[1] = {0, framing.box[0].size() / 2};
  for (size_t layer = 0; layer < framing.layers.size() && listed.size() < kMaxLegendRows; ++layer)
    if (framing.layers[layer].hasDots)
      listed.push_back(layer);
  if (film.dimensions() == 3)
    aim(view);
  fitView(view);
  for (const Framing::OfLayer &layer : framing.layers) {
    const double radius =
        layer.spacing > 0 ? layer.spacing * pixelsPerUnit * (film.dimensions() == 3 ? 0.7 : 0.55) : INFINITY;
    const double scale = std::max(1.0, view.zoom * width / View().width);
    radii.push_back(float(std::clamp(radius, 1.2, scale * (film.dimensions() == 1 ? 2.5 : 7))));
  }
  stage = paintStage(film.shots().front());
}

void Painter::aim(const View &view) {
  // With z up the picture's first axis is y, and a quarter turn puts x across it again.
  const double turn = (view.azimuth - (film.upAxis() == 2 ? 90 : 0)) * std::numbers::pi / 180,
               tilt = view.elevation * std::numbers::pi / 180;
  axes = {{{std::cos(turn), 0, -std::sin(turn)},
           {-std::sin(turn) * std::sin(tilt), std::cos(tilt), -std::cos(turn) * std::sin(tilt)},
           {std::sin(turn) * std::cos(tilt), std::sin(tilt), std::cos(turn) * std::cos(tilt)}}};
}

void Painter::fitView(const View &view) {
  std::array<double, 2> extent{};
  for (int direction = 0; direction < 2; ++direction)
    for (int axis = 0; axis < 3; ++axis)
      extent[direction] += std::abs(axes[direction][axis]) * framing.box[axis].size();
  width = view.width;
  viewHeight = view.height > 0 ? std::max(view.height - legendHeight(), 3 * kMargin) : width;
  pixelsPerUnit = std::min((width - 2 * kMargin) / extent[0], (viewHeight - 2 * kMargin) / extent[1]);
  if (view.height == 0)
    viewHeight = int(std::ceil(extent[1] * pixelsPerUnit - 1e-6)) + 2 * kMargin;
  height = view.height > 0 ? view.height : viewHeight + legendHeight();
  pixelsPerUnit *= view.zoom;
}

int Painter::legendHeight() const { return std::max(int(listed.size()), 1) * kLegendRow; }

Painter::Vector Painter::corner(int bits) const {
  Vector point;
  for (int axis = 0; axis < 3; ++axis)
    point[axis] = bits >> axis & 1 ? framing.box[axis].high : framing.box[axis].low;
  return point;
}

Pixel Painter::project(const Vector &point) const {
  Vector seen{};
  for (int direction = 0; direction < 3; ++direction)
    for (int axis = 0; axis < 3; ++axis)
      seen[direction] += axes[direction][axis] * (point[axis] - framing.box[axis].middle()) * pixelsPerUnit;
  return {float(width / 2.0 + seen[0]), float(viewHeight / 2.0 - seen[1]), float(seen[2])};
}

Point Painter::unproject(int x, int y) const {
  const double right = (x + 0.5 - width / 2.0) / pixelsPerUnit,
               up = (viewHeight / 2.0 - y - 0.5) / pixelsPerUnit;
  Point point;
  for (int axis = 0; axis < 3; ++axis)
    point[axis] = float(framing.box[axis].middle() + right * axes[0][axis] + up * axes[1][axis]);
  return point;
}

Pixel Painter::place(const Dot &dot) const {
  return project(
      {dot.at[0], film.dimensions() == 1 ? level(dot.value) * framing.box[1].high : dot.at[1], dot.at[2]});
}

float Painter::radiusOf(const Shot &shot, size_t layer, size_t dot) const {
  const std::vector<float> &own = shot.layers[layer].radii;
  return own.empty() || !(own[dot] > 0) ? radii[layer]
                                        : float(std::clamp(own[dot] * pixelsPerUnit, 0.8, 1e4));
}

float Painter::level(float value) const {
  const std::optional<Range> &values = framing.values;
  if (!values || values->size() == 0 || std::isnan(value))
    return 0.3F;
  return float(std::clamp((value - values->low) / values->size(), 0.0, 1.0));
}

Color Painter::colorOf(size_t layer, float level) const {
  const Ramp &ramp =
      film.isOfGrid() && film.dimensions() == 2 ? kGridRamp : kSetRamps[layer % kSetRamps.size()];
  const float position = level * float(ramp.size() - 1);
  const size_t below = std::min(size_t(position), ramp.size() - 2);
  return mix(ramp[below], ramp[below + 1], position - float(below));
}

void Painter::paintBox(Canvas &canvas) const {
  // The three edges at the nearest corner would cross the picture.
  const int nearest = int(axes[2][0] >= 0) | int(axes[2][1] >= 0) << 1 | int(axes[2][2] >= 0) << 2;
  for (int from = 0; from < 8; ++from)
    for (const int bit : {1, 2, 4})
      if (const int to = from | bit;
          to != from && (film.dimensions() == 3 ? from != nearest && to != nearest : to < 4))
        canvas.drawLine(project(corner(from)), project(corner(to)), kEdge);
}

void Painter::paintFloor(Canvas &canvas) const {
  const auto &[across, up, deep] = framing.box;
  for (int y = 0; y < viewHeight; ++y)
    for (int x = 0; x < width; ++x) {
      const Point start = unproject(x, y);
      const double along = (up.low - start[1]) / axes[2][1];
      if (across.holds(start[0] + along * axes[2][0]) && deep.holds(start[2] + along * axes[2][2]))
        canvas.image.pixels[y * width + x] = kFloor;
    }
}

void Painter::paintObstacles(Canvas &canvas, const Shot &shot) const {
  // Above the viewer's left shoulder.
  constexpr Vector kLight{-0.35, 0.72, 0.6};
  const Point away{float(-axes[2][0]), float(-axes[2][1]), float(-axes[2][2])};
  for (const std::shared_ptr<const Relief> &obstacle : shot.obstacles)
    for (int y = 0; y < viewHeight; ++y)
      for (int x = 0; x < width; ++x) {
        Point point = unproject(x, y);
        if (film.dimensions() == 2) {
          if (obstacle->covers(point) && obstacle->distanceAt(point) < 0)
            canvas.image.pixels[y * width + x] = kFlatObstacle;
          continue;
        }
        const std::optional<float> along = obstacle->firstEntry(point, away);
        if (!along)
          continue;
        for (int axis = 0; axis < 3; ++axis)
          point[axis] += *along * away[axis];
        const Point normal = obstacle->normalAt(point);
        double facing = 0;
        for (int direction = 0; direction < 3; ++direction)
          for (int axis = 0; axis < 3; ++axis)
            facing += kLight[direction] * axes[direction][axis] * normal[axis];
        canvas.drawSolid(x, y, float(-*along * pixelsPerUnit),
                         mix(kBackdrop, kObstacle, float(0.2 + 0.7 * std::pow(std::max(facing, 0.0), 2))));
      }
}

Canvas Painter::paintStage(const Shot &shot) const {
  Canvas canvas(width, height, kBackdrop);
  if (framing.hasObstacles)
    paintObstacles(canvas, shot);
  else if (film.dimensions() == 3)
    paintFloor(canvas);
  return canvas;
}

void Painter::paintFlat(Canvas &canvas, const Shot &shot) const {
  if (!framing.hasObstacles)
    paintBox(canvas);
  // Overlapping a little leaves no seams between cells.
  const auto half = [&](int axis) {
    return std::max(float(shot.cellSides[axis] * pixelsPerUnit / 2 + 0.01), 0.5F);
  };
  for (size_t layer = 0; layer < shot.layers.size(); ++layer)
    for (size_t number = 0; const Dot &dot : shot.layers[layer].dots) {
      const Pixel at = place(dot);
      const Color color = colorOf(layer, level(dot.value));
      if (film.isOfGrid() && film.dimensions() == 2)
        canvas.fillRectangle({at.x - half(0), at.y - half(1)}, {at.x + half(0), at.y + half(1)}, color);
      else
        canvas.drawDisc(at, radiusOf(shot, layer, number++), color);
    }
  if (film.isOfGrid())
    paintObstacles(canvas, shot);
}

void Painter::paintSolid(Canvas &canvas, const Shot &shot) const {
  std::vector<Ball> balls;
  for (size_t layer = 0; layer < shot.layers.size(); ++layer)
    for (size_t number = 0; const Dot &dot : shot.layers[layer].dots) {
      const Ball &ball =
          balls.emplace_back(place(dot), radiusOf(shot, layer, number++), colorOf(layer, level(dot.value)));
      if (const Pixel below = project({dot.at[0], framing.box[1].low, dot.at[2]});
          !framing.hasObstacles && canvas.colorAt(below) != kShadow)
        canvas.drawDisc(below, ball.radius, kShadow);
    }
  const float largest = radii.empty() ? 0 : std::ranges::max(radii);
  const std::optional<Canvas> solids = framing.hasObstacles ? std::optional(canvas) : std::nullopt;
  solids ? canvas.flatten() : paintBox(canvas);
  canvas.drawBalls(std::move(balls));
  canvas.shadeByDepth(int(2 * largest) + 2);
  if (solids)
    canvas.veilBehind(*solids, 3 * largest);
}

void Painter::paintLegend(Canvas &canvas, const Shot &shot) const {
  canvas.fillRectangle({0, float(viewHeight)}, {INFINITY, INFINITY}, kBackdrop);
  const int top = viewHeight + (kLegendRow - Canvas::kLetterSize) / 2;
  canvas.drawText(kMargin, top, shot.caption, kText);
  const std::optional<Range> &values = framing.values;
  const std::string high = values ? fmt::format(" {:.3g}", values->high) : "";
  const int scalePixels = std::min(kScalePixels, width / 5);
  const int scaleLeft = width - kMargin - Canvas::widthOf(high) - scalePixels;
  for (int y = top; const size_t layer : listed) {
    const bool hasScale = values && framing.layers[layer].hasValues;
    std::string label = listed.size() > 1 || !hasScale ? film.layerNames()[layer] + " " : "";
    if (hasScale)
      label += fmt::format("{} {:.3g} ", film.valueName(), values->low);
    canvas.drawText(scaleLeft - Canvas::widthOf(label), y, label, kText);
    canvas.drawText(scaleLeft + scalePixels, y, hasScale ? high : "", kText);
    for (int step = 0; step < scalePixels; ++step) {
      const Pixel corner{float(scaleLeft + step), float(y)};
      canvas.fillRectangle(corner, {corner.x + 1, corner.y + Canvas::kLetterSize},
                           colorOf(layer, hasScale ? float(step) / float(scalePixels - 1) : level(NAN)));
    }
    y += kLegendRow;
  }
}

Image Painter::paint(const Shot &shot) const {
  Canvas canvas = shot.obstacles == film.shots().front().obstacles ? stage : paintStage(shot);
  if (film.dimensions() == 3)
    paintSolid(canvas, shot);
  else
    paintFlat(canvas, shot);
  paintLegend(canvas, shot);
  return std::move(canvas.image);
}

} // namespace mote::io
