// What a kernel may do that its derivative cannot follow.
#pragma once

#include "compiler/transforms/derivatives/Activity.h"

namespace mote::derivatives {

/// Throws a Refusal for an input that no call of its kernel needs.
void checkInputs(ArrayRef<DifferentiateOp> ops, Context &context);

/// Throws a Refusal for the first such thing.
void checkDifferentiable(DifferentiateOp op, const Activity &activity, const Schema &schema);

} // namespace mote::derivatives
