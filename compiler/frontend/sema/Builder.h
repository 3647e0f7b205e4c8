// Appends scalar statements to the checked tree, folding constants and settling widths as it goes.
#pragma once

#include "compiler/frontend/sema/Fold.h"
#include "compiler/frontend/support/Diagnostics.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mote::frontend {

/// As the user would write it.
llvm::StringRef nameOf(Type type);

class Builder {
public:
  struct Cursor {
    Block *block = nullptr;
    /// The place of new statements, and of errors.
    Location where;
    const CallSite *caller = nullptr;
    Type real = Type::F32;
    /// While a constant is worked out, `real` is `f64`.
    bool inConstant = false;
    unsigned nesting = 0;
  };

  explicit Builder(CheckedProgram &program) : program(program) {}

  [[nodiscard]] llvm::SaveAndRestore<Cursor> saveCursor() { return {cursor}; }
  [[nodiscard]] llvm::SaveAndRestore<Location> at(Location where) { return {cursor.where, where}; }
  /// Moves into a branch or a loop's body.
  void enter(Block &block);
  void deepen(unsigned levels = 1);
  /// Counts work against the limit on compile-time steps.
  void spend(size_t count);
  /// Counts code against the limit on operations.
  void grow(size_t count);
  /// Forgets what has been built and counted.
  void startAgain();

  template <class... Arguments>
  Problem problem(Diag diag, const Arguments &...arguments) const {
    return Problem(cursor.where, diag, arguments...);
  }

  // Statements

  /// A statement that is in no block yet.
  Statement &make(Statement::Kind kind, llvm::ArrayRef<Operand> operands = {});
  Statement &add(Statement::Kind kind, llvm::ArrayRef<Operand> operands = {});
  Statement &add(Statement::Kind kind, const Owner &owner, llvm::ArrayRef<Operand> operands = {});
  Statement &add(Statement::Kind kind, const Variable &variable, unsigned entry,
                 llvm::ArrayRef<Operand> operands);
  void splice(const Block &block);
  Temporary *define(Statement &statement, Type type);
  Operand load(const Variable &variable, unsigned entry = 0, llvm::ArrayRef<Operand> indices = {});
  /// Moves into a branch that runs if `condition` holds.
  void enterIf(Operand condition);
  void exit(Statement &scope, llvm::ArrayRef<Operand> values = {});
  void check(Operand condition, std::string format, llvm::ArrayRef<Operand> values = {});

  // Widths

  /// The type that both widen to.
  Type common(Type a, Type b) const;
  Operand widen(Operand value, Type type);
  Operand cast(Operand value, Type type);
  /// The type of a value that must have a width and has nothing to take it from.
  Type sized(Type type, llvm::ArrayRef<Operand> values) const;
  /// An `i32` that is a valid index or id just if `value` is.
  Operand index(Operand value);
  /// Gives their default width to the floats in `block` that still have none.
  void settleRemaining(const Block &block);

  // Arithmetic.cpp: operators as the language defines them, on any numbers that they accept

  Operand apply(Operator op, Operand a);
  Operand apply(Operator op, Operand a, Operand b);
  Operand logicalNot(Operand value) { return apply(Operator::Xor, value, boolean(true)); }
  Operand select(Operand condition, Operand a, Operand b);
  Operand pick(Operand position, llvm::ArrayRef<Operand> values);
  /// The operands already have the types that `op` needs.
  Operand compute(Operator op, Type result, llvm::ArrayRef<Operand> operands);

  CheckedProgram &program;
  Cursor cursor;
  /// For a `norm`, the sum of squares. Its own square follows that, and so has second derivatives at zero.
  llvm::DenseMap<const Temporary *, Operand> squares;

private:
  /// A statement on floats that have no width. Those that exchange values get their width together.
  struct Unsettled {
    Type byDefault;
    llvm::SmallVector<Statement *, 2> linked;
  };

  void link(Statement &a, Statement &b);
  void trackUnsettled(Statement &statement);
  void settle(Statement &start, Type type);

  Type operandType(Operator op, Type type) const;
  Operand power(Operand base, Operand exponent);
  Operand divideIntegers(Operator op, Operand a, Operand b);
  Operand divideFloats(Operator op, Operand a, Operand b);

  llvm::DenseMap<Statement *, Unsettled> unsettled;
  int64_t steps = 0;
  int64_t operations = 0;
};

} // namespace mote::frontend
