// The cells of other ranks that this one will look at.
#pragma once

#include "runtime/grids/Grid.h"

#include <tsl/robin_map.h>

namespace mote::runtime {

/// The indices that an access reaches from some anchors or elements.
Box widen(Box box, const abi::Reach &reach);

/// It keeps one box for each of a grid's units, around all that is wanted there.
class Needs {
public:
  explicit Needs(const Grid &grid) : grid(&grid) {}

  /// Takes any box of indices, as the program gives them.
  void add(Box indices);
  void addEverything();
  void add(const Needs &other);

  /// Whether that takes all blocks of a sparse grid, which are not known here.
  bool wantsAllBlocks() const { return isEverything; }
  bool covers(const Box &cellsInOneUnit) const;
  std::map<int, std::vector<Box>> byOwner() const;

  /// Visits the cells that other ranks own, of those that some indices stand for, unit by unit.
  static void forEachForeign(const Grid &grid, const Box &indices, FunctionRef<void(const Box &)> visit);

private:
  void include(const Box &cells);

  const Grid *grid;
  tsl::robin_map<Index, Box, IndexHash> boxes;
  bool isEverything = false;
};

} // namespace mote::runtime
