#include "compiler/analysis/Accesses.h"
#include "compiler/analysis/Footprint.h"
#include "compiler/analysis/Uniformity.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/IR/AsmState.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_PRINTACCESSES
#define GEN_PASS_DEF_PRINTEFFECTS
#define GEN_PASS_DEF_PRINTFOOTPRINT
#define GEN_PASS_DEF_PRINTUNIFORMITY
#include "compiler/transforms/Passes.h.inc"

namespace {

void printHeading(Operation *loop) {
  llvm::outs() << "loop in @" << loop->getParentOfType<SymbolOpInterface>().getName() << "\n";
}

struct PrintFootprint : impl::PrintFootprintBase<PrintFootprint> {
  void runOnOperation() override {
    const Schema schema(getOperation());
    AsmState names(getOperation());
    getOperation().walk([&](ForParticlesOp loop) {
      printHeading(loop);
      const LoopFootprint result = analyseFootprint(loop, schema);
      for (const Footprint &footprint : result.footprints) {
        llvm::outs() << "  anchor [";
        llvm::interleaveComma(footprint.axes, llvm::outs(),
                              [&](const AnchorAxis &axis) { print(axis, names); });
        llvm::outs() << "], " << describe(footprint) << "\n";
      }
      for (Refusal refusal : result.refusals)
        llvm::outs() << "  refused " << refusal.op.getFieldAttr().getValue() << ": " << refusal.reason
                     << "\n";
    });
  }

  static void print(const AnchorAxis &axis, AsmState &names) {
    llvm::ListSeparator plus(" + ");
    for (const Term &term : axis.terms) {
      llvm::outs() << plus << (term.factor == 1 ? "" : std::to_string(term.factor) + " * ");
      term.value.printAsOperand(llvm::outs(), names);
    }
    if (axis.position)
      llvm::outs() << llvm::format(" bias %g", axis.bias);
  }
};

struct PrintUniformity : impl::PrintUniformityBase<PrintUniformity> {
  void runOnOperation() override {
    constexpr std::array<StringRef, 3> kNames = {"uniform", "consecutive", "varying"};
    const Schema schema(getOperation());
    getOperation().walk([&](ParallelLoop loop) {
      const Uniformity uniformity(loop, schema);
      const auto name = [&](Value value) { return kNames[static_cast<size_t>(uniformity.of(value))]; };
      loop.body().walk([&](Operation *op) {
        if (op->getNumResults() > 0)
          op->setAttr("spread", Builder(op).getStrArrayAttr(llvm::map_to_vector(op->getResults(), name)));
      });
    });
  }
};

void printColumns(const Columns &columns) {
  for (const ColumnAttr column : columns)
    llvm::outs() << " " << column.getField().getValue() << "[" << column.getEntry() << "]";
}

struct PrintEffects : impl::PrintEffectsBase<PrintEffects> {
  using Base::Base;

  void runOnOperation() override {
    const Schema schema(getOperation());
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isa<ParallelLoop>(op))
        printHeading(op);
      else if (wholeKernels && isa<FunctionOpInterface>(op))
        llvm::outs() << "kernel @" << cast<SymbolOpInterface>(op).getName() << "\n";
      else
        return WalkResult::advance();
      const Effects effects = effectsOf(op, schema);
      print("own reads", effects.ownReads);
      print("own writes", effects.ownWrites);
      print("other reads", effects.otherReads);
      print("neighbour reads", effects.neighbourReads);
      print("tile reads", effects.tileReads);
      print("tile adds", effects.tileAdds);
      print("queued scatters", effects.queuedScatters);
      print("wiped", effects.wiped);
      return WalkResult::skip();
    });
  }

  static void print(StringRef kind, const Columns &columns) {
    if (columns.empty())
      return;
    llvm::outs() << "  " << kind << ":";
    printColumns(columns);
    llvm::outs() << "\n";
  }
};

struct PrintAccesses : impl::PrintAccessesBase<PrintAccesses> {
  void runOnOperation() override {
    const Schema schema(getOperation());
    getOperation().walk([&](ParallelLoop loop) {
      printHeading(loop);
      llvm::for_each(accessesOf(loop, schema), print);
    });
  }

  static void print(const LoopAccess &access) {
    constexpr std::array kModes{"read", "store", "add",  "min",  "max",    "or",   "and",
                                "mark", "count", "find", "emit", "remove", "clear"};
    constexpr std::array kReaches{"own", "offsets", "anchored", "within radius", "anywhere"};
    llvm::outs() << "  " << kModes.at(static_cast<size_t>(access.mode));
    if (access.columns.empty())
      llvm::outs() << " " << access.owner.getValue();
    printColumns(access.columns);
    llvm::outs() << ": " << kReaches.at(static_cast<size_t>(access.reach));
    for (const auto [low, high] : llvm::zip(access.low, access.high))
      if (high == abi::Reach::kUnbounded)
        llvm::outs() << " any";
      else
        llvm::outs() << " " << low << ".." << high;
    llvm::outs() << (access.anchorColumns.empty() ? "" : " by");
    printColumns(access.anchorColumns);
    llvm::outs() << "\n";
  }
};

} // namespace
} // namespace mote::transforms
