// The derivative of a `min=` or `max=` that a parallel loop contributes to: that of the first contribution,
// in element order, that has the extreme value. In a tie with the old value, the old value counts.
//
// A copy of the loop finds that contribution beforehand. It runs once for the value, once for the element and
// once for the contribution within the element, so that floats are compared only with what the very same code
// has computed.
#pragma once

#include "compiler/transforms/derivatives/Activity.h"

namespace mote::derivatives {

/// Gives each such result a model that is a sum. The activity is out of date afterwards.
void modelExtremes(DifferentiateOp op, const Activity &activity, Context &context);

} // namespace mote::derivatives
