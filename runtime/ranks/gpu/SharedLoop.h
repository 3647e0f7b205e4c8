// Runs this rank's part of one loop on its GPU. What the loop reads of other ranks is fetched first, as its
// table of accesses and its inspector say, and what it has changed there is sent to them afterwards.
#pragma once

#include "runtime/ranks/Halo.h"
#include "runtime/ranks/gpu/Changes.h"
#include "runtime/ranks/gpu/SplitWorld.h"

namespace mote::runtime::gpu {

class SharedLoop {
public:
  /// It lasts until a grid is made anew.
  SharedLoop(SplitWorld &world, int index);

  /// The loop's grids must be on the device.
  void fetch(const LoopCall &call, uint64_t seed);
  /// Gives whether any rank has events, and whether any has failed.
  struct Tally {
    uint64_t events, failures;
  };
  Tally run(const LoopCall &call, uint64_t seed, Outcome &outcome);

private:
  /// The accesses that need one grid's cells.
  struct Group {
    Group(SplitWorld &world, int grid, std::vector<int> accesses, const std::vector<int> &columns)
        : grid(grid), accesses(std::move(accesses)), cargo(world.held, grid, columns),
          halo(world.grids[grid]->split, columns) {}

    int grid;
    std::vector<int> accesses;
    DeviceCargo cargo;
    Halo halo;
  };

  void groupAccesses();
  void listWrites();
  /// With `isSearched`, the loop's searches have been prepared.
  void chooseItems(const LoopCall &call, bool isSearched);
  void chooseCells();
  /// Gives each group's needs at its anchors, and tells the neighbourhoods of the queries.
  std::vector<Needs> inspect(const LoopCall &call, uint64_t seed);
  std::vector<uint64_t> circumstances(const LoopCall &call) const;
  void planHalos(const LoopCall &call, std::vector<Needs> needs);

  SplitWorld &world;
  Device &device;
  const abi::Loop &loop;
  const abi::GpuLoop &plan;
  std::deque<Group> groups;
  /// By split set.
  std::map<int, std::vector<int>> searches;
  std::map<int, GridChanges> gridChanges;
  std::deque<SetChanges> setChanges;
  std::vector<uint64_t> plannedFor;

  Launch items{};
  /// Of a box or a grid, boxes that cover those items.
  std::vector<Box> parts;
  DeviceBuffer listed, rows;
  Census anchors;
};

/// Throws on all ranks if a search has met a position that is not finite on any.
void checkSearch(SplitWorld &world, int search);

} // namespace mote::runtime::gpu
