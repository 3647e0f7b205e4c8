// Draws a film's shots with one view and one colour scale. The y axis points up. A 1-D film is a graph of
// its values, and a 3-D one is seen obliquely from above.
#pragma once

#include "runtime/output/Canvas.h"
#include "runtime/output/Framing.h"

namespace mote::io {

class Painter {
public:
  /// The film needs a shot, and must outlive the painter.
  explicit Painter(const Film &film);

  Image paint(const Shot &shot) const;

private:
  using Vector = std::array<double, 3>;

  void fitView();
  Vector corner(int bits) const;
  Pixel project(const Vector &point) const;
  Pixel place(const Dot &dot) const;
  /// Where a value lies on the colour scale, from 0 to 1.
  float level(float value) const;
  Color colorOf(size_t layer, float level) const;

  void paintFloor(Canvas &canvas) const;
  void paintBox(Canvas &canvas) const;
  void paintFlat(Canvas &canvas, const Shot &shot) const;
  void paintSolid(Canvas &canvas, const Shot &shot) const;
  void paintLegend(Canvas &canvas, const Shot &shot) const;

  const Film &film;
  std::array<Range, 3> box;
  std::optional<Range> values;
  /// The picture's right, up and near directions.
  std::array<Vector, 3> axes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  double pixelsPerUnit = 1;
  int width = 0, viewHeight = 0;
  std::vector<float> radii;
  /// What all pictures start from.
  Canvas stage{0, 0, {}};
};

} // namespace mote::io
