// The syntax tree. A type is written as an expression: `real[3]` is an Index.
#pragma once

#include "compiler/frontend/syntax/Lexer.h"

#include "llvm/ADT/StringSet.h"

#include <memory>
#include <variant>

namespace mote::frontend::ast {

struct Expression {
  enum class Kind : uint8_t {
    Literal,
    /// `operands` are string Literals and Interpolations.
    FormatString,
    /// `{operands[0]:literal}`
    Interpolation,
    Name,
    /// `operands[0].token`
    Member,
    /// `operands[0][operands[1], ...]`
    Index,
    /// `operands[0](operands[1], ...)`
    Call,
    /// `token = operands[0]`, among arguments or options.
    Named,
    Unary,
    Binary,
    /// `operands[0]`, then one Link per comparison.
    Comparison,
    /// `token operands[0]`, such as `< b`.
    Link,
    /// `operands[1] if operands[0] else operands[2]`
    Conditional,
    /// `operands[0]..operands[1]`, perhaps `by operands[2]`.
    Range,
    /// `operands[0]:`, perhaps with an end, among indices.
    Slice,
    List,
    Tuple,
  };
  using Literal = std::variant<std::monostate, bool, int64_t, double, std::string>;

  Kind kind;
  Location where;
  /// The operator or name.
  Token token;
  std::vector<Expression> operands;
  Literal literal;
  unsigned depth = 1;
};

/// Null where the source leaves it out.
using OptionalExpression = std::unique_ptr<Expression>;

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum class Kind : uint8_t { Let, Var, Const, Assign, Evaluate, If, While, For, Break, Continue, Return };

  Kind kind;
  /// The whole of a simple statement, or the head of one with a body.
  Location where;
  /// What a declaration or a `for` binds.
  std::vector<Token> names;
  OptionalExpression type;
  OptionalExpression target;
  TokenKind assignment = TokenKind::Assign;
  /// Also a condition, or what a `for` visits.
  OptionalExpression value;
  Block body;
  Block otherwise;
  bool markedParallel = false;
  bool markedUnique = false;
  /// How many `for` loops come before this one in its function.
  unsigned loopNumber = 0;
};

/// A field, a parameter or an enum's constant.
struct Member {
  Token name;
  OptionalExpression type;
  OptionalExpression value;
};

struct Declaration {
  enum class Kind : uint8_t { Param, Const, Var, Type, Enum, Particles, Grid, Kernel, Function, Import, Let };

  Kind kind;
  std::string name;
  Location where;
  /// Also a function's result.
  OptionalExpression type;
  /// Also what is imported: a Name or a string Literal. A kernel that has one has no body.
  OptionalExpression value;
  std::vector<Expression> options;
  std::vector<Member> members;
  Block body;
};

struct File {
  std::vector<Declaration> declarations;
  /// Every Name in the file, even in code that a constant condition leaves out.
  llvm::StringSet<> mentionedNames;
};

/// Writes the tree as nested lists in parentheses.
void print(const File &file, llvm::raw_ostream &out);

} // namespace mote::frontend::ast
