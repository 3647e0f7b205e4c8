// The derivatives of code that changes no state.
#pragma once

#include "compiler/transforms/derivatives/Code.h"

namespace mote::derivatives {

using Computation = function_ref<Values(Code &, ValueRange arguments)>;

/// A `mote.derivative` of one value, or of several.
DerivativeOp buildDerivative(Code &code, ValueRange at, Computation body);

/// The adjoints of a computation's arguments, from those of its results. Either may be null. It leaves
/// variables and slopes to the caller.
Values pullBack(Code &code, ValueRange at, ValueRange adjoints, Computation body);

/// Replaces every `mote.derivative`, in whichever mode takes fewer passes.
void expandDerivatives(Operation *root, Context &context);

} // namespace mote::derivatives
