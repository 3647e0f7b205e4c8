// Space cut into equal boxes.
#pragma once

#include "runtime/base/Box.h"

namespace mote::runtime {

struct Lattice {
  static Lattice ofCubes(int rank, int64_t side) { return {{}, Box::cube({}, rank, side).high}; }

  /// The first point of the box that holds a point.
  Index lowAt(const Index &point) const {
    Index low;
    for (int axis = 0; axis < abi::kMaxRank; ++axis)
      low[axis] = origin[axis] + roundDown(point[axis] - origin[axis], sides[axis]);
    return low;
  }
  /// The numbers of the boxes that overlap a box, which is not empty.
  Box numbersIn(const Box &box) const {
    Box numbers;
    for (int axis = 0; axis < abi::kMaxRank; ++axis) {
      numbers.low[axis] = floorDiv(box.low[axis] - origin[axis], sides[axis]);
      numbers.high[axis] = floorDiv(box.high[axis] - 1 - origin[axis], sides[axis]) + 1;
    }
    return numbers;
  }
  /// Those boxes together.
  Box around(const Box &box) const {
    Box whole = numbersIn(box);
    for (int axis = 0; axis < abi::kMaxRank; ++axis) {
      whole.low[axis] = origin[axis] + whole.low[axis] * sides[axis];
      whole.high[axis] = origin[axis] + whole.high[axis] * sides[axis];
    }
    return whole;
  }
  /// What one of those boxes has of `within`.
  Box partOf(const Box &within, const Index &number) const {
    Box part;
    for (int axis = 0; axis < abi::kMaxRank; ++axis) {
      const int64_t low = origin[axis] + number[axis] * sides[axis];
      part.low[axis] = std::max(low, within.low[axis]);
      part.high[axis] = low + std::min(sides[axis], within.high[axis] - low);
    }
    return part;
  }
  /// Visits all those parts, in row-major order.
  template <class Visit>
  void cut(const Box &box, Visit visit) const {
    const Box numbers = numbersIn(box);
    for (int64_t position = 0, count = numbers.volume(); position < count; ++position)
      visit(partOf(box, numbers.at(position)));
  }

  Index origin{}, sides{1, 1, 1, 1};
};

} // namespace mote::runtime
