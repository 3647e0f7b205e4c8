// The data of a running program.
#pragma once

#include "runtime/fields/Grid.h"
#include "runtime/particles/Neighbours.h"

namespace mote::runtime {

struct World {
  /// Everything starts with its initial value.
  World(const abi::Description &description, Team &team);
  World(const World &) = delete;

  const abi::Description &description;
  Team &team;
  Mapping globals;
  std::vector<abi::SetView> setViews;
  std::vector<abi::GridView> gridViews;
  std::vector<std::unique_ptr<ParticleSet>> sets;
  std::vector<std::unique_ptr<Grid>> grids;
  std::vector<SparseGrid *> sparseGrids;
  Neighbours neighbours;
};

/// The point in one lane of a row of T per axis.
template <class T>
Index indexInLane(const abi::Row *rows, int rank, int lane) {
  Index index{};
  for (int axis = 0; axis < rank; ++axis)
    index[axis] = getLane<T>(rows[axis], lane);
  return index;
}

} // namespace mote::runtime
