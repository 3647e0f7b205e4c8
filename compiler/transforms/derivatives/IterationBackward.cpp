#include "compiler/transforms/derivatives/IterationBackward.h"

#include "compiler/transforms/derivatives/States.h"

#include "llvm/Support/SaveAndRestore.h"

#include <bit>

using namespace mlir;

namespace mote::derivatives {

/// The trips of a block, and how many blocks are run just once more. Halving takes a slot per doubling beyond
/// that.
static constexpr int64_t kSlots = 32;

static IRMapping &withArguments(IRMapping &mapping, Operation *scope, ValueRange arguments) {
  mapping.map(scope->getRegion(0).getArguments(), arguments);
  return mapping;
}

IterationBackward::IterationBackward(Code &code, const Activity &activity, Operation *scope,
                                     ValueRange arguments)
    : Backward(code, activity, scope), top(scope->getRegion(0).front()),
      again(code, scope, withArguments(primal, scope, arguments)) {
  scope->walk([&](ArrayStoreOp store) {
    if (!activity.isActive(arrayOf(store)) ||
        !adjointArrays.try_emplace(arrayOf(store), code.context.nextArray).second)
      return;
    ++code.context.nextArray;
    code.forRange(code.i32(0), code.i32(store.getSize()), [&](Value entry) {
      ArrayStoreOp::create(code, adjointArray(store), store.getSize(), entry,
                           code.zero(store.getValue().getType()), Value());
    });
  });
}

Values IterationBackward::run(ValueRange ofYielded) {
  recompute(top);
  const Values ofArguments = sweep(top, ofYielded);
  again.finish();
  return ofArguments;
}

void IterationBackward::recompute(Block &block) {
  for (Operation &op : block.without_terminator()) {
    if (!isControlFlow(&op) || !activity.involves(&op)) {
      again.run(&op);
      continue;
    }
    again.save(atStart[&op] = again.makeShelf(again.readBy(&op)), code.i32(0));
    const Local trips = code.declare(code.i32(0));
    again.repeat(&op, [&](Block &inner) {
      if (&inner == &bodyOf(&op))
        code.count(trips);
      again.run(inner);
    });
    tripCounts[&op] = code.get(trips);
  }
}

void IterationBackward::reverse(Operation *op) {
  if (isControlFlow(op))
    return reverseControlFlow(op);
  if (!isa<ArrayLoadOp, ArrayStoreOp>(op) || !adjointArrays.contains(arrayOf(op)))
    return Backward::reverse(op);
  const auto change = [&](auto access, Type type, auto replace) {
    const Value position = valueOf(access.getPosition());
    const Value old = ArrayLoadOp::create(code, type, adjointArray(op), access.getSize(), position, Value());
    ArrayStoreOp::create(code, adjointArray(op), access.getSize(), position, replace(old), Value());
    return old;
  };
  if (auto store = dyn_cast<ArrayStoreOp>(op))
    contribute(store.getValue(), change(store, store.getValue().getType(),
                                        [&](Value old) { return code.zero(old.getType()); }));
  else if (const Value adjoint = adjointOf(op->getResult(0)))
    change(cast<ArrayLoadOp>(op), adjoint.getType(), [&](Value old) { return code.add(old, adjoint); });
}

void IterationBackward::reverseControlFlow(Operation *op) {
  if (!activity.involves(op))
    return;
  again.restore(atStart.at(op), code.i32(0));
  const llvm::SaveAndRestore onlyWhatItReads(again.wanted, again.readBy(op));
  const auto dependsOnOrder = [&](Operation *inner) {
    auto store = dyn_cast<StoreOp>(inner);
    return store ? activity.isActive(columnOf(store)) && (store.getOwn() || store->hasAttr(kUniqueAttribute))
                 : isa<ArrayStoreOp>(inner) && activity.isActive(arrayOf(inner));
  };
  if (isa<scf::IfOp>(op) ||
      (onlySums(op) && !again.logsIn(op) && llvm::none_of(collect<Operation *>(op), dependsOnOrder)))
    reverseInOrder(op);
  else
    reverseFromLastTrip(op);
}

/// Whether each active carried value only has things added to it, and nothing active is computed from it
/// meanwhile.
bool IterationBackward::onlySums(Operation *loop) const {
  for (const Value argument : carriedIn(loop)) {
    const size_t position = llvm::find(carriedIn(loop), argument) - carriedIn(loop).begin();
    if (!activity.isActive(argument) && !activity.isActive(loop->getResult(position)))
      continue;
    // The values that may be the sum so far, and the operands through which they get it.
    llvm::SetVector<Value> sums;
    sums.insert(argument);
    OpOperand *const last = &bodyOf(loop).getTerminator()->getOpOperand(position);
    const auto passOn = [&](OpOperand &use) {
      Operation *user = use.getOwner(),
                *holder = user->hasTrait<OpTrait::IsTerminator>() ? user->getParentOp() : user;
      if (holder == loop)
        return &use == last;
      if (isa<arith::AddFOp, arith::SelectOp>(user) ||
          (isa<arith::SubFOp>(user) && use.getOperandNumber() == 0)) {
        sums.insert(user->getResult(0));
        return true;
      }
      if (!isControlFlow(holder) || (isa<NearOp>(user) && !llvm::is_contained(initsOf(user), use.get())))
        return !activity.involves(user) || (isa<FollowOp>(user) && use.getOperandNumber() == 0);
      Values targets(holder->getResults());
      for (Region &region : holder->getRegions())
        llvm::append_range(targets, region.getArguments());
      sums.insert_range(llvm::make_filter_range(
          targets, [&](Value target) { return llvm::is_contained(sourcesOf(target), &use); }));
      return true;
    };
    for (size_t next = 0; next < sums.size(); ++next)
      if (!llvm::all_of(Value(sums[next]).getUses(), passOn))
        return false;
    // Every way to the last value must take the sum just once.
    const auto isSum = [&](Value value) { return sums.contains(value); };
    const auto takesItOnce = [&](Value value) {
      if (Operation *op = value.getDefiningOp(); op && !isControlFlow(op))
        return llvm::count_if(op->getOperands(), isSum) == (isa<arith::SelectOp>(op) ? 2 : 1);
      return llvm::all_of(sourcesOf(value), [&](OpOperand *source) { return isSum(source->get()); });
    };
    if (!isSum(last->get()) || !llvm::all_of(llvm::drop_begin(sums), takesItOnce))
      return false;
  }
  return true;
}

void IterationBackward::reverseInOrder(Operation *op) {
  const Values adjoints = adjointsOf(op->getResults());
  const bool isLoop = !isa<scf::IfOp>(op);
  const auto sweepBlock = [&](Block &block) {
    if (isLoop && &block != &bodyOf(op))
      return;
    // The next trip goes on from where this one has ended.
    const Recomputation::Shelf atEnd =
        again.makeShelf({isLoop ? again.wanted.arrays : decltype(again.wanted.arrays)()});
    again.save(atEnd, code.i32(0));
    const int64_t changes = again.changes;
    sweep(block, adjoints);
    if (again.changes != changes)
      again.restore(atEnd, code.i32(0));
  };
  again.repeat(op, [&](Block &block) { recompute(block); }, sweepBlock);
  for (const auto [init, adjoint] : llvm::zip(isLoop ? initsOf(op) : ValueRange(), adjoints))
    contribute(init, adjoint);
}

Value IterationBackward::countTrips(Operation *op) {
  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop || !isOneInteger(loop.getStep()))
    return tripCounts.at(op);
  const Value first = valueOf(loop.getLowerBound());
  return code.convert(code.subtract(code.make<arith::MaxSIOp>(valueOf(loop.getUpperBound()), first), first),
                      code.getI32Type());
}

