#include "compiler/sema/ParallelRules.h"

#include "llvm/ADT/MapVector.h"

namespace mote::frontend {

Problem &noteCalls(Problem &problem, const CallSite *innermost) {
  constexpr int kMostNotes = 8;
  const CallSite *call = innermost;
  for (int notes = 0; call && notes < kMostNotes; ++notes, call = call->caller)
    problem.note(call->where, Diag::CalledFrom, call->function);
  return problem;
}

namespace {

using Kind = Statement::Kind;
using Sharing = Statement::Sharing;

/// The accesses to one variable or field, in the order written.
struct Uses {
  std::vector<Statement *> loads;
  std::vector<Statement *> writes;
};

llvm::StringRef textOf(const Statement &access) { return access.where.text(); }

Operator combinerOf(const Statement &update) {
  return update.op == Operator::Subtract ? Operator::Add : update.op;
}

bool isScatter(const Statement &write) {
  return write.kind == Kind::Update || write.operands.back().isConstant();
}

/// Whether two scatters commute.
bool areAlike(const Statement &a, const Statement &b) {
  if (a.kind != b.kind || !isScatter(a) || !isScatter(b))
    return false;
  if (a.kind == Kind::Update)
    return combinerOf(a) == combinerOf(b);
  const Constant x = a.operands.back().constant;
  const Constant y = b.operands.back().constant;
  return x.integer == y.integer && std::bit_cast<uint64_t>(x.number) == std::bit_cast<uint64_t>(y.number);
}

/// For `m = max(m, x)`, gives `max=`.
std::optional<llvm::StringRef> accumulationMeantBy(const Statement &store) {
  const auto definition = [](const Operand &operand) {
    return operand.isConstant() ? nullptr : operand.temporary->definition;
  };
  const auto loadsOldValue = [&](const Operand &operand) {
    const Statement *load = definition(operand);
    return load && load->kind == Kind::Load && load->variable == store.variable;
  };
  const Statement *value = definition(store.operands.back());
  if (!value || value->kind != Kind::Compute || llvm::none_of(value->operands, loadsOldValue))
    return std::nullopt;
  if (value->op == Operator::Min || value->op == Operator::Max)
    return value->op == Operator::Min ? "min=" : "max=";
  return std::nullopt;
}

class RuleChecker {
public:
  RuleChecker(const Statement &loop, llvm::ArrayRef<ElementAxis> element, Diagnostics &diagnostics)
      : loop(loop), indices(loop, element), diagnostics(diagnostics) {}

  void run() {
    llvm::MapVector<const Variable *, Uses> uses;
    walk(loop.body, [&](Statement &statement) {
      if ((statement.kind != Kind::Load && !statement.isWrite()) || indices.isPrivate(*statement.variable))
        return;
      statement.sharing = Sharing::Shared;
      Uses &found = uses[statement.variable];
      (statement.isWrite() ? found.writes : found.loads).push_back(&statement);
    });
    for (const auto &[variable, found] : uses) {
      if (variable->owner)
        checkField(found);
      else
        checkOuterVariable(found);
    }
  }

private:
  void report(Problem problem, const Statement &access) {
    diagnostics.report(noteCalls(problem, access.caller));
  }

  void reportOverwrite(const Statement &store) {
    const char *writers = !loop.owner ? "iterations" : loop.owner->isGrid() ? "cells" : "particles";
    Problem problem(store.where, Diag::Overwrites, writers, textOf(store));
    if (const std::optional<llvm::StringRef> accumulation = accumulationMeantBy(store))
      problem.note(store.where.following(), Diag::UseCombiner, *accumulation);
    else
      problem.note(store.where.following(), Diag::UseAccumulation);
    report(problem, store);
  }

  void reportMixed(const Statement &write, const Statement &other) {
    report(Problem(write.where, Diag::MixedWrites, write.variable->name)
               .note(other.where, Diag::OtherWrite, textOf(other)),
           write);
  }

  /// Each entry takes one combiner, or one constant.
  void checkEntriesAgree(const Uses &uses) {
    llvm::DenseMap<unsigned, const Statement *> firstWrites;
    for (const Statement *write : uses.writes)
      if (const Statement *first = firstWrites.try_emplace(write->entry, write).first->second;
          !areAlike(*first, *write))
        return reportMixed(*write, *first);
  }

  void checkOuterVariable(const Uses &uses) {
    if (uses.writes.empty())
      return;
    for (const Statement *write : uses.writes)
      if (write->kind == Kind::Store)
        return reportOverwrite(*write);
    if (uses.loads.empty())
      return checkEntriesAgree(uses);
    const Statement &load = *uses.loads.front();
    report(Problem(load.where, Diag::ReadsTotal, load.variable->name)
               .note(uses.writes.front()->where, Diag::ReadAfterLoop),
           load);
  }

  /// The write that stops the field from being the loop's own, if there is one.
  const Statement *findScatter(const Uses &uses) {
    for (const Statement *write : uses.writes)
      if (!indices.isInjective(*write))
        return write;
    for (const Statement *write : uses.writes)
      if (!indices.haveSameIndex(*write, *uses.writes.front()))
        return write;
    return nullptr;
  }

  void checkField(const Uses &uses) {
    if (const Statement *scatter = findScatter(uses))
      return checkScatters(uses, *scatter);
    for (Statement *write : uses.writes)
      write->sharing = Sharing::Own;
    for (Statement *load : uses.loads)
      if (uses.writes.empty() ? indices.isLoopElement(*load)
                              : indices.haveSameIndex(*load, *uses.writes.front()))
        load->sharing = Sharing::Own;
  }

  void checkScatters(const Uses &uses, const Statement &scatter) {
    if (!isScatter(scatter))
      return reportOverwrite(scatter);
    for (const Statement *write : uses.writes) {
      if (!isScatter(*write) && !indices.isInjective(*write))
        return reportOverwrite(*write);
      if (!isScatter(*write) || write->kind != scatter.kind ||
          (write->kind == Kind::Update && !areAlike(*write, scatter)))
        return reportMixed(*write, scatter);
    }
    checkEntriesAgree(uses);
  }

  const Statement &loop;
  IndexAnalysis indices;
  Diagnostics &diagnostics;
};

} // namespace

void checkParallelLoop(const Statement &loop, llvm::ArrayRef<ElementAxis> element, Diagnostics &diagnostics) {
  RuleChecker(loop, element, diagnostics).run();
}

} // namespace mote::frontend
