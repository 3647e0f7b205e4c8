#include "compiler/frontend/irgen/Changes.h"

namespace mote::frontend {

using Kind = Statement::Kind;

void Changes::add(const Changes &other) {
  assigned.insert_range(other.assigned);
  exited.insert_range(other.exited);
}

Changes ChangeAnalysis::of(llvm::ArrayRef<Statement *> block) {
  Changes changes;
  for (const Statement *statement : block) {
    const Changes &each = of(*statement);
    changes.add(each);
    if (statement != block.back())
      flagged.insert_range(each.exited);
  }
  return changes;
}

const Changes &ChangeAnalysis::of(const Statement &statement) {
  const bool writesLocal = statement.isWrite() && statement.variable->kind == Variable::Kind::Local;
  if (!writesLocal && statement.kind != Kind::Exit && statement.body.empty() && statement.otherwise.empty())
    return none;
  if (const auto found = known.find(&statement); found != known.end())
    return found->second;

  Changes changes = of(statement.body);
  changes.add(of(statement.otherwise));
  if (writesLocal) {
    changes.assigned.insert(slotOf(statement));
  } else if (statement.kind == Kind::Exit) {
    changes.exited.insert(statement.scope);
    changes.assigned.insert(flagSlot(*statement.scope));
    for (unsigned result = 0; result < statement.operands.size(); ++result)
      changes.assigned.insert(resultSlot(*statement.scope, result));
  } else if (statement.kind == Kind::Scope) {
    changes.exited.remove(&statement);
  } else if (statement.kind != Kind::If) {
    flagged.insert_range(changes.exited);
  }
  return known.emplace(&statement, std::move(changes)).first->second;
}

bool ChangeAnalysis::needsFlag(const Statement &scope) {
  of(scope);
  return flagged.contains(&scope);
}

} // namespace mote::frontend
