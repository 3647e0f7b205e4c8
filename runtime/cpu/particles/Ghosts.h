// Copies of other ranks' particles, for a search tree over a split set. They come a leaf at a time, which is
// a chunk of the set, and in the set's order.
#pragma once

#include "runtime/cpu/particles/ParticleSet.h"

namespace mote::runtime {

class Ghosts {
public:
  /// By rank, this rank's leaves in order.
  using Lists = std::map<int, std::vector<int32_t>>;

  Ghosts(ParticleSet &set, Team &team);

  const ChunkPool &storage() const { return pool; }
  /// Those from the ranks before this one, and from those after it. Both may be read to a whole leaf.
  std::span<const int32_t> slotsBefore() const { return std::span(slots).first(before); }
  std::span<const int32_t> slotsAfter() const { return std::span(slots).subspan(before, after); }
  const Lists &sent() const { return outgoing; }

  void clear();
  /// From now on sends these lists in place of those to the same ranks. Gives whether this rank's ghosts are
  /// others than they were. No column is then fresh.
  bool send(Lists changed);
  /// Brings the columns that have been written since they last came.
  void refresh(std::span<const int> columns);

private:
  ParticleSet &set;
  Team &team;
  abi::Set description;
  abi::SetView view{};
  ChunkPool pool;
  Lists outgoing;
  /// How many particles each rank sends.
  std::map<int, int64_t> incoming;
  int64_t before = 0, after = 0;
  std::vector<int32_t> slots;
  std::vector<std::optional<uint64_t>> freshAt;
};

} // namespace mote::runtime
