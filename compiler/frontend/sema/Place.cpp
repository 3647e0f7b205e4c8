#include "compiler/frontend/sema/Place.h"

namespace mote::frontend {

TensorType Place::type() const {
  return {variable ? variable->type.scalar : Tensor::vectorOf(values).type(), shape};
}

Shape Place::stridesOf(const Shape &shape) {
  Shape strides;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    strides.push_back(entryCount(llvm::ArrayRef(shape).drop_front(axis + 1)));
  return strides;
}

int64_t Place::distanceTo(int64_t entry) const {
  int64_t distance = 0;
  for (size_t axis = shape.size(); axis-- > 0; entry /= shape[axis])
    distance += entry % shape[axis] * strides[axis];
  return distance;
}

void Place::slice(size_t axis, int64_t first, int64_t end) {
  offset += first * strides[axis];
  shape[axis] = end - first;
}

void Place::subscript(Builder &builder, Operand index, size_t axis) {
  const int64_t size = shape[axis];
  const Operand inRange =
      builder.apply(Operator::And, builder.apply(Operator::GreaterEqual, index, integer(0)),
                    builder.apply(Operator::Less, index, integer(size)));
  if (inRange.isConstant() && inRange.constant.integer == 0)
    throw builder.problem(Diag::IndexOutside, index.constant.integer, size);
  builder.check(inRange, fmt::format("index {{}} is outside 0..{}", size), index);
  subscriptInRange(builder.index(index), axis);
}

void Place::subscriptInRange(Operand index, size_t axis) {
  if (index.isConstant())
    offset += index.constant.integer * strides[axis];
  else
    runTimeIndices.push_back({index, shape[axis], strides[axis]});
  shape.erase(shape.begin() + axis);
  strides.erase(strides.begin() + axis);
}

/// One Pick per run-time index, so that each folds away as soon as its own index is known.
Operand Place::readEntry(Builder &builder, llvm::ArrayRef<RunTimeIndex> choices, int64_t entry) const {
  if (choices.empty())
    return variable ? builder.load(*variable, entry, indices) : values[entry];
  const RunTimeIndex &choice = choices.back();
  Operands candidates;
  for (int64_t index = 0; index < choice.size; ++index)
    candidates.push_back(readEntry(builder, choices.drop_back(), entry + index * choice.stride));
  const Operand picked = builder.pick(choice.index, candidates);
  if (variable && !picked.isConstant() && picked.temporary->definition->op == Operator::Pick &&
      choice.size > 1)
    mark(builder, *picked.temporary->definition, choice, /*isFirst=*/true);
  return picked;
}

void Place::mark(Builder &builder, Statement &statement, const RunTimeIndex &choice, bool isFirst) const {
  if (variable->kind == Variable::Kind::Local)
    statement.subscript =
        &builder.program.subscripts.emplace_back(variable, choice.index, choice.stride, isFirst);
}

Tensor Place::read(Builder &builder) const {
  return generate(builder, shape, [&](int64_t entry) {
    return readEntry(builder, runTimeIndices, offset + distanceTo(entry));
  });
}

void Place::write(Builder &builder, llvm::ArrayRef<RunTimeIndex> choices, int64_t first, const Tensor &value,
                  std::optional<Operator> op, bool isUnique) const {
  if (choices.empty()) {
    for (const auto [entry, scalar] : llvm::enumerate(value.entries)) {
      Statement &statement = builder.add(op ? Statement::Kind::Update : Statement::Kind::Store, *variable,
                                         first + distanceTo(int64_t(entry)), indices);
      statement.operands.push_back(scalar);
      statement.op = op.value_or(statement.op);
      statement.isUnique = isUnique;
    }
    return;
  }
  const RunTimeIndex &choice = choices.front();
  for (int64_t index = 0; index < choice.size; ++index) {
    const auto restore = builder.saveCursor();
    Statement &branch =
        builder.add(Statement::Kind::If, builder.apply(Operator::Equal, choice.index, integer(index)));
    mark(builder, branch, choice, index == 0);
    builder.enter(branch.body);
    write(builder, choices.drop_front(), first + index * choice.stride, value, op, isUnique);
  }
}

void Place::store(Builder &builder, const Tensor &value, bool isUnique) const {
  write(builder, runTimeIndices, offset, convert(builder, value, type()), std::nullopt, isUnique);
}

void Place::update(Builder &builder, Operator op, const Tensor &value) const {
  const bool isBitwise = op == Operator::And || op == Operator::Or;
  if (isBitwise ? isFloat(variable->type.scalar) : variable->type.scalar == Type::Bool)
    throw builder.problem(Diag::Expected, isBitwise ? "an integer" : "a number", describe(type()));
  write(builder, runTimeIndices, offset, convert(builder, value, type()), op, /*isUnique=*/false);
}

} // namespace mote::frontend
