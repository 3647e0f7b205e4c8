// What dense and sparse grids in the host's memory have in common: columns, a shape and a boundary.
#pragma once

#include "runtime/base/Partition.h"
#include "runtime/base/Team.h"
#include "runtime/core/Keeping.h"
#include "runtime/core/Storage.h"
#include "runtime/grids/Lattice.h"

#include <memory>

namespace mote::runtime {

class DenseGrid;
class SparseGrid;

/// Ranges of a grid's first two axes, after the boundary is applied.
struct Slab {
  static constexpr int kAxes = 2;
  std::array<int64_t, kAxes> low{-2 * kIndexLimit, -2 * kIndexLimit}, high{2 * kIndexLimit, 2 * kIndexLimit};
};

/// The cells that may be nonzero. A sparse grid's boxes are its blocks.
struct WrittenCells {
  std::vector<Box> touched;
  /// Of a dense grid that is whole, there are then no boxes.
  bool writtenAnywhere = false;
  int64_t singleTouches = 0;
};

/// If it is split, each brick has one owner. Other ranks may hold *ghosts* of its cells, which are right only
/// from when they are fetched until the grid is next written.
class Grid : public StoredGrid {
public:
  /// Where a cell is stored: in the one dense array or in a block, and how many cells from its start.
  struct Cell {
    std::byte *storage;
    int64_t position;
  };

  /// A part of a box whose cells are evenly spaced in one array.
  struct Piece {
    /// The cells that it stands for.
    Box cells() const {
      Box all = Box::around(target);
      for (int axis = 0; axis < abi::kMaxRank; ++axis)
        all.high[axis] += strides[axis] ? box.size(axis) - 1 : 0;
      return all;
    }

    Box box;
    bool hasCells = true;
    Index target{};  ///< The cell that `box.low` stands for.
    Index strides{}; ///< In cells; 0 along an axis that is clamped.
  };

  static std::unique_ptr<Grid> create(const abi::Grid &description, abi::GridView &view, Team &team,
                                      Ranks &ranks = Ranks::alone());

  void write(const Incoming &values) override;
  bool mayHoldNan(std::span<const int> columns) override;

  const abi::Grid &description() const { return info; }
  int rank() const { return int(info.origin.size()); }
  const Box &bounds() const { return shape; }
  DenseGrid *asDense();
  SparseGrid *asSparse();

  /// No task with a sum in it reaches beyond a brick, so that one rank can run it as one process would.
  const Lattice &bricks() const { return brickLattice; }
  /// Null unless it is split.
  const Partition::Pointer &partition() const { return owners; }
  /// Takes an empty grid.
  virtual void setPartition(Partition::Pointer partition) { owners = std::move(partition); }
  /// The place that decides a cell's owner.
  Index homeOf(const Index &cell) const { return brickLattice.lowAt(blockSide ? units().lowAt(cell) : cell); }
  /// Boxes that each lie in one array, and on one rank: bricks or blocks.
  Lattice units() const { return blockSide ? Lattice::ofCubes(rank(), blockSide) : brickLattice; }
  /// A dense grid's blocks are as large as bins.
  Lattice blockLattice() const {
    return blockSide ? units() : Lattice{shape.low, Lattice::ofCubes(rank(), abi::binSide(rank())).sides};
  }
  /// False, too, if the box reaches beyond the bounds.
  bool ownsAll(const Box &box) const {
    const Index last{box.high[0] - 1, box.high[1] - 1, box.high[2] - 1, box.high[3] - 1};
    return shape.contains(box.low) && shape.contains(last) && owns(box.low) && owns(last);
  }
  int ownerOf(const Index &cell) const { return owners->ownerOf(homeOf(cell)); }
  bool owns(const Index &cell) const { return !owners || owners->gives(ranks.rank(), homeOf(cell)); }
  /// Sets what `values` has of one element, as `write` does.
  void writeCell(const Index &index, bool isListed, std::span<const int> columns,
                 FunctionRef<uint64_t(int column)> bitsOf);
  virtual WrittenCells writtenCells() = 0;

  int columnSize(int column) const { return abi::sizeOf(info.record.columns[column].type); }
  /// In cells, within the one array or a block.
  const Index &strides() const { return cellStrides; }
  std::byte *address(Cell cell, int column) const {
    return cell.storage + planeOffsets[column] + cell.position * columnSize(column);
  }

