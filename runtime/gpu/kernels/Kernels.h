// The runtime's own kernels, each as the struct that it takes. Any number of blocks may run one.
#pragma once

#include "runtime/abi/Gpu.h"

namespace mote::abi::gpu {

struct ColumnShape {
  int32_t offset, size;
};

struct SetStorage {
  char *data;
  const ColumnShape *columns;
  int64_t columnCount, recordBytes, count;
};

/// A dense grid counts as one block.
struct GridStorage {
  GridView view;
  const ColumnShape *columns;
  int64_t columnCount, planeCells, blockBytes;
};

struct CellPlace {
  BlockPlace block;
  int64_t position;
};

/// What is to be sorted.
struct Pairs {
  uint64_t *keys;
  int32_t *values;
};

/// Copies 4-byte words, or without a source, fills them.
struct CopyWords {
  static constexpr const char *kName = "moteCopyWords";
  char *target;
  const char *source;
  int64_t count;
  uint64_t filler;
};

/// Folds the warps' shares of some of a loop's totals, with a block for each.
struct FoldTotals {
  static constexpr const char *kName = "moteFoldTotals";
  static constexpr int kSharedBytes = kBlockThreads * sizeof(PartialTotal), kMostTotals = 16;
  enum Combiner : uint8_t { Add, Min, Max, Or, And };
  /// A total with a `global` slot is combined with `start`, or if it `continues`, with what is there.
  struct Total {
    int32_t slot, global;
    uint8_t combiner, isFloat, size, continues;
    uint64_t start;
  };

  Status *status;
  /// As in Launch, or null if no thread has run.
  const PartialTotal *shares;
  int64_t first, perWarp;
  Total totals[kMostTotals];
};

/// Fills the slots from `first` on with new ids, and with rows of `values` that lie `stride` words apart.
struct AppendParticles {
  static constexpr const char *kName = "moteAppendParticles";
  SetStorage set;
  int64_t first, firstId;
  const uint64_t *values;
  int64_t stride;
};

/// Slot k of `target` gets the particle in slot `order[k]`.
struct GatherParticles {
  static constexpr const char *kName = "moteGatherParticles";
  SetStorage set;
  const int32_t *order;
  char *target;
};

/// Writes some columns of the particles in `order`, as [particle][column] with entries of `size` bytes.
struct TransposeField {
  static constexpr const char *kName = "moteTransposeField";
  SetStorage set;
  const int32_t *order;
  int64_t firstColumn, columns, size;
  char *target;
};

struct CopyParticleColumns {
  static constexpr const char *kName = "moteCopyParticleColumns";
  SetStorage set;
  int64_t source, target, columns;
};

/// Pairs each slot with its id.
struct KeyById {
  static constexpr const char *kName = "moteKeyById";
  SetStorage set;
  Pairs pairs;
};

/// Gives the listed particles the key 1 in place of 0, and counts them once each.
struct MarkRemoved {
  static constexpr const char *kName = "moteMarkRemoved";
  SetView set;
  const int64_t *ids;
  int64_t count;
  uint64_t *keys;
  int32_t *marked;
};

struct Enumerate {
  static constexpr const char *kName = "moteEnumerate";
  int32_t *values;
  int64_t count;
};

/// A key is a bin, then a cell in it. Bins that are 2^binBits apart get one key, which costs only speed.
struct Binning {
  const int32_t *cells; ///< As in Launch::keys.
  int64_t count;
  int32_t rank, sideBits, binBits, pieceParticles;
};

struct KeyByBin {
  static constexpr const char *kName = "moteKeyByBin";
  Binning binning;
  Pairs pairs;
};

/// Gives the first of each bin's sorted particles the number of the bin's pieces, and the others 0.
struct CountPieces {
  static constexpr const char *kName = "moteCountPieces";
  Binning binning;
  const uint64_t *keys;
  int32_t *counts;
};

/// Takes the running total of those counts. One more piece marks the end.
struct ListPieces {
  static constexpr const char *kName = "moteListPieces";
  Binning binning;
  const uint64_t *keys;
  const int32_t *order, *totals;
  Piece *pieces;
};

/// Deals out each piece's particles so that those of a warp lie in different cells.
struct SpreadPieces {
  static constexpr const char *kName = "moteSpreadPieces";
  int64_t count;
  const int32_t *order, *totals;
  const Piece *pieces;
  int32_t *spread;
};

struct Tree {
  SetStorage set;
  char *boxes;
  int64_t leaves;
  int32_t positionColumn, rank, isDouble;
};

/// Each block fits the nodes above kBlockThreads of a level's `width` nodes. It first fits those to their
/// particles if they are leaves, and fails, with the id as the rank, on a position that is not finite.
struct FitNodes {
  static constexpr const char *kName = "moteFitNodes";
  /// How many times a leaf's size has grown since the particles were sorted.
  static constexpr int kSwollen = 2, kBurst = 4;
  Tree tree;
  int64_t width;
  const int32_t *order;
  Status *status;
  uint64_t launch;
  /// Without `growth`, the leaves' sizes are stored. With it, the leaves that have swollen are counted in its
  /// low half, and those that have burst in its high one.
  float *sortedSizes;
  uint64_t *growth;
};

/// Pairs each slot with its Morton code in the root's box.
struct KeyByPosition {
  static constexpr const char *kName = "moteKeyByPosition";
  static constexpr int kBits = 60;
  Tree tree;
  Pairs pairs;
};

struct PackRecords {
  static constexpr const char *kName = "motePackRecords";
  SetStorage set;
  const int32_t *order, *columns;
  int64_t columnCount, recordBytes;
  char *records;
};

/// Gives the slot. It activates the block if `status` is given.
struct FindBlock {
  static constexpr const char *kName = "moteLookUpBlock";
  GridView grid;
  BlockPlace place;
  Status *status;
  int32_t *found;
};

/// Copies bytes within each block in use, or zeroes them if `source` is negative.
struct CopyInBlocks {
  static constexpr const char *kName = "moteCopyInBlocks";
  GridStorage grid;
  int64_t source, target, bytes;
};

/// Zeroes the blocks in use and frees their slots, but leaves their count.
struct EmptyBlocks {
  static constexpr const char *kName = "moteEmptyBlocks";
  GridStorage grid;
};

struct ZeroCells {
  static constexpr const char *kName = "moteZeroCells";
  GridStorage grid;
  const CellPlace *cells;
  int64_t count;
};

/// Sets the flag of each block that has a nonzero word in a column.
struct FlagActiveBlocks {
  static constexpr const char *kName = "moteFlagActiveBlocks";
  GridStorage grid;
  int64_t column;
  int32_t *flags;
};

/// Sets `found` if a listed column holds NaN. Each column of a group of `groupElements` is one run, as in a
/// set's chunk or a grid's block. `groups` may say where each lies.
struct FlagNan {
  static constexpr const char *kName = "moteFlagNan";
  char *data;
  const int32_t *groups;
  int64_t count, groupElements, recordBytes;
  const ColumnShape *columns;
  int64_t columnCount;
  int32_t *found;
};

/// Fills an empty grid with the listed blocks of another, or without an `order`, with all. Either may be
/// packed.
struct GatherBlocks {
  static constexpr const char *kName = "moteGatherBlocks";
  GridStorage source;
  GridView target;
  const int32_t *order;
  int64_t count; ///< If negative, that of the source.
};

} // namespace mote::abi::gpu
