#include "compiler/transforms/derivatives/Extremes.h"

#include "compiler/transforms/Numbering.h"
#include "compiler/transforms/derivatives/DeadCode.h"
#include "compiler/transforms/derivatives/Locals.h"
#include "compiler/transforms/derivatives/Recomputation.h"
#include <deque>

using namespace mlir;

namespace mote::derivatives {
namespace {

/// What each run of the copy finds. Elements and ordinals count down from above zero, so the first is the
/// greatest.
enum Finding : uint8_t { kValue, kElement, kOrdinal, kFindings };

/// A total or a column.
struct Target {
  Combiner combiner;
  Type type;
  ColumnAttr column;
  unsigned total = 0;
  /// For a total: what has been found, and where the copy and the loop have their totals for it.
  std::array<Value, kFindings> found;
  unsigned firstInCopy = 0, model = 0;
};

class Extremes {
public:
  Extremes(ParallelLoop loop, const Activity &activity, Context &context) : loop(loop), context(context) {
    loop.walk([&](Operation *op) {
      auto add = dyn_cast<AccumulateOp>(op);
      auto reduce = dyn_cast<ReduceOp>(op);
      const Combiner combiner = add ? add.getCombiner() : reduce ? reduce.getCombiner() : Combiner::Add;
      if (combiner == Combiner::Add ||
          !(add ? activity.isActive(columnOf(add)) : activity.isActive(loop->getResult(reduce.getTotal()))))
        return;
      const Target target{combiner, valueIn(op).getType(), add ? columnOf(add) : nullptr,
                          reduce ? reduce.getTotal() : 0};
      const auto *known = llvm::find_if(targets, [&](const Target &other) {
        return other.column == target.column && other.total == target.total;
      });
      sites[op] = known - targets.begin();
      if (known == targets.end())
        targets.push_back(target);
    });
  }

  void run() {
    if (targets.empty())
      return;
    numbering.emplace(loop, context.schema);
    Code code(context, loop);
    forColumns(code, [&](const Target &target, ValueRange element) {
      code.store(noted(target, kValue), element,
                 code.follow(code.load(target.column, element, true), nullptr), true);
      for (const ColumnAttr column : {noted(target, kElement), noted(target, kOrdinal), modelOf(target)})
        code.store(column, element, code.zero(context.typeOf(column)), true);
    });
    search(code);
    addModels();
    code.setInsertionPointAfter(loop);
    forColumns(code, [&](const Target &target, ValueRange element) {
      code.ifThen(
          code.compare(IntTest::ne, code.load(noted(target, kElement), element, true), number(code, 0)), [&] {
            code.store(target.column, element,
                       code.follow(code.load(target.column, element, true),
                                   code.load(modelOf(target), element, true)),
                       true);
          });
    });
  }

private:
  static Value valueIn(Operation *site) {
    return isa<ReduceOp>(site) ? cast<ReduceOp>(site).getValue() : cast<AccumulateOp>(site).getValue();
  }
  static Value number(Code &code, int64_t value) { return code.integer(code.getI64Type(), value); }
  Type typeOf(const Target &target, int finding) {
    return finding == kValue ? target.type : context.types.getI64Type();
  }
  ColumnAttr noted(const Target &target, int finding) {
    return context.partnerOf(target.column, ".(extreme " + std::to_string(finding) + ")",
                             typeOf(target, finding));
  }
  ColumnAttr modelOf(const Target &target) { return context.partnerOf(target.column, ".(chosen)"); }

  void forColumns(Code &code, function_ref<void(const Target &, ValueRange)> body) {
    for (const Target &target : targets)
      if (target.column)
        code.forElements(context.ownerOf(target.column), [&](ValueRange element) { body(target, element); });
  }

  /// A contribution's value, element and ordinal.
  std::array<Value, kFindings> describe(Code &code, Value value, ValueRange element, Local ordinal) {
    const Value position = numbering->numberOf(code, element, "the derivative of a `min=` or `max=`");
    return {value, code.subtract(number(code, INT64_MAX), position),
            code.subtract(number(code, INT64_MAX), code.count(ordinal))};
  }

  Value isAsFound(Code &code, const Target &target, int finding, Value value, ValueRange indices) {
    const Value found = target.column ? code.load(noted(target, finding), indices) : target.found[finding];
    return finding == kValue ? code.compare(FloatTest::OEQ, value, found)
                             : code.compare(IntTest::eq, value, found);
  }

  void offer(Code &code, const Target &target, std::array<Value, kFindings> facts, ValueRange indices,
             ArrayRef<Value> isRun) {
    Value matches;
    for (int finding = 0; finding < kFindings; ++finding) {
      const Combiner combiner = finding == kValue ? target.combiner : Combiner::Max;
      code.ifThen(code.both(matches, isRun[finding]), [&] {
        if (target.column)
          code.accumulate(noted(target, finding), indices, facts[finding], combiner);
        else
          ReduceOp::create(code, target.firstInCopy + finding, combiner, facts[finding], Value());
      });
      matches = code.both(matches, isAsFound(code, target, finding, facts[finding], indices));
      if (target.column && finding == kValue)
        matches = code.both(matches,
                            code.compare(FloatTest::ONE, facts[kValue], code.load(target.column, indices)));
    }
  }

