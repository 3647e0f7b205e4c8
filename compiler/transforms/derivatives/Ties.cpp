#include "compiler/transforms/derivatives/Ties.h"

#include "compiler/transforms/derivatives/Locals.h"
#include "compiler/transforms/derivatives/Tangents.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;

namespace mote::derivatives {

static constexpr StringLiteral kSlopeAttribute = "mote.slope";
/// No two are equal or cancel. They keep the values in order and their sum nearly fixed, so that at the tip
/// of a yield cone the limit is a stiffness that the material really has nearby, and not a negative one.
static constexpr double kFirstMove = 16, kMiddleMove = -1, kLastMove = -17;

bool vectorsEscape(RuledOp decomposition) {
  // Those that change their sign with a vector's.
  llvm::DenseSet<Value> odd;
  bool escapes = false;
  const auto isOdd = [&](Value value) { return odd.contains(value); };
  const auto noteSources = [&](Value value) {
    if (llvm::any_of(sourcesOf(value), [&](OpOperand *source) { return isOdd(source->get()); }))
      odd.insert(value);
  };
  const auto visit = [&](Operation *op) {
    Block *block = op->getBlock();
    if (op == &block->front())
      llvm::for_each(block->getArguments(), noteSources);
    if (op == decomposition) {
      odd.insert_range(vectorsOf(decomposition));
    } else if (isControlFlow(op)) {
      llvm::for_each(op->getResults(), noteSources);
    } else if (auto follow = dyn_cast<FollowOp>(op)) {
      if (follow.getModel() && isOdd(follow.getValue()))
        odd.insert(follow);
    } else if (isa<StoreOp, AccumulateOp, ReduceOp, EmitOp>(op) ||
               (isa<YieldOp>(op) && isa<DerivativeOp, DifferentiateOp>(op->getParentOp()))) {
      escapes |= llvm::any_of(op->getOperands(), isOdd);
    } else if (const auto count = llvm::count_if(op->getOperands(), isOdd);
               isa<arith::MulFOp, arith::DivFOp>(op) ? count == 1 : count > 0 && !isa<math::AbsFOp>(op)) {
      odd.insert_range(llvm::make_filter_range(op->getResults(), isFloat));
    }
  };
  Operation *scope = decomposition->getParentOp();
  while (isControlFlow(scope))
    scope = scope->getParentOp();
  // The second round takes in what loops carry.
  scope->walk(visit);
  scope->walk(visit);
  return escapes;
}

Value poisonUnlessZero(Code &code, ValueRange values) {
  Value areZero;
  for (const Value value : values)
    areZero = code.both(areZero, code.isZero(value));
  const Type type = values.front().getType();
  return code.select(areZero, code.zero(type), code.real(type, NAN));
}

Value slopeAlongMoves(Code &code, Value value) {
  auto slope = UnrealizedConversionCastOp::create(code, value.getType(), value);
  slope->setAttr(kSlopeAttribute, code.getUnitAttr());
  return slope.getResult(0);
}

void resolveSlopes(Operation *scope, Context &context) {
  SmallVector<UnrealizedConversionCastOp> slopes = collect<UnrealizedConversionCastOp>(scope);
  llvm::erase_if(slopes, [](Operation *op) { return !op->hasAttr(kSlopeAttribute); });
  if (slopes.empty())
    return;
  Seeds moves;
  for (RuledOp op : collect<RuledOp>(scope)) {
    Code code(context, op);
    for (const OpResult value : op.getResults().take_front(op.getTied()))
      moves[value] = code.real(value.getType(), value.getResultNumber() == 0                  ? kFirstMove
                                                : value.getResultNumber() + 1 == op.getTied() ? kLastMove
                                                                                              : kMiddleMove);
  }
  const auto outputs =
      llvm::map_to_vector(slopes, [](Operation *slope) { return nodeOf(slope->getOperand(0)); });
  Tangents tangents(scope, context, Activity::kTotals, moves, {}, outputs);
  for (Operation *slope : slopes) {
    Code code(context, slope);
    slope->getResult(0).replaceAllUsesWith(tangents.orZero(code, slope->getOperand(0)));
  }
  for (Operation *slope : slopes)
    slope->erase();
  promoteLocals(scope);
}

} // namespace mote::derivatives
