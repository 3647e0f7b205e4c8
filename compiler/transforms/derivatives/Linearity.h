// A rule's way back is its transpose, which is right only if it is linear in its tangents.
#pragma once

#include "compiler/transforms/derivatives/Code.h"

namespace mote::derivatives {

/// Throws a Refusal at the first op of the rule that may not be.
void checkLinear(RuledOp op, const Schema &schema);

} // namespace mote::derivatives
