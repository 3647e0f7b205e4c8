// Keeps the adjoint of a stencil a sum of products of per-axis weights, which factoring can replace.
//
// Going back through `w[o]` would take a sum for each entry of the table. But the entries all follow from one
// number, the particle's place in its cell, so the weight gets a model that is its slope times that number.
#pragma once

#include "compiler/transforms/derivatives/Activity.h"

namespace mote::derivatives {

/// The activity is out of date afterwards, and the slopes are `mote.derivative`s.
void modelWeights(mlir::scf::ForOp nest, const Activity &activity, Context &context);

/// Copies what the outer loops of a nest compute for the inner ones into those, so that the adjoint of each
/// sum is one sum over all the nodes.
void sinkIntoInnerLoops(mlir::scf::ForOp nest);

} // namespace mote::derivatives
