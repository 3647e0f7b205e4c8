// Decides where fields and tiles lie in memory, on any target. runtime/abi/Abi.h has the formulas.
#pragma once

#include "compiler/dialect/Schema.h"
#include "runtime/abi/Description.h"

namespace mote::codegen {

struct ColumnPlace {
  abi::OwnerId owner;
  int column = 0;
  int64_t offset = 0, bytes = 0;
  /// If the field is ever swapped, its first column; otherwise -1.
  int swappedAt = -1;
};

class MemoryPlan {
public:
  /// Gives nothing, after reporting an error, if a grid is too large to address.
  static std::optional<MemoryPlan> plan(mlir::ModuleOp module, const Schema &schema);

  abi::OwnerId ownerOf(mlir::FlatSymbolRefAttr setOrGrid) const { return owners.lookup(setOrGrid); }
  ColumnPlace placeOf(mlir::FlatSymbolRefAttr field, unsigned entry) const;
  ColumnPlace placeOf(ColumnAttr column) const { return placeOf(column.getField(), column.getEntry()); }
  ColumnPlace idPlace(abi::OwnerId owner) const {
    return {owner, 0, 0, abi::sizeOf(set(owner).record.idType())};
  }
  const abi::Set &set(abi::OwnerId owner) const { return description.sets[owner.number]; }
  const abi::Grid &grid(abi::OwnerId owner) const { return description.grids[owner.number]; }
  bool isSparse(abi::OwnerId owner) const { return owner.isGrid() && grid(owner).isSparse(); }

  /// Lowering adds the loops, events and kernels.
  abi::Description description;

private:
  abi::Record planRecord(mlir::FlatSymbolRefAttr name, abi::OwnerId owner, const Schema &schema);

  llvm::DenseMap<mlir::Attribute, abi::OwnerId> owners;
  llvm::DenseMap<mlir::Attribute, std::pair<abi::OwnerId, int>> firstColumns;
  llvm::DenseSet<mlir::Attribute> swapped;
};

abi::Scalar scalarOf(mlir::Type type);
/// Of an integer or a float.
uint64_t bitsOf(mlir::Attribute value);
inline int64_t roundUp(int64_t value, int64_t multiple) {
  return llvm::divideCeilSigned(value, multiple) * multiple;
}

} // namespace mote::codegen
