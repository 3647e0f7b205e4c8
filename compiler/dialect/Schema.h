// Look-up of a module's sets, grids and fields.
#pragma once

#include "compiler/dialect/Dialect.h"

/// MLIR lets only the base class be a key.
template <>
struct llvm::DenseMapInfo<mlir::FlatSymbolRefAttr> : DenseMapInfo<mlir::Attribute> {
  static mlir::FlatSymbolRefAttr getEmptyKey() {
    return DenseMapInfo<mlir::Attribute>::getEmptyKey().getImpl();
  }
  static mlir::FlatSymbolRefAttr getTombstoneKey() {
    return DenseMapInfo<mlir::Attribute>::getTombstoneKey().getImpl();
  }
};

namespace mote {

class Schema {
public:
  explicit Schema(mlir::ModuleOp module) : module(module), symbols(module) {}

  /// These give null if the symbol is of another kind.
  FieldOp field(mlir::FlatSymbolRefAttr name) const { return symbols.lookup<FieldOp>(name.getAttr()); }
  GridOp grid(mlir::FlatSymbolRefAttr name) const {
    return name ? symbols.lookup<GridOp>(name.getAttr()) : nullptr;
  }
  ParticlesOp set(mlir::FlatSymbolRefAttr name) const {
    return name ? symbols.lookup<ParticlesOp>(name.getAttr()) : nullptr;
  }

  /// The set or grid that has this field, or null for a global.
  mlir::FlatSymbolRefAttr ownerOf(mlir::FlatSymbolRefAttr name) const { return field(name).getOwnerAttr(); }
  GridOp gridOf(mlir::FlatSymbolRefAttr name) const { return grid(ownerOf(name)); }

  /// Of the indices that name an element of a set or grid.
  llvm::SmallVector<mlir::Type> indexTypesOf(mlir::FlatSymbolRefAttr owner) const;

  /// The fields of a set or grid, or the globals if `owner` is null, as declared but hidden ones last.
  llvm::SmallVector<FieldOp> fieldsOf(mlir::FlatSymbolRefAttr owner) const;

  /// The columns of a field, or of all the fields of a set or grid.
  llvm::SmallVector<ColumnAttr> columnsOf(mlir::FlatSymbolRefAttr name) const;

  /// The hidden field of this name, which is declared if it is new.
  mlir::FlatSymbolRefAttr hiddenField(const llvm::Twine &name, mlir::FlatSymbolRefAttr owner, mlir::Type type,
                                      llvm::ArrayRef<int64_t> shape);

  /// Declares a grid of the compiler's own, unless there is one of this name. Without a `size` it is
  /// unbounded. A bounded one has one axis, and `canResize` gives it an extent.
  mlir::FlatSymbolRefAttr hiddenGrid(const llvm::Twine &name, unsigned rank, std::optional<int64_t> size,
                                     bool canResize = false);

private:
  mlir::ModuleOp module;
  mlir::SymbolTable symbols;
};

inline ColumnAttr columnOf(FieldAccess access) {
  return ColumnAttr::get(access->getContext(), access.getFieldAttr(), access.getEntry());
}

/// The window that a located node belongs to.
WindowAttr windowOf(mlir::Value node);

} // namespace mote
