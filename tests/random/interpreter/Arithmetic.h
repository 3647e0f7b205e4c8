// The operators of the checked tree, written afresh so that they share no mistake with the compiler's.
#pragma once

#include "compiler/frontend/sema/CheckedTree.h"

#include <stdexcept>

namespace mote::oracle {

using namespace frontend;

/// The language allows the program more than one result, or it runs too long, so it can test nothing.
struct Undecided : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Wraps to the type's width.
Constant makeInteger(Type type, int64_t value);

/// Throws Undecided if a sum or product of floats comes close to needing rounding.
Constant compute(Operator op, Type result, llvm::ArrayRef<Constant> operands);

/// As `print` shows it with no format.
std::string spell(Constant value);

} // namespace mote::oracle
