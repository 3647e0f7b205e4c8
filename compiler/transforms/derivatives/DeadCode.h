// Drops what new code has computed for nothing, so that what is left shows what it needs.
#pragma once

#include "compiler/transforms/derivatives/Code.h"

namespace mote::derivatives {

/// Works inside `scope`, whose operands need not dominate it. A store to a `scratch` column or to an array
/// counts only if something loads it. A carried value that nothing needs becomes zero. Searches that only
/// might fail go too.
void removeDeadCode(Operation *scope, const Columns &scratch = {});

/// Replaces each `mote.follow` and each op that has rules with what it computes.
void dropRules(Operation *scope);

} // namespace mote::derivatives
