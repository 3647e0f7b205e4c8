#include "runtime/output/Canvas.h"

#include <gif_lib.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace mote::io {
namespace {

constexpr float kNoBall = -INFINITY;
constexpr Color kBlack{};

/// The nearest edge between pixels, from 0 to `size`.
int edgeAt(float position, int size) {
  return static_cast<int>(std::clamp(position + 0.5F, 0.0F, static_cast<float>(size)));
}

} // namespace

Color mix(Color from, Color to, float share) {
  Color mixed;
  for (int channel = 0; channel < 3; ++channel) {
    const float start = from[channel], end = to[channel];
    mixed[channel] = static_cast<uint8_t>(start + share * (end - start) + 0.5F);
  }
  return mixed;
}

Canvas::Canvas(int width, int height, Color backdrop)
    : image{width, height, std::vector(static_cast<size_t>(width) * height, backdrop)},
      heights(image.pixels.size(), kNoBall) {}

void Canvas::fillRectangle(Pixel topLeft, Pixel bottomRight, Color color) {
  for (int y = edgeAt(topLeft.y, image.height); y < edgeAt(bottomRight.y, image.height); ++y)
    for (int x = edgeAt(topLeft.x, image.width); x < edgeAt(bottomRight.x, image.width); ++x)
      image.pixels[y * image.width + x] = color;
}

void Canvas::drawLine(Pixel from, Pixel to, Color color) {
  const int steps = static_cast<int>(std::hypot(to.x - from.x, to.y - from.y)) + 1;
  for (int step = 0; step <= steps; ++step) {
    const float share = static_cast<float>(step) / static_cast<float>(steps);
    drawDisc({std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)}, 0.6F, color);
  }
}

template <typename Visit>
void Canvas::forDisc(Pixel centre, float radius, Visit visit) {
  const float reach = radius + 0.5F;
  const int left = edgeAt(centre.x - reach, image.width), right = edgeAt(centre.x + reach, image.width);
  for (int y = edgeAt(centre.y - reach, image.height); y < edgeAt(centre.y + reach, image.height); ++y) {
    for (int x = left; x < right; ++x) {
      const float dx = static_cast<float>(x) + 0.5F - centre.x, dy = static_cast<float>(y) + 0.5F - centre.y;
      if (const float coverage = reach - std::sqrt(dx * dx + dy * dy); coverage > 0)
        visit(y * image.width + x, dx / radius, dy / radius, std::min(coverage, 1.0F));
    }
  }
}

void Canvas::drawDisc(Pixel centre, float radius, Color color) {
  forDisc(centre, radius, [&](int pixel, float, float, float coverage) {
    image.pixels[pixel] = mix(image.pixels[pixel], color, coverage);
  });
}

Color Canvas::colorAt(Pixel place) const {
  return image.pixels[edgeAt(place.y - 0.5F, image.height - 1) * image.width +
                      edgeAt(place.x - 0.5F, image.width - 1)];
}

std::vector<Ball> Canvas::visibleAmong(const std::vector<Ball> &balls) {
  std::vector<char> covered(image.pixels.size());
  std::vector<Ball> visible;
  for (const Ball &ball : balls) {
    const float x = ball.centre.x, y = ball.centre.y, reach = ball.radius + 0.5F;
    const int left = edgeAt(x - reach, image.width), right = edgeAt(x + reach, image.width);
    bool shows = false;
    for (int row = edgeAt(y - reach, image.height); row < edgeAt(y + reach, image.height) && !shows; ++row)
      shows = std::memchr(covered.data() + (row * image.width + left), 0, right - left) != nullptr;
    if (!shows)
      continue;
    visible.push_back(ball);
    forDisc(ball.centre, ball.radius, [&](int pixel, float, float, float coverage) {
      if (coverage == 1)
        covered[pixel] = 1;
    });
  }
  return visible;
}

void Canvas::drawBalls(std::vector<Ball> balls) {
  std::ranges::sort(balls, std::greater(), [](const Ball &ball) { return ball.centre.height; });
  const std::vector<Ball> visible = visibleAmong(balls);
  std::for_each(visible.rbegin(), visible.rend(), [&](const Ball &ball) { drawBall(ball); });
}

void Canvas::drawBall(const Ball &ball) {
  const auto &[centre, radius, color] = ball;
  forDisc(centre, radius, [&](int pixel, float dx, float dy, float coverage) {
    const float bulge = std::sqrt(std::max(0.0F, 1 - dx * dx - dy * dy));
    // The light comes from above, to the left.
    const float lit = std::clamp(0.72F + 0.28F * (0.7F * bulge - 0.35F * dx - 0.62F * dy), 0.0F, 1.0F);
    image.pixels[pixel] = mix(image.pixels[pixel], mix(kBlack, color, lit), coverage);
    if (coverage > 0.5F)
      heights[pixel] = centre.height + radius * bulge;
  });
}

void Canvas::shadeByDepth(int reach) {
  // Looking mostly upwards makes the shade fall below what casts it.
  constexpr std::array<std::array<int, 2>, 6> kLooks = {
      {{0, -1}, {0, -2}, {-1, -1}, {1, -1}, {-1, 0}, {1, 0}}};
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      const int pixel = y * image.width + x;
      if (heights[pixel] == kNoBall)
        continue;
      float hidden = 0;
      for (const auto [dx, dy] : kLooks) {
        const int other =
            std::max(y + dy * reach, 0) * image.width + std::clamp(x + dx * reach, 0, image.width - 1);
        hidden += std::clamp((heights[other] - heights[pixel]) / static_cast<float>(3 * reach), 0.0F, 1.0F);
      }
      image.pixels[pixel] = mix(image.pixels[pixel], kBlack, 0.7F * hidden / kLooks.size());
    }
  }
}

void Canvas::drawSolid(int x, int y, float height, Color color) {
  if (const int pixel = y * image.width + x; height > heights[pixel]) {
    heights[pixel] = height;
    image.pixels[pixel] = color;
  }
}

void Canvas::flatten() { std::ranges::fill(heights, kNoBall); }

void Canvas::veilBehind(const Canvas &solids, float margin) {
  for (size_t pixel = 0; pixel < heights.size(); ++pixel)
    if (heights[pixel] + margin < solids.heights[pixel])
      image.pixels[pixel] = mix(image.pixels[pixel], solids.image.pixels[pixel], 0.7F);
}

void Canvas::drawText(int x, int y, std::string_view text, Color color) {
  for (const unsigned char byte : text) {
    const auto &rows = GifAsciiTable8x8[byte < 128 ? byte : '?'];
    for (int row = 0; row < kLetterSize; ++row) {
      for (int column = 0; column < kLetterSize; ++column) {
        const Pixel corner{static_cast<float>(x + column), static_cast<float>(y + row)};
        if (rows[row] & 0x80 >> column)
          fillRectangle(corner, {corner.x + 1, corner.y + 1}, color);
      }
    }
    x += kLetterSize;
  }
}

} // namespace mote::io
