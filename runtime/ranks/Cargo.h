// Some columns of a grid, as they travel between ranks. Each box lies in one brick of a dense grid, or one
// block.
#pragma once

#include "runtime/grids/Grid.h"

namespace mote::runtime {

class Cargo {
public:
  Cargo(Grid &grid, std::span<const int> columns, Team &team);
  /// Of all its columns.
  Cargo(Grid &grid, Team &team);

  size_t bytesOf(const Box &box) const { return size_t(box.volume() * cellBytes); }
  /// False for a sparse grid's absent block, and for dense cells that are known to be zero.
  bool isPresent(const Box &box) const;
  void copyOut(const Box &box, std::byte *bytes) const;
  /// Stores the words in which `now` differs from `before`, and no others.
  void applyChanges(const Box &box, const std::byte *before, const std::byte *now) const;

  /// Both ends know the boxes.
  void pack(std::span<const Box> boxes, Message &message) const;
  /// Blocks come and go as they are at the other end.
  void unpack(std::span<const Box> boxes, Message &message) const;
  /// Likewise while a loop reads the grid: it frees no block, and writes only what is wrong.
  void unpackGently(std::span<const Box> boxes, Message &message) const;

private:
  /// A column, or a field of records.
  struct Strand {
    int column;
    int64_t cellBytes;
  };

  /// Calls `visit(cells, offset in the cargo, bytes)` for each row of each strand.
  template <class Visit>
  void forEachRun(const Box &box, Visit visit) const;
  /// Where each box's bytes start, and then their total. One that is absent has none.
  std::vector<int64_t> layOut(std::span<const Box> boxes, std::span<const uint8_t> present) const;
  void forEachBox(std::span<const int64_t> starts, FunctionRef<void(int64_t)> visit) const;

  Grid &grid;
  Team &team;
  std::vector<Strand> strands;
  int64_t cellBytes = 0;
};

} // namespace mote::runtime
