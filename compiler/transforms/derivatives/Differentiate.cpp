#include "compiler/analysis/Plans.h"
#include "compiler/transforms/derivatives/DeadCode.h"
#include "compiler/transforms/derivatives/Extremes.h"
#include "compiler/transforms/derivatives/Gradient.h"
#include "compiler/transforms/derivatives/InnerDerivatives.h"
#include "compiler/transforms/derivatives/Linearity.h"
#include "compiler/transforms/derivatives/Locals.h"
#include "compiler/transforms/derivatives/Passes.h"
#include "compiler/transforms/derivatives/Recomputation.h"
#include "compiler/transforms/derivatives/Refusals.h"
#include "compiler/transforms/derivatives/Structure.h"
#include "compiler/transforms/derivatives/Tangents.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;

namespace mote::derivatives {

#define GEN_PASS_DEF_DIFFERENTIATE
#include "compiler/transforms/derivatives/Passes.h.inc"

namespace {

void buildTangent(DifferentiateOp op, Context &context) {
  const auto nodesOf = [](const auto &subjects) {
    return llvm::map_to_vector(subjects, [](auto subject) { return nodeOf(subject); });
  };
  const auto shown = [&](ColumnAttr column) {
    return ColumnAttr::get(op.getContext(), op.getPartner(column.getField()), column.getEntry());
  };
  const auto running = [&](ColumnAttr column) {
    return context.partnerOf(column, abi::kRunningTangentSuffix);
  };
  Operation *yield = op.getBody()->getTerminator();
  Columns inputs = columnsOf(op.getWrt(), context.schema);
  const Columns outputs = columnsOf(op.getOf(), context.schema);
  SmallVector<Node> wanted = nodesOf(outputs);
  llvm::append_range(wanted, nodesOf(yield->getOperands()));
  Tangents tangents(op, context, Activity::kAllPaths, {}, nodesOf(inputs), wanted);
  const Activity &activity = tangents.activity();

  Code code(context, yield);
  for (const Value result : llvm::filter_to_vector(yield->getOperands(), isFloat))
    yield->insertOperands(yield->getNumOperands(), tangents.ofOutput(code, result));
  forColumns(code, outputs, [&](ColumnAttr column, ValueRange element, bool own) {
    code.store(shown(column), element,
               activity.isActive(column) ? code.load(running(column), element, own)
                                         : code.zero(context.typeOf(column)),
               own);
  });
  code.setInsertionPointToStart(op.getBody());
  Columns all;
  all.insert_range(llvm::map_range(activity.columns(), running));
  code.clearFields(all);
  inputs.remove_if([&](ColumnAttr column) { return !activity.isActive(column); });
  forColumns(code, inputs, [&](ColumnAttr column, ValueRange element, bool own) {
    code.store(running(column), element, code.load(shown(column), element, own), own);
  });
  tangents.finish();
}

void differentiate(DifferentiateOp op, Context &context) {

  const Activity activity = analyse(op, context);
  checkDifferentiable(op, activity, context.schema);
  SmallVector<ParallelLoop> loops = collect<ParallelLoop>(op);
  llvm::erase_if(loops, [&](ParallelLoop loop) {
    return !activity.involves(loop) || loop->getParentOfType<RuledStepOp>();
  });
  noteActiveCells(op, activity, context);
  for (const ParallelLoop loop : loops)
    promoteOwnColumns(loop, context);
  modelExtremes(op, analyse(op, context), context);
  op.getReverse() ? buildGradient(op, context) : buildTangent(op, context);
  // `--verify` cannot carry hidden fields from one build to another.
  op.walk([&](ParallelLoop loop) { loop->setAttr(kUnreportedAttribute, context.types.getUnitAttr()); });
  op.replaceAllUsesWith(moveBodyBefore(*op.getBody(), op));
  op.erase();
}

struct Differentiate : impl::DifferentiateBase<Differentiate> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    const auto concernsDerivatives = [](Operation *op) {
      return isa<DifferentiateOp, DerivativeOp, FollowOp, RuledOp, RuledStepOp>(op) ? WalkResult::interrupt()
                                                                                    : WalkResult::advance();
    };
    if (!module.walk(concernsDerivatives).wasInterrupted())
      return markAllAnalysesPreserved();
    for (Operation *loop : findStencilLoops(module))
      loop->setAttr(kStencilAttribute, UnitAttr::get(&getContext()));
    try {
      Context context(module, checkFinite);
      for (const RuledOp rule : collect<RuledOp>(module))
        checkLinear(rule, context.schema);
      expandDerivatives(module, context);
      for (DifferentiateOp op : collect<DifferentiateOp>(module))
        if (findPlannedLoop(op) || !collect<func::CallOp>(op).empty())
          throw Refusal{op.getLoc(), "this needs loops that are as written, and no calls"};
      checkInputs(collect<DifferentiateOp>(module), context);
      for (const DifferentiateOp op : collect<DifferentiateOp>(module))
        differentiate(op, context);
    } catch (const Refusal &refusal) {
      emitError(refusal.where, refusal.reason);
      return signalPassFailure();
    }
    dropRules(module);
    module.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
      op->removeAttr(kStencilAttribute);
      op->removeAttr(kPassiveAttribute);
      op->removeAttr(kKeptValueAttribute);
      if (op->getNumRegions() == 0 && isOpTriviallyDead(op))
        op->erase();
    });
    OpPassManager folding(ModuleOp::getOperationName());
    for (int round = 0; fold && round < 2; ++round) {
      folding.addPass(transforms::createFoldConstants());
      folding.addPass(transforms::createForwardAccesses());
    }
    if (failed(runPipeline(folding, module)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mote::derivatives
