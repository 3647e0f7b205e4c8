// Contributions that bypass tiles go to an abi::ScatterQueue.
#include "compiler/codegen/cpu/Addresses.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace mote::codegen {

static Value targetOf(CpuFunction &f, FieldAccess access, const ColumnPlace &place, Value mask) {
  const auto onlyWhere = [&](Value valid, Value target) {
    return f.select(f.both(mask, valid), target, f.i64(abi::ScatterQueue::kNoTarget));
  };
  if (place.owner.isSet()) {
    const Value slots = f.findSlots(place.owner, access.getIndices().front(), mask);
    return onlyWhere(f.compare(IntTest::sge, slots, 0), f.resize(slots, 64));
  }
  const abi::Grid &grid = f.memory.grid(place.owner);
  const Cell cell = applyBoundary(f, grid, access.getIndices());
  if (!grid.isSparse())
    return onlyWhere(cell.valid, f.resize(densePosition(f, grid, cell.indices, offsetBits(grid)), 64));
  const auto asNumber = [&](Value pointer) -> Value {
    return LLVM::PtrToIntOp::create(f, withLanes(f.getI64Type(), lanesOf(pointer)), pointer);
  };
  const Value zeros = f.gridPointer(place.owner, MOTE_MEMBER(GridView, zeroBlock));
  const Value bytes = f.subtract(asNumber(activatedAddress(f, place, cell, mask).pointer),
                                 asNumber(entryOfCell(f, place, zeros, f.i64(0))));
  return onlyWhere(cell.valid, f.binary<arith::ShRSIOp>(bytes, llvm::Log2_64(place.bytes)));
}

void queueScatter(CpuFunction &f, FieldAccess access, abi::Combiner combiner, ValueRange terms, Value mask) {
  const ColumnPlace place = f.memory.placeOf(columnOf(access));
  Values values = terms;
  // Lanes that all add to one element need only one entry.
  if (lanesOf(access.getIndices()) == 1 && lanesOf(mask) > 1 && combiner == abi::Combiner::Add) {
    for (Value &value : values)
      value = vector::ReductionOp::create(f, vector::CombiningKind::ADD,
                                          f.select(mask, value, f.zero(value.getType())),
                                          arith::FastMathFlags::reassoc);
    mask = f.any(mask);
  }
  const Value targets = targetOf(f, access, place, mask);

  const auto columns = static_cast<int>(terms.size());
  const abi::Scatter scatter{place.owner, place.column + 1 - columns, combiner, columns};
  std::vector<abi::Scatter> &scatters = f.loopDescription().scatters;
  const int64_t number = llvm::find(scatters, scatter) - scatters.begin();
  if (number == std::ssize(scatters))
    scatters.push_back(scatter);

  const Value queue = f.at(f.workerMember(f.pointerType(), MOTE_MEMBER(Worker, queues)),
                           number * static_cast<int64_t>(sizeof(abi::ScatterQueue)));
  const Value counter = f.at(queue, MOTE_MEMBER(ScatterQueue, count)),
              count = f.load(f.getI64Type(), counter);
  const auto append = [&](Value value, int64_t array, int64_t bytes) {
    f.store(f.spread(value, lanesOf(targets)), f.at(f.at(queue, array), f.multiply(count, bytes)));
  };
  append(targets, MOTE_MEMBER(ScatterQueue, targets), sizeof(int64_t));
  constexpr int64_t kColumnBytes = sizeof(abi::ScatterQueue::values[0]);
  for (int column = 0; column < columns; ++column)
    append(values[column], MOTE_MEMBER(ScatterQueue, values) + column * kColumnBytes, place.bytes);
  const Value next = f.add(count, lanesOf(targets));
  f.store(next, counter);
  f.rarely(f.compare(IntTest::sge, next, abi::ScatterQueue::kFull),
           [&] { f.callService(MOTE_SERVICE(drainQueue), f.i32(number)); });
}

/// Whether the next thing to have an effect is the same `accumulate` on the field's next entry.
static bool isContinued(AccumulateOp op) {
  Operation *following = op->getNextNode();
  while (following && following->getNumRegions() == 0 && (isPure(following) || isa<LoadOp>(following)))
    following = following->getNextNode();
  auto next = dyn_cast_or_null<AccumulateOp>(following);
  return next && next.getFieldAttr() == op.getFieldAttr() && next.getEntry() == op.getEntry() + 1 &&
         next.getCombiner() == op.getCombiner() && next.getMask() == op.getMask() &&
         llvm::equal(next.getIndices(), op.getIndices());
}

Values lower(CpuFunction &f, AccumulateOp op) {
  f.heldTerms.push_back(op.getValue());
  if (f.heldTerms.size() == abi::kScatterColumns || !isContinued(op))
    queueScatter(f, op, static_cast<abi::Combiner>(op.getCombiner()), std::exchange(f.heldTerms, {}),
                 op.getMask());
  return {};
}

} // namespace mote::codegen
