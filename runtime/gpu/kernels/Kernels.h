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

/// Flags the sorted particles that start a piece.
struct FlagPieces {
  static constexpr const char *kName = "moteFlagPieces";
  Binning binning;
  const uint64_t *keys;
  int32_t *flags;
};

/// Takes the running total of those flags. One more piece marks the end.
struct ListPieces {
  static constexpr const char *kName = "moteListPieces";
  Binning binning;
  const int32_t *order, *totals;
  Piece *pieces;
};

struct Tree {
  SetStorage set;
  char *boxes;
  int64_t leaves;
  int32_t positionColumn, rank, isDouble;
};

/// Fails, with the id as the rank, on a position that is not finite.
struct FitLeaves {
  static constexpr const char *kName = "moteFitLeaves";
  Tree tree;
  const int32_t *order;
  Status *status;
  uint64_t launch;
};

/// Fits nodes `first` to `2 * first - 1` to their children.
struct FitLevel {
  static constexpr const char *kName = "moteFitLevel";
  Tree tree;
  int64_t first;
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

/// Activates the block if `status` is given.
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
/// set's chunk or a grid's block.
struct FlagNan {
  static constexpr const char *kName = "moteFlagNan";
  char *data;
  int64_t count, groupElements, recordBytes;
  const ColumnShape *columns;
  int64_t columnCount;
  int32_t *found;
};

/// Fills an empty grid with the listed blocks of another.
struct GatherBlocks {
  static constexpr const char *kName = "moteGatherBlocks";
  GridStorage source;
  GridView target;
  const int32_t *order;
  int64_t count;
};

} // namespace mote::abi::gpu
