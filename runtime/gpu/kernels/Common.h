// What the runtime's kernels and the helpers of generated kernels share. This is device code.
#pragma once

#include "runtime/abi/Gpu.h"

namespace mote::abi::gpu {

// Each target replaces NVVM's intrinsics with its own.
inline int threadNumber() { return __nvvm_read_ptx_sreg_tid_x(); }
inline int blockNumber() { return __nvvm_read_ptx_sreg_ctaid_x(); }

template <class T>
T lesser(T left, T right) {
  return right < left ? right : left;
}
template <class T>
T greater(T left, T right) {
  return right > left ? right : left;
}

/// Gives false, and reports nothing, if an earlier launch has failed.
inline bool mayRun(Status &status, uint64_t launch) {
  const uint64_t failed = __atomic_load_n(&status.failedLaunch, __ATOMIC_RELAXED);
  return failed == 0 || failed == launch;
}

/// Gives the least rank that was reported before.
inline uint64_t reportFailure(Status &status, uint64_t launch, uint64_t rank) {
  __atomic_store_n(&status.failedLaunch, launch, __ATOMIC_RELAXED);
  return __atomic_fetch_min(&status.firstFailure, rank, __ATOMIC_RELAXED);
}

/// The first number of a range for which a test holds, given that it then holds for all later ones.
template <class Test>
int64_t firstWhere(int64_t low, int64_t high, Test holds) {
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (holds(middle))
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

/// Gives -1 if there is no such particle.
inline int32_t findSlot(const SetView &set, int64_t id) {
  if (id < 0)
    return -1;
  // Until a particle is removed, an id is its own position.
  if (id < set.count && set.ids[id] == uint64_t(id))
    return set.slots[id];
  const int64_t low = firstWhere(0, lesser<int64_t>(id, set.count),
                                 [&](int64_t position) { return set.ids[position] >= uint64_t(id); });
  return low < set.count && set.ids[low] == uint64_t(id) ? set.slots[low] : -1;
}

inline uint32_t firstSlotOf(const GridView &grid, const BlockPlace &place) {
  uint32_t hash = 0;
  for (const int32_t along : place.axes) {
    hash = (hash ^ uint32_t(along)) * 0x9e3779b1U;
    hash ^= hash >> 15;
  }
  return uint32_t(uint64_t{hash * 0x85ebca6bU} * grid.slotCount >> 32);
}

inline uint32_t slotAfter(const GridView &grid, uint32_t slot) {
  return slot + 1 == grid.slotCount ? 0 : slot + 1;
}

inline uint64_t keyWord(int32_t high, int32_t low) {
  return (uint64_t{uint32_t(high)} << 32 | uint32_t(low)) ^ 0x8000000080000000;
}

/// Gives the slot, or -1 for a block that is absent, or still being activated and so all zero.
inline int32_t findBlock(const GridView &grid, const BlockPlace &place) {
  uint32_t slot = firstSlotOf(grid, place);
  for (uint32_t probes = 0; probes < grid.slotCount; ++probes, slot = slotAfter(grid, slot)) {
    const uint64_t *const words = grid.keys[slot].words;
    const uint64_t first = __atomic_load_n(&words[0], __ATOMIC_RELAXED);
    if (first == 0)
      break;
    if (first == keyWord(place.axes[0], place.axes[1]) &&
        __atomic_load_n(&words[1], __ATOMIC_RELAXED) == keyWord(place.axes[2], place.axes[3]))
      return int32_t(slot);
  }
  return -1;
}

/// Sets a word that is 0, and gives what it was.
inline uint64_t offer(uint64_t &word, uint64_t value) {
  uint64_t found = __atomic_load_n(&word, __ATOMIC_RELAXED);
  if (found == 0)
    __atomic_compare_exchange_n(&word, &found, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return found;
}

struct Claim {
  int32_t slot;
  /// Of all threads that claim a place, just one finds it new.
  bool isNew;
};

/// A key is set word by word. Whoever agrees with the first may set the second, so nobody waits. The slot is
/// -1 if the search grows long and `givesUp` says so.
template <class GivesUp>
Claim claimBlock(const GridView &grid, const BlockPlace &place, GivesUp givesUp) {
  constexpr uint32_t kLongSearch = 32;
  const uint64_t first = keyWord(place.axes[0], place.axes[1]),
                 second = keyWord(place.axes[2], place.axes[3]);
  uint32_t slot = firstSlotOf(grid, place);
  for (uint32_t probes = 0; probes < grid.slotCount && (probes < kLongSearch || !givesUp());
       ++probes, slot = slotAfter(grid, slot)) {
    if (const uint64_t found = offer(grid.keys[slot].words[0], first); found != 0 && found != first)
      continue;
    if (const uint64_t found = offer(grid.keys[slot].words[1], second); found == 0 || found == second)
      return {int32_t(slot), found == 0};
  }
  return {-1, false};
}

inline void listBlock(const GridView &grid, uint32_t number, int32_t slot, const BlockPlace &place) {
  for (int axis = 0; axis < kMaxAxes; ++axis)
    grid.places[number].axes[axis] = place.axes[axis];
  if (grid.keys) {
    grid.slots[number] = slot;
    __atomic_store_n(&grid.table[slot], int32_t(number) + 1, __ATOMIC_RELAXED);
  }
}

/// May give -1 once the grid has overflowed.
inline int32_t activateBlock(const GridView &grid, const BlockPlace &place, Status &status) {
  const Claim claim = claimBlock(grid, place, [&] {
    return (__atomic_load_n(&status.outOfBlocks, __ATOMIC_RELAXED) & grid.overflowBit) != 0;
  });
  if (claim.isNew) {
    const uint32_t number = __atomic_fetch_add(&grid.counts->used, 1, __ATOMIC_RELAXED);
    listBlock(grid, number, claim.slot, place);
    if (number >= grid.capacity)
      __atomic_fetch_or(&status.outOfBlocks, grid.overflowBit, __ATOMIC_RELAXED);
  }
  return claim.slot;
}

} // namespace mote::abi::gpu
