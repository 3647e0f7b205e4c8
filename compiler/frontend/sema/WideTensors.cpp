#include "compiler/frontend/sema/WideTensors.h"

#include "compiler/frontend/sema/Place.h"

namespace mote::frontend {
namespace {

constexpr int64_t kMostSplitOperations = 4096;

Place declare(Builder &builder, llvm::StringRef name, const Tensor &first) {
  const TensorType type{first.type(), first.shape};
  const Variable &variable =
      builder.program.variables.emplace_back(Variable{.kind = Variable::Kind::Local,
                                                      .name = name.str(),
                                                      .where = builder.cursor.where,
                                                      .type = type,
                                                      .isScratch = !type.shape.empty()});
  const Tensor values = convert(builder, first, type);
  for (const auto [entry, scalar] : llvm::enumerate(values.entries))
    builder.add(Statement::Kind::Declare, variable, entry, scalar);
  return Place(variable);
}

/// Moves into a loop from `first` up to `end`, and gives its counter.
Operand enterLoop(Builder &builder, int64_t first, int64_t end) {
  Statement &loop = builder.add(Statement::Kind::For, {builder.widen(integer(first), Type::I32),
                                                       builder.widen(integer(end), Type::I32)});
  builder.enter(loop.body);
  return builder.define(loop, Type::I32);
}

Place entryOf(Place whole, llvm::ArrayRef<Operand> indices) {
  for (const Operand &index : indices)
    whole.subscriptInRange(index);
  return whole;
}

} // namespace

bool isWide(const Builder &builder, int64_t operations) {
  return operations > kMostSplitOperations && !builder.cursor.inConstant;
}

Tensor multiplyInLoop(Builder &builder, const Tensor &a, const Tensor &b) {
  const TensorType type{a.type(), {a.shape[0], b.shape[1]}};
  checkShape(builder, type.shape);
  const Place left = declare(builder, "left", a), right = declare(builder, "right", b);
  const Place result = declare(builder, "product", convert(builder, Operand(zero(type.scalar)), type));
  {
    const auto inRows = builder.saveCursor();
    const Operand row = enterLoop(builder, 0, type.shape[0]), column = enterLoop(builder, 0, type.shape[1]);
    const auto term = [&](Operand k) {
      const Tensor first = entryOf(left, {row, k}).read(builder);
      return apply(builder, Operator::Multiply, first, entryOf(right, {k, column}).read(builder));
    };
    const Place sum = declare(builder, "sum", term(builder.widen(integer(0), Type::I32)));
    {
      const auto inTerms = builder.saveCursor();
      sum.update(builder, Operator::Add, term(enterLoop(builder, 1, a.shape[1])));
    }
    entryOf(result, {row, column}).store(builder, sum.read(builder));
  }
  return result.read(builder);
}

} // namespace mote::frontend
