// Operations on tensors that are too large to split into a statement per scalar operation. They become loops
// over variables that are kept in memory.
#pragma once

#include "compiler/frontend/sema/Tensor.h"

namespace mote::frontend {

/// Whether this many scalar operations are better done in a loop.
bool isWide(const Builder &builder, int64_t operations);

/// Takes two matrices of one type that has a width. It sums in the order that `matrixProduct` does.
Tensor multiplyInLoop(Builder &builder, const Tensor &a, const Tensor &b);

} // namespace mote::frontend
