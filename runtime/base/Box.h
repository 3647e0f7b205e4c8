// Integer points and boxes of up to four axes.
#pragma once

#include "runtime/base/Scalars.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <span>

namespace mote::runtime {

/// Axes beyond the rank are zero.
using Index = std::array<int64_t, abi::kMaxRank>;

/// A program fails on an index beyond this, and its loops visit no such cell.
inline constexpr int64_t kLargestIndex = 1 << 30;
/// Leaves room for the stencil around an index that is not.
inline constexpr int64_t kIndexLimit = kLargestIndex + (1 << 20);

struct IndexHash {
  size_t operator()(const Index &index) const {
    uint64_t hash = 0;
    for (const int64_t coordinate : index)
      hash = (std::rotl(hash, 29) ^ uint64_t(coordinate)) * 0x9e3779b97f4a7c15;
    return hash >> 32;
  }
};

inline Index toIndex(std::span<const int64_t> entries) {
  Index index{};
  std::ranges::copy(entries, index.begin());
  return index;
}

/// The point in one lane of a row of T per axis.
template <class T>
Index indexInLane(const abi::Row *rows, int rank, int lane) {
  Index index{};
  for (int axis = 0; axis < rank; ++axis)
    index[axis] = getLane<T>(rows[axis], lane);
  return index;
}

inline int64_t floorDiv(int64_t value, int64_t divisor) {
  if (std::has_single_bit(uint64_t(divisor)))
    return value >> std::countr_zero(uint64_t(divisor));
  return value / divisor - (value % divisor < 0);
}
inline int64_t floorMod(int64_t value, int64_t divisor) { return value - floorDiv(value, divisor) * divisor; }
inline int64_t ceilDiv(int64_t value, int64_t divisor) { return -floorDiv(-value, divisor); }
inline int64_t roundDown(int64_t value, int64_t unit) { return floorDiv(value, unit) * unit; }
inline int64_t roundUp(int64_t value, int64_t unit) { return ceilDiv(value, unit) * unit; }

/// How far `index` lies from `origin` in an array with these strides.
inline int64_t offsetOf(const Index &index, const Index &origin, const Index &strides) {
  int64_t offset = 0;
  for (int axis = 0; axis < abi::kMaxRank; ++axis)
    offset += (index[axis] - origin[axis]) * strides[axis];
  return offset;
}

/// The points from `low` up to but not including `high`. Axes beyond the rank run from 0 to 1.
struct Box {
  Index low{}, high{1, 1, 1, 1};

  static Box around(const Index &point) {
    return {point, {point[0] + 1, point[1] + 1, point[2] + 1, point[3] + 1}};
  }

  static Box cube(const Index &low, int rank, int64_t side) {
    Box box{low};
    for (int axis = 0; axis < rank; ++axis)
      box.high[axis] = low[axis] + side;
    return box;
  }

  /// A box with no points, from which `include` can start.
  static Box nothing() {
    Box box;
    box.low.fill(std::numeric_limits<int64_t>::max());
    box.high.fill(std::numeric_limits<int64_t>::min());
    return box;
  }

  int64_t size(int axis) const { return high[axis] - low[axis]; }
  int64_t volume() const { return size(0) * size(1) * size(2) * size(3); }

  bool contains(const Index &point) const {
    for (int axis = 0; axis < abi::kMaxRank; ++axis)
      if (point[axis] < low[axis] || point[axis] >= high[axis])
        return false;
    return true;
  }

  bool overlaps(const Box &other) const {
    for (int axis = 0; axis < abi::kMaxRank; ++axis)
      if (other.high[axis] <= low[axis] || other.low[axis] >= high[axis])
        return false;
    return true;
  }

  void include(const Box &other) {
    for (int axis = 0; axis < abi::kMaxRank; ++axis) {
      low[axis] = std::min(low[axis], other.low[axis]);
      high[axis] = std::max(high[axis], other.high[axis]);
    }
  }

  /// The points that it shares with a box that it overlaps.
  Box within(const Box &other) const {
    Box shared;
    for (int axis = 0; axis < abi::kMaxRank; ++axis) {
      shared.low[axis] = std::max(low[axis], other.low[axis]);
      shared.high[axis] = std::min(high[axis], other.high[axis]);
    }
    return shared;
  }
  bool operator==(const Box &) const = default;
  /// The strides of a row-major array of just these points.
  Index strides() const { return {size(1) * size(2) * size(3), size(2) * size(3), size(3), 1}; }

  /// The point at a row-major position.
  Index at(int64_t position) const {
    Index point = low;
    for (int axis = abi::kMaxRank - 1; axis > 0; --axis) {
      point[axis] += floorMod(position, size(axis));
      position = floorDiv(position, size(axis));
    }
    point[0] += position;
    return point;
  }
};

/// Calls `visit(a, b)` for each row along a box's last axis, with where it starts in two arrays that both
/// begin at the box's low corner.
template <class Visit>
[[gnu::always_inline]] inline void forEachRow(int rank, const Box &box, const Index &stridesA,
                                              const Index &stridesB, Visit visit) {
  struct Axis {
    int64_t size, a, b;
  };
  auto beforeLast = [&](int distance) {
    int axis = rank - 1 - distance;
    return axis < 0 ? Axis{1, 0, 0} : Axis{box.size(axis), stridesA[axis], stridesB[axis]};
  };
  const Axis outer = beforeLast(3), middle = beforeLast(2), inner = beforeLast(1);
  for (int64_t i = 0; i < outer.size; ++i)
    for (int64_t j = 0; j < middle.size; ++j)
      for (int64_t k = 0; k < inner.size; ++k) [[clang::always_inline]]
        visit(i * outer.a + j * middle.a + k * inner.a, i * outer.b + j * middle.b + k * inner.b);
}

} // namespace mote::runtime