void IterationBackward::inTrips(Operation *op, Value first, Value end, function_ref<void()> body) {
  if (auto near = dyn_cast<NearOp>(op)) {
    // A search cannot start in the middle, so it runs whole and skips the other trips.
    const Local trips = code.declare(code.i32(0));
    auto search =
        NearOp::create(code, TypeRange(), near.getField(), valuesOf(near.getAt()), valueOf(near.getRadius()),
                       valuesOf(near.getPeriod()), ValueRange(), Value());
    const OpBuilder::InsertionGuard guard(code);
    const ValueRange given = near.getBody()->getArguments().drop_back(near.getNumResults());
    Block *block = code.createBlock(&search.getRegion(), {}, given.getTypes(),
                                    SmallVector<Location>(given.size(), code.getLoc()));
    primal.map(given, block->getArguments());
    code.setInsertionPoint(YieldOp::create(code));
    const Value trip = code.count(trips);
    code.ifThen(
        end ? code.both(code.compare(IntTest::sge, trip, first), code.compare(IntTest::slt, trip, end))
            : code.compare(IntTest::eq, trip, first),
        body);
    return;
  }
  const auto inTrip = [&](Value trip) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      primal.map(loop.getInductionVar(), code.add(valueOf(loop.getLowerBound()),
                                                  code.multiply(code.convert(trip, loop.getStep().getType()),
                                                                valueOf(loop.getStep()))));
    body();
  };
  end ? code.forRange(first, end, inTrip) : inTrip(first);
}

