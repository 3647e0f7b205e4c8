#include "compiler/irgen/Effects.h"

namespace mote::frontend {

using Kind = Statement::Kind;

void Effects::add(const Effects &other) {
  assigned.insert_range(other.assigned);
  exited.insert_range(other.exited);
}

Effects EffectAnalysis::of(llvm::ArrayRef<Statement *> block) {
  Effects effects;
  for (const Statement *statement : block) {
    const Effects &each = of(*statement);
    effects.add(each);
    if (statement != block.back())
      flagged.insert_range(each.exited);
  }
  return effects;
}

const Effects &EffectAnalysis::of(const Statement &statement) {
  const bool writesLocal = statement.isWrite() && statement.variable->kind == Variable::Kind::Local;
  if (!writesLocal && statement.kind != Kind::Exit && statement.body.empty() && statement.otherwise.empty())
    return none;
  if (const auto found = known.find(&statement); found != known.end())
    return found->second;

  Effects effects = of(statement.body);
  effects.add(of(statement.otherwise));
  if (writesLocal) {
    effects.assigned.insert(slotOf(statement));
  } else if (statement.kind == Kind::Exit) {
    effects.exited.insert(statement.scope);
    effects.assigned.insert(flagSlot(*statement.scope));
    for (unsigned result = 0; result < statement.operands.size(); ++result)
      effects.assigned.insert(resultSlot(*statement.scope, result));
  } else if (statement.kind == Kind::Scope) {
    effects.exited.remove(&statement);
  } else if (statement.kind != Kind::If) {
    flagged.insert_range(effects.exited);
  }
  return known.emplace(&statement, std::move(effects)).first->second;
}

bool EffectAnalysis::needsFlag(const Statement &scope) {
  of(scope);
  return flagged.contains(&scope);
}

} // namespace mote::frontend
