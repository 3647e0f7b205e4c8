// Reverse mode for a whole kernel.
#pragma once

#include "compiler/transforms/derivatives/Activity.h"

namespace mote::derivatives {

/// The columns of some fields.
Columns columnsOf(mlir::ArrayAttr fields, const Schema &schema);

/// The activity of a `mote.differentiate`, whose body has the outputs `results`.
Activity analyse(DifferentiateOp op, Context &context, ArrayRef<Node> results);
/// The same, for what the body yields.
Activity analyse(DifferentiateOp op, Context &context);

/// Builds, for each owner of some fields, code that is told of each of their columns.
void forColumns(Code &code, const Columns &columns,
                function_ref<void(ColumnAttr, ValueRange element, bool own)> body);

/// Rewrites the body, so that it also sets the gradients.
void buildGradient(DifferentiateOp op, Context &context);

} // namespace mote::derivatives
