#include "compiler/frontend/sema/ParallelRules.h"

#include "compiler/frontend/sema/IterationOrder.h"

#include "llvm/ADT/MapVector.h"

#include <cmath>
#include <set>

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

/// Past this factor an index wraps within a million iterations, so sums through it are scatters.
constexpr int64_t kLargestFactorOfOwnSum = 4096;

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
  return write.kind == Kind::Update || write.isUnique || write.operands.back().isConstant();
}

/// Whether two scatters commute.
bool areAlike(const Statement &a, const Statement &b) {
  if (a.kind != b.kind || !isScatter(a) || !isScatter(b))
    return false;
  if (a.kind == Kind::Update)
    return combinerOf(a) == combinerOf(b);
  if (a.isUnique || b.isUnique)
    return a.isUnique && b.isUnique;
  const Constant x = a.operands.back().constant;
  const Constant y = b.operands.back().constant;
  return x.integer == y.integer && std::bit_cast<uint64_t>(x.number) == std::bit_cast<uint64_t>(y.number);
}

/// For `m = max(m, x)`, gives Max.
std::optional<Operator> updateMeantBy(const Statement &store) {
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
  return value->op;
}

const char *spellCombiner(std::optional<Operator> op) {
  static constexpr std::pair<Operator, const char *> kSpellings[] = {
      {Operator::Add, "+="},   {Operator::Subtract, "-="}, {Operator::Min, "min="},
      {Operator::Max, "max="}, {Operator::Or, "|="},       {Operator::And, "&="}};
  for (const auto &[combiner, spelling] : kSpellings)
    if (combiner == op)
      return spelling;
  return nullptr;
}

class RuleChecker {
public:
  RuleChecker(Statement &loop, llvm::ArrayRef<ElementAxis> element, Builder &builder,
              Diagnostics &diagnostics)
      : loop(loop), indices(loop, element), order(loop), builder(builder), diagnostics(diagnostics) {}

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
    for (const auto &[block, checks] : wrapChecks)
      for (Statement *statement : std::exchange(*block, {})) {
        llvm::append_range(*block, checks.lookup(statement));
        block->push_back(statement);
      }
  }

