// What an expression can stand for while a program is checked. Only tensors and elements exist at run time.
#pragma once

#include "compiler/frontend/sema/Place.h"

#include <variant>

namespace mote::frontend {

namespace ast {
struct Expression;
}
struct Entity;
struct Module;
struct Builtin;
struct Value;

/// The result of a call that returns nothing.
struct Nothing {};
/// Bound to a name whose declaration had an error.
struct Poison {};

/// A particle or cell.
struct Element {
  const Owner *owner;
  Operands indices;
  /// A particle that serial code has named, and may since have removed.
  bool mayBeGone = false;
};

struct Tuple {
  std::vector<Value> parts;
};

struct Function {
  const Entity *entity;
};

/// An expression of global `var`s, which is worked out wherever it is mentioned.
struct Formula {
  const ast::Expression *expression;
  /// In whose module its names are looked up.
  const Entity *entity;
  TensorType type;
};

struct Enumeration {
  const Entity *entity;
};

/// A word such as `periodic` or `dense`, which means something to an option.
struct Word {
  llvm::StringRef text;
  /// In `pointer(16).dense(8)`, the levels before the word `dense`.
  std::vector<Level> above;
};

struct Layout {
  std::vector<Level> levels;
};

struct Box {
  Tensor low;
  Tensor high;
};

/// What `near(...)` gives. The operands have the type of the position field.
struct Search {
  const Variable *positions;
  Operands at;
  Operand radius;
  Operands period;
};

/// A `const Variable *` is a whole field, such as `g.m`.
struct Value : std::variant<Nothing, Poison, Tensor, Place, Element, Tuple, std::string, TensorType,
                            Enumeration, const Owner *, const Variable *, Function, const Kernel *,
                            const Builtin *, Module *, Word, Layout, Box, Search, Formula> {
  using variant::variant;

  template <class Kind>
  const Kind *as() const {
    return std::get_if<Kind>(this);
  }
  template <class Kind>
  Kind *as() {
    return std::get_if<Kind>(this);
  }
  const Owner *asOwner() const { return as<const Owner *>() ? *as<const Owner *>() : nullptr; }
  const Variable *asField() const { return as<const Variable *>() ? *as<const Variable *>() : nullptr; }
};

std::string describe(const Value &value);

/// A field's name without its owner's.
llvm::StringRef shortName(const Variable &field);

/// One way out of a Scope: the block that it ends, and the value that it gives.
struct Arrival {
  Block *block;
  Location where;
  Value value;
};

/// Ends each arrival's block with an Exit, widening the values to one type, and gives the scope's value.
Value join(Builder &builder, Statement &scope, llvm::ArrayRef<Arrival> arrivals);

/// That of a tensor or a formula.
std::optional<TensorType> typeOfNumbers(const Value &value);

} // namespace mote::frontend
