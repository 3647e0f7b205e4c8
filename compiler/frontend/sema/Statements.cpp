// Every statement but loops.
#include "compiler/frontend/sema/Elaborator.h"

#include "compiler/frontend/sema/ParallelRules.h"

#include "llvm/ADT/ScopeExit.h"

namespace mote::frontend {

using ast::Expression;
using Kind = ast::Statement::Kind;

void Elaborator::report(Problem problem) {
  // Throwing is slow, and a much-inlined `fn` may fail at each call.
  constexpr size_t kStepsPerThrow = 200;
  builder.spend(kStepsPerThrow);
  frame->hasErrors = true;
  if (!problem.getMessages().empty())
    diagnostics.report(noteCalls(problem, builder.cursor.caller));
}

bool Elaborator::block(const ast::Block &statements) {
  frame->scopes.emplace_back();
  const llvm::scope_exit leave([&] { frame->scopes.pop_back(); });
  for (const ast::Statement &each : statements) {
    const size_t jumps = frame->jumps;
    try {
      if (!statement(each))
        return false;
    } catch (const Problem &problem) {
      report(problem);
      if (each.kind == Kind::Return)
        return false;
      if (each.kind != Kind::For)
        for (const Token &name : each.names)
          frame->scopes.back().try_emplace(name.text(), Poison{}, name.where);
    }
    // What follows a jump that may be taken ends up inside a branch.
    if (frame->jumps > jumps) {
      const auto place = builder.at(each.where);
      builder.deepen();
    }
  }
  return true;
}

bool Elaborator::statement(const ast::Statement &statement) {
  const auto place = builder.at(statement.where);
  const auto deeper = descend();
  switch (statement.kind) {
  case Kind::Let:
  case Kind::Var:
  case Kind::Const:
    binding(statement);
    return true;
  case Kind::Assign:
    assignment(statement);
    return true;
  case Kind::Evaluate:
    value(*statement.value);
    if (statement.value->kind != Expression::Kind::Call &&
        statement.value->kind != Expression::Kind::Conditional)
      throw builder.problem(Diag::UnusedValue);
    return true;
  case Kind::If:
    return ifStatement(statement);
  case Kind::While:
    return whileLoop(statement);
  case Kind::For:
    forLoop(statement);
    return true;
  case Kind::Break:
  case Kind::Continue:
  case Kind::Return:
    jump(statement);
    return false;
  }
}

bool Elaborator::ifStatement(const ast::Statement &statement) {
  const Operand test = condition(*statement.value);
  if (test.isConstant())
    return block(test.constant.integer != 0 ? statement.body : statement.otherwise);
  Statement &branch = builder.add(Statement::Kind::If, test);
  // Gives the block in which the side ends, if it does.
  const auto side = [&](Block &target, const ast::Block &source) {
    const auto restore = builder.saveCursor();
    builder.enter(target);
    return block(source) ? builder.cursor.block : nullptr;
  };
  Block *const afterThen = side(branch.body, statement.body);
  Block *const afterElse = side(branch.otherwise, statement.otherwise);
  // After `if c { return }` the rest goes on in the other side, so that no flag has to skip it.
  if (!afterThen != !afterElse)
    builder.cursor.block = afterThen ? afterThen : afterElse;
  return afterThen || afterElse;
}

void Elaborator::jump(const ast::Statement &statement) {
  ++frame->jumps;
  if (statement.kind == Kind::Return) {
    if (llvm::any_of(frame->loops, std::mem_fn(&LoopExits::isParallel)))
      throw builder.problem(Diag::LeavesParallelLoop, "return");
    Value result = statement.value ? value(*statement.value) : Nothing{};
    if (frame->resultType)
      result = convertResult(result, *frame->resultType);
    else if (frame->entity->declaration->kind == ast::Declaration::Kind::Kernel && !result.as<Nothing>())
      throw builder.problem(Diag::KernelNeedsType, "its result, after `->`");
    frame->returns.push_back({builder.cursor.block, statement.where, std::move(result)});
    return;
  }
  if (frame->loops.empty())
    throw builder.problem(Diag::OutsideLoop, statement.where.text());
  LoopExits &exits = frame->loops.back();
  const bool breaks = statement.kind == Kind::Break;
  if (breaks && exits.isParallel)
    throw builder.problem(Diag::LeavesParallelLoop, "break");
  (breaks ? exits.breaks : exits.continues) = true;
  builder.exit(breaks ? *exits.loop : *exits.iteration);
}

/// A value that has a name can be used twice, so it cannot wait for a width; and the particle may be removed.
static void prepareForName(Builder &builder, Value &value, bool isSerial) {
  if (value.as<Nothing>())
    throw builder.problem(Diag::Expected, "a value", describe(value));
  if (auto *tensor = value.as<Tensor>(); tensor && !tensor->isConstant())
    *tensor = withWidth(builder, *tensor);
  if (auto *element = value.as<Element>())
    element->mayBeGone |= isSerial && !element->owner->isGrid();
  if (auto *tuple = value.as<Tuple>())
    for (Value &part : tuple->parts)
      prepareForName(builder, part, isSerial);
}

void Elaborator::bind(Location name, Value value) {
  prepareForName(builder, value, !parallel);
  if (name.text() == "_")
    return;
  observe(name, name, value);
  const auto [found, isNew] = frame->scopes.back().try_emplace(name.text(), std::move(value), name);
  if (!isNew)
    throw Problem(name, Diag::Redeclared, name.text())
        .note(found->second.second, Diag::DeclaredHere, name.text());
}

std::vector<Value> Elaborator::unpack(Value value, size_t count) {
  if (count == 1)
    return {std::move(value)};
  if (auto *tuple = value.as<Tuple>(); tuple && tuple->parts.size() == count)
    return std::move(tuple->parts);
  const auto *tensor = value.as<Tensor>();
  if (!tensor || tensor->isScalar() || std::cmp_not_equal(tensor->shape.front(), count))
    throw builder.problem(Diag::UnpackCount, describe(value), count);
  std::vector<Value> rows;
  for (int64_t row = 0; row < tensor->shape.front(); ++row)
    rows.emplace_back(rowOf(*tensor, row));
  return rows;
}

Value Elaborator::declareVariable(Location name, const Tensor &first) {
  const TensorType type{builder.sized(first.type(), {}), first.shape};
  const Tensor entries = convert(builder, first, type);
  const Variable &variable =
      program.variables.emplace_back(Variable{Variable::Kind::Local, name.text().str(), name, type});
  for (const auto [entry, scalar] : llvm::enumerate(entries.entries))
    builder.add(Statement::Kind::Declare, variable, entry, scalar);
  return Place(variable);
}

void Elaborator::binding(const ast::Statement &statement) {
  Value whole;
  if (statement.kind == Kind::Const) {
    whole = declareConstant(*statement.value, statement.type.get());
  } else if (statement.type) {
    const TensorType stated = type(*statement.type);
    whole = convertResult(statement.value ? value(*statement.value) : Tensor(zero(stated.scalar)), stated);
  } else {
    whole = value(*statement.value);
  }
  for (auto [name, part] : llvm::zip(statement.names, unpack(std::move(whole), statement.names.size()))) {
    if (statement.kind == Kind::Var && !part.as<Tensor>())
      expected(*statement.value, "a number or tensor for a `var`", part);
    bind(name.where,
         statement.kind == Kind::Var ? declareVariable(name.where, *part.as<Tensor>()) : std::move(part));
  }
}

void Elaborator::assignment(const ast::Statement &statement) {
  const Expression &target = *statement.target;
  if (statement.assignment != TokenKind::Assign)
    return assign(target, statement, [&] { return value(*statement.value); });
  // As in Python, the right side comes first.
  Value source = value(*statement.value);
  const llvm::ArrayRef<Expression> targets =
      target.kind == Expression::Kind::Tuple ? llvm::ArrayRef(target.operands) : target;
  for (const auto [each, part] : llvm::zip(targets, unpack(std::move(source), targets.size())))
    assign(each, statement, [&] { return part; });
}

void Elaborator::assign(const Expression &target, const ast::Statement &statement,
                        llvm::function_ref<Value()> source) {
  const TokenKind assignment = statement.assignment;
  if (target.kind == Expression::Kind::Name && target.token.text() == "_" && assignment == TokenKind::Assign)
    return;
  const Value found = reference(target);
  const auto *destination = found.as<Place>();
  if (!destination || !destination->isWritable())
    throw Problem(target.where, Diag::CannotAssign, target.where.text())
        .note(target.where, found.as<Formula>() ? Diag::FormulaHasNoState : Diag::UseVar);
  if (statement.markedUnique && !destination->isOfField())
    throw Problem(target.where, Diag::Expected, "a field of a particle or cell after `unique`", "a variable");
  const Value given = source();
  const auto place = builder.at(target.where);
  const auto *numbers = given.as<Tensor>();
  if (!numbers)
    throw builder.problem(Diag::Expected, describe(destination->type()), describe(given));
  if (assignment == TokenKind::Assign)
    return destination->store(builder, *numbers, statement.markedUnique);
  const Operator op = operatorOf(assignment);
  using enum Operator;
  if (llvm::is_contained({Add, Subtract, Min, Max, And, Or}, op))
    return destination->update(builder, op, *numbers);
  destination->store(builder, apply(builder, op, destination->read(builder), *numbers));
}

} // namespace mote::frontend
