// What a parallel loop may do.
#pragma once

#include "compiler/frontend/sema/Builder.h"
#include "compiler/frontend/sema/IndexAnalysis.h"

namespace mote::frontend {

/// Sets the `sharing` of each access in the loop, and adds the run-time checks that this needs. Reports
/// accesses that would race, and reads that would miss the iteration's own write.
void checkParallelLoop(Statement &loop, llvm::ArrayRef<ElementAxis> element, Builder &builder,
                       Diagnostics &diagnostics);

/// Adds a note for each call that leads to the problem.
Problem &noteCalls(Problem &problem, const CallSite *innermost);

} // namespace mote::frontend
