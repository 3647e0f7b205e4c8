#include "compiler/codegen/common/Emitter.h"
#include "compiler/codegen/common/Passes.h"
#include "compiler/dialect/Dialect.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mote::codegen {

#define GEN_PASS_DEF_ROLLREPEATS
#include "compiler/codegen/common/Passes.h.inc"

namespace {

/// Shorter blocks compile quickly enough, and run faster as they are.
constexpr size_t kLeastBlockOps = 2048;
constexpr size_t kLeastRepeats = 16, kLongestPeriod = 512, kMostTriedPeriods = 32;

std::optional<APInt> integerIn(Value value) {
  APInt number;
  return getElementTypeOrSelf(value).isInteger() && matchPattern(value, m_ConstantInt(&number))
             ? std::optional(number)
             : std::nullopt;
}

bool areEqualConstants(Value first, Value second) {
  Attribute left, right;
  return matchPattern(first, m_Constant(&left)) && matchPattern(second, m_Constant(&right)) && left == right;
}

class Roller {
public:
  explicit Roller(Block &block) : block(block) {
    for (Operation &op : block.without_terminator())
      if (!op.hasTrait<OpTrait::ConstantLike>()) {
        positions[&op] = ops.size();
        ops.push_back(&op);
      }
    for (Operation *op : ops) {
      size_t last = 0;
      for (Operation *user : op->getUsers())
        last = std::max(last, positions.lookup_or(block.findAncestorOpInBlock(*user), ops.size()));
      lastUses.push_back(last);
    }
  }

  void run() {
    for (size_t start = 0; start < ops.size();)
      start += rollAt(start);
    for (Operation *op : llvm::reverse(replaced))
      op->erase();
    for (Operation &op : llvm::make_early_inc_range(block))
      if (op.hasTrait<OpTrait::ConstantLike>() && op.use_empty())
        op.erase();
  }

private:
  /// Gives how many ops it is done with.
  size_t rollAt(size_t start) {
    size_t lastUse = 0, tried = 0;
    for (size_t period = 1; period <= kLongestPeriod && start + kLeastRepeats * period <= ops.size() &&
                            lastUse < start + kLongestPeriod && tried < kMostTriedPeriods;
         ++period) {
      Operation *last = ops[start + period - 1];
      if (last->getNumRegions() > 0 || isa<StageOp>(last))
        break;
      lastUse = std::max(lastUse, lastUses[start + period - 1]);
      if (lastUse >= start + period)
        continue;
      ++tried;
      size_t repeats = 1;
      while (start + (repeats + 1) * period <= ops.size() && isRepeat(start, period, repeats))
        ++repeats;
      if (repeats >= kLeastRepeats) {
        roll(start, period, repeats);
        return period * repeats;
      }
    }
    return 1;
  }

  bool isRepeat(size_t start, size_t period, size_t number) const {
    const size_t shift = number * period;
    for (size_t position = start; position < start + period; ++position) {
      Operation *first = ops[position], *op = ops[position + shift];
      if (op->getName() != first->getName() || op->getResultTypes() != first->getResultTypes() ||
          op->getOperandTypes() != first->getOperandTypes() ||
          op->getRawDictionaryAttrs() != first->getRawDictionaryAttrs() ||
          !op->getName().compareOpProperties(op->getPropertiesStorage(), first->getPropertiesStorage()) ||
          lastUses[position + shift] >= start + shift + period)
        return false;
      for (auto [model, second, operand] :
           llvm::zip(first->getOperands(), ops[position + period]->getOperands(), op->getOperands()))
        if (!follows(model, second, operand, start, shift, number))
          return false;
    }
    return true;
  }

  /// Whether an operand is what the loop would give it, going by those of the first two repeats.
  bool follows(Value model, Value second, Value operand, size_t start, size_t shift, size_t number) const {
    if (const auto inner = positions.find(model.getDefiningOp());
        inner != positions.end() && inner->second >= start)
      return operand == ops[inner->second + shift]->getResult(cast<OpResult>(model).getResultNumber());
    const std::optional<APInt> base = integerIn(model), next = integerIn(second), now = integerIn(operand);
    if (base && next && now)
      return *now == *base + (*next - *base) * number;
    return operand == model || areEqualConstants(operand, model);
  }

  void roll(size_t start, size_t period, size_t repeats) {
    Emitter f(ops[start]->getLoc(), ops[start + period]);
    f.repeat(f.i64(int64_t(repeats)), 1, [&](Value number) {
      IRMapping copies;
      for (size_t position = start; position < start + period; ++position) {
        Operation *copy = f.clone(*ops[position], copies);
        const OpBuilder::InsertionGuard guard(f);
        f.setInsertionPoint(copy);
        for (auto [operand, second] :
             llvm::zip(copy->getOpOperands(), ops[position + period]->getOperands())) {
          const std::optional<APInt> base = integerIn(operand.get()), next = integerIn(second);
          if (base && next && *base != *next)
            operand.set(f.add(operand.get(), f.multiply(f.resize(number, base->getBitWidth()),
                                                        (*next - *base).getSExtValue())));
        }
      }
    });
    llvm::append_range(replaced, ArrayRef(ops).slice(start, period * repeats));
  }

  Block &block;
  SmallVector<Operation *> ops, replaced;
  llvm::DenseMap<Operation *, size_t> positions;
  SmallVector<size_t> lastUses;
};

struct RollRepeats : impl::RollRepeatsBase<RollRepeats> {
  void runOnOperation() override {
    getOperation().walk([](Block *block) {
      if (!isa<ModuleOp>(block->getParentOp()) && llvm::hasNItemsOrMore(*block, kLeastBlockOps))
        Roller(*block).run();
    });
  }
};

} // namespace
} // namespace mote::codegen
