// Takes what a loop's tasks add to the ranks that own the targets. Those get the patches and parcels
// themselves, not sums of them, and add them in the order of all ranks' tasks. So each sum is that of one
// process.
#pragma once

#include "runtime/cpu/Scatters.h"
#include "runtime/cpu/TaskPlan.h"
#include "runtime/cpu/tiles/PatchRouter.h"

namespace mote::runtime {

class Deliveries {
public:
  /// Gives a message to one rank, or to all others, that the matching `take` will get at that point.
  using Address = FunctionRef<Message &(int rank)>;
  static constexpr int kAllOthers = -1;

  Deliveries(World &world, Scatters &scatters) : world(world), scatters(scatters) {}

  void begin(const abi::Loop &loop);
  /// These take a task's output in order. It must last until the loop's end, as must the messages that are
  /// taken.
  void sendPatch(const TaskKey &task, const Patch &patch, Address messageTo);
  void sendParcels(const TaskKey &task, Scatters::Parcels parcels, Address messageTo);
  void takePatch(Message &message);
  void takeParcel(Message &message);

  /// Of this rank's tasks.
  size_t parcelCount() const { return madeParcels; }
  bool hasItems() const { return madeItems; }

  void applyParcels();
  void routePatches(PatchRouter &router);

private:
  struct KeyedPatch {
    TaskKey task;
    Patch patch;
  };
  struct KeyedParcel {
    std::pair<TaskKey, int64_t> key;
    /// If null, it lies at `start` in `reposted`.
    const uint64_t *first;
    size_t start, words;
  };
  /// What one parcel has for one rank.
  struct Share {
    std::array<std::vector<std::byte>, 2> entries;
    /// For a sparse grid, each entry's block. Its target then counts from there.
    std::vector<Index> blocks;
  };
  /// Targets from `low` up to `high` that have one owner.
  struct Stretch {
    int64_t low = 0, high = 0;
    int owner = -1;
    Index block{};
  };

  Stretch stretchAt(int grid, int column, int64_t target);
  std::map<int, Share> shareOut(const Scatters::Contents &contents);

  World &world;
  Scatters &scatters;
  const abi::Loop *loop = nullptr;
  std::vector<const abi::Tile *> tiles;
  std::vector<KeyedPatch> patches;
  std::vector<KeyedParcel> parcels;
  Buffer<uint64_t> reposted;
  size_t madeParcels = 0;
  bool madeItems = false;
  /// By grid, for the sparse ones that have been looked at.
  std::map<int, std::vector<SparseGrid::Block>> blocksByAddress;
};

} // namespace mote::runtime
