// Draws a film's shots with one view and one colour scale. A 1-D film is a graph of its values.
#pragma once

#include "runtime/output/Canvas.h"
#include "runtime/output/Framing.h"

namespace mote::io {

class Painter {
public:
  /// The film needs a shot, and must outlive the painter.
  Painter(const Film &film, const View &view, Framing framing);
  Painter(const Film &film, const View &view) : Painter(film, view, Framing(film)) {}

  Image paint(const Shot &shot) const;

private:
  using Vector = std::array<double, 3>;

  void aim(const View &view);
  void fitView(const View &view);
  int legendHeight() const;
  Vector corner(int bits) const;
  Pixel project(const Vector &point) const;
  /// The point that a pixel's centre shows, at the depth of the box's middle.
  Point unproject(int x, int y) const;
  Pixel place(const Dot &dot) const;
  float radiusOf(const Shot &shot, size_t layer, size_t dot) const;
  /// Where a value lies on the colour scale, from 0 to 1.
  float level(float value) const;
  Color colorOf(size_t layer, float level) const;

  Canvas paintStage(const Shot &shot) const;
  void paintFloor(Canvas &canvas) const;
  void paintObstacles(Canvas &canvas, const Shot &shot) const;
  void paintBox(Canvas &canvas) const;
  void paintFlat(Canvas &canvas, const Shot &shot) const;
  void paintSolid(Canvas &canvas, const Shot &shot) const;
  void paintLegend(Canvas &canvas, const Shot &shot) const;

  const Film &film;
  Framing framing;
  /// The layers that have a row in the legend.
  std::vector<size_t> listed;
  /// The picture's right, up and near directions.
  std::array<Vector, 3> axes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  double pixelsPerUnit = 1;
  int width = 0, height = 0, viewHeight = 0;
  std::vector<float> radii;
  /// What the pictures start from that have the first one's obstacles.
  Canvas stage{0, 0, {}};
};

} // namespace mote::io
