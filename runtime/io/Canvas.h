// Drawing on an image. Positions are in pixels from the top left corner, and what falls outside is dropped.
#pragma once

#include "runtime/io/Image.h"

namespace mote::io {

/// `share` of the way from one colour to another.
Color mix(Color from, Color to, float share);

struct Pixel {
  float x = 0, y = 0;
  /// Towards the viewer, in pixels.
  float height = 0;
};

class Canvas {
public:
  static constexpr int kLetterSize = 8;

  Canvas(int width, int height, Color backdrop);

  void fillRectangle(Pixel topLeft, Pixel bottomRight, Color color);
  void drawLine(Pixel from, Pixel to, Color color);
  void drawDisc(Pixel centre, float radius, Color color);
  /// A lit sphere. It covers what was drawn before, so draw from the back to the front.
  void drawBall(Pixel centre, float radius, Color color);
  /// Darkens balls beside nearer ones, which brings out the shape of a cloud of them (eye-dome lighting).
  void shadeByDepth(int reach);
  /// Characters outside ASCII show as `?`.
  void drawText(int x, int y, std::string_view text, Color color);

  Image image;

private:
  /// Calls `visit(pixel, dx, dy, coverage)`, with offsets in radii.
  template <typename Visit>
  void forDisc(Pixel centre, float radius, Visit visit);

  std::vector<float> heights;
};

} // namespace mote::io
