// The structs that GPU code and its runtime share. Device code is freestanding, so they use plain arrays.
//
// Pointers are device addresses, which the host never follows. Every kernel takes one struct by value. That
// of a parallel loop is a Launch, then 8 bytes per captured value, then the views that its GpuLoop lists.
//
// An entry lies this many bytes from the start of its storage, with `offset` and `size` as in Abi.h:
//
//   set           particleOffset(...), whatever the set's layout; the slots in use are 0 to count - 1
//   dense grid    as on the CPU
//   sparse grid   block * planeCells * recordBytes, then as in a block on the CPU
//
// An event is a record of 8-byte words: its number, kMaxAxes indices of the element, then its values.
#pragma once

#include <stdint.h>

namespace mote::abi::gpu {

inline constexpr int kMaxAxes = 4;
/// The most threads of a block, which all but tiled loops have.
inline constexpr int kBlockThreads = 256;
/// A warp is a subgroup of the device's, or if that is wider, this many lanes of one.
inline constexpr int kMaxWarpLanes = 32;
/// A set stores so many particles column by column, whatever the device.
inline constexpr int kChunkParticles = 32;
/// What every device from sm_75 on grants without being asked.
inline constexpr int kMaxArgumentBytes = 4096, kMaxSharedBytes = 48 * 1024;
inline constexpr int kEventHeaderWords = 1 + kMaxAxes;
inline constexpr int kLeafParticles = 16;
/// The symbol of the dynamic shared memory.
inline constexpr const char *kSharedSymbol = "mote_shared";

constexpr int64_t particleOffset(int64_t recordBytes, int64_t slot, int64_t offset, int64_t size) {
  return (slot / kChunkParticles * recordBytes + offset) * kChunkParticles + slot % kChunkParticles * size;
}

/// A failure's rank is its phase, then this many bits that never decrease in element order.
inline constexpr int kPositionBits = 48;
inline constexpr uint64_t kNoFailure = ~uint64_t{0};

/// What kernels report. Once one launch has failed, later loops do nothing, so the host may look at any time.
/// The KeptTotals follow it, so that one copy fetches all.
struct Status {
  uint64_t failedLaunch = 0;
  uint64_t firstFailure = kNoFailure; ///< The least rank.
  uint64_t logWords = 0;              ///< Those asked for, whether or not they fitted.
  uint64_t outOfBlocks = 0;           ///< The `overflowBit` of each sparse grid that ran out.
};

/// The first failure of one thread, if it has any. Its event follows.
struct FailureSlot {
  uint64_t used, rank;
};

/// Consecutive slots of one bin, up to the next piece's `first`.
struct Piece {
  int32_t first;
  int32_t low[kMaxAxes]; ///< The bin's least key.
};

/// One warp's share of a total, as in a lane of abi::Worker::partials.
struct PartialTotal {
  uint64_t bits;
  double error;
};

struct KeptTotal {
  /// As the program sees it, and before it was rounded.
  uint64_t value;
  PartialTotal share;
};

struct Launch {
  Status *status;
  uint64_t number; ///< Differs from all earlier ones, or is 0 if the loop cannot fail.
  uint64_t seed;
  int64_t count; ///< Elements, except in a sparse grid.
  int64_t low[kMaxAxes], size[kMaxAxes];
  const int32_t *order; ///< The slots in the order to visit, if the loop follows a search.
  const Piece *pieces;
  const int32_t *pieceCount;
  int32_t *keys;        ///< Where a key kernel writes, as [slot][axis].
  PartialTotal *totals; ///< The first has the number of warps. Then [warp][total].
  uint64_t *strays;     ///< Counts the particles that have left their bin's tiles.
  uint64_t *log;
  uint64_t logCapacity;
  char *failures; ///< A FailureSlot per thread.
  int64_t failureWords;

  // Code for several ranks visits only the items from `first` to `count`, and of a set's slots only those
  // below `slots`. `order` may be null. A dense grid's items are the cells of some `pieces` of one `size`,
  // and a sparse grid's are those of the blocks in `order`. An inspector writes a row for each item to
  // `keys`.
  int64_t first, slots;
};

struct SetView {
  char *data;
  const uint64_t *ids;  ///< Ascending. Only for loops that look particles up.
  const int32_t *slots; ///< Of those ids.
  int64_t count;
};

struct BlockCounts {
  uint32_t used, settled; ///< Now, and when the loop began.
};

/// A block's first cell, divided by its side.
struct BlockPlace {
  int32_t axes[kMaxAxes];
};

/// A BlockPlace as two words that are never 0.
struct BlockKey {
  uint64_t words[2];
};

/// A sparse grid is a hash table with a block in each slot, and the unused ones are zero. So a thread that
/// finds a key has its block, and need not wait for the thread that put it there. Blocks are also numbered as
/// they are activated. Without `keys` the blocks are packed: each one's slot is its number.
///
/// On several ranks a dense grid's `table` flags, in row-major order, each bin-sized block that may have been
/// written other than as a loop's own cell.
struct GridView {
  char *data;
  /// By slot: the number plus 1, and the key.
  int32_t *table;
  BlockKey *keys;
  /// By number.
  int32_t *slots;
  BlockPlace *places;
  BlockCounts *counts;
  /// More blocks than `capacity` are an overflow.
  uint32_t capacity, slotCount;
  uint64_t overflowBit;
};

/// A complete binary tree of boxes, with the root at 1. A box is its low corner, then its high one. Leaf k is
/// node `leaves + k`, and holds the kLeafParticles records from `k * kLeafParticles`.
struct SearchView {
  const char *records;
  const char *boxes;
  int64_t count, leaves;
};

/// The active lanes of a warp, seen from one of them, as runs of neighbours that add to the same node.
struct Run {
  uint32_t lanes;
  int32_t followers; ///< The lanes after this one in its run.
  int32_t steps;     ///< The doublings that cover the warp's longest run.
  int32_t leads;
};

template <class Real>
struct Query {
  Real at[kMaxAxes], period[kMaxAxes], radius;
};

static_assert(sizeof(Launch) == 192 && sizeof(SetView) == 32 && sizeof(GridView) == 64);
static_assert(sizeof(SearchView) == 32 && sizeof(Piece) == 20 && sizeof(FailureSlot) == 16);

} // namespace mote::abi::gpu
