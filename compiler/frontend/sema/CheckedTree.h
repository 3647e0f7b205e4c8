// A checked program. Names, generics, tensors and constants are gone: what is left is typed statements on
// scalars, with every conversion and run-time check spelled out. Evaluator.cpp shows how to run it.
#pragma once

#include "compiler/frontend/support/Source.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"

#include <deque>
#include <optional>

namespace mote::frontend {

/// Numbers widen implicitly in this order. `AnyInt` and `AnyFloat` have no width yet, and are not left in
/// a finished program.
enum class Type : uint8_t { Bool, AnyInt, I32, I64, AnyFloat, F32, F64 };

inline bool isFloat(Type type) { return type >= Type::AnyFloat; }
inline bool isInteger(Type type) { return type != Type::Bool && !isFloat(type); }

using Shape = llvm::SmallVector<int64_t, 2>;

inline int64_t entryCount(llvm::ArrayRef<int64_t> shape) {
  return shape.empty() ? 1 : shape.front() * entryCount(shape.drop_front());
}

struct TensorType {
  Type scalar;
  Shape shape;
};

struct Constant {
  Type type = Type::Bool;
  /// Whether it came from an integer that overflowed. Such a value is refused as a size.
  bool wrapped = false;
  /// Also holds a `bool`.
  int64_t integer = 0;
  double number = 0;
};

struct Statement;

/// A scalar that one statement defines. Later statements of that block, and those inside them, may use it.
struct Temporary {
  Type type;
  Statement *definition;
};

struct Operand {
  Operand(Constant constant) : constant(constant) {}
  Operand(Temporary *temporary) : temporary(temporary) {}

  bool isConstant() const { return temporary == nullptr; }
  Type type() const { return temporary ? temporary->type : constant.type; }

  Temporary *temporary = nullptr;
  Constant constant;
};
using Operands = llvm::SmallVector<Operand, 2>;

struct Variable;

struct Level {
  enum class Kind : uint8_t { Dense, Bitmasked, Pointer, Hash } kind;
  int64_t side;
};

/// A set of particles or a grid.
struct Owner {
  enum class SetLayout : uint8_t { Aosoa, Soa, Aos };
  enum class Boundary : uint8_t { Error, Periodic, Clamp, Zero };

  bool isGrid() const { return !origin.empty(); }
  bool isSparse() const {
    return llvm::any_of(levels, [](Level level) { return level.kind != Level::Kind::Dense; });
  }
  bool folds(size_t axis) const {
    return boundaries[axis] == Boundary::Periodic || boundaries[axis] == Boundary::Clamp;
  }
  /// How many indices name an element.
  size_t rank() const { return isGrid() ? origin.size() : 1; }

  std::string name;
  Location where;
  std::vector<const Variable *> fields;

  int64_t count = 0;
  SetLayout layout = SetLayout::Aosoa;
  /// Of a particle's id, or a cell's indices.
  Type indexType = Type::I32;

  /// The field that files and pictures take for a particle's position.
  std::string position = "x";

  /// Empty for an unbounded grid. With an `extent`, these are what the grid starts from.
  Shape shape;
  Shape origin;
  /// If the grid can be resized: a hidden global with its origin from entry 0 and its shape from kShapeEntry.
  const Variable *extent = nullptr;
  static constexpr unsigned kShapeEntry = 4, kExtentEntries = 13;
  /// Per axis. Empty if a Kernel works it out.
  std::vector<double> spacing;
  /// Per axis.
  std::vector<Boundary> boundaries;
  std::vector<Level> levels;
};

/// A tensor that can change.
struct Variable {
  enum class Kind : uint8_t { Local, Global, Field } kind;
  /// A field's is `owner.field`.
  std::string name;
  Location where;
  TensorType type;
  const Owner *owner = nullptr;
  /// The first value of a global or field; empty for zero.
  std::vector<Constant> initial;
  /// The compiler's own, such as a count of random draws.
  bool hidden = false;
  /// A local tensor that lives only within one operation, and belongs in memory. Those of one name may share
  /// it.
  bool isScratch = false;
  /// Of a `.grad` or `.tangent`: the variable whose derivative it holds.
  const Variable *partnerOf = nullptr;
};

/// These are pure and defined for all operands, which have one type unless noted. Fold.cpp defines them.
enum class Operator : uint8_t {
  /// To the result's type. An `i64` wraps; a float is truncated, or gives the minimum if out of range.
  Convert,
  /// From `i64` to the nearest `i32`.
  Saturate,
  /// `condition, then, else`
  Select,
  /// `position, values...`; the first value if there is no such position.
  Pick,
  /// `stream, element, draw`, all `i64`.
  Random,

