// Tensors as lists of scalars, and the operations that split into scalar statements.
#pragma once

#include "compiler/frontend/sema/Builder.h"

namespace mote::frontend {

/// A scalar is a tensor with no axes.
struct Tensor {
  Tensor(Operand scalar) : entries{scalar} {}
  Tensor(Shape shape, Operands entries) : shape(std::move(shape)), entries(std::move(entries)) {}

  static Tensor vectorOf(llvm::ArrayRef<Operand> entries) {
    return {{int64_t(entries.size())}, Operands(entries)};
  }
  static Tensor vectorOf(llvm::ArrayRef<int64_t> integers);

  /// The widest among the entries.
  Type type() const;
  bool isScalar() const { return shape.empty(); }
  bool isConstant() const;
  Operand at(int64_t row, int64_t column) const { return entries[row * shape[1] + column]; }

  Shape shape;
  /// Row-major.
  Operands entries;
};

/// Such as "`f32[3, 3]`".
std::string describe(const TensorType &type);
std::string describe(const Tensor &tensor);

/// Throws if a tensor of this shape is past the limits.
void checkShape(Builder &builder, const Shape &shape);
Tensor generate(Builder &builder, const Shape &shape, llvm::function_ref<Operand(int64_t entry)> make);
Tensor mapEntries(Builder &builder, const Tensor &tensor, llvm::function_ref<Operand(Operand)> change);
/// Scalars stretch to the shape that the others share.
Tensor zipEntries(Builder &builder, llvm::ArrayRef<Tensor> tensors,
                  llvm::function_ref<Operand(llvm::ArrayRef<Operand>)> combine);
Tensor apply(Builder &builder, Operator op, const Tensor &a);
Tensor apply(Builder &builder, Operator op, const Tensor &a, const Tensor &b);
Operand reduce(Builder &builder, Operator op, const Tensor &tensor);

/// Widens, and stretches a scalar.
Tensor convert(Builder &builder, const Tensor &tensor, const TensorType &type);
Tensor withWidth(Builder &builder, const Tensor &tensor);
/// Only a program with derivatives gets any code for this.
Tensor detach(Builder &builder, const Tensor &tensor);
Tensor stack(Builder &builder, llvm::ArrayRef<Tensor> rows);
Tensor rowOf(const Tensor &tensor, int64_t row);

Tensor matrixProduct(Builder &builder, const Tensor &a, const Tensor &b);

} // namespace mote::frontend
