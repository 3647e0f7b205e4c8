// What each Operator means, on constants. Generated code must give the same answers.
#pragma once

#include "compiler/frontend/sema/CheckedTree.h"

namespace mote::frontend {

inline Constant boolean(bool value) { return {.type = Type::Bool, .integer = value}; }
inline Constant integer(int64_t value, Type type = Type::AnyInt) { return {.type = type, .integer = value}; }
inline Constant floating(double value) { return {.type = Type::AnyFloat, .number = value}; }
inline Constant zero(Type type) { return {.type = type}; }

Constant convertConstant(Constant value, Type type);

/// `op` is not Random.
Constant fold(Operator op, Type result, llvm::ArrayRef<Constant> operands);

} // namespace mote::frontend
