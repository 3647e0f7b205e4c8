#include "compiler/transforms/derivatives/Backward.h"

#include "compiler/transforms/derivatives/InnerDerivatives.h"
#include "compiler/transforms/derivatives/Rules.h"
#include "compiler/transforms/derivatives/Ties.h"

using namespace mlir;

namespace mote::derivatives {

Backward::Backward(Code &code, const Activity &activity, Operation *scope)
    : code(code), activity(activity), partials(scope) {
  open(nullptr);
}

void Backward::open(Block *block) {
  Frame &frame = frames.emplace_back();
  frame.block = block;
  frame.start = UnrealizedConversionCastOp::create(code, TypeRange(), ValueRange());
}

llvm::MapVector<Value, Value> Backward::takeOutside() {
  llvm::MapVector<Value, Value> adjoints;
  for (const auto [value, local] : frames.front().gathered)
    adjoints[value] = code.get(local);
  frames.front().start->erase();
  frames.clear();
  return adjoints;
}

Values Backward::valuesOf(ValueRange values) const {
  return llvm::map_to_vector(values, [&](Value value) { return valueOf(value); });
}

Value Backward::adjointOf(Value value) {
  Frame &frame = frames.back();
  const Local gathered = frame.gathered.lookup(value);
  return code.add(frame.direct.lookup(value), gathered ? code.get(gathered) : Value());
}

Values Backward::adjointsOf(ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) { return adjointOf(value); });
}

void Backward::contribute(Value target, Value amount) {
  if (!amount || !activity.isActive(target))
    return;
  amount = code.convert(amount, target.getType());
  const auto holder =
      llvm::find_if(frames, [&](const Frame &frame) { return frame.block == target.getParentBlock(); });
  Frame &frame = holder == frames.end() ? frames.front() : *holder;
  if (&frame == &frames.back()) {
    frame.direct[target] = code.add(frame.direct.lookup(target), amount);
    return;
  }
  Local &gathered = frame.gathered[target];
  if (!gathered) {
    Code atStart(code.context, frame.start);
    gathered = atStart.declare(atStart.emptySum(target.getType()));
  }
  code.addTo(gathered, amount);
}

Values Backward::sweep(Block &block, ValueRange ofYielded) {
  const Location outer = code.getLoc();
  open(&block);
  for (const auto [value, adjoint] : llvm::zip(block.getTerminator()->getOperands(), ofYielded)) {
    if (llvm::any_of(block.getParentOp()->getResults(),
                     [&](Value result) { return mayBeOff.contains(result); }))
      mayBeOff.insert(value);
    contribute(value, adjoint);
  }
  const auto ops = llvm::to_vector(llvm::make_pointer_range(block.without_terminator()));
  for (Operation *op : llvm::reverse(ops)) {
    code.setLoc(op->getLoc());
    reverse(op);
  }
  code.setLoc(outer);
  const Values ofArguments = adjointsOf(block.getArguments());
  frames.back().start->erase();
  frames.pop_back();
  return ofArguments;
}

void Backward::reverse(Operation *op) {
  if (auto ruled = dyn_cast<RuledOp>(op))
    return reverseRule(ruled);
  const OperandRange operands = differentiableOperands(op);
  const Value adjoint = operands.empty() ? nullptr : adjointOf(op->getResult(0));
  if (!adjoint)
    return;
  const bool isOff = mayBeOff.contains(op->getResult(0));
  for (const auto [number, operand] : llvm::enumerate(operands)) {
    if (!activity.isActive(operand))
      continue;
    if (isOff || isa<arith::SelectOp, PickOp>(op))
      mayBeOff.insert(operand);
    const Value amount =
        partials.scale(code, op, operands.getBeginOperandIndex() + number, adjoint, primal, isOff);
    if (amount != adjoint)
      checkDerivative(code, amount);
    contribute(operand, amount);
  }
}

void Backward::reverseRule(RuledOp op) {
  Values adjoints = adjointsOf(op.getResults());
  if (llvm::count(adjoints, Value()) == std::ssize(adjoints))
    return;
  checkRuleCoversAll(op, activity);
  const Values ofVectors = llvm::filter_to_vector(ArrayRef(adjoints).take_back(vectorsOf(op).size()),
                                                  [](Value adjoint) { return bool(adjoint); });
  const Value poison = op.getTied() > 0 && !ofVectors.empty() && vectorsEscape(op)
                           ? poisonUnlessZero(code, ofVectors)
                           : nullptr;
  for (Value &adjoint : MutableArrayRef(adjoints).slice(op.getTied(), op.getTurns()))
    adjoint = poison ? poison : adjoint ? slopeAlongMoves(code, adjoint) : nullptr;

  // A rule is linear in its tangents, so its own way back, from any values of those, is its transpose.
  auto rule = cast<RuledOp>(primal.lookupOrDefault(op.getOperation()));
  const Values zeros =
      llvm::map_to_vector(op.getInputs(), [&](Value input) { return code.zero(input.getType()); });
  const Values ofInputs = pullBack(code, zeros, adjoints, [&](Code &inside, ValueRange tangents) {
    return inlineRule(inside, rule, rule.getResults(), tangents);
  });
  for (const auto [input, adjoint] : llvm::zip(op.getInputs(), ofInputs)) {
    if (adjoint)
      checkDerivative(code, adjoint);
    mayBeOff.insert(input);
    contribute(input, adjoint);
  }
}

void Backward::reverseTrips(Operation *loop, Value count,
                            function_ref<void(Value, Value, function_ref<void()>)> atTrip) {
  SmallVector<Local> carried;
  for (const auto [result, argument] : llvm::zip(loop->getResults(), carriedIn(loop))) {
    const Value adjoint = adjointOf(result);
    const bool isActive = activity.isActive(result) || activity.isActive(argument);
    carried.push_back(isActive ? code.declare(adjoint ? adjoint : code.zero(result.getType())) : Local());
  }
  const auto read = [&] {
    return llvm::map_to_vector(carried, [&](Local local) { return local ? code.get(local) : Value(); });
  };
  const auto sweepBody = [&] {
    const Values ofArguments = sweep(bodyOf(loop), read());
    for (const auto [local, adjoint] : llvm::zip(carried, ArrayRef(ofArguments).take_back(carried.size())))
      if (local)
        code.set(local, adjoint ? adjoint : code.zero(local.type));
  };
  code.forRange(code.zero(count.getType()), count, [&](Value done) {
    atTrip(code.subtract(count, code.add(done, code.integer(count.getType(), 1))), done, sweepBody);
  });
  for (const auto [init, adjoint] : llvm::zip(initsOf(loop), read()))
    contribute(init, adjoint);
}

} // namespace mote::derivatives
