#include "compiler/transforms/ForwardAccesses.h"

#include "compiler/analysis/Effects.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_FORWARDACCESSES
#include "compiler/transforms/Passes.h.inc"

namespace {

class Forwarder {
public:
  explicit Forwarder(const Schema &schema) : schema(schema) {}

  void visit(Block &block) {
    const size_t outerFacts = facts.size();
    llvm::DenseMap<ColumnAttr, StoreOp> unread;
    for (Operation &op : llvm::make_early_inc_range(block)) {
      if (auto load = dyn_cast<LoadOp>(op)) {
        if (const Fact *same = find(columnOf(load), load.getOwn(), load.getIndices())) {
          load.replaceAllUsesWith(same->value);
          load.erase();
          continue;
        }
        facts.push_back({columnOf(load), load.getOwn(), load.getIndices(), load});
        unread.erase(columnOf(load));
      } else if (auto store = dyn_cast<StoreOp>(op); store && store.getOwn()) {
        forget(columnOf(store));
        if (!isThroughElement(store, schema))
          continue;
        facts.push_back({columnOf(store), true, store.getIndices(), store.getValue()});
        if (StoreOp overwritten = std::exchange(unread[columnOf(store)], store))
          overwritten.erase();
      } else if (auto check = dyn_cast<CheckIndexOp>(op)) {
        if (find(check.getOwnerAttr(), false, check.getIndices()))
          check.erase();
        else
          facts.push_back({check.getOwnerAttr(), false, check.getIndices(), nullptr});
      } else if (op.getNumRegions() > 0) {
        visitRegions(op);
        for (const ColumnAttr column : effectsOf(&op, schema).ownReads)
          unread.erase(column);
      }
    }
    facts.truncate(outerFacts);
  }

private:
  /// A column's value at some indices, or a check of an owner's indices that has been made.
  struct Fact {
    Attribute subject;
    bool own;
    SmallVector<Value, 3> indices;
    Value value;
  };

  const Fact *find(Attribute subject, bool own, ValueRange indices) const {
    const auto *match = llvm::find_if(facts, [&](const Fact &fact) {
      return fact.subject == subject && fact.own == own && llvm::equal(fact.indices, indices);
    });
    return match == facts.end() ? nullptr : match;
  }

  void forget(ColumnAttr column) {
    for (Fact &fact : facts)
      if (fact.subject == column && fact.own)
        fact.subject = nullptr;
  }

  void visitRegions(Operation &op) {
    // A loop's later trips see the stores of its earlier ones.
    if (!isa<scf::IfOp>(op))
      for (const ColumnAttr column : effectsOf(&op, schema).ownWrites)
        forget(column);
    for (Region &region : op.getRegions())
      for (Block &block : region)
        visit(block);
  }

  const Schema &schema;
  SmallVector<Fact> facts;
};

/// Gives a scalar `scf.for` or `near` one more carried value, which `next` takes through the body.
Operation *addCarried(RewriterBase &rewriter, Operation *inner, Value first,
                      llvm::function_ref<Value(Value)> next) {
  Block &body = inner->getRegion(0).front();
  Operation *yield = body.getTerminator();
  const Value last = next(body.addArgument(first.getType(), first.getLoc()));
  yield->insertOperands(yield->getNumOperands(), last);
  auto near = dyn_cast<NearOp>(inner);
  (near ? near.getInitsMutable() : cast<scf::ForOp>(inner).getInitArgsMutable()).append(first);
  Operation *wider =
      Operation::create(inner->getLoc(), inner->getName(), yield->getOperandTypes(), inner->getOperands(),
                        inner->getDiscardableAttrDictionary(), inner->getPropertiesStorage(), {}, 1);
  rewriter.insert(wider)->getRegion(0).takeBody(inner->getRegion(0));
  rewriter.replaceOp(inner, wider->getResults().drop_back());
  return wider;
}

/// Keeps a column that a loop updates in a carried value, so that `p.v += ...` is a sum like any other.
Operation *carryColumn(Operation *inner, ColumnAttr column, const Schema &schema) {
  SmallVector<FieldAccess> accesses = collect<FieldAccess>(inner);
  llvm::erase_if(accesses,
                 [&](FieldAccess access) { return columnOf(access) != column || !access->hasAttr("own"); });
  if (!llvm::all_of(accesses, [&](FieldAccess access) {
        return access->getParentOp() == inner && isThroughElement(access, schema);
      }))
    return inner;

  IRRewriter rewriter(inner);
  const Location loc = inner->getLoc();
  const SmallVector<Value> element = accesses.front().getIndices();
  const Value first = LoadOp::create(rewriter, loc, schema.field(column.getField()).getElementType(),
                                     column.getField().getValue(), column.getEntry(), element, true, Value());
  const auto thread = [&](Value current) {
    for (const FieldAccess access : accesses) {
      if (auto store = dyn_cast<StoreOp>(*access))
        current = store.getValue();
      else
        access->getResult(0).replaceAllUsesWith(current);
      access->erase();
    }
    return current;
  };
  inner = addCarried(rewriter, inner, first, thread);
  rewriter.setInsertionPointAfter(inner);
  StoreOp::create(rewriter, loc, column.getField().getValue(), column.getEntry(), element,
                  inner->getResults().back(), true, Value());
  return inner;
}

/// LLVM cannot tell that a loop's other stores and calls leave the element's fields alone.
void hoistSteadyLoads(Operation *inner, const Schema &schema) {
  const Columns written = effectsOf(inner, schema).ownWrites;
  for (const LoadOp load : collect<LoadOp>(inner))
    if (isThroughElement(load, schema) && !written.contains(columnOf(load)))
      load->moveBefore(inner);
}

struct ForwardAccesses : impl::ForwardAccessesBase<ForwardAccesses> {
  void runOnOperation() override {
    const Schema schema(getOperation());
    for (ParallelLoop loop : collect<ParallelLoop>(getOperation()))
      if (loop.lanes() == 1)
        forwardAccesses(loop, schema);
  }
};

} // namespace

void forwardAccesses(ParallelLoop loop, const Schema &schema) {
  SmallVector<Operation *> loops = collect<Operation *>(loop);
  llvm::erase_if(loops,
                 [](Operation *op) { return !isa<scf::ForOp, scf::WhileOp, NearOp>(op) || isCold(op); });
  for (Operation *inner : loops) {
    hoistSteadyLoads(inner, schema);
    if (auto counted = dyn_cast<scf::ForOp>(inner))
      moveLoopInvariantCode(counted);
    if (!isa<scf::WhileOp>(inner))
      for (const ColumnAttr column : effectsOf(inner, schema).ownWrites)
        inner = carryColumn(inner, column, schema);
  }
  Forwarder(schema).visit(loop.body());
}

} // namespace mote::transforms
