#include "compiler/frontend/sema/Elimination.h"

namespace mote::frontend {
namespace {

using enum Operator;
using Rows = std::vector<Operands>;

/// Makes the square part of the rows upper triangular. Gives whether it swapped an odd number of times.
Operand eliminate(Builder &builder, Rows &rows) {
  Operand isOdd = boolean(false);
  for (size_t step = 0; step < rows.size(); ++step) {
    Operands &pivot = rows[step];
    for (Operands &row : llvm::drop_begin(rows, step + 1)) {
      const Operand swaps =
          builder.apply(Greater, builder.apply(Abs, row[step]), builder.apply(Abs, pivot[step]));
      isOdd = builder.apply(Xor, isOdd, swaps);
      for (size_t column = step; column < row.size(); ++column)
        row[column] = builder.select(
            swaps, std::exchange(pivot[column], builder.select(swaps, row[column], pivot[column])),
            row[column]);
    }
    // Under a pivot of zero there is nothing to eliminate.
    const Operand divisor =
        builder.select(builder.apply(Equal, pivot[step], integer(0)), integer(1), pivot[step]);
    for (Operands &row : llvm::drop_begin(rows, step + 1)) {
      const Operand factor = builder.apply(Divide, row[step], divisor);
      for (size_t column = step + 1; column < row.size(); ++column)
        row[column] = builder.apply(Subtract, row[column], builder.apply(Multiply, factor, pivot[column]));
    }
  }
  return isOdd;
}

Rows rowsOf(const Tensor &matrix) {
  Rows rows;
  for (int64_t row = 0; row < matrix.shape[0]; ++row)
    rows.push_back(rowOf(matrix, row).entries);
  return rows;
}

} // namespace

Tensor solve(Builder &builder, const Tensor &matrix, const Tensor &right) {
  Rows rows = rowsOf(matrix);
  for (auto [row, more] : llvm::zip(rows, rowsOf(right)))
    row.append(more);
  eliminate(builder, rows);
  const size_t size = rows.size(), sides = right.entries.size() / size;
  for (size_t row = size; row-- > 0;)
    for (size_t column = size; column < size + sides; ++column) {
      Operand &rest = rows[row][column];
      for (size_t known = row + 1; known < size; ++known)
        rest = builder.apply(Subtract, rest, builder.apply(Multiply, rows[row][known], rows[known][column]));
      rest = builder.apply(Divide, rest, rows[row][row]);
    }
  return generate(builder, right.shape,
                  [&](int64_t entry) { return rows[entry / sides][size + entry % sides]; });
}

Operand determinantByElimination(Builder &builder, const Tensor &matrix) {
  Rows rows = rowsOf(matrix);
  const Operand isOdd = eliminate(builder, rows);
  Operand product = rows[0][0];
  for (size_t step = 1; step < rows.size(); ++step)
    product = builder.apply(Multiply, product, rows[step][step]);
  return builder.select(isOdd, builder.apply(Subtract, integer(0), product), product);
}

} // namespace mote::frontend
