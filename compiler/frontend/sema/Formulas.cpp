// Values that follow the global `var`s: a top-level `let`, and what an import or a grid is given.
#include "compiler/frontend/sema/Elaborator.h"

namespace mote::frontend {

static bool belongsInFormula(const Statement &statement) {
  using enum Statement::Kind;
  if (statement.kind == Load)
    return !statement.variable->owner;
  if (statement.isWrite())
    return statement.variable->kind == Variable::Kind::Local;
  return llvm::is_contained({Compute, Declare, Check, If, Scope, Exit, Repeat, For, Derivative, Ruled},
                            statement.kind);
}

Value Elaborator::declareFormula(const ast::Expression &expression, const ast::Expression *stated) {
  Block statements;
  const llvm::SaveAndRestore inTrial(builder.cursor.block, &statements);
  const auto place = builder.at(expression.where);
  Tensor value = tensor(expression);
  if (stated)
    value = convert(builder, value, type(*stated));
  walk(statements, [&](const Statement &statement) {
    if (!belongsInFormula(statement))
      throw builder.problem(Diag::NotAFormula)
          .note(statement.where, Diag::DoesMore, statement.where.text().split('\n').first);
  });
  return Formula{&expression, frame->entity, {value.type(), value.shape}};
}

Value Elaborator::constantOrFormula(const ast::Expression &expression, const ast::Expression *stated) {
  try {
    return declareConstant(expression, stated);
  } catch (const Problem &problem) {
    if (!problem.is(Diag::NotConstant))
      throw;
  }
  return declareFormula(expression, stated);
}

Tensor Elaborator::workOut(const Formula &formula) {
  const Builder::Cursor atUse = builder.cursor;
  Frame own{formula.entity, frame};
  const llvm::SaveAndRestore inFrame(frame, &own);
  const auto restore = builder.saveCursor();
  if (!atUse.inConstant)
    builder.cursor.real = formula.entity->module->real;
  builder.cursor.caller =
      &program.callSites.emplace_back(CallSite{atUse.where, formula.entity->declaration->name, atUse.caller});
  const Tensor value = tensor(*formula.expression);
  return convert(
      builder, value,
      {formula.type.scalar == Type::AnyFloat ? std::max(value.type(), Type::AnyFloat) : formula.type.scalar,
       formula.type.shape});
}

} // namespace mote::frontend