  /// Takes an index within the bounds. An inactive cell is found in the block of zeros.
  virtual Cell find(const Index &index) const = 0;
  /// Announces a write to the cells of a piece. Threads may do so at once.
  virtual void touch(const Box &cells) = 0;
  /// Visits, on several threads, runs of each column that cover all the cells that may be nonzero.
  using RunVisitor = FunctionRef<void(int column, Cell first, int64_t count)>;
  virtual void forEachWrittenRun(RunVisitor visit) = 0;

  // Keeping.cpp: as in Backend
  KeptSize sizeToKeep(std::span<const int> columns);
  Note keep(std::span<const int> columns, std::byte *bytes);
  void bringBack(std::span<const int> columns, const Note &note, const std::byte *bytes, Return what);

  /// Splits any box at the grid's edges and blocks, in row-major order, leaving out cells beyond the slab.
  template <class Visit>
  void forEachPiece(const Box &box, const Slab &slab, Visit visit) const {
    Piece piece{box};
    splitAxis<0>(box, slab, piece, visit);
  }

protected:
  Grid(const abi::Grid &description, abi::GridView &view, Team &team, Ranks &ranks);

  void zeroCell(Cell cell) const;

  /// Makes these cells writable too.
  virtual void include(const WrittenCells &cells) = 0;

  const abi::Grid &info;
  abi::GridView &view;
  Team &team;
  Ranks &ranks;
  Purpose purpose;
  Box shape;
  Index cellStrides{};
  std::vector<int64_t> planeOffsets;
  int64_t blockSide = 0; ///< 0 for a dense grid, whose one array is not split.

private:
  Lattice brickLattice;
  Partition::Pointer owners;

  /// Copies columns of some cells, which must be writable unless they go `toBytes`.
  void transfer(const WrittenCells &cells, std::span<const int> columns, std::byte *bytes, bool toBytes);
  size_t bytesOf(const WrittenCells &cells, std::span<const int> columns) const;
  /// With the flag of active cells, which goes wherever they go.
  std::vector<int> withFlag(std::span<const int> columns) const;

  /// Indices along one axis that stand for cells `target`, `target + step` and so on.
  struct Segment {
    int64_t length, target, step;
    bool hasCells;
  };

  Segment segmentFrom(int axis, int64_t index, int64_t end) const {
    int64_t low = shape.low[axis], high = shape.high[axis], target = index;
    if (index < low || index >= high) {
      const abi::Boundary boundary = info.boundary(axis);
      if (boundary != abi::Boundary::Periodic)
        return {(index < low ? std::min(end, low) : end) - index, index < low ? low : high - 1, 0,
                boundary == abi::Boundary::Clamp};
      target = low + floorMod(index - low, high - low);
    }
    if (blockSide)
      high = std::min(high, roundDown(target, blockSide) + blockSide);
    return {std::min(end - index, high - target), target, 1, true};
  }

  template <int Axis, class Visit>
  void splitAxis(const Box &box, const Slab &slab, Piece &piece, Visit &visit) const {
    bool outerHasCells = piece.hasCells;
    for (int64_t index = box.low[Axis]; index < box.high[Axis];) {
      Segment segment = segmentFrom(Axis, index, box.high[Axis]);
      int64_t start = std::exchange(index, index + segment.length), from = 0, to = segment.length;
      if constexpr (Axis < Slab::kAxes) {
        if (segment.step) {
          from = std::max(from, slab.low[Axis] - segment.target);
          to = std::min(to, slab.high[Axis] - segment.target);
        }
        if (segment.step ? from >= to : segment.target < slab.low[Axis] || segment.target >= slab.high[Axis])
          continue;
      }
      piece.box.low[Axis] = start + from;
      piece.box.high[Axis] = start + to;
      piece.target[Axis] = segment.target + from;
      piece.strides[Axis] = segment.step * cellStrides[Axis];
      piece.hasCells = outerHasCells && segment.hasCells;
      if (Axis + 1 == rank())
        visit(std::as_const(piece));
      else if constexpr (Axis + 1 < abi::kMaxRank)
        splitAxis<Axis + 1>(box, slab, piece, visit);
    }
  }
};

using Grids = std::span<const std::unique_ptr<Grid>>;

} // namespace mote::runtime
