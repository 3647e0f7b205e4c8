// The structs that generated code and the runtime share. Description.h lists what else the compiler tells it.
//
// Columns. A field is stored as one column per tensor entry, of 4 bytes (bool, i32, f32) or 8 (i64, f64).
// A column's `offset` is the size of the columns before it, and `recordBytes` the size of all. Column 0 of a
// set is the id, an i32 or an i64. With n = kChunkLanes, an entry lies this many bytes from the start of its
// storage:
//
//   set, aosoa    slot / n * n * recordBytes + offset * n + slot % n * size
//   set, soa      offset * capacity + slot * size
//   set, aos      slot * recordBytes + offset
//   dense grid    GridView::planeOffsets[column] + sum((index - origin) * stride) * size
//   sparse block  offset * planeCells + (row-major position in the block) * size
//   globals       offset
//
// Threads. Serial code runs with a Worker of its own. In a parallel loop each thread has a Worker, which only
// it writes, and the views do not change. Services throw when called from serial code. In a loop they throw
// only when the host interrupts the call.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace mote::abi {

inline constexpr int kMaxRank = 4;
/// Particles per storage chunk, and the widest SIMD batch.
inline constexpr int kChunkLanes = 16;
/// Columns per tile node.
inline constexpr int kNodeColumns = 4;
/// A bin holds the particles whose keys have the same floor((key - kBinShift) / side). With the shift, a
/// 3-node stencil and a drift of one cell either way cover nodes 8b to 8b + 11: three aligned groups of four.
inline constexpr int kBinShift = 1;
/// How many cells a key may drift out of its bin and still fit the bin's tiles.
inline constexpr int kBinMargin = 2;
/// Spare patches per window. They are reused in turn, so at most this many particles may be in flight.
inline constexpr int kSparePatches = 64;

/// What each argument, result, capture and total takes. The value lies at its start.
inline constexpr int64_t kSlotBytes = 8;

/// An id of either type, as the runtime and its services hold it.
using Id = int64_t;

/// Cells per axis of a bin.
constexpr int binSide(int rank) { return rank == 1 ? 256 : rank == 2 ? 16 : rank == 3 ? 8 : 4; }

/// One value per lane, packed by the value's own size from the start. A bool is an i32 that is 0 or 1.
struct alignas(64) Row {
  std::array<std::byte, std::size_t{kChunkLanes} * 8> bytes;
};

struct SetView {
  std::byte *data;
  int64_t capacity; ///< In slots, a multiple of kChunkLanes. Every slot of a chunk in use may be accessed.
  int64_t count;    ///< On all ranks.
  uint8_t *written; ///< Per column. Serial code sets the flag on a store.
  /// For a loop on the CPU that finds particles by id: all ids in order, and their slots. `idCount` is their
  /// number if they have no gap, and otherwise 0.
  const Id *ids;
  const int32_t *slots;
  Id firstId, idCount;
  int64_t slotsFollowIds; ///< With an `idCount`: nonzero if each slot is its id less `firstId`.
};

/// A sparse grid's `data` is its root table. A table is a row-major array of pointers to the next level's
/// tables, or to blocks. An absent child is a shared, empty table or the shared block of zeros, never null.
struct GridView {
  std::byte *data;      ///< At least 64 bytes before and after a dense grid or a block may be read.
  std::byte *zeroBlock; ///< Sparse grids only.
  /// Dense grids only. Nonzero if cells may have been written that are not marked as touched.
  int64_t writtenAnywhere;
  /// Per column. Each starts as `offset * planeCells`, and changes only when its field is swapped.
  const int64_t *planeOffsets;
};

/// What a grid that can be resized keeps in its Grid::extentColumn and the globals after that.
struct Extent {
  std::array<int64_t, kMaxRank> origin, shape, strides;
  int64_t planeCells;
};

/// Where a window lies for the bin in hand. A corner with `corner - low <= span` (unsigned) on every axis is
/// at node `sum((corner - origin) * stride)` of each of the window's tiles. Axes count from 0.
struct WindowState {
  std::array<int32_t, kMaxRank> low, span, origin;
  /// Nonzero if the bin is too thin to repay a tile's lines. Each row's cells then have one node each, one
  /// after another from the row's start.
  int32_t packsRows;
};

