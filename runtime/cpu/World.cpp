#include "runtime/cpu/World.h"
#include "runtime/abi/Sharing.h"

namespace mote::runtime {

World::World(const abi::Description &description, Team &team, Ranks &ranks)
    : description(description), team(team), ranks(ranks), setViews(description.sets.size()),
      gridViews(description.grids.size()), sets(description.sets.size()),
      neighbours(description, sets, team) {
  for (size_t set = 0; set < sets.size(); ++set)
    sets[set] = std::make_unique<ParticleSet>(description.sets[set], setViews[set], team, ranks,
                                              !abi::whyWhole(description, int(set)));
  grids.resize(gridViews.size());
  for (size_t grid = 0; grid < grids.size(); ++grid)
    makeGrid(grid);
}

void World::makeGrid(size_t number) {
  // The old grid's memory goes first, so that both need not fit.
  if (grids[number])
    std::erase(sparseGrids, std::exchange(grids[number], nullptr)->asSparse());
  grids[number] = Grid::create(description.grids[number], gridViews[number], team, ranks);
  if (SparseGrid *sparse = grids[number]->asSparse())
    sparseGrids.push_back(sparse);
}

} // namespace mote::runtime
