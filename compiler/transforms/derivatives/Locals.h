// Variables, which spare the code of derivatives the threading of values through branches and loops.
#pragma once

#include "compiler/transforms/derivatives/Code.h"

namespace mote::derivatives {

/// On the placeholder that gets or sets a Local, its number.
inline constexpr llvm::StringLiteral kLocalAttribute = "mote.local";

/// Replaces the variables inside `scope` with values. Branches and loops in it may be replaced; their blocks
/// stay.
void promoteLocals(Operation *scope);

/// Does the same to each column that a loop stores at one place of its own, so that it is loaded at most once
/// and stored once.
void promoteOwnColumns(ParallelLoop loop, Context &context);

} // namespace mote::derivatives