void IterationBackward::mapCarried(Operation *loop, ArrayRef<Local> carried) {
  for (const auto [argument, local] : llvm::zip(carriedIn(loop), carried))
    primal.map(argument, code.get(local));
}

void IterationBackward::advance(Operation *loop, ArrayRef<Local> carried) {
  mapCarried(loop, carried);
  again.run(bodyOf(loop));
  for (const auto [local, next] : llvm::zip(carried, bodyOf(loop).getTerminator()->getOperands()))
    code.set(local, valueOf(next));
}

void IterationBackward::reverseFromLastTrip(Operation *loop) {
  SmallVector<Local> carried;
  for (const Value init : initsOf(loop))
    carried.push_back(code.declare(valueOf(init)));
  const States trips(code, again, carried, kSlots);

  // Blocks are counted back from the end, so that all lanes come to a new one at once.
  const Value count = countTrips(loop), one = code.i32(1), last = code.i32(trips.slots() - 1);
  const Value shift = code.i32(std::countr_zero(uint64_t(trips.slots())));
  const auto firstOf = [&](Value block) {
    const Value spare = code.make<arith::AndIOp>(code.subtract(code.i32(0), count), last);
    return code.make<arith::MaxSIOp>(code.subtract(code.make<arith::ShLIOp>(block, shift), spare),
                                     code.i32(0));
  };
  std::optional<Bisection> blocks;
  if (const auto known = getConstantIntValue(count); !known || *known > trips.slots())
    blocks.emplace(code, again, carried, kSlots);

  reverseTrips(loop, count, [&](Value wanted, Value done, function_ref<void()> sweepBody) {
    const Value slot = code.make<arith::AndIOp>(done, last);
    code.ifThen(code.isZero(slot), [&] {
      const Value block = code.make<arith::ShRSIOp>(wanted, shift), first = firstOf(block);
      if (blocks)
        blocks->goTo(block, [&](Value from, Value to) {
          inTrips(loop, firstOf(from), firstOf(to), [&] { advance(loop, carried); });
        });
      const Local free = code.declare(code.subtract(wanted, first));
      inTrips(loop, first, code.add(wanted, one), [&] {
        trips.save(code.get(free));
        code.addTo(free, code.i32(-1));
        advance(loop, carried);
      });
    });
    trips.restore(slot);
    inTrips(loop, wanted, nullptr, [&] {
      mapCarried(loop, carried);
      recompute(bodyOf(loop));
      sweepBody();
    });
  });
}

} // namespace mote::derivatives
