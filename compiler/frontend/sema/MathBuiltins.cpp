// Built-in functions of numbers and tensors.
#include "compiler/frontend/sema/Builtins.h"

#include "compiler/frontend/sema/Elimination.h"
#include "compiler/frontend/sema/Magnitudes.h"
#include "compiler/frontend/support/Limits.h"

#include <limits>
#include <numbers>

namespace mote::frontend {
namespace {

using enum Operator;
using llvm::ArrayRef;

template <Operator op>
Value elementwise(const BuiltinCall &call) {
  return apply(call.builder, op, call.tensor(0));
}

/// Combines several tensors entry by entry, or the entries of one.
template <Operator op>
Value combine(const BuiltinCall &call) {
  const std::vector<Tensor> tensors = call.tensors();
  if ((tensors.front().type() == Type::Bool) != (op == And || op == Or))
    call.expected(0, op == And || op == Or ? "`bool`" : "a number", tensors.front());
  if (tensors.size() == 1)
    return Tensor(reduce(call.builder, op, tensors.front()));
  return zipEntries(call.builder, tensors, [&](ArrayRef<Operand> entries) {
    return reduce(call.builder, op, Tensor::vectorOf(entries));
  });
}

Value sign(const BuiltinCall &call) {
  Builder &builder = call.builder;
  return mapEntries(builder, detach(builder, call.tensor(0)), [&](Operand x) {
    const Operand notPositive = builder.select(builder.apply(Less, x, integer(0)), integer(-1), x);
    return builder.select(builder.apply(Greater, x, integer(0)), integer(1), notPositive);
  });
}

Value clamp(const BuiltinCall &call) {
  Builder &builder = call.builder;
  return zipEntries(builder, call.tensors(), [&](ArrayRef<Operand> x) {
    return builder.apply(Min, builder.apply(Max, x[0], x[1]), x[2]);
  });
}

Value where(const BuiltinCall &call) {
  const std::vector<Tensor> tensors = call.tensors();
  if (tensors.front().type() != Type::Bool)
    call.expected(0, "`bool`", tensors.front());
  return zipEntries(call.builder, tensors,
                    [&](ArrayRef<Operand> x) { return call.builder.select(x[0], x[1], x[2]); });
}

Value ifloor(const BuiltinCall &call) {
  Builder &builder = call.builder;
  return mapEntries(builder, call.tensor(0), [&](Operand x) {
    return isInteger(x.type()) ? x : builder.cast(builder.apply(Floor, x), Type::I32);
  });
}

Tensor floats(const BuiltinCall &call, const Tensor &tensor) {
  return convert(call.builder, tensor, {std::max(tensor.type(), Type::AnyFloat), tensor.shape});
}

Value isFinite(const BuiltinCall &call) {
  const Tensor infinity(floating(std::numeric_limits<double>::infinity()));
  return apply(call.builder, Less, apply(call.builder, Abs, floats(call, call.tensor(0))), infinity);
}

Value zeros(const BuiltinCall &call) {
  return generate(call.builder, call.shape(), [](int64_t) { return floating(0); });
}

Value full(const BuiltinCall &call) {
  Shape shape = call.shape(/*skipped=*/1);
  const Tensor value = call.tensor(shape.size());
  shape.append(value.shape);
  return generate(call.builder, shape,
                  [&](int64_t entry) { return value.entries[entry % value.entries.size()]; });
}

Tensor diagonalMatrix(Builder &builder, const Tensor &diagonal) {
  const int64_t size = diagonal.shape.front();
  const Operand none = zero(diagonal.type());
  return generate(builder, {size, size}, [&](int64_t entry) {
    return entry / size == entry % size ? diagonal.entries[entry / size] : none;
  });
}

Value eye(const BuiltinCall &call) {
  return diagonalMatrix(call.builder,
                        generate(call.builder, call.shape(), [](int64_t) { return floating(1); }));
}

Tensor diagonalOf(Builder &builder, const Tensor &matrix) {
  return generate(builder, {std::min(matrix.shape[0], matrix.shape[1])},
                  [&](int64_t i) { return matrix.at(i, i); });
}

Tensor vectorOrMatrix(const BuiltinCall &call) {
  Tensor tensor = call.tensor(0);
  if (tensor.isScalar() || tensor.shape.size() > 2)
    call.expected(0, "a vector or matrix", tensor);
  return tensor;
}

Tensor vector(const BuiltinCall &call, size_t position) {
  Tensor tensor = call.tensor(position);
  if (tensor.shape.size() != 1)
    call.expected(position, "a vector", tensor);
  return tensor;
}

Tensor squareMatrix(const BuiltinCall &call, int64_t largest) {
  Tensor matrix = call.tensor(0);
  if (matrix.shape.size() != 2 || matrix.shape[0] != matrix.shape[1] || matrix.type() == Type::Bool)
    call.expected(0, "a square matrix", matrix);
  if (matrix.shape[0] > largest)
    call.expected(0, fmt::format("a matrix of at most {} rows", largest), matrix);
  return matrix;
}

Value diag(const BuiltinCall &call) {
  const Tensor tensor = vectorOrMatrix(call);
  return tensor.shape.size() == 1 ? diagonalMatrix(call.builder, tensor) : diagonalOf(call.builder, tensor);
}

Value transpose(const BuiltinCall &call) {
  const Tensor matrix = vectorOrMatrix(call);
  if (matrix.shape.size() == 1)
    return matrix;
  const int64_t rows = matrix.shape[0];
  return generate(call.builder, {matrix.shape[1], rows},
                  [&](int64_t entry) { return matrix.at(entry % rows, entry / rows); });
}

Value trace(const BuiltinCall &call) {
  return Tensor(
      reduce(call.builder, Add, diagonalOf(call.builder, squareMatrix(call, limits::kTensorEntries))));
}

/// Expansion by cofactors takes n! steps.
constexpr int64_t kLargestExpanded = 4, kLargestEliminated = 8;

Value det(const BuiltinCall &call) {
  const Tensor matrix = squareMatrix(call, kLargestEliminated);
  return Tensor(matrix.shape[0] <= kLargestExpanded
                    ? determinant(call.builder, matrix)
                    : determinantByElimination(call.builder, floats(call, matrix)));
}

Value invert(const BuiltinCall &call) {
  Builder &builder = call.builder;
  const Tensor matrix = floats(call, squareMatrix(call, kLargestEliminated));
  if (matrix.shape[0] <= kLargestExpanded)
    return inverse(builder, matrix);
  return solve(builder, matrix, diagonalMatrix(builder, generate(builder, {matrix.shape[0]}, [](int64_t) {
                                                 return floating(1);
                                               })));
}

Value solveSystem(const BuiltinCall &call) {
  const Tensor matrix = squareMatrix(call, kLargestEliminated), right = call.tensor(1);
  if (right.isScalar() || right.shape.size() > 2 || right.shape[0] != matrix.shape[0])
    throw call.builder.problem(Diag::ShapeMismatch, describe(matrix), describe(right));
  const Type type = std::max({matrix.type(), right.type(), Type::AnyFloat});
  return solve(call.builder, convert(call.builder, matrix, {type, matrix.shape}),
               convert(call.builder, right, {type, right.shape}));
}

Value radians(const BuiltinCall &call) {
  return apply(call.builder, Multiply, call.tensor(0), Tensor(floating(std::numbers::pi / 180)));
}

Value degrees(const BuiltinCall &call) {
  return apply(call.builder, Multiply, call.tensor(0), Tensor(floating(180 / std::numbers::pi)));
}

Value dot(const BuiltinCall &call) {
  const std::vector<Tensor> factors = call.tensors();
  if (factors[0].isScalar() || factors[1].isScalar())
    return apply(call.builder, Multiply, factors[0], factors[1]);
  return matrixProduct(call.builder, factors[0], factors[1]);
}

Value cross(const BuiltinCall &call) {
  Builder &builder = call.builder;
  const Tensor a = vector(call, 0);
  const Tensor b = vector(call, 1);
  if (a.shape[0] != 2 && a.shape[0] != 3)
    call.expected(0, "a vector of 2 or 3", a);
  if (a.shape != b.shape)
    throw builder.problem(Diag::ShapeMismatch, describe(a), describe(b));
  const auto wedge = [&](int64_t i, int64_t j) {
    const Operand forward = builder.apply(Multiply, a.entries[i], b.entries[j]);
    return builder.apply(Subtract, forward, builder.apply(Multiply, a.entries[j], b.entries[i]));
  };
  if (a.shape[0] == 2)
    return Tensor(wedge(0, 1));
  return generate(builder, {3}, [&](int64_t axis) { return wedge((axis + 1) % 3, (axis + 2) % 3); });
}

Value outer(const BuiltinCall &call) {
  const Tensor a = vector(call, 0);
  const Tensor b = vector(call, 1);
  const int64_t columns = b.shape[0];
  return generate(call.builder, {a.shape[0], columns}, [&](int64_t entry) {
    return call.builder.apply(Multiply, a.entries[entry / columns], b.entries[entry % columns]);
  });
}

Value length(const BuiltinCall &call) { return Tensor(norm(call.builder, floats(call, call.tensor(0)))); }

Value direction(const BuiltinCall &call) { return normalize(call.builder, floats(call, call.tensor(0))); }

/// `svd`, `polar` and `eigh` are written in Mote. They are told the precision to which they must iterate.
Value decomposeBy(llvm::StringRef name, const BuiltinCall &call) {
  Builder &builder = call.builder;
  const Tensor matrix = withWidth(builder, floats(call, squareMatrix(call, 3)));
  const auto standard = [&](const std::string &function, std::vector<Value> arguments) {
    return call.elaborator.callStandard("decompositions", function, std::move(arguments));
  };
  const std::vector<Value> arguments{matrix, Tensor(boolean(matrix.type() == Type::F64))};
  if (!builder.program.hasDerivatives || builder.cursor.inConstant || matrix.isConstant() ||
      matrix.shape[0] == 1)
    return standard(name.str(), arguments);
  const Value ruled = standard("ruled_" + name.str(), arguments);
  if (name == "polar")
    return ruled;
  const std::vector<Value> &parts = ruled.as<Tuple>()->parts;
  Statement &rule = *parts[0].as<Tensor>()->entries.front().temporary->definition;
  rule.tied = parts[0].as<Tensor>()->entries.size();
  rule.turns = parts[1].as<Tensor>()->entries.size();
  Tuple results = *standard(name.str() + "_results", {ruled}).as<Tuple>();
  const Tuple models = *standard(name.str() + "_models", {ruled}).as<Tuple>();
  for (const auto [result, model] : llvm::zip(results.parts, models.parts))
    result = apply(builder, Follow, *result.as<Tensor>(), *model.as<Tensor>());
  return results;
}

template <const llvm::StringRef &name>
Value decompose(const BuiltinCall &call) {
  return decomposeBy(name, call);
}

Value detached(const BuiltinCall &call) { return detach(call.builder, call.tensor(0)); }

Value derivative(const BuiltinCall &call) { return call.elaborator.derivative(call); }

constexpr llvm::StringRef kSvd = "svd";
constexpr llvm::StringRef kPolar = "polar";
constexpr llvm::StringRef kEigh = "eigh";

constexpr Builtin kFunctions[] = {
    {"abs", 1, 1, elementwise<Abs>},
    {"floor", 1, 1, elementwise<Floor>},
    {"ceil", 1, 1, elementwise<Ceil>},
    {"round", 1, 1, elementwise<Round>},
    {"sqrt", 1, 1, elementwise<Sqrt>},
    {"exp", 1, 1, elementwise<Exp>},
    {"log", 1, 1, elementwise<Log>},
    {"sin", 1, 1, elementwise<Sin>},
    {"cos", 1, 1, elementwise<Cos>},
    {"tan", 1, 1, elementwise<Tan>},
    {"asin", 1, 1, elementwise<Asin>},
    {"acos", 1, 1, elementwise<Acos>},
    {"atan", 1, 1, elementwise<Atan>},
    {"tanh", 1, 1, elementwise<Tanh>},
    {"sinh", 1, 1, elementwise<Sinh>},
    {"cosh", 1, 1, elementwise<Cosh>},
    {"log2", 1, 1, elementwise<Log2>},
    {"log10", 1, 1, elementwise<Log10>},
    {"cbrt", 1, 1, elementwise<Cbrt>},
    {"erf", 1, 1, elementwise<Erf>},
    {"erfc", 1, 1, elementwise<Erfc>},
    {"radians", 1, 1, radians},
    {"degrees", 1, 1, degrees},
    {"atan2", 2, 2, combine<Atan2>},
    {"min", 1, kAnyNumber, combine<Min>},
    {"max", 1, kAnyNumber, combine<Max>},
    {"sum", 1, 1, combine<Add>},
    {"prod", 1, 1, combine<Multiply>},
    {"any", 1, 1, combine<Or>},
    {"all", 1, 1, combine<And>},
    {"sign", 1, 1, sign},
    {"clamp", 3, 3, clamp},
    {"where", 3, 3, where},
    {"ifloor", 1, 1, ifloor},
    {"isfinite", 1, 1, isFinite},
    {"zeros", 1, limits::kTensorRank, zeros},
    {"full", 2, limits::kTensorRank + 1, full},
    {"eye", 1, 1, eye},
    {"diag", 1, 1, diag},
    {"transpose", 1, 1, transpose},
    {"trace", 1, 1, trace},
    {"det", 1, 1, det},
    {"inverse", 1, 1, invert},
    {"solve", 2, 2, solveSystem},
    {"dot", 2, 2, dot},
    {"cross", 2, 2, cross},
    {"outer", 2, 2, outer},
    {"norm", 1, 1, length},
    {"normalize", 1, 1, direction},
    {"detach", 1, 1, detached},
    {"derivative", 2, kAnyNumber, derivative, /*takesNamedArguments=*/true},
    {kSvd, 1, 1, decompose<kSvd>},
    {kPolar, 1, 1, decompose<kPolar>},
    {kEigh, 1, 1, decompose<kEigh>},
};

} // namespace

ArrayRef<Builtin> mathBuiltins() { return kFunctions; }

} // namespace mote::frontend