/// A share of a parallel loop. Tasks are cut the same way for any number of threads.
struct Task {
  /// Particles in storage order: the chunks that hold `count` of them, all full but the last. The list goes
  /// on for kPrefetchChunks more valid entries. In search order: their slots, readable to a whole chunk.
  const int32_t *items;
  int64_t count;
  /// Boxes and dense grids: the part to visit, `high` left out. Sparse grids: `low` is the block's first
  /// cell. Particles: `low[0]` is the position of the task's first particle in the loop, a multiple of
  /// kChunkLanes.
  std::array<int64_t, kMaxRank> low, high;
  /// Sparse grids: the block. Key functions: where to write the keys, as i32[chunk][axis][kChunkLanes].
  std::byte *data;
  const std::byte *nextData; ///< Sparse grids: a block that is worth prefetching.
};
inline constexpr int kPrefetchChunks = 4;

/// The columns that one Scatter may cover.
inline constexpr int kScatterColumns = 4;

/// What a task has contributed to one of its loop's Scatters. Generated code appends a whole batch at a time.
struct alignas(64) ScatterQueue {
  /// Once it holds this many, it must be drained. One more batch always fits.
  static constexpr int64_t kFull = 2048, kCapacity = kFull + kChunkLanes;
  /// The target of an idle lane.
  static constexpr int64_t kNoTarget = INT64_MIN;

  /// A slot, a dense cell's `sum((index - origin) * stride)`, or how many entries of its column a sparse cell
  /// lies after the first of the block of zeros.
  std::array<int64_t, kCapacity> targets;
  /// Per column, packed by the value's own size.
  std::array<std::array<std::byte, kCapacity * 8>, kScatterColumns> values;
  int64_t count;
};

/// The candidates of one `near`: `count` rows, each with a position in the search's records per lane. A lane
/// that has run out gets a record whose position is NaN. Records may be read up to 64 bytes past their end.
struct Candidates {
  const std::byte *records;
  const int32_t *positions;
  int64_t count;
};

struct Worker;
using LoopFunction = void (*)(Worker *, const Task *, const void *captures);
using KernelFunction = void (*)(Worker *, const void *arguments, void *results);

