// The kernels that only several ranks need, each as the struct that it takes.
#pragma once

#include "runtime/gpu/kernels/Kernels.h"

namespace mote::abi::gpu {

/// Copies some columns of `count` particles to or from rows of 8-byte words. They are those in `slots`, or
/// without any, those from `first` on.
struct MoveRows {
  static constexpr const char *kName = "moteMoveRows";
  SetStorage set;
  const int32_t *slots, *columns;
  int64_t first, count, columnCount;
  uint64_t *rows;
  int64_t toRows;
};

/// Cells of one block, or of a dense grid.
struct CellBox {
  BlockPlace block;
  /// `low` counts from the first cell of that block or grid.
  int32_t low[kMaxAxes], size[kMaxAxes];
  /// Where its values start, column after column. If negative, it has none, and is zeroed.
  int64_t firstWord;
};

/// Copies some columns of boxes to or from 4-byte words. Values activate a block, or flag it.
struct MoveCells {
  static constexpr const char *kName = "moteMoveCells";
  GridStorage grid;
  const CellBox *boxes;
  const int32_t *columns;
  int64_t count, columnCount;
  int64_t strides[kMaxAxes], flagStrides[kMaxAxes], flagSide;
  uint32_t *words;
  Status *status;
  int64_t toWords;
};

/// Counts keys by their cell, which is `key >> sideBits` on each axis and becomes a block of `cells` with one
/// i32. Sets each key's number to its block's slot.
struct CountKeys {
  static constexpr const char *kName = "moteCountKeys";
  GridView cells;
  Status *status;
  const int32_t *keys;
  int32_t *numbers;
  int64_t count, stride;
  int32_t rank, sideBits;
};

/// Pairs each slot with the value that its cell's number has in a table.
struct KeyByCell {
  static constexpr const char *kName = "moteKeyByCell";
  const int32_t *numbers, *table;
  int64_t count;
  Pairs pairs;
};

/// Cuts an axis into cubes of side 1 / `scale`, or a period into so many `cells`.
struct AxisCuts {
  double scale, period, cells;
};

/// Writes the cell of each of a set's positions, or with `queries`, of each of those. It then also raises
/// `radius` to their largest finite one.
struct PlacePoints {
  static constexpr const char *kName = "motePlacePoints";
  SetStorage set;
  const double *queries;
  int64_t count, stride;
  int32_t rank, positionColumn;
  AxisCuts cuts[kMaxAxes];
  int32_t *keys;
  uint64_t *radius;
};

} // namespace mote::abi::gpu
