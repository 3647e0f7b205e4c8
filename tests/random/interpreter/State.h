// Sets and grids as plain maps, in element order.
#pragma once

#include "tests/random/interpreter/Dual.h"

#include <array>
#include <map>
#include <set>

namespace mote::oracle {

/// An id or a cell's indices, then zeros.
using Index = std::array<int64_t, 4>;
/// One entry of a variable or field.
using Slot = std::pair<const Variable *, unsigned>;

Constant firstValue(Slot slot);

/// The points of a box, `high` left out, in row-major order.
std::vector<Index> pointsOf(llvm::ArrayRef<int64_t> low, llvm::ArrayRef<int64_t> high);

class State {
public:
  explicit State(const CheckedProgram &program);

  struct Extent {
    Shape origin, shape;
  };
  const Extent &extentOf(const Owner &grid) const { return extents.at(&grid); }
  /// Zeroes a grid too.
  void resize(const Owner &grid, Extent extent);
  /// Whether a program may name this cell.
  bool isLegal(const Owner &grid, const Index &index) const;

  /// The particle that has this id, or the cell that this index stands for, active or not.
  std::optional<Index> find(const Owner &owner, Index index) const;
  /// What a loop visits. Of a sparse grid, that is just the cells that have been written.
  std::vector<Index> elements(const Owner &owner) const;
  bool exists(const Owner &owner, const Index &index) const;

  // These take what `find` gives.
  Dual read(Slot slot, const Index &element) const;
  void write(Slot slot, const Index &element, const Dual &value);
  void remove(const Owner &owner, const Index &element);

  /// The blocks with an active cell. Gives nothing for a grid that may hold others.
  std::optional<size_t> countBlocks(const Owner &grid) const;

  /// Fields past the end of `values` get their first value.
  int64_t emit(const Owner &set, llvm::ArrayRef<Dual> values);
  /// Zeroes one field, or all if it is null.
  void clear(const Owner &grid, const Variable *field);
  void dropSlopes();

private:
  /// A slot that is missing has its first value.
  using Record = std::map<Slot, Dual>;

  bool isInside(const Owner &grid, const Index &index, size_t axis) const;

  std::map<const Owner *, std::map<Index, Record>> records;
  std::map<const Owner *, Extent> extents;
  std::map<const Owner *, int64_t> nextIds;
  std::set<const Owner *> deactivated;
};

} // namespace mote::oracle
