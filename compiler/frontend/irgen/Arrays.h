// Which local tensors are kept in memory. The others are a value per entry.
#pragma once

#include "compiler/frontend/sema/CheckedTree.h"

#include "llvm/ADT/DenseMap.h"

namespace mote::frontend {

/// Numbers the scratch variables, and the large variables of parallel loops that are written at an index
/// which unrolling will not make constant. As values, each such write would have to choose for every entry.
llvm::DenseMap<const Variable *, unsigned> chooseArrays(const Kernel &kernel);

} // namespace mote::frontend