  Negate,
  Add,
  Subtract,
  Multiply,
  Min,
  Max,
  /// A negative integer exponent counts as zero.
  Power,

  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,

  // Integers; the first three also take `bool`. A divisor of zero counts as one.
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
  FloorDivide,
  Modulo,

  // Floats
  Divide,
  /// C's `fmod`.
  Remainder,
  Atan2,
  Abs,
  Floor,
  Ceil,
  Round,
  Sqrt,
  Exp,
  Log,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Tanh,
  Sinh,
  Cosh,
  Log2,
  Log10,
  Cbrt,
  Erf,
  Erfc,
  /// The operand, with no derivative.
  Detach,
  /// The first operand, with the derivatives of the second.
  Follow,
};

inline bool isComparison(Operator op) { return op >= Operator::Equal && op <= Operator::GreaterEqual; }

struct CallSite {
  Location where;
  llvm::StringRef function;
  const CallSite *caller;
};

struct Parameter {
  std::string name;
  TensorType type;
};

/// What `record` adds rows to.
struct Table {
  std::string name;
  Location where;
  std::vector<Parameter> columns;
};

/// What `gradient` or `tangent` is given.
struct Differentiation {
  bool isReverse;
  std::vector<const Variable *> wrt, of;
  std::optional<double> memory;
};

struct Kernel;
using Block = std::vector<Statement *>;

struct Statement {
  enum class Kind : uint8_t {
    /// `results[0] = op(operands)`
    Compute,

    // These act on `entry` of `variable`. A field's element comes first in `operands`, a value last.
    Declare,
    Load,
    Store,
    /// Combines the old and the new value by `op`: Add, Subtract, Min, Max, And or Or.
    Update,

    // These act on `owner`, and have the meaning of the `mote` ops of the same names.
    CheckIndex,
    Remove,
    Exists,
    Count,
    Nth,
    Emit,
    /// Zeroes `variable`, or without one the whole of `owner`.
    Clear,
    /// Zeroes `owner`, and gives it the `origin..., shape...` of its `i64` operands.
    Resize,

    /// `format` has a `{}` or `{:spec}` per operand.
    Print,
    /// Fails unless `operands[0]` holds; the other operands fill in `format`.
    Check,
    /// Move `owner` to and from the file whose path is `format`, filled in.
    SaveFile,
    LoadFile,
    /// Fills `variable` from a surface. The operands fill in `format`, and end with an abi::Placement.
    LoadDistance,
    /// Adds a row to `table`.
    Record,
    Call,

    /// Runs `body` or `otherwise`.
    If,
    /// Runs `body` until an Exit to this statement, whose operands become `results`. This is how `return`,
    /// `break`, `continue` and conditional expressions are written.
    Scope,
    Exit,

