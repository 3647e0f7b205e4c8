// What the runtime's kernels and the helpers of generated kernels share. This is device code.
#pragma once

#include "runtime/abi/Gpu.h"

namespace mote::abi::gpu {

inline int laneNumber() { return __nvvm_read_ptx_sreg_tid_x() % kWarpLanes; }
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

/// Gives -1 if there is no such particle.
inline int32_t findSlot(const SetView &set, int64_t id) {
  if (id < 0)
    return -1;
  // Until a particle is removed, an id is its own position.
  if (id < set.count && set.ids[id] == uint64_t(id))
    return set.slots[id];
  int64_t low = 0, high = lesser<int64_t>(id, set.count);
  while (low < high) {
    const int64_t middle = (low + high) / 2;
    if (set.ids[middle] < uint64_t(id))
      low = middle + 1;
    else
      high = middle;
  }
  return low < set.count && set.ids[low] == uint64_t(id) ? set.slots[low] : -1;
}

/// A table entry while the thread that claimed it finds a block.
inline constexpr int32_t kClaimed = -1;

inline uint32_t hashOf(const BlockPlace &place) {
  uint32_t hash = 0;
  for (const int32_t along : place.axes) {
    hash = (hash ^ uint32_t(along)) * 0x9e3779b1U;
    hash ^= hash >> 15;
  }
  return hash;
}

inline bool isAt(const GridView &grid, int32_t entry, const BlockPlace &place) {
  bool same = true;
  for (int axis = 0; axis < kMaxAxes; ++axis)
    same &= grid.places[entry - 1].axes[axis] == place.axes[axis];
  return same;
}

/// Gives -1 for a block that is absent, or still being activated and so all zero.
inline int32_t findBlock(const GridView &grid, const BlockPlace &place) {
  for (uint32_t probe = hashOf(place);; ++probe) {
    const int32_t entry = __atomic_load_n(&grid.table[probe & grid.tableMask], __ATOMIC_ACQUIRE);
    if (entry == 0 || (entry != kClaimed && isAt(grid, entry, place)))
      return entry - 1;
  }
}

/// Gives -1 if the pool is empty. Waiting for another thread's claim relies on independent thread scheduling.
inline int32_t activateBlock(const GridView &grid, const BlockPlace &place, Status &status) {
  for (uint32_t probe = hashOf(place);;) {
    int32_t *const cell = &grid.table[probe & grid.tableMask];
    int32_t entry = __atomic_load_n(cell, __ATOMIC_ACQUIRE);
    if (entry > 0 && isAt(grid, entry, place))
      return entry - 1;
    probe += entry > 0;
    if (entry != 0 ||
        !__atomic_compare_exchange_n(cell, &entry, kClaimed, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      continue;
    uint32_t block = __atomic_load_n(&grid.counts->used, __ATOMIC_RELAXED);
    if (block < grid.capacity)
      block = __atomic_fetch_add(&grid.counts->used, 1, __ATOMIC_RELAXED);
    const bool fits = block < grid.capacity;
    if (fits)
      for (int axis = 0; axis < kMaxAxes; ++axis)
        grid.places[block].axes[axis] = place.axes[axis];
    else
      __atomic_fetch_or(&status.outOfBlocks, grid.overflowBit, __ATOMIC_RELAXED);
    entry = fits ? int32_t(block) + 1 : 0;
    __atomic_store_n(cell, entry, __ATOMIC_RELEASE);
    return entry - 1;
  }
}

} // namespace mote::abi::gpu
