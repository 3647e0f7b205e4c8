// The cells of other ranks that this one will look at.
#pragma once

#include "runtime/grids/Grid.h"

#include <tsl/robin_map.h>

namespace mote::runtime {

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
  struct Hash {
    size_t operator()(const Index &low) const {
      uint64_t hash = 0;
      for (const int64_t coordinate : low)
        hash = (std::rotl(hash, 29) ^ uint64_t(coordinate)) * 0x9e3779b97f4a7c15;
      return hash >> 32;
    }
  };

  void include(const Box &cells);

  const Grid *grid;
  tsl::robin_map<Index, Box, Hash> boxes;
  bool isEverything = false;
};

} // namespace mote::runtime