  ParallelLoop buildCopy(Code &code, ArrayRef<Value> isRun) {
    Columns scratch;
    FlatSymbolRefAttr log;
    ParallelLoop copy = code.forSameElements(loop, [&](ValueRange element) {
      IRMapping primal;
      primal.map(loop.element(), element);
      Recomputation again(code, loop, primal);
      const Local ordinal = code.declare(number(code, 0));
      again.onEffect = [&](Operation *op) {
        if (!sites.contains(op))
          return;
        Values indices;
        for (const Value index :
             isa<AccumulateOp>(op) ? ValueRange(cast<AccumulateOp>(op).getIndices()) : ValueRange())
          indices.push_back(primal.lookupOrDefault(index));
        const Value value = code.follow(primal.lookupOrDefault(valueIn(op)), nullptr);
        offer(code, targets[sites[op]], describe(code, value, element, ordinal), indices, isRun);
      };
      again.run(loop.body());
      again.finish();
      std::tie(scratch, log) = std::tie(again.scratch, again.log);
    });
    addRemark(copy, "finds which contribution to a `min=` or `max=` gives its derivative");
    promoteLocals(copy);
    removeDeadCode(copy, scratch);
    copy->setAttr(kPassiveAttribute, code.getUnitAttr());
    if (log)
      ClearOp::create(code, log);
    return copy;
  }

  void search(Code &code) {
    SmallVector<Type> types;
    SmallVector<Combiner> combiners;
    Values first;
    for (Target &target : targets) {
      target.firstInCopy = types.size();
      for (int finding = 0; !target.column && finding < kFindings; ++finding) {
        first.push_back(code.zero(types.emplace_back(typeOf(target, finding))));
        combiners.push_back(finding == kValue ? target.combiner : Combiner::Max);
      }
    }
    const auto take = [&](ValueRange found) {
      for (Target &target : targets)
        if (!target.column)
          llvm::copy(found.slice(target.firstInCopy, kFindings), target.found.begin());
    };
    auto runs = scf::ForOp::create(code, code.i32(0), code.i32(kFindings), code.i32(1), first,
                                   [](OpBuilder &builder, Location at, Value, ValueRange carried) {
                                     scf::YieldOp::create(builder, at, carried);
                                   });
    Code inside(context, runs.getBody()->getTerminator());
    take(runs.getRegionIterArgs());
    Values isRun;
    for (int finding = 0; finding < kFindings; ++finding)
      isRun.push_back(inside.compare(IntTest::eq, runs.getInductionVar(), inside.i32(finding)));
    const ResultRange totals = appendTotals(buildCopy(inside, isRun), types, combiners)->getResults();
    for (const auto [number, total] : llvm::enumerate(totals))
      runs.getBody()->getTerminator()->setOperand(
          number, inside.select(isRun[number % kFindings], total, runs.getRegionIterArg(number)));
    take(runs.getResults());
  }

  void addModels() {
    SmallVector<Type> types;
    for (Target &target : targets)
      if (!target.column) {
        target.model = loop->getNumResults() + types.size();
        types.push_back(target.type);
      }
    Code code(context, &loop.body().front());
    const Local ordinal = code.declare(number(code, 0));
    for (const auto [site, which] : sites) {
      const Target &target = targets[which];
      code.setInsertionPoint(site);
      const ValueRange indices =
          target.column ? ValueRange(cast<AccumulateOp>(site).getIndices()) : ValueRange();
      const auto facts = describe(code, valueIn(site), loop.element(), ordinal);
      code.ifThen(code.both(isAsFound(code, target, kElement, facts[kElement], indices),
                            isAsFound(code, target, kOrdinal, facts[kOrdinal], indices)),
                  [&] {
                    if (target.column)
                      code.accumulate(modelOf(target), indices, facts[kValue]);
                    else
                      ReduceOp::create(code, target.model, Combiner::Add, facts[kValue], Value());
                  });
    }
    loop = appendTotals(loop, types);
    promoteLocals(loop);
    code.setInsertionPointAfter(loop);
    for (const Target &target : targets)
      if (!target.column) {
        Value total = loop->getResult(target.total);
        const Value modelled = code.follow(total, loop->getResult(target.model));
        total.replaceAllUsesExcept(modelled, modelled.getDefiningOp());
      }
  }

  ParallelLoop loop;
  Context &context;
  std::optional<Numbering> numbering;
  SmallVector<Target> targets;
  llvm::MapVector<Operation *, size_t> sites;
};

} // namespace

void modelExtremes(DifferentiateOp op, const Activity &activity, Context &context) {
  std::deque<Extremes> all;
  for (const ParallelLoop loop : collect<ParallelLoop>(op))
    if (!loop->getParentOfType<RuledStepOp>())
      all.emplace_back(loop, activity, context);
  for (Extremes &extremes : all)
    extremes.run();
}

} // namespace mote::derivatives
