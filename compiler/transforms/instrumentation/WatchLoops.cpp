// The passes that let a host follow several builds of one program, loop by loop.
#include "compiler/analysis/Effects.h"
#include "compiler/transforms/Utilities.h"
#include "compiler/transforms/instrumentation/LoopReport.h"
#include "compiler/transforms/instrumentation/Names.h"
#include "compiler/transforms/instrumentation/Passes.h"
#include "runtime/abi/Description.h"

using namespace mlir;

namespace mote::instrumentation {

#define GEN_PASS_DEF_COUNTLOOPS
#define GEN_PASS_DEF_DROPSAVES
#define GEN_PASS_DEF_REPORTLOOPS
#include "compiler/transforms/instrumentation/Passes.h.inc"

namespace {

constexpr StringLiteral kLoopCount = "(loops)";

Value loadGlobal(ImplicitLocOpBuilder &builder, StringRef name, Type type) {
  return LoadOp::create(builder, type, name, 0, ValueRange(), false, Value());
}

void storeGlobal(ImplicitLocOpBuilder &builder, StringRef name, Value value) {
  StoreOp::create(builder, name, 0, ValueRange(), value, false, Value());
}

struct CountLoops : impl::CountLoopsBase<CountLoops> {
  void runOnOperation() override {
    const Type type = IntegerType::get(&getContext(), 64);
    Schema(getOperation()).hiddenField(kLoopCount, nullptr, type, {});
    for (ParallelLoop loop : collect<ParallelLoop>(getOperation())) {
      // Builds are not compared inside a derivative kernel, and may take different numbers of steps there.
      if (loop->getParentOfType<DifferentiateOp>())
        continue;
      ImplicitLocOpBuilder builder(loop.getLoc(), loop);
      const Value one = arith::ConstantIntOp::create(builder, type, 1);
      storeGlobal(builder, kLoopCount,
                  arith::AddIOp::create(builder, loadGlobal(builder, kLoopCount, type), one));
    }
  }
};

LoopReport describeEffects(ParallelLoop loop, const Schema &schema) {
  LoopReport report{.trace = traceOf(loop.getLoc())};
  const Effects effects = effectsOf(loop, schema);
  const Columns writes = effects.writes();
  for (const ColumnAttr column : effects.accesses()) {
    FieldOp field = schema.field(column.getField());
    const std::string name = abi::nameEntry(field.getName(), field.getShape(), column.getEntry());
    if (effects.reads(column))
      report.reads.insert(name);
    if (writes.contains(column)) {
      report.writes.insert(name);
      report.changes.insert(field.getOwnerAttr().getValue().str());
    }
  }
  for (const FlatSymbolRefAttr owner : effects.resized)
    report.changes.insert(owner.getValue().str());
  return report;
}

std::string describeTotal(ParallelLoop loop, unsigned total) {
  constexpr std::array kNouns = {"the sum", "the minimum", "the maximum", "the `|=`", "the `&=`"};
  const std::string noun = kNouns.at(getCombiners(loop)[total]);
  for (ReduceOp reduce : collect<ReduceOp>(loop))
    if (reduce.getTotal() == total)
      return noun + " at " + lineOf(reduce);
  return noun;
}

struct ReportLoops : impl::ReportLoopsBase<ReportLoops> {
  void runOnOperation() override {
    Schema schema(getOperation());
    for (const ParallelLoop loop : collect<ParallelLoop>(getOperation()))
      if (!loop->hasAttr(kUnreportedAttribute))
        reportAfter(loop, schema);
  }

  static void reportAfter(ParallelLoop loop, Schema &schema) {
    LoopReport report = describeEffects(loop, schema);
    ImplicitLocOpBuilder builder(loop.getLoc(), loop->getNextNode());
    const Value count = loadGlobal(builder, kLoopCount, builder.getI64Type());
    auto print = PrintOp::create(builder, "", count, Value());
    for (OpResult total : loop->getResults()) {
      // Only the last part of a fused loop has totals that are used, so they are numbered from the end.
      std::string name = kTotalPrefix;
      llvm::raw_string_ostream(name) << loop->getNumResults() - total.getResultNumber() << ' '
                                     << total.getType() << ')';
      schema.field(schema.hiddenField(name, nullptr, total.getType(), {})).setHidden(false);
      builder.setInsertionPointAfter(print);
      total.replaceAllUsesWith(loadGlobal(builder, name, total.getType()));
      builder.setInsertionPoint(print);
      storeGlobal(builder, name, total);
      report.totals[name] = describeTotal(loop, total.getResultNumber());
    }
    print.setFormat(toFormat(report));
  }
};

struct DropSaves : impl::DropSavesBase<DropSaves> {
  void runOnOperation() override {
    for (SaveFileOp save : collect<SaveFileOp>(getOperation()))
      save.erase();
  }
};

} // namespace
} // namespace mote::instrumentation