    // A loop's `results` are the values that its body is given.
    /// Repeats until an Exit.
    Repeat,
    /// From `operands[0]` up to `operands[1]`.
    For,
    /// Searches `variable` with `at..., radius, period...`; gives the neighbour's id and the offsets.
    Near,
    /// Visits the particles or cells of `owner`.
    ParallelElements,
    /// `low..., high...`
    ParallelBox,
    // These have the meaning of the `mote` ops of the same names. The `body` takes `parameters`, and gives
    // `yielded`.
    Differentiate,
    Derivative,
    /// The operands are `entry` inputs, and then the values. `format` names the function.
    Ruled,
    /// `otherwise` has its Rules.
    RuledStep,
    /// `format` is the suffix of its partners.
    Rule,
  };

  /// How a Load, Store or Update relates to the enclosing parallel loop.
  enum class Sharing : uint8_t {
    /// There is no such loop, or the variable is declared in it.
    Private,
    /// No other iteration writes this element, or reads it as its own, so the access acts at once.
    Own,
    /// A Load sees the value from before the loop; a write appears when the loop ends.
    Shared,
  };

  bool isWrite() const { return kind == Kind::Store || kind == Kind::Update; }
  bool isSerialLoop() const { return kind == Kind::Repeat || kind == Kind::For || kind == Kind::Near; }
  llvm::ArrayRef<Operand> indices() const { return llvm::ArrayRef(operands).drop_back(kind != Kind::Load); }

  Kind kind;
  Operator op = Operator::Convert;
  Sharing sharing = Sharing::Private;
  /// Of an If: its body hardly ever runs.
  bool isRare = false;
  /// Of a Store: the program promises that no other iteration stores to this entry.
  bool isUnique = false;
  unsigned entry = 0;
  /// A run-time index into a local variable is a Pick among loads, or an If for each of its values. This
  /// marks them, for an emitter that keeps the variable in memory: the Pick, or the first If, then stands for
  /// the access with `index * stride` added to the entry.
  struct Subscript {
    const Variable *variable;
    Operand index;
    int64_t stride;
    bool isFirst = true;
  };
  const Subscript *subscript = nullptr;
  Location where;
  const CallSite *caller = nullptr;
  Operands operands;
  llvm::SmallVector<Temporary *, 1> results;
  const Variable *variable = nullptr;
  const Owner *owner = nullptr;
  const Kernel *callee = nullptr;
  const Table *table = nullptr;
  const Differentiation *differentiation = nullptr;
  const Statement *scope = nullptr;
  std::string format;
  /// Of a LoadFile: its options, each with the columns that it names.
  std::vector<std::pair<std::string, std::vector<std::string>>> columnNames;
  Block body;
  Block otherwise;
  std::vector<Temporary *> parameters;
  std::vector<Operand> yielded;
  /// Of a Ruled decomposition.
  unsigned tied = 0, turns = 0;
};

/// Calls `visit` on each statement, before those inside it.
template <class Visitor>
void walk(const Block &block, const Visitor &visit) {
  for (Statement *statement : block) {
    visit(*statement);
    walk(statement->body, visit);
    walk(statement->otherwise, visit);
  }
}

struct Kernel {
  std::string name;
  Location where;
  std::vector<Parameter> parameters;
  std::vector<TensorType> resultTypes;
  /// The row-major entries of the parameters, and of the results.
  std::vector<Temporary *> arguments;
  Operands results;
  Block body;
  /// A kernel of the compiler's own may give a grid's first `origin..., shape...`, or its spacing at any
  /// time.
  const Owner *shapeOf = nullptr, *spacingOf = nullptr;
};

/// Owns all that the pointers above refer to.
struct CheckedProgram {
  std::deque<Owner> owners;
  std::deque<Variable> variables;
  std::deque<Kernel> kernels;
  std::deque<Table> tables;
  std::deque<Differentiation> differentiations;
  std::optional<int64_t> frames;
  /// Only then are rules checked, and built-in functions given theirs.
  bool hasDerivatives = false;

  std::deque<Source> sources;
  std::deque<CallSite> callSites;
  std::deque<Statement> statements;
  std::deque<Statement::Subscript> subscripts;
  std::deque<Temporary> temporaries;
};

} // namespace mote::frontend
