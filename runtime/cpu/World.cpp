#include "runtime/cpu/World.h"

namespace mote::runtime {

World::World(const abi::Description &description, Team &team)
    : description(description), team(team), setViews(description.sets.size()),
      gridViews(description.grids.size()), sets(description.sets.size()),
      neighbours(description, sets, team) {
  for (size_t set = 0; set < sets.size(); ++set)
    sets[set] = std::make_unique<ParticleSet>(description.sets[set], setViews[set], team);
  for (size_t grid = 0; grid < gridViews.size(); ++grid) {
    grids.push_back(Grid::create(description.grids[grid], gridViews[grid], team));
    if (SparseGrid *sparse = grids.back()->asSparse())
      sparseGrids.push_back(sparse);
  }
}

} // namespace mote::runtime
