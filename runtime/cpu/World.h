// The sets, grids and searches of a program on the CPU.
#pragma once

#include "runtime/cpu/particles/Neighbours.h"
#include "runtime/grids/Grid.h"

namespace mote::runtime {

struct World {
  /// Everything starts with its initial value.
  World(const abi::Description &description, Team &team, Ranks &ranks);
  World(const World &) = delete;

  /// From the description as it is now.
  void makeGrid(size_t number);

  Arrangement arrangement();
  /// Does nothing if it was taken from other code. Throws std::invalid_argument if not from this state.
  void arrange(Arrangement arrangement);

  const abi::Description &description;
  Team &team;
  Ranks &ranks;
  std::vector<abi::SetView> setViews;
  std::vector<abi::GridView> gridViews;
  std::vector<std::unique_ptr<ParticleSet>> sets;
  std::vector<std::unique_ptr<Grid>> grids;
  std::vector<SparseGrid *> sparseGrids;
  Neighbours neighbours;
};

} // namespace mote::runtime
