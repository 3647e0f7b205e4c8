// Finds the fields in which a program keeps infinity on purpose.
#pragma once

#include "compiler/dialect/Schema.h"

namespace mote::instrumentation {

/// The fields that a constant infinity can reach: as their first value, or through variables, choices, `min`,
/// `max`, kernel calls and other such fields. Arithmetic ends the trail.
llvm::DenseSet<FieldOp> findFieldsSetToInfinity(mlir::ModuleOp module, const Schema &schema);

} // namespace mote::instrumentation
