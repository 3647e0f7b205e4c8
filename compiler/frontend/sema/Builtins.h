// The names that every program has.
#pragma once

#include "compiler/frontend/sema/Elaborator.h"

namespace mote::frontend {

/// A call's arguments, which a built-in function evaluates as it needs them.
struct BuiltinCall {
  BuiltinCall(Elaborator &elaborator, const ast::Expression &call);

  void requireCount(size_t least, size_t most) const;
  void requireSerial() const;
  Tensor tensor(size_t position) const { return elaborator.tensor(positional[position]); }
  std::vector<Tensor> tensors() const;
  /// The arguments as sizes, all but the last `skipped`.
  Shape shape(size_t skipped = 0) const;
  [[noreturn]] void expected(size_t position, llvm::StringRef what, const Value &found) const;

  Elaborator &elaborator;
  Builder &builder;
  const ast::Expression &expression;
  llvm::StringRef name;
  llvm::ArrayRef<ast::Expression> positional;
  llvm::ArrayRef<ast::Expression> named;
};

struct Builtin {
  llvm::StringRef name;
  size_t leastArguments;
  size_t mostArguments;
  Value (*call)(const BuiltinCall &);
  bool takesNamedArguments = false;
};

inline constexpr size_t kAnyNumber = SIZE_MAX;

llvm::ArrayRef<Builtin> mathBuiltins();
llvm::ArrayRef<Builtin> stateBuiltins();
llvm::ArrayRef<Builtin> messageBuiltins();
llvm::ArrayRef<Builtin> tableBuiltins();

/// `real` is the type that the name `real` stands for.
std::optional<Value> findBuiltin(llvm::StringRef name, Type real);
std::vector<llvm::StringRef> builtinNames();
/// Calls a built-in function, a type (which casts) or a level of a layout.
Value callBuiltin(Elaborator &elaborator, const Value &callee, const ast::Expression &call);

bool isOptionWord(llvm::StringRef name);
/// Empty unless the value is a Word, or the function `clamp`, which is also a boundary.
llvm::StringRef wordOf(const Value &value);

/// Throws if the integer is outside `allowed`, or is what is left of one that overflowed.
int64_t requireInRange(Constant value, Location where, llvm::StringRef what, Interval allowed);

} // namespace mote::frontend
