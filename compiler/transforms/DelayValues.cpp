#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Slices.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_DELAYVALUES
#include "compiler/transforms/Passes.h.inc"

namespace {

/// With fewer accesses than this in a block, LLVM copes with any order.
constexpr int64_t kLeastAccesses = 512;
/// A load is repeated rather than kept across more effects than this.
constexpr int64_t kLongestLife = 64;

class Delayer {
public:
  void run(Block &block) {
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      if (isa<LoadOp, ArrayLoadOp>(op))
        loads[subjectOf(op)].push_back(op);
      if (isa<LoadOp, ArrayLoadOp>(op) || (op->getNumRegions() == 0 && op->getNumResults() > 0 && isPure(op)))
        waiting.insert(op);
      else
        placeWhatItNeeds(op);
    }
  }

private:
  /// What a load reads, or a store changes.
  static Attribute subjectOf(Operation *op) {
    auto access = dyn_cast<FieldAccess>(op);
    return access ? Attribute(columnOf(access)) : op->getAttr("array");
  }

  void place(Value value, Operation *before) {
    const auto isPlaced = [&](Value next) { return !waiting.contains(next.getDefiningOp()); };
    for (Operation *op : sliceOf(value, before->getParentOp(), isPlaced)) {
      op->moveBefore(before);
      waiting.erase(op);
      reloadOperands(op);
      if (isa<LoadOp, ArrayLoadOp>(op))
        placedAt[op] = effects;
    }
  }

  void reloadOperands(Operation *op) {
    for (OpOperand &operand : op->getOpOperands()) {
      const auto placed = placedAt.find(operand.get().getDefiningOp());
      if (placed != placedAt.end() && effects - placed->second > kLongestLife)
        operand.set(OpBuilder(op).clone(*placed->first)->getResult(0));
    }
  }

  void placeWhatItNeeds(Operation *op) {
    op->walk([&](Operation *inner) {
      for (const Value operand : inner->getOperands())
        place(operand, op);
    });
    reloadOperands(op);
    ++effects;
    const auto placeLoads = [&](SmallVector<Operation *> &some) {
      for (Operation *load : std::exchange(some, {})) {
        place(load->getResult(0), op);
        placedAt.erase(load);
      }
    };
    if (isa<StoreOp, ArrayStoreOp>(op)) {
      placeLoads(loads[subjectOf(op)]);
    } else if (!isa<AccumulateOp, ReduceOp, CheckOp, CheckIndexOp>(op)) {
      llvm::for_each(llvm::make_second_range(loads), placeLoads);
      loads.clear();
    }
  }

  llvm::DenseSet<Operation *> waiting;
  /// The loads that would still give the same, with the count of effects before them.
  llvm::DenseMap<Operation *, int64_t> placedAt;
  int64_t effects = 0;
  llvm::MapVector<Attribute, SmallVector<Operation *>> loads;
};

struct DelayValues : impl::DelayValuesBase<DelayValues> {
  void runOnOperation() override {
    getOperation().walk([](Block *block) {
      if (llvm::count_if(*block, [](Operation &op) {
            return isa<LoadOp, StoreOp, ArrayLoadOp, ArrayStoreOp>(op);
          }) >= kLeastAccesses)
        Delayer().run(*block);
    });
  }
};

} // namespace
} // namespace mote::transforms
