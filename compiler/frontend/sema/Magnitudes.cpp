#include "compiler/frontend/sema/Magnitudes.h"

#include "compiler/frontend/sema/Value.h"

#include <limits>

namespace mote::frontend {
namespace {

using enum Operator;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct FloatRange {
  /// A sum of products that is below this may have lost digits to underflow.
  double leastSafe;
  /// Powers of two that bring the entries of a vector with a square out of range well into it.
  double shrink, grow;
  /// It and its reciprocal are normal numbers.
  double largestDivisor;
};

/// Those of `f32` do no harm to a value that turns out to be `f64`.
FloatRange rangeOf(const Tensor &tensor) {
  const bool isDouble =
      tensor.type() == Type::F64 || (tensor.type() == Type::AnyFloat && tensor.isConstant());
  return isDouble ? FloatRange{0x1p-900, 0x1p-600, 0x1p600, 0x1p1020}
                  : FloatRange{0x1p-100, 0x1p-80, 0x1p100, 0x1p124};
}

/// Gives `usual` unless the condition holds. A branch keeps the rare case's work out of a loop's way.
Tensor unlessRare(Builder &builder, const Tensor &usual, Operand condition,
                  llvm::function_ref<Tensor()> rare) {
  if (condition.isConstant())
    return condition.constant.integer != 0 ? rare() : usual;
  Statement &scope = builder.add(Statement::Kind::Scope);
  Statement &branch = *scope.body.emplace_back(&builder.make(Statement::Kind::If, condition));
  branch.isRare = true;
  const Tensor other = [&] {
    const llvm::SaveAndRestore inBranch(builder.cursor.block, &branch.body);
    return rare();
  }();
  const Location where = builder.cursor.where;
  return *join(builder, scope, {{&branch.body, where, other}, {&branch.otherwise, where, usual}})
              .as<Tensor>();
}

Operand sumOfSquares(Builder &builder, const Tensor &tensor) {
  return reduce(builder, Add, apply(builder, Multiply, tensor, tensor));
}

/// Takes a tensor, its length, and the power of two by which both have been multiplied.
using Measure = llvm::function_ref<Tensor(const Tensor &, Operand, std::optional<Operand>)>;

Tensor byAnyLength(Builder &builder, const Tensor &tensor, Measure measure) {
  const FloatRange range = rangeOf(tensor);
  const Operand square = sumOfSquares(builder, tensor);
  // A vector of zeros is common, as from a particle to itself, and loses nothing.
  const Operand underflows =
      builder.apply(And, builder.apply(Less, square, floating(range.leastSafe)),
                    reduce(builder, Or, apply(builder, NotEqual, tensor, Operand(integer(0)))));
  const Operand overflows = builder.apply(Equal, square, floating(kInfinity));
  const Tensor usual = measure(tensor, builder.apply(Sqrt, square), std::nullopt);
  return unlessRare(builder, usual, builder.apply(Or, underflows, overflows), [&] {
    const Operand scale = builder.select(overflows, floating(range.shrink), floating(range.grow));
    const Tensor scaled = apply(builder, Multiply, tensor, scale);
    return measure(scaled, builder.apply(Sqrt, sumOfSquares(builder, scaled)), scale);
  });
}

/// The radius of the `near` whose offsets these are, if they are.
std::optional<Operand> searchRadiusOf(const Tensor &tensor) {
  const Statement *search =
      tensor.entries.front().isConstant() ? nullptr : tensor.entries.front().temporary->definition;
  const auto isOffset = [&](const Operand &entry) {
    return llvm::is_contained(search->results, entry.temporary);
  };
  if (!search || search->kind != Statement::Kind::Near || !llvm::all_of(tensor.entries, isOffset))
    return std::nullopt;
  return search->operands[search->results.size() - 1];
}

Tensor byLength(Builder &builder, const Tensor &tensor, Measure measure) {
  if (tensor.entries.size() == 1)
    return measure(tensor, builder.apply(Abs, tensor.entries.front()), std::nullopt);
  const std::optional<Operand> radius = searchRadiusOf(tensor);
  if (!radius)
    return byAnyLength(builder, tensor, measure);
  // Testing each neighbour would slow SPH by a third. Within a usual radius no square overflows, and one
  // underflows only for a length below 2^-33 of the radius.
  const Operand isUnusual = builder.apply(Or, builder.apply(Less, *radius, floating(0x1p-30)),
                                          builder.apply(Greater, *radius, floating(0x1p30)));
  const Tensor usual = measure(tensor, builder.apply(Sqrt, sumOfSquares(builder, tensor)), std::nullopt);
  return unlessRare(builder, usual, isUnusual, [&] { return byAnyLength(builder, tensor, measure); });
}

Operand expandByCofactors(Builder &builder, const Tensor &matrix);

Operand minorOf(Builder &builder, const Tensor &matrix, int64_t row, int64_t column) {
  const int64_t size = matrix.shape[0] - 1;
  if (size == 0)
    return integer(1);
  return expandByCofactors(builder, generate(builder, {size, size}, [&](int64_t entry) {
                             const int64_t i = entry / size;
                             const int64_t j = entry % size;
                             return matrix.at(i + (i >= row), j + (j >= column));
                           }));
}

Operand expandByCofactors(Builder &builder, const Tensor &matrix) {
  if (matrix.entries.size() == 1)
    return matrix.entries.front();
  const auto term = [&](int64_t column) {
    return builder.apply(Multiply, matrix.at(0, column), minorOf(builder, matrix, 0, column));
  };
  Operand total = term(0);
  for (int64_t column = 1; column < matrix.shape[1]; ++column)
    total = builder.apply(column % 2 == 0 ? Add : Subtract, total, term(column));
  return total;
}

/// A matrix whose rows have been multiplied by `factors` to bring them near 1.
struct Balanced {
  Tensor matrix, factors;
};

Balanced balanceRows(Builder &builder, const Tensor &matrix) {
  // Rows of a usual size keep their bits. Four of them multiply to within 2^80 of 1.
  constexpr double kUsualSize = 0x1p20;
  const double largest = rangeOf(matrix).largestDivisor;
  const int64_t size = matrix.shape[0];
  const Tensor factors = generate(builder, {size}, [&](int64_t row) {
    const Operand length = reduce(builder, Add, apply(builder, Abs, rowOf(matrix, row)));
    const auto within = [&](double limit) {
      const Operand raised =
          builder.select(builder.apply(Less, length, floating(1 / limit)), floating(1 / limit), length);
      return builder.select(builder.apply(Greater, length, floating(limit)), floating(limit), raised);
    };
    const Operand isUsual = builder.apply(Equal, within(kUsualSize), length);
    return builder.select(isUsual, integer(1), builder.apply(Divide, integer(1), within(largest)));
  });
  // No result depends on them.
  const Tensor fixed = detach(builder, factors);
  return {generate(builder, matrix.shape,
                   [&](int64_t entry) {
                     return builder.apply(Multiply, matrix.entries[entry], fixed.entries[entry / size]);
                   }),
          fixed};
}

} // namespace

Operand norm(Builder &builder, const Tensor &tensor) {
  const auto measure = [&](const Tensor &, Operand length, std::optional<Operand> scale) {
    return Tensor(scale ? builder.apply(Divide, length, *scale) : length);
  };
  Operand length = byLength(builder, tensor, measure).entries.front();
  if (!builder.program.hasDerivatives || length.isConstant())
    return length;
  if (tensor.entries.size() == 1)
    length = builder.apply(Follow, length,
                           builder.select(builder.apply(Equal, length, integer(0)), integer(0), length));
  builder.squares.try_emplace(length.temporary, sumOfSquares(builder, tensor));
  return length;
}

Tensor normalize(Builder &builder, const Tensor &tensor) {
  return byLength(builder, tensor, [&](const Tensor &scaled, Operand length, std::optional<Operand>) {
    const Operand isZero = builder.apply(Equal, length, integer(0));
    const Tensor direction = apply(builder, Divide, scaled, builder.select(isZero, integer(1), length));
    return mapEntries(builder, direction, [&](Operand entry) {
      return builder.program.hasDerivatives
                 ? builder.apply(Follow, entry, builder.select(isZero, integer(0), entry))
                 : entry;
    });
  });
}

Operand determinant(Builder &builder, const Tensor &matrix) {
  const Operand usual = expandByCofactors(builder, matrix);
  if (!isFloat(matrix.type()) || matrix.entries.size() == 1)
    return usual;
  const Operand size = builder.apply(Abs, usual);
  const Operand isSafe = builder.apply(And, builder.apply(Greater, size, floating(rangeOf(matrix).leastSafe)),
                                       builder.apply(Less, size, floating(kInfinity)));
  const auto rescue = [&] {
    const Balanced balanced = balanceRows(builder, matrix);
    // The product of four fourth roots is always in range, and dividing by it moves straight to the result.
    const Operand root =
        reduce(builder, Multiply, apply(builder, Sqrt, apply(builder, Sqrt, balanced.factors)));
    Operand result = expandByCofactors(builder, balanced.matrix);
    for (int times = 0; times < 4; ++times)
      result = builder.apply(Divide, result, root);
    return Tensor(result);
  };
  return unlessRare(builder, usual, builder.logicalNot(isSafe), rescue).entries.front();
}

Tensor inverse(Builder &builder, const Tensor &matrix) {
  const Balanced balanced = balanceRows(builder, matrix);
  const Operand divisor = expandByCofactors(builder, balanced.matrix);
  const int64_t size = matrix.shape[0];
  return generate(builder, matrix.shape, [&](int64_t entry) {
    const Operand minor = minorOf(builder, balanced.matrix, entry % size, entry / size);
    const bool isOdd = (entry % size + entry / size) % 2 != 0;
    // Subtracting from zero, unlike negating, leaves no -0 in the inverse of a diagonal matrix.
    const Operand cofactor = isOdd ? builder.apply(Subtract, integer(0), minor) : minor;
    return builder.apply(Multiply, builder.apply(Divide, cofactor, divisor),
                         balanced.factors.entries[entry % size]);
  });
}

} // namespace mote::frontend
