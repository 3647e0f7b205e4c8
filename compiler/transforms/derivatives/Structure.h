// Turns what a program does to the structure of its state into plain loads and stores, which derivatives
// understand.
#pragma once

#include "compiler/transforms/derivatives/Activity.h"

namespace mote::derivatives {

/// Notes in a hidden column which cells of a sparse grid are active, and has the loops with derivatives go by
/// that. Their adjoints may then activate other cells, as may the loops that find extremes.
void noteActiveCells(DifferentiateOp op, const Activity &activity, Context &context);

/// Has `deactivate` store its zeros.
void zeroDeactivatedCells(DifferentiateOp op, const Activity &activity, Context &context);

/// Moves the arrays of serial code into hidden grids, which outlast a segment.
void moveArraysToGrids(DifferentiateOp op, Context &context);

} // namespace mote::derivatives
