#include "runtime/ranks/Territories.h"

#include "runtime/cpu/TaskPlan.h"
#include "runtime/grids/DenseGrid.h"

#include <numeric>
#include <random>

namespace mote::runtime {

static constexpr int64_t kUsualPatience = 32, kMostPatience = 512;
/// A new partition is looked for if the busiest rank has this much of the mean, and taken if it gains this
/// much.
static constexpr double kMostExcess = 1.05, kLeastGain = 1.03;

Territories::Territories(const abi::Description &description, Ranks &ranks, Grids grids, Holdings &holdings)
    : ranks(ranks), grids(grids), holdings(holdings), territories(grids.size()),
      territoryOfGrid(grids.size()), territoryOfSet(description.sets.size(), -1), gridEfforts(grids.size()),
      setEfforts(description.sets.size()) {
  std::iota(territoryOfGrid.begin(), territoryOfGrid.end(), 0);
  const auto unite = [&](int &first, int grid) {
    first = first < 0 ? grid : first;
    const auto [kept, dropped] = std::minmax({territoryOfGrid[first], territoryOfGrid[grid]});
    std::ranges::replace(territoryOfGrid, dropped, kept);
  };
  std::map<std::pair<int, int>, int> gridOfFamily;
  for (const abi::Loop &loop : description.loops) {
    int first = loop.kind == abi::Loop::Kind::Cells ? loop.owner : -1;
    for (const abi::Access &access : loop.accesses)
      if (access.inTiles)
        unite(gridOfFamily.try_emplace({loop.owner, loop.family}, -1).first->second, access.owner.number);
      else if (access.owner.isGrid() && access.reach.kind == abi::Reach::Kind::Offsets)
        unite(first, access.owner.number);
  }
  for (int grid = 0; grid < std::ssize(territoryOfGrid); ++grid)
    if (territoryOfGrid[grid] == grid)
      divideEvenly(grid);
}

void Territories::divideEvenly(int number) {
  constexpr int64_t kGuessedReach = 256, kSamplesPerRank = 1024;
  const Grid &grid = *grids[number];
  Box cells = grid.bounds();
  for (int axis = 0; axis < grid.rank() && grid.description().shape.empty(); ++axis)
    cells.low[axis] = -(cells.high[axis] = kGuessedReach);
  const Box numbers = grid.bricks().numbersIn(cells);
  const int64_t samples = kSamplesPerRank * ranks.size();
  std::vector<Partition::Load> loads;
  const auto add = [&](const Box &brick) {
    loads.push_back({grid.homeOf(brick.low), double(brick.volume())});
  };
  if (double(numbers.size(0)) * double(numbers.size(1)) * double(numbers.size(2)) * double(numbers.size(3)) <=
      double(samples)) {
    grid.bricks().cut(cells, add);
  } else {
    for (std::mt19937_64 random; std::ssize(loads) < samples;) {
      Index brick = numbers.low;
      for (int axis = 0; axis < grid.rank(); ++axis)
        brick[axis] += int64_t(random() % numbers.size(axis));
      add(grid.bricks().partOf(cells, brick));
    }
  }
  territories[territoryOfGrid[number]] = {
      Partition::balance(Ranks::alone(), ranks.size(), grid.rank(), std::move(loads))};
}

void Territories::restore(abi::OwnerId owner, const Partition::Pointer &partition) {
  const int number = (owner.isSet() ? territoryOfSet : territoryOfGrid)[owner.number];
  if (number >= 0 && partition && partition->rank() == grids[number]->rank())
    territories[number] = {partition, 0, kMostPatience};
}

void Territories::beforeLoop(const abi::Loop &loop) {
  int number = -1;
  if (loop.kind == abi::Loop::Kind::Particles) {
    if (const auto tiled = std::ranges::find_if(loop.accesses, &abi::Access::inTiles);
        tiled != loop.accesses.end())
      territoryOfSet[loop.owner] = territoryOfGrid[tiled->owner.number];
    number = territoryOfSet[loop.owner];
    setEfforts[loop.owner] += double(loop.cost);
  } else if (const int grid = loop.kind == abi::Loop::Kind::Cells ? loop.owner : guideOf(loop); grid >= 0) {
    number = territoryOfGrid[grid];
    (loop.touchedOnly ? gridEfforts[grid].onTouched : gridEfforts[grid].onAll) += double(loop.cost);
  }
  if (number >= 0 && ++territories[number].loops > territories[number].patience)
    reconsider(number);
}

std::vector<Partition::Load> Territories::takeLoads(int territory) {
  std::vector<Partition::Load> loads;
  for (size_t number = 0; number < setEfforts.size(); ++number) {
    if (territoryOfSet[number] != territory)
      continue;
    const double effort = std::exchange(setEfforts[number], 0);
    for (const auto &[place, particles] : holdings.binsOf(int(number), *territories[territory].partition))
      loads.push_back({place, effort * particles});
  }
  for (size_t number = 0; number < grids.size(); ++number) {
    if (territoryOfGrid[number] != territory)
      continue;
    Grid &grid = *grids[number];
    const Effort effort = std::exchange(gridEfforts[number], {});
    const auto add = [&](std::span<const Box> boxes, double each) {
      for (const Box &box : each > 0 ? boxes : boxes.first(0))
        loads.push_back({grid.homeOf(box.low), each * double(box.volume())});
    };
    if (DenseGrid *dense = grid.asDense())
      add(dense->ownBricks(), effort.onAll);
    add(holdings.writtenCellsOf(int(number)),
        grid.asDense() ? effort.onTouched : effort.onAll + effort.onTouched);
  }
  return loads;
}

void Territories::reconsider(int number) {
  Territory &territory = territories[number];
  const std::vector<Partition::Load> loads = takeLoads(number);
  /// As a share of the mean. The sums are of whole numbers, so all ranks get the same.
  const auto excessUnder = [&](const Partition &partition) {
    std::vector<uint64_t> work(ranks.size());
    for (const Partition::Load &load : loads)
      work[partition.ownerOf(load.place)] += uint64_t(load.work);
    ranks.reduce({work, [&](const uint64_t *from, uint64_t *into) {
                    std::transform(from, from + work.size(), into, into, std::plus());
                  }});
    return double(std::ranges::max(work)) * ranks.size() /
           std::max(std::reduce(work.begin(), work.end(), 0.0), 1.0);
  };

  const int64_t waited = territory.patience;
  territory.loops = 0;
  territory.patience = std::min(2 * waited, kUsualPatience);
  const double excess = excessUnder(*territory.partition);
  if (excess <= kMostExcess)
    return;
  Partition::Pointer better = Partition::balance(ranks, ranks.size(), grids[number]->rank(), loads);
  if (excessUnder(*better) * kLeastGain <= excess)
    territory.partition = std::move(better);
  else
    territory.patience = std::min(2 * waited, kMostPatience);
}

} // namespace mote::runtime
