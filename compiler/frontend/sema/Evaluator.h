// Runs statements at compile time.
#pragma once

#include "compiler/frontend/sema/Builder.h"

namespace mote::frontend {

/// Runs `block`, then replaces each of `results` by its value. Throws, at the builder's place, if that takes
/// anything from the running program or changes anything in it.
void evaluate(Builder &builder, const Block &block, llvm::ArrayRef<Operand *> results);

} // namespace mote::frontend
