// Leaves loops' totals on the device for as long as serial code can do without them.
#pragma once

#include "compiler/analysis/Effects.h"
#include "runtime/abi/GpuDescription.h"

namespace mote::codegen {

struct KeptTotal {
  /// Its `global` is still to be numbered.
  abi::GpuTotal place;
  ColumnAttr global;
};

struct KeptTotals {
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<KeptTotal>> byLoop;
  /// The globals that may be newer on the device.
  Columns globals;
};

/// Gives each total a slot. Unless `areNeededAtOnce`, its uses become `mote.kept_total`: in later loops along
/// with the arithmetic on it, and in serial code as late as can be. The loops' reads of globals must have
/// been hoisted.
KeptTotals keepTotals(mlir::ModuleOp module, const Schema &schema, bool areNeededAtOnce);

} // namespace mote::codegen
