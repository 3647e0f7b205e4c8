// What a parallel loop may do.
#pragma once

#include "compiler/sema/IndexAnalysis.h"
#include "compiler/support/Diagnostics.h"

namespace mote::frontend {

/// Sets the `sharing` of each access in the loop, and reports those that would race.
void checkParallelLoop(const Statement &loop, llvm::ArrayRef<ElementAxis> element, Diagnostics &diagnostics);

/// Adds a note for each call that leads to the problem.
Problem &noteCalls(Problem &problem, const CallSite *innermost);

} // namespace mote::frontend
