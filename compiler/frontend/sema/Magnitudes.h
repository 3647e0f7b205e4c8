// Functions whose products can leave a float's range although their result does not. These scale the entries
// first.
#pragma once

#include "compiler/frontend/sema/Tensor.h"

namespace mote::frontend {

/// These take floats.
Operand norm(Builder &builder, const Tensor &tensor);
Tensor normalize(Builder &builder, const Tensor &tensor);
Tensor inverse(Builder &builder, const Tensor &matrix);

/// Takes any numbers.
Operand determinant(Builder &builder, const Tensor &matrix);

} // namespace mote::frontend