/// What generated code calls. `mask` has a bit per lane; scalar code uses lane 0. Where `rows` is said to
/// start with the element, it has a row of i64 per index of the loop's element, and none in serial code.
struct Services {
  /// Serial. Runs a loop and writes its totals, 8 bytes each. `box` is low[4] then high[4], for a box loop.
  void (*runLoop)(Worker *, int32_t loop, const void *captures, const int64_t *box, void *totals);
  /// Serial. Zeroes `count` columns from `first`, or the whole grid if `count` is 0.
  void (*clear)(Worker *, int32_t grid, int32_t first, int32_t count);
  /// Serial. Copies `count` columns for the sake of a loop. An `owner` is a packed OwnerId.
  void (*copy)(Worker *, int32_t loop, int32_t owner, int32_t source, int32_t target, int32_t count);
  /// Serial, on the CPU. Swaps two fields of a dense grid, of `count` columns each, without moving them.
  void (*swap)(Worker *, int32_t grid, int32_t first, int32_t second, int32_t count);
  /// Serial. Must follow chained loops, before anything else reaches their grids.
  void (*wait)(Worker *);
  /// Carries out an Event in each lane of the mask. `rows` has the element, then the event's values.
  /// Gives the new id for an Emit in serial code.
  Id (*event)(Worker *, int32_t event, uint32_t mask, const Row *rows);
  /// Empties the queue of one of the loop's Scatters.
  void (*drainQueue)(Worker *, int32_t scatter);
  /// The lanes whose (phase, element) comes before this worker's first failure. `rows` has the element.
  uint32_t (*alive)(Worker *, int32_t phase, const Row *rows);
  /// For corners outside a window: grows it or lends spare patches, and replaces those lanes of `nodes`.
  /// `corner` has a row of i32 per axis, with any values. Nodes given out before stay valid.
  void (*locate)(Worker *, int32_t window, uint32_t mask, const Row *corner, Row *nodes);
  /// Replaces Ids with their slots, or -1, in the lanes of the mask.
  void (*findSlots)(Worker *, int32_t set, uint32_t mask, Row *ids);
  /// The table or block under a hash root, as a pointer in each lane of the mask, for a row of i32 per axis.
  void (*findRoots)(Worker *, int32_t grid, uint32_t mask, const Row *indices, Row *children);
  /// Like findRoots, but gives each cell's block in any sparse grid, activating it. Safe under threads.
  void (*activate)(Worker *, int32_t grid, uint32_t mask, const Row *indices, Row *blocks);
  /// The lanes whose cell's block was active when the current loop began (in serial code, is now).
  uint32_t (*activeBlocks)(Worker *, int32_t grid, uint32_t mask, const Row *indices);
  /// The cells in a sparse grid's blocks, as they were when the current loop began.
  int64_t (*countCells)(Worker *, int32_t grid);
  /// The indices of one of countCells' cells or, in serial code, the id of a set's particle in id order.
  void (*nth)(Worker *, int32_t owner, int64_t position, int64_t *indices);
  /// Serial. Readies a Search, before its `near` or the loop around it. `period` has a length per axis.
  void (*prepareSearch)(Worker *, int32_t search, const double *period);
  /// Lists for each lane, in the order of the records, at least every particle in its range. `rows` has `at`
  /// per axis and the radius, all valid, and then the reach if the Search has an extent. `batch` is the
  /// batch's position in the loop, under which the list may be kept for reuse, or -1, as it must be inside
  /// another `near`. The list stays valid until this worker asks for the same search again, or for another
  /// with a `batch`.
  void (*findCandidates)(Worker *, int32_t search, int64_t batch, uint32_t mask, const Row *rows,
                         Candidates *);
  /// Lets the host interrupt a long serial loop, be it inside a parallel one.
  void (*poll)(Worker *);
  /// Serial. These move a TapeEntry, with one of its values per row, and do as `mote.push` and `mote.pop`
  /// say.
  void (*push)(Worker *, int32_t entry, const Row *rows);
  void (*pop)(Worker *, int32_t entry, Row *rows);
  /// Serial. Gives a Reversal's next Move, as `mote.schedule` says.
  int32_t (*schedule)(Worker *, int32_t reversal, int32_t segment);
  /// For serial code whose sets and grids are on a device, or on several ranks. `rows` has the Id, or the
  /// indices with the boundary applied, and then the value. Where there is no such element, a read leaves the
  /// value and a write is dropped.
  void (*readEntry)(Worker *, int32_t owner, int32_t column, Row *rows);
  void (*writeEntry)(Worker *, int32_t owner, int32_t column, const Row *rows);

  /// For Loop::inspector. `rows` has an anchor of one of the loop's accesses, with a row of i32 per axis, or
  /// `at` per axis and the radius. They may have any values.
  void (*noteReach)(Worker *, int32_t access, uint32_t mask, const Row *rows);
  void (*noteQuery)(Worker *, int32_t search, uint32_t mask, const Row *rows);
};

struct Worker {
  const Services *services;
  std::byte *globals;
  SetView *sets;
  GridView *grids;
  uint64_t seed;
  int64_t failed; ///< Nonzero once an element of this worker has failed in the current loop.
  WindowState *windows;
  std::byte *tiles; ///< Aligned to 64 bytes.
  /// Two rows per total of the loop: each lane's partial result, and for an f64 sum the correction to add to
  /// it. An f32 sum is held as f64. The runtime sets them to the identity before a task and folds them after
  /// it.
  Row *partials;
  ScatterQueue *queues; ///< One per Scatter of the loop.
};

static_assert(sizeof(Row) == 128 && sizeof(SetView) == 72 && sizeof(GridView) == 32);
static_assert(sizeof(WindowState) == 52 && sizeof(Task) == 96 && sizeof(Worker) == 80);

} // namespace mote::abi