private:
  void report(Problem problem, const Statement &access) {
    diagnostics.report(noteCalls(problem, access.caller));
  }

  const char *nameIterations() const {
    return !loop.owner ? "iterations" : loop.owner->isGrid() ? "cells" : "particles";
  }

  void reportOverwrite(const Statement &store) {
    Problem problem(store.where, Diag::Overwrites, nameIterations(), textOf(store));
    const Location where = store.where.following();
    const std::optional<Operator> update = updateMeantBy(store);
    const bool isOneEntry = !store.variable->owner || indices.isInvariant(store);
    if (const char *combiner = spellCombiner(update))
      problem.note(where, Diag::UseCombiner, combiner);
    else if (isOneEntry && store.variable->type.scalar == Type::Bool)
      problem.note(where, Diag::UseCombiner, "|=` or `&=");
    else if (isOneEntry && (update == Operator::Multiply || update == Operator::Divide))
      problem.note(where, Diag::NoSuchCombiner);
    else if (!store.variable->owner)
      problem.note(where, Diag::DeclareInside, store.variable->name);
    else
      problem.note(where, isOneEntry ? Diag::SameEntry : Diag::UseUnique);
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

  std::optional<Privacy> provePrivate(const Statement &access) {
    return indices.provePrivate(indices.formsOf(access), *access.variable->owner);
  }

  void checkField(const Uses &uses) {
    if (uses.writes.empty()) {
      for (Statement *load : uses.loads)
        if (indices.isLoopElement(*load))
          load->sharing = Sharing::Own;
      return;
    }
    for (const Statement *write : uses.writes)
      if (write->isUnique)
        return checkUniqueStores(uses, *write);
    for (const Statement *write : uses.writes)
      if (!provePrivate(*write))
        return checkScatters(uses, *write);

    const Statement &first = *uses.writes.front();
    IndexForms written = indices.formsOf(first);
    std::optional<Privacy> proof;
    for (const Statement *write : uses.writes) {
      written = indices.cover(written, indices.formsOf(*write));
      proof = indices.provePrivate(written, *first.variable->owner);
      if (!proof)
        return checkScatters(uses, *write);
    }
    if (proof->largestFactor > kLargestFactorOfOwnSum && uses.loads.empty() &&
        llvm::all_of(uses.writes, [&](const Statement *write) { return areAlike(first, *write); }))
      return;
    checkOwnField(uses, written, *proof);
  }

  /// Stores that provably never meet need no check. The loads still get the values from before the loop.
  void checkUniqueStores(const Uses &uses, const Statement &unique) {
    IndexForms written = indices.formsOf(unique);
    for (const Statement *write : uses.writes) {
      if (!write->isUnique)
        return reportMixed(*write, unique);
      written = indices.cover(written, indices.formsOf(*write));
    }
    checkReadsAfterScatters(uses);
    if (const std::optional<Privacy> proof = indices.provePrivate(written, *unique.variable->owner);
        proof && proof->axesToCheck.empty())
      for (Statement *write : uses.writes)
        write->sharing = Sharing::Own;
  }

  /// Takes a field whose writes all lie in a private region.
  void checkOwnField(const Uses &uses, const IndexForms &written, Privacy proof) {
    const Owner &owner = *uses.writes.front()->variable->owner;
    std::set<IndexForms> writtenAt;
    llvm::DenseSet<unsigned> writtenEntries;
    for (Statement *write : uses.writes) {
      write->sharing = Sharing::Own;
      writtenAt.insert(indices.formsOf(*write));
      writtenEntries.insert(write->entry);
    }

    // The loop's own element is a region by itself, so that a stencil keeps its meaning at a radius of 0.
    const bool isOneElement = indices.isLoopElement(*uses.writes.front());
    std::vector<Statement *> inside;
    const Statement *outside = nullptr;
    IndexForms region = written;
    Privacy regionProof = proof;
    for (Statement *load : uses.loads) {
      const IndexForms read = indices.formsOf(*load);
      if (writtenAt.contains(read))
        load->sharing = Sharing::Own;
      if (writtenAt.contains(read) || isOneElement || !writtenEntries.contains(load->entry))
        continue;
      region = indices.cover(region, read);
      if (const std::optional<Privacy> wider = indices.provePrivate(region, owner))
        regionProof = *wider;
      else if (!outside)
        outside = load;
      if (indices.provePrivate(indices.cover(written, read), owner))
        inside.push_back(load);
    }

    if (outside) {
      checkReadsInRegion(uses, inside, *outside);
    } else {
      proof = regionProof;
      for (Statement *load : inside)
        load->sharing = Sharing::Own;
    }
    for (const Statement *access : llvm::concat<Statement *const>(uses.writes, uses.loads))
      if (access->sharing == Sharing::Own)
        for (const size_t axis : proof.axesToCheck)
          checkForWrap(*access, axis);
  }

  /// With a read `outside` the region, those `inside` it get the values from before the loop too.
  void checkReadsInRegion(const Uses &uses, llvm::ArrayRef<Statement *> inside, const Statement &outside) {
    for (const Statement *load : inside) {
      builder.spend(uses.writes.size());
      for (const Statement *write : uses.writes)
        if (write->entry == load->entry && indices.mayMeet(indices.formsOf(*write), indices.formsOf(*load)) &&
            (order.mayFollow(*write, *load) || order.loopsAround(*write, *load) > 0))
          return report(missedWrite(*load, *write).note(outside.where, Diag::ReadOutsideRegion), *load);
    }
  }

  void checkReadsAfterScatters(const Uses &uses) {
    std::map<std::pair<unsigned, IndexForms>, std::vector<const Statement *>> writes;
    for (const Statement *write : uses.writes)
      writes[{write->entry, indices.formsOf(*write)}].push_back(write);
    for (const Statement *load : uses.loads)
      for (const Statement *write : writes[{load->entry, indices.formsOf(*load)}]) {
        builder.spend(1);
        // Which entry a trip reads and writes may depend on the trip, as in `for k in 0..3 { q.v[k] -= q.v[k]
        // }`.
        const bool comesRoundAgain =
            order.loopsAround(*write, *load) > indices.loopsThatMove(*load) &&
            (load->variable->type.shape.empty() || &order.blockOf(*write) == &order.blockOf(*load));
        if (order.mayFollow(*write, *load) || comesRoundAgain)
          return report(missedWrite(*load, *write).note(write->where.following(), Diag::ScatterIsLate),
                        *load);
      }
  }

  static Problem missedWrite(const Statement &load, const Statement &write) {
    return Problem(load.where, Diag::MissesOwnWrite, textOf(load), load.variable->name)
        .note(write.where, Diag::MissedWrite, textOf(write));
  }

  /// Works the index out again in `f64`, where it cannot wrap.
  void checkForWrap(const Statement &access, size_t axis) {
    const auto restore = builder.saveCursor();
    builder.cursor.block = &wrapChecks[&order.blockOf(access)][&access];
    builder.cursor.where = access.where;
    builder.cursor.caller = access.caller;
    const Affine form = indices.formsOf(access)[axis];
    const auto [terms, rest] = indices.unwrap(form);
    const int bits = access.variable->owner->indexType == Type::I64 && !form.isNarrow ? 64 : 32;
    Operand index = floating(0.5 * double(rest.low + rest.high));
    for (const auto &[value, factor] : terms)
      index =
          builder.apply(Operator::Add, index,
                        builder.apply(Operator::Multiply, builder.cast(value, Type::F64), integer(factor)));
    const Operand limit = floating(std::ldexp(1, bits - 1) - 0.5 * double(rest.high - rest.low));
    builder.check(
        builder.apply(Operator::Less, builder.apply(Operator::Abs, index), limit),
        fmt::format("this index of `{}` wraps in {} bits, so {} could overwrite each other's values",
                    access.variable->name, bits, nameIterations()));
  }

  void checkScatters(const Uses &uses, const Statement &scatter) {
    if (!isScatter(scatter))
      return reportOverwrite(scatter);
    for (const Statement *write : uses.writes) {
      if (!isScatter(*write) && !provePrivate(*write))
        return reportOverwrite(*write);
      if (!isScatter(*write) || write->kind != scatter.kind ||
          (write->kind == Kind::Update && !areAlike(*write, scatter)))
        return reportMixed(*write, scatter);
    }
    checkEntriesAgree(uses);
    checkReadsAfterScatters(uses);
  }

  const Statement &loop;
  IndexAnalysis indices;
  IterationOrder order;
  /// What goes in front of some of a block's statements.
  llvm::MapVector<Block *, llvm::DenseMap<const Statement *, Block>> wrapChecks;
  Builder &builder;
  Diagnostics &diagnostics;
};

} // namespace

void checkParallelLoop(Statement &loop, llvm::ArrayRef<ElementAxis> element, Builder &builder,
                       Diagnostics &diagnostics) {
  RuleChecker(loop, element, builder, diagnostics).run();
}

} // namespace mote::frontend
