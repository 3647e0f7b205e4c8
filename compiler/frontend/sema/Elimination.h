// Gaussian elimination with partial pivoting. Rows are swapped by selection, so it has no branch.
#pragma once

#include "compiler/frontend/sema/Tensor.h"

namespace mote::frontend {

/// These take floats. `right` is a vector or a matrix with as many rows as the square `matrix`.
Tensor solve(Builder &builder, const Tensor &matrix, const Tensor &right);
Operand determinantByElimination(Builder &builder, const Tensor &matrix);

} // namespace mote::frontend
