#include "compiler/transforms/derivatives/DeadCode.h"

#include "compiler/transforms/derivatives/Activity.h"

using namespace mlir;

namespace mote::derivatives {
namespace {

class Liveness {
public:
  Liveness(Operation *scope, const Columns &scratch) : scope(scope), scratch(scratch) {
    SmallVector<Operation *> roots;
    scope->walk([&](Operation *op) {
      if (op == scope)
        return;
      for (const Value result : op->getResults())
        carriers.insert_range(sourcesOf(result));
      for (Region &region : op->getRegions())
        for (const Value argument : region.empty() ? Region::BlockArgListType() : region.getArguments())
          carriers.insert_range(sourcesOf(argument));
      if (const Node place = placeWrittenBy(op))
        writers[place].push_back(op);
      else if (op->hasTrait<OpTrait::IsTerminator>()
                   ? op->getParentOp() == scope
                   : op->getNumRegions() == 0 && !wouldOpBeTriviallyDead(op))
        roots.push_back(op);
    });
    for (Operation *root : roots)
      need(root);
    while (!pending.empty())
      follow(pending.pop_back_val());
  }

  void sweep() {
    SmallVector<Operation *> dead;
    scope->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (op != scope && !live.contains(op)) {
        dead.push_back(op);
        return WalkResult::skip();
      }
      for (OpOperand &operand : op->getOpOperands())
        if (carriers.contains(&operand) && !needed.contains(&operand)) {
          OpBuilder builder(op);
          operand.set(buildZero(builder, op->getLoc(), operand.get().getType()));
        }
      return WalkResult::advance();
    });
    for (Operation *op : dead)
      op->dropAllReferences();
    for (Operation *op : dead)
      op->erase();
  }

private:
  /// Null unless the write matters only to those who read it back.
  Node placeWrittenBy(Operation *op) const {
    if (auto reduce = dyn_cast<ReduceOp>(op)) {
      auto loop = op->getParentOfType<ParallelLoop>();
      return scope->isProperAncestor(loop) ? nodeOf(loop->getResult(reduce.getTotal())) : nullptr;
    }
    if (auto store = dyn_cast<StoreOp>(op); store && scratch.contains(columnOf(store)))
      return nodeOf(columnOf(store));
    return isa<ArrayStoreOp>(op) ? nodeOf(arrayOf(op)) : nullptr;
  }

  void need(Operation *op) {
    if (scope->isProperAncestor(op) && live.insert(op).second)
      pending.push_back(op);
  }

  void needWriters(Node place) {
    for (Operation *writer : std::exchange(writers[place], {}))
      need(writer);
  }

  void need(OpOperand &first) {
    for (SmallVector<OpOperand *> operands{&first}; !operands.empty();) {
      OpOperand *operand = operands.pop_back_val();
      Value value = operand->get();
      Operation *op = isa<OpResult>(value) ? value.getDefiningOp() : value.getParentBlock()->getParentOp();
      if (!needed.insert(operand).second || !scope->isProperAncestor(op))
        continue;
      need(op);
      if (isa<ParallelLoop>(op))
        needWriters(nodeOf(value));
      llvm::append_range(operands, sourcesOf(value));
    }
  }

  void follow(Operation *op) {
    need(op->getParentOp());
    for (OpOperand &operand : op->getOpOperands())
      if (!carriers.contains(&operand))
        need(operand);
    for (Region &region : op->getRegions())
      for (Block &block : region)
        need(block.getTerminator());
    if (isa<ArrayLoadOp>(op))
      needWriters(nodeOf(arrayOf(op)));
    else if (auto load = dyn_cast<LoadOp>(op); load && load.getOwn())
      needWriters(nodeOf(columnOf(load)));
  }

  Operation *scope;
  const Columns &scratch;
  /// The operands that only hand a value on.
  llvm::DenseSet<OpOperand *> carriers, needed;
  llvm::DenseMap<Node, SmallVector<Operation *>> writers;
  llvm::DenseSet<Operation *> live;
  SmallVector<Operation *> pending;
};

} // namespace

void removeDeadCode(Operation *scope, const Columns &scratch) { Liveness(scope, scratch).sweep(); }

void dropRules(Operation *scope) {
  scope->walk([](Operation *op) {
    if (auto follow = dyn_cast<FollowOp>(op))
      op->replaceAllUsesWith(ValueRange(follow.getValue()));
    else if (auto ruled = dyn_cast<RuledOp>(op))
      op->replaceAllUsesWith(ruled.getValues());
    else if (auto step = dyn_cast<RuledStepOp>(op))
      op->replaceAllUsesWith(moveBodyBefore(step.getBody().front(), op));
    else
      return;
    op->erase();
  });
}

} // namespace mote::derivatives
