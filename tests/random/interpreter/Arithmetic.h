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

/// Throws Undecided if this is a sum or product of floats that comes close to needing rounding.
void requireExact(Operator op, Type type, double a, double b);

/// Takes all operators but those that only hand an operand on.
Constant compute(Operator op, Type result, llvm::ArrayRef<Constant> operands);

/// As `print` shows it with no format.
std::string spell(Constant value);

} // namespace mote::oracle
