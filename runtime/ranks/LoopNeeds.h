// Fetches what one loop reads of other ranks, as its table of accesses says.
#pragma once

#include "runtime/core/Life.h"
#include "runtime/cpu/TaskPlan.h"
#include "runtime/ranks/Claims.h"
#include "runtime/ranks/Halo.h"

#include <deque>

namespace mote::runtime {

using SplitGrids = std::vector<std::unique_ptr<SplitGrid>>;

class LoopNeeds {
public:
  /// It lasts until a grid is made anew.
  LoopNeeds(Life &life, World &world, const SplitGrids &grids, int loop);

  void fetch(const LoopCall &call, const TaskPlan &plan);

  bool readsTiles() const { return std::ranges::count(groups, Kind::Tiles, &Group::kind) > 0; }
  /// See Halo::require.
  void require(const abi::Tile &tile, const Box &indices);
  Message reply(Message &question) const { return groups[question.take<int>()].halo.reply(question); }
  bool hasMissed() const;
  /// Has the tiles' halos planned again.
  void noteMiss() { tilesPlannedAgo.reset(); }

  /// Whether any rank may store into ghosts.
  bool storesInGhosts() const;
  /// See Halo::sendChanges.
  void sendChanges(FunctionRef<Message &(int owner)> messageTo);
  void takeChanges(Message &message) const { groups[message.take<int>()].halo.takeChanges(message); }

private:
  enum class Kind : uint8_t { Reads, ReadsAnywhere, Stores, Tiles };
  /// The accesses of one kind to one grid.
  struct Group {
    Group(int grid, Kind kind, std::vector<int> accesses, SplitGrid &storage, std::vector<int> columns)
        : grid(grid), kind(kind), accesses(std::move(accesses)), halo(storage, std::move(columns)) {}

    int grid;
    Kind kind;
    std::vector<int> accesses;
    Halo halo;
  };
  struct Inspection;

  /// All that the cells which are read directly depend on.
  std::vector<uint64_t> circumstances(const LoopCall &call) const;
  /// Likewise for the searches' radii, if all are around the loop's own particles.
  std::optional<std::vector<uint64_t>> circumstancesOfRadii(const LoopCall &call) const;
  void addInspectedValues(const LoopCall &call, std::vector<uint64_t> &all) const;
  std::vector<Needs> blankNeeds() const;
  std::vector<Needs> inspect(const LoopCall &call, const TaskPlan &plan, bool wantsCells);
  void addOffsets(const TaskPlan &plan, const abi::Reach &reach, Needs &needs) const;
  void planCells(const LoopCall &call, const TaskPlan &plan);
  void planTiles(const TaskPlan &plan);
  void fetchNeighbours(const LoopCall &call, const TaskPlan &plan);

  Life &life;
  World &world;
  const SplitGrids &grids;
  const abi::Loop &loop;
  abi::LoopFunction inspector = nullptr;
  std::deque<Group> groups;
  std::vector<int> groupOfAccess;
  /// By search, for those over split sets.
  std::map<int, Claims> claims;
  std::vector<uint64_t> plannedFor;
  std::optional<std::vector<uint64_t>> claimedFor;
  std::optional<int64_t> tilesPlannedAgo;
  uint64_t tilesPlannedFor = 0;
};

} // namespace mote::runtime
