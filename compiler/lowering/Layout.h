// Decides where fields and tiles lie in memory, on any target. runtime/abi/Abi.h has the formulas.
#pragma once

#include "compiler/dialect/Schema.h"
#include "runtime/abi/Description.h"

namespace mote::lowering {

/// The set, grid or globals that a symbol belongs to.
struct Owner {
  enum class Kind : uint8_t { Globals, Set, Grid };
  Kind kind = Kind::Globals;
  int number = 0;
};

struct ColumnPlace {
  Owner owner;
  int column = 0;
  int64_t offset = 0, bytes = 0;
};

class Layout {
public:
  /// Gives nothing, after reporting an error, if a grid is too large to address.
  static std::optional<Layout> plan(mlir::ModuleOp module, const Schema &schema);

  Owner ownerOf(mlir::FlatSymbolRefAttr setOrGrid) const { return owners.lookup(setOrGrid); }
  ColumnPlace placeOf(mlir::FlatSymbolRefAttr field, unsigned entry) const;
  ColumnPlace placeOf(ColumnAttr column) const { return placeOf(column.getField(), column.getEntry()); }
  ColumnPlace idPlace(Owner set) const { return {set, 0, 0, 4}; }
  const abi::Set &set(Owner owner) const { return description.sets[owner.number]; }
  const abi::Grid &grid(Owner owner) const { return description.grids[owner.number]; }

  /// Lays out a window's tiles after the loop's others.
  void addWindow(WindowAttr window, abi::Loop &loop) const;

  /// Lowering adds the loops, events and kernels.
  abi::Description description;

private:
  const abi::Record &recordOf(Owner owner) const;
  abi::Record planRecord(mlir::FlatSymbolRefAttr name, Owner owner, const Schema &schema);

  llvm::DenseMap<mlir::Attribute, Owner> owners;
  llvm::DenseMap<mlir::Attribute, std::pair<Owner, int>> firstColumns;
};

/// The nodes that each cell of a tile takes.
int64_t lineNodes(const abi::Tile &tile);

abi::Scalar scalarOf(mlir::Type type);
abi::Trace traceOf(mlir::Location loc);

} // namespace mote::lowering
