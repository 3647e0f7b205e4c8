#include "compiler/transforms/derivatives/InnerDerivatives.h"

#include "compiler/transforms/derivatives/DeadCode.h"
#include "compiler/transforms/derivatives/IterationBackward.h"
#include "compiler/transforms/derivatives/Locals.h"
#include "compiler/transforms/derivatives/Tangents.h"
#include "compiler/transforms/derivatives/Ties.h"

#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace mote::derivatives {

/// Nothing in the code is written to a field, so what it loads has no derivative here.
static constexpr unsigned kPaths = Activity::kDecompositions;

DerivativeOp buildDerivative(Code &code, ValueRange at, Computation body) {
  auto op = DerivativeOp::create(code, TypeRange(), at);
  Code inside(code.context, op);
  Block *block =
      inside.createBlock(&op.getRegion(), {}, at.getTypes(), SmallVector<Location>(at.size(), op.getLoc()));
  auto yield = YieldOp::create(inside);
  inside.setInsertionPoint(yield);
  yield->setOperands(body(inside, block->getArguments()));
  SmallVector<Type> types;
  for (const Type type : yield.getOperandTypes())
    types.append(at.size(), type);
  return cast<DerivativeOp>(appendResults(op, types));
}

static SmallVector<Node> nodesOf(ValueRange values) {
  return llvm::map_to_vector(values, [](Value value) { return nodeOf(value); });
}

/// The scope's loops have been rotated.
static Values pullBackThrough(Code &code, DerivativeOp scope, ValueRange at, ValueRange adjoints) {
  Values outputs;
  for (const auto [value, adjoint] : llvm::zip(scope.getBody()->getTerminator()->getOperands(), adjoints))
    if (adjoint)
      outputs.push_back(value);
  const Activity activity(scope, code.context.schema, kPaths, nodesOf(scope.getBody()->getArguments()),
                          nodesOf(outputs));
  IterationBackward backward(code, activity, scope, at);
  const Values ofArguments = backward.run(adjoints);
  backward.takeOutside();
  return ofArguments;
}

Values pullBack(Code &code, ValueRange at, ValueRange adjoints, Computation body) {
  const Location place = code.getLoc();
  DerivativeOp scope = buildDerivative(code, at, body);
  llvm::for_each(collect<scf::WhileOp>(scope), rotate);
  const Values ofArguments = pullBackThrough(code, scope, at, adjoints);
  scope.erase();
  code.setLoc(place);
  return ofArguments;
}

/// Puts an op's code in its place, and gives what that yields.
static Values dissolve(DerivativeOp op) {
  for (auto [argument, value] : llvm::zip(op.getBody()->getArguments(), op.getAt()))
    argument.replaceAllUsesWith(value);
  const Values yielded = moveBodyBefore(*op.getBody(), op);
  op.erase();
  return yielded;
}

static Value orZero(Code &code, Value value, Type type) {
  return value ? code.convert(value, type) : code.zero(type);
}

static void expandByRows(DerivativeOp op, Context &context) {
  llvm::for_each(collect<scf::WhileOp>(op), rotate);
  const OperandRange outputs = op.getBody()->getTerminator()->getOperands();
  const size_t inputs = op.getAt().size();
  for (size_t row = 0; row < outputs.size(); ++row) {
    ResultRange results = op.getResults().slice(row * inputs, inputs);
    Code code(context, op);
    Values adjoints(outputs.size());
    adjoints[row] = code.real(outputs[row].getType(), 1);
    DerivativeOp holder = buildDerivative(code, op.getAt(), [&](Code &inside, ValueRange at) {
      Values entries = pullBackThrough(inside, op, at, adjoints);
      for (const auto [entry, result] : llvm::zip(entries, results))
        entry = orZero(inside, entry, result.getType());
      return entries;
    });
    promoteLocals(holder);
    resolveSlopes(holder, context);
    removeDeadCode(holder);
    results.replaceAllUsesWith(dissolve(holder));
  }
}

static void expandByColumns(DerivativeOp op, Context &context) {
  Operation *yield = op.getBody()->getTerminator();
  const size_t outputs = yield->getNumOperands(), inputs = op.getAt().size();
  // The terminator keeps track of the tangents, as branches and loops are replaced.
  for (const Value argument : op.getBody()->getArguments()) {
    Code code(context, op);
    Seeds seeds;
    seeds[argument] = code.real(argument.getType(), 1);
    Tangents tangents(op, context, kPaths, seeds, {}, nodesOf(yield->getOperands().take_front(outputs)));
    code.setInsertionPoint(yield);
    for (size_t row = 0; row < outputs; ++row)
      yield->insertOperands(yield->getNumOperands(),
                            code.convert(tangents.ofOutput(code, yield->getOperand(row)), op.getType(0)));
    tangents.finish();
  }
  for (const OpResult result : op.getResults())
    Value(result).replaceAllUsesWith(yield->getOperand(outputs * (1 + result.getResultNumber() % inputs) +
                                                       result.getResultNumber() / inputs));
}

void expandDerivatives(Operation *root, Context &context) {
  // A pass in reverse costs about as much as this many forward.
  constexpr size_t kReverseCost = 2;
  for (DerivativeOp op : collect<DerivativeOp>(root)) {
    // An inner derivative has repeated much of its function.
    IRRewriter rewriter(op);
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, op);
    if (op.getAt().size() > kReverseCost * op.getBody()->getTerminator()->getNumOperands())
      expandByRows(op, context);
    else
      expandByColumns(op, context);
    // The function's own checks stay.
    dissolve(op);
  }
}

} // namespace mote::derivatives
