// A bounded sample of a field of distances, from which pictures draw an obstacle.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace mote::io {

using Point = std::array<float, 3>;

struct Relief {
  static constexpr int64_t kMaxSamples = 1 << 19;

  /// Interpolated. Beyond its edges it goes on as it is there.
  float distanceAt(const Point &point) const;
  Point normalAt(const Point &point) const;
  bool covers(const Point &point) const;
  /// How far along a line, from `start` and of either sign, it first passes from the open into the solid. So
  /// a solid that reaches the edge of the grid is seen cut away, as a closed tank must be.
  std::optional<float> firstEntry(const Point &start, const Point &direction) const;
  /// The corners of the box around its surface, if it has one.
  std::optional<std::array<Point, 2>> surfaceBox() const;

  bool operator==(const Relief &) const = default;

  Point origin{}, spacing{1, 1, 1};
  /// A flat one has 1 on the last axis.
  std::array<int64_t, 3> counts{1, 1, 1};
  /// Row-major, and finite.
  std::vector<float> distances;
};

} // namespace mote::io
