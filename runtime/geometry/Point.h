// Points in space, and lattices of them.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace mote::geometry {

struct Point : std::array<double, 3> {};

inline Point operator+(const Point &a, const Point &b) { return {{a[0] + b[0], a[1] + b[1], a[2] + b[2]}}; }
inline Point operator-(const Point &a, const Point &b) { return {{a[0] - b[0], a[1] - b[1], a[2] - b[2]}}; }
inline Point operator*(const Point &a, double factor) {
  return {{a[0] * factor, a[1] * factor, a[2] * factor}};
}
inline double dot(const Point &a, const Point &b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
inline double length(const Point &a) { return std::sqrt(dot(a, a)); }
inline Point cross(const Point &a, const Point &b) {
  return {{a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]}};
}
inline Point unitAlong(size_t axis) { return {{double(axis == 0), double(axis == 1), double(axis == 2)}}; }

/// It starts empty.
struct Bounds {
  void include(const Point &point) {
    for (size_t axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], point[axis]);
      high[axis] = std::max(high[axis], point[axis]);
    }
  }
  double longestSide() const { return std::ranges::max(high - low); }
  Point centre() const { return (low + high) * 0.5; }
  /// Whether no axis has a gap of more than `slack` between the two.
  bool reaches(const Bounds &other, double slack) const {
    return std::max(std::ranges::max(low - other.high), std::ranges::max(other.low - high)) <= slack;
  }

  Point low{{INFINITY, INFINITY, INFINITY}}, high{{-INFINITY, -INFINITY, -INFINITY}};
};

/// Its points are listed in row-major order.
struct Lattice {
  using Index = std::array<int64_t, 3>;

  Point at(const Index &index) const {
    return {{first[0] + double(index[0]) * spacing[0], first[1] + double(index[1]) * spacing[1],
             first[2] + double(index[2]) * spacing[2]}};
  }
  int64_t positionOf(const Index &index) const {
    return (index[0] * counts[1] + index[1]) * counts[2] + index[2];
  }
  int64_t size() const { return counts[0] * counts[1] * counts[2]; }
  Bounds bounds() const { return {first, at({counts[0] - 1, counts[1] - 1, counts[2] - 1})}; }

  void forEachPoint(auto visit) const {
    for (Index index{}; index[0] < counts[0]; ++index[0])
      for (index[1] = 0; index[1] < counts[1]; ++index[1])
        for (index[2] = 0; index[2] < counts[2]; ++index[2])
          visit(index);
  }

  Point first, spacing;
  Index counts;
};

} // namespace mote::geometry
