// Drawing on an image. Positions are in pixels from the top left corner, and what falls outside is dropped.
#pragma once

#include "runtime/output/Image.h"

namespace mote::io {

inline constexpr Color kBackdrop{16, 20, 28}, kEdge{70, 80, 98}, kText{190, 198, 210};

/// `share` of the way from one colour to another.
Color mix(Color from, Color to, float share);

struct Pixel {
  float x = 0, y = 0;
  /// Towards the viewer, in pixels.
  float height = 0;
};

struct Ball {
  Pixel centre;
  float radius = 0;
  Color color{};
};

class Canvas {
public:
  static constexpr int kLetterSize = 8;

  Canvas(int width, int height, Color backdrop);

  void fillRectangle(Pixel topLeft, Pixel bottomRight, Color color);
  void drawLine(Pixel from, Pixel to, Color color);
  void drawDisc(Pixel centre, float radius, Color color);
  /// The colour of the nearest pixel.
  Color colorAt(Pixel place) const;
  /// Lit spheres, the nearer hiding the farther.
  void drawBalls(std::vector<Ball> balls);
  /// Darkens balls beside nearer ones, which brings out the shape of a cloud of them (eye-dome lighting).
  void shadeByDepth(int reach);
  /// Puts back most of another canvas's colour where its solid lies in front of a ball by more than `margin`.
  void veilBehind(const Canvas &solids, float margin);
  /// Sets a pixel of a solid, unless a nearer one has it.
  void drawSolid(int x, int y, float height, Color color);
  /// Forgets the solids' heights, so that balls can be drawn over them.
  void flatten();
  /// Characters outside ASCII show as `?`.
  void drawText(int x, int y, std::string_view text, Color color);

  static int widthOf(std::string_view text) { return int(text.size()) * kLetterSize; }

  Image image;

private:
  void drawBall(const Ball &ball);
  /// The balls that are not wholly behind others. Both lists run from the front to the back.
  std::vector<Ball> visibleAmong(const std::vector<Ball> &balls);
  /// Calls `visit(pixel, dx, dy, coverage)`, with offsets in radii.
  template <typename Visit>
  void forDisc(Pixel centre, float radius, Visit visit);

  std::vector<float> heights;
};

} // namespace mote::io
