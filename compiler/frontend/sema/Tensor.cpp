#include "compiler/frontend/sema/Tensor.h"

#include "compiler/frontend/sema/WideTensors.h"
#include "compiler/frontend/support/Limits.h"

#include <fmt/format.h>

namespace mote::frontend {

using llvm::ArrayRef;

Tensor Tensor::vectorOf(ArrayRef<int64_t> integers) {
  Operands entries;
  for (const int64_t value : integers)
    entries.push_back(integer(value));
  return vectorOf(entries);
}

Type Tensor::type() const {
  Type widest = Type::Bool;
  for (const Operand &entry : entries)
    widest = std::max(widest, entry.type());
  return widest;
}

bool Tensor::isConstant() const { return llvm::all_of(entries, std::mem_fn(&Operand::isConstant)); }

std::string describe(const TensorType &type) {
  if (type.shape.empty())
    return fmt::format("`{}`", nameOf(type.scalar));
  return fmt::format("`{}[{}]`", nameOf(type.scalar), fmt::join(type.shape, ", "));
}

std::string describe(const Tensor &tensor) { return describe(TensorType{tensor.type(), tensor.shape}); }

void checkShape(Builder &builder, const Shape &shape) {
  const auto isLong = [](int64_t size) { return size > limits::kTensorEntries; };
  if (shape.size() > limits::kTensorRank || llvm::any_of(shape, isLong) || isLong(entryCount(shape)))
    throw builder.problem(Diag::TensorTooLarge, limits::kTensorRank, limits::kTensorEntries);
}

Tensor generate(Builder &builder, const Shape &shape, llvm::function_ref<Operand(int64_t)> make) {
  checkShape(builder, shape);
  const int64_t count = entryCount(shape);
  builder.spend(count);
  Tensor result{shape, {}};
  for (int64_t entry = 0; entry < count; ++entry)
    result.entries.push_back(make(entry));
  return result;
}

Tensor mapEntries(Builder &builder, const Tensor &tensor, llvm::function_ref<Operand(Operand)> change) {
  return generate(builder, tensor.shape, [&](int64_t entry) { return change(tensor.entries[entry]); });
}

Tensor zipEntries(Builder &builder, ArrayRef<Tensor> tensors,
                  llvm::function_ref<Operand(ArrayRef<Operand>)> combine) {
  const Tensor *shaped = &tensors.front();
  for (const Tensor &tensor : tensors) {
    if (shaped->isScalar())
      shaped = &tensor;
    if (!tensor.isScalar() && tensor.shape != shaped->shape)
      throw builder.problem(Diag::ShapeMismatch, describe(*shaped), describe(tensor));
  }
  return generate(builder, shaped->shape, [&](int64_t entry) {
    Operands operands;
    for (const Tensor &tensor : tensors)
      operands.push_back(tensor.entries[tensor.isScalar() ? 0 : entry]);
    return combine(operands);
  });
}

Tensor apply(Builder &builder, Operator op, const Tensor &a) {
  return mapEntries(builder, a, [&](Operand entry) { return builder.apply(op, entry); });
}

Tensor apply(Builder &builder, Operator op, const Tensor &a, const Tensor &b) {
  return zipEntries(builder, {a, b},
                    [&](ArrayRef<Operand> pair) { return builder.apply(op, pair[0], pair[1]); });
}

Operand reduce(Builder &builder, Operator op, const Tensor &tensor) {
  Operand total = tensor.entries.front();
  for (const Operand &entry : llvm::drop_begin(tensor.entries))
    total = builder.apply(op, total, entry);
  return total;
}

Tensor convert(Builder &builder, const Tensor &tensor, const TensorType &type) {
  if (tensor.isScalar()) {
    const Operand value = builder.widen(tensor.entries.front(), type.scalar);
    return generate(builder, type.shape, [&](int64_t) { return value; });
  }
  if (tensor.shape != type.shape)
    throw builder.problem(Diag::ShapeMismatch, describe(type), describe(tensor));
  return mapEntries(builder, tensor, [&](Operand entry) { return builder.widen(entry, type.scalar); });
}

Tensor withWidth(Builder &builder, const Tensor &tensor) {
  return convert(builder, tensor, {builder.sized(tensor.type(), tensor.entries), tensor.shape});
}

Tensor detach(Builder &builder, const Tensor &tensor) {
  return builder.program.hasDerivatives && isFloat(tensor.type()) ? apply(builder, Operator::Detach, tensor)
                                                                  : tensor;
}

Tensor stack(Builder &builder, ArrayRef<Tensor> rows) {
  const Tensor &first = rows.front();
  Type type = first.type();
  for (const Tensor &row : rows) {
    if (row.shape != first.shape)
      throw builder.problem(Diag::ShapeMismatch, describe(first), describe(row));
    type = builder.common(type, row.type());
  }
  Shape shape{int64_t(rows.size())};
  shape.append(first.shape);
  const size_t length = first.entries.size();
  return generate(builder, shape, [&](int64_t entry) {
    return builder.widen(rows[entry / length].entries[entry % length], type);
  });
}

Tensor rowOf(const Tensor &tensor, int64_t row) {
  const Shape shape(llvm::drop_begin(tensor.shape));
  return {shape, Operands(ArrayRef(tensor.entries).slice(row * entryCount(shape), entryCount(shape)))};
}

Tensor matrixProduct(Builder &builder, const Tensor &a, const Tensor &b) {
  for (const Tensor *factor : {&a, &b})
    if (factor->isScalar() || factor->shape.size() > 2)
      throw builder.problem(Diag::Expected, "a vector or matrix", describe(*factor));
  const int64_t inner = a.shape.back();
  if (b.shape.front() != inner)
    throw builder.problem(Diag::ShapeMismatch, describe(a), describe(b));
  Shape shape(llvm::drop_end(a.shape));
  shape.append(b.shape.begin() + 1, b.shape.end());
  const int64_t columns = int64_t(b.entries.size()) / inner;
  // Constants are better folded: they are often mostly zeros and ones.
  if (const Type type = a.type(); shape.size() == 2 && isWide(builder, std::ssize(a.entries) * columns) &&
                                  type == b.type() &&
                                  llvm::is_contained({Type::I32, Type::I64, Type::F32, Type::F64}, type) &&
                                  !a.isConstant() && !b.isConstant())
    return multiplyInLoop(builder, a, b);
  return generate(builder, shape, [&](int64_t entry) {
    const Tensor terms = generate(builder, {inner}, [&](int64_t k) {
      return builder.apply(Operator::Multiply, a.entries[entry / columns * inner + k],
                           b.entries[k * columns + entry % columns]);
    });
    return reduce(builder, Operator::Add, terms);
  });
}

} // namespace mote::frontend
