#include "compiler/analysis/Slices.h"

using namespace mlir;

namespace mote {

bool isDefinedIn(Value value, Operation *op) { return op->isAncestor(value.getParentBlock()->getParentOp()); }

SmallVector<Operation *> sliceOf(Value value, Operation *scope, llvm::function_ref<bool(Value)> isLeaf) {
  SmallVector<Operation *> slice;
  llvm::DenseSet<Operation *> seen;
  // An explicit stack, because a chain of arithmetic may be any length.
  SmallVector<std::pair<Operation *, unsigned>> path;
  const auto enter = [&](Value next) {
    Operation *op = next.getDefiningOp();
    if (op && isDefinedIn(next, scope) && !isLeaf(next) && seen.insert(op).second)
      path.emplace_back(op, op->getNumRegions() ? op->getNumOperands() : 0);
  };
  enter(value);
  while (!path.empty()) {
    auto &[op, operand] = path.back();
    if (operand < op->getNumOperands())
      enter(op->getOperand(operand++));
    else
      slice.push_back(path.pop_back_val().first);
  }
  return slice;
}

Value cloneSlice(OpBuilder &builder, Value value, Operation *scope, IRMapping &mapping) {
  for (Operation *op : sliceOf(value, scope, [&](Value next) { return mapping.contains(next); })) {
    // The slice stops at an op with regions, so what that uses has yet to be cloned, and may include later
    // ops.
    if (op->getNumRegions() > 0)
      op->walk([&](Operation *inner) {
        for (const Value operand : inner->getOperands())
          if (!isDefinedIn(operand, op))
            cloneSlice(builder, operand, scope, mapping);
      });
    if (!llvm::all_of(op->getResults(), [&](Value result) { return mapping.contains(result); }))
      builder.clone(*op, mapping);
  }
  return mapping.lookupOrDefault(value);
}

} // namespace mote
