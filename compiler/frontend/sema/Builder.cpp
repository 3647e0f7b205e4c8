#include "compiler/frontend/sema/Builder.h"

#include "compiler/frontend/support/Limits.h"

#include "llvm/Support/MathExtras.h"

namespace mote::frontend {

using Kind = Statement::Kind;
using llvm::ArrayRef;

llvm::StringRef nameOf(Type type) {
  static constexpr const char *kNames[] = {"bool", "int", "i32", "i64", "float", "f32", "f64"};
  return kNames[size_t(type)];
}

/// A limit is passed in the innermost call, but the outermost is the one that the user can act on.
static Location outermost(const Builder::Cursor &cursor) {
  Location where = cursor.where;
  for (const CallSite *call = cursor.caller; call; call = call->caller)
    where = call->where;
  return where;
}

void Builder::enter(Block &block) {
  cursor.block = &block;
  deepen();
}

void Builder::deepen(unsigned levels) {
  cursor.nesting += levels;
  if (cursor.nesting > limits::kNesting)
    throw Refusal{problem(Diag::NestedTooDeeply, limits::kNesting)};
}

void Builder::spend(size_t count) {
  steps += int64_t(count);
  if (steps > limits::kCompileTimeSteps)
    throw Refusal{Problem(outermost(cursor), Diag::TooManySteps, limits::kCompileTimeSteps)};
}

void Builder::grow(size_t count) {
  operations += int64_t(count);
  if (operations > limits::kOperations)
    throw Refusal{Problem(outermost(cursor), Diag::ProgramTooLarge, limits::kOperations)};
}

void Builder::startAgain() {
  unsettled.clear();
  squares.clear();
  steps = operations = 0;
}

Statement &Builder::make(Kind kind, ArrayRef<Operand> operands) {
  // A `print`, an `emit` or a run-time index takes an instruction for each entry of its tensor.
  constexpr size_t kOrdinaryOperands = 4;
  spend(operands.size());
  grow(operands.size() > kOrdinaryOperands ? operands.size() : 1);
  return program.statements.emplace_back(Statement{
      .kind = kind, .where = cursor.where, .caller = cursor.caller, .operands = Operands(operands)});
}

Statement &Builder::add(Kind kind, ArrayRef<Operand> operands) {
  return *cursor.block->emplace_back(&make(kind, operands));
}

Statement &Builder::add(Kind kind, const Owner &owner, ArrayRef<Operand> operands) {
  Statement &statement = add(kind, operands);
  statement.owner = &owner;
  return statement;
}

Statement &Builder::add(Kind kind, const Variable &variable, unsigned entry, ArrayRef<Operand> operands) {
  Statement &statement = add(kind, operands);
  statement.variable = &variable;
  statement.entry = entry;
  return statement;
}

void Builder::splice(const Block &block) { llvm::append_range(*cursor.block, block); }

Temporary *Builder::define(Statement &statement, Type type) {
  return statement.results.emplace_back(&program.temporaries.emplace_back(Temporary{type, &statement}));
}

Operand Builder::load(const Variable &variable, unsigned entry, ArrayRef<Operand> indices) {
  return define(add(Kind::Load, variable, entry, indices), variable.type.scalar);
}

void Builder::enterIf(Operand condition) { enter(add(Kind::If, condition).body); }

void Builder::exit(Statement &scope, ArrayRef<Operand> values) {
  Statement &statement = add(Kind::Exit, values);
  statement.scope = &scope;
  trackUnsettled(statement);
  if (unsettled.contains(&statement))
    link(statement, scope);
}

void Builder::check(Operand condition, std::string format, ArrayRef<Operand> values) {
  if (condition.isConstant() && condition.constant.integer != 0)
    return;
  Operands operands{condition};
  llvm::append_range(operands, values);
  add(Kind::Check, operands).format = std::move(format);
}

Operand Builder::compute(Operator op, Type result, ArrayRef<Operand> operands) {
  if (op != Operator::Random && llvm::all_of(operands, std::mem_fn(&Operand::isConstant))) {
    spend(operands.size());
    return fold(op, result, llvm::to_vector<3>(llvm::map_range(operands, std::mem_fn(&Operand::constant))));
  }
  Statement &statement = add(Kind::Compute, operands);
  statement.op = op;
  Temporary *value = define(statement, result);
  trackUnsettled(statement);
  return value;
}

Type Builder::common(Type a, Type b) const {
  if ((a == Type::Bool) != (b == Type::Bool))
    throw problem(Diag::Narrowing, "bool", nameOf(std::max(a, b))).note(cursor.where, Diag::UseCast, "int");
  return std::max(a, b);
}

Operand Builder::widen(Operand value, Type type) {
  const Type from = value.type();
  // `real` is `f64` only while the constant is worked out, so code that hands a `real` to an `f32` is right.
  const bool roundsReal = cursor.inConstant && from == Type::F64 && type == Type::F32;
  if ((from > type && !roundsReal) || (from == Type::Bool && type != Type::Bool))
    throw problem(Diag::Narrowing, nameOf(from), nameOf(type))
        .note(cursor.where, Diag::UseCast, nameOf(type));
  if (from == Type::AnyInt && type == Type::I32 && !llvm::isInt<32>(value.constant.integer))
    throw problem(Diag::ConstantDoesNotFit, value.constant.integer);
  return cast(value, type);
}

Operand Builder::cast(Operand value, Type type) {
  if (value.type() == type)
    return value;
  if (type == Type::Bool)
    return apply(Operator::NotEqual, value, integer(0));
  if (value.type() == Type::AnyFloat && isFloat(type) && !value.isConstant()) {
    settle(*value.temporary->definition, type);
    return value;
  }
  return compute(Operator::Convert, type, value);
}

Type Builder::sized(Type type, ArrayRef<Operand> values) const {
  if (type != Type::AnyInt)
    return type == Type::AnyFloat ? cursor.real : type;
  const auto fits = [](const Operand &value) { return llvm::isInt<32>(value.constant.integer); };
  return llvm::all_of(values, fits) ? Type::I32 : Type::I64;
}

Operand Builder::index(Operand value) {
  return value.type() == Type::I32 ? value : compute(Operator::Saturate, Type::I32, value);
}

void Builder::link(Statement &a, Statement &b) {
  unsettled.try_emplace(&a, Unsettled{cursor.real}).first->second.linked.push_back(&b);
  unsettled.try_emplace(&b, Unsettled{cursor.real}).first->second.linked.push_back(&a);
}

void Builder::trackUnsettled(Statement &statement) {
  for (const Operand &operand : statement.operands)
    if (operand.type() == Type::AnyFloat)
      link(statement, operand.isConstant() ? statement : *operand.temporary->definition);
  if (!statement.results.empty() && statement.results.front()->type == Type::AnyFloat)
    link(statement, statement);
}

void Builder::settle(Statement &start, Type type) {
  for (llvm::SmallVector<Statement *> pending{&start}; !pending.empty();) {
    Statement *statement = pending.pop_back_val();
    const auto found = unsettled.find(statement);
    if (found == unsettled.end())
      continue;
    llvm::append_range(pending, found->second.linked);
    unsettled.erase(found);
    for (Temporary *result : statement->results)
      if (result->type == Type::AnyFloat)
        result->type = type;
    for (Operand &operand : statement->operands)
      if (operand.isConstant() && operand.type() == Type::AnyFloat)
        operand = convertConstant(operand.constant, type);
  }
}

void Builder::settleRemaining(const Block &block) {
  walk(block, [&](Statement &statement) {
    if (const auto found = unsettled.find(&statement); found != unsettled.end())
      settle(statement, found->second.byDefault);
  });
}

} // namespace mote::frontend
