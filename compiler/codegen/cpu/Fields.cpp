// Reads and writes of the fields of sets and grids.
#include "compiler/analysis/Effects.h"
#include "compiler/codegen/cpu/Addresses.h"
#include "compiler/codegen/cpu/CpuFunction.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace mote::codegen {

static Address ownCell(CpuFunction &f, const ColumnPlace &place) {
  const Batch &batch = *f.batch;
  if (!batch.block)
    return rowAddress(f, place, {batch.indices, nullptr});
  const Value column = f.at(batch.block, place.offset * f.memory.grid(place.owner).planeCells);
  return {f.at(column, f.multiply(batch.first, place.bytes)), nullptr, /*contiguous=*/true};
}

static Address addressOf(CpuFunction &f, FieldAccess access, const ColumnPlace &place, Value mask) {
  const bool isSet = place.owner.isSet();
  if (isThroughElement(access, f.schema))
    return isSet ? ownParticle(f, place) : ownCell(f, place);
  if (isSet)
    return particleAddress(f, place, f.findSlots(place.owner, access.getIndices().front(), mask));
  const Cell cell = applyBoundary(f, f.memory.grid(place.owner), access.getIndices());
  if (f.memory.isSparse(place.owner))
    return isa<StoreOp>(*access) ? activatedAddress(f, place, cell, mask) : cellAddress(f, place, cell, mask);
  const bool isRow =
      access->hasAttr(kConsecutiveAttribute) && cell.indices.back() == access.getIndices().back();
  return isRow ? rowAddress(f, place, cell) : cellAddress(f, place, cell, mask);
}

/// Away from the ends of a row, a grid that clamps is read like any other.
static Value loadClampedRow(CpuFunction &f, LoadOp op, const ColumnPlace &place) {
  const abi::Grid &grid = f.memory.grid(place.owner);
  const Value last = op.getIndices().back();
  const Value atEnd =
      f.negate(f.inRange(last, grid.origin.back(), grid.origin.back() + grid.shape.back() - 1));
  const auto read = [&](bool clamps) {
    Cell cell = applyBoundary(f, grid, op.getIndices());
    if (!clamps)
      cell.indices.back() = last;
    const Address address = clamps ? cellAddress(f, place, cell, op.getMask()) : rowAddress(f, place, cell);
    return Values{loadFrom(f, address, op.getType(), op.getMask())};
  };
  return f.choose(
      f.any(f.both(op.getMask(), atEnd)), [&] { return read(true); }, [&] { return read(false); })[0];
}

/// Lanes that pass the end of a periodic row go on at its start. The row must be as long as the batch.
static Value loadPeriodicRow(CpuFunction &f, LoadOp op, const ColumnPlace &place) {
  const abi::Grid &grid = f.memory.grid(place.owner);
  const int64_t lanes = lanesOf(op.getType());
  Values indices = llvm::map_to_vector(op.getIndices(), [&](Value index) { return f.lane(index, 0); });
  // Lane 0 may be idle, and lie just below the least index that a boundary can be applied to.
  Value &last = indices.back();
  last = f.select(f.compare(IntTest::slt, last, -kIndexLimit), f.add(last, grid.shape.back()), last);
  const Cell first = applyBoundary(f, grid, indices);
  const Address start = rowAddress(f, place, first);
  const Value cellsLeft = f.subtract(f.i32(grid.origin.back() + grid.shape.back()), first.indices.back());
  const auto read = [&](Value pointer, Value wanted) {
    return loadFrom(f, {pointer, wanted, /*contiguous=*/true}, op.getType(), op.getMask());
  };
  const auto readInTwo = [&] {
    const Value beforeEnd = f.compare(IntTest::slt, f.laneNumbers(f.getI32Type(), lanes), cellsLeft);
    return Values{f.select(beforeEnd, read(start.pointer, beforeEnd),
                           read(f.at(start.pointer, -grid.shape.back() * place.bytes), f.negate(beforeEnd)))};
  };
  return f.choose(f.compare(IntTest::slt, cellsLeft, lanes), readInTwo,
                  [&] { return Values{read(start.pointer, nullptr)}; })[0];
}

Values lower(CpuFunction &f, LoadOp op) {
  const ColumnPlace place = f.memory.placeOf(columnOf(op));
  if (f.memory.isSparse(place.owner) && !isThroughElement(op, f.schema))
    if (const Value nearby = loadNearbyCell(f, op, place))
      return {nearby};
  if (op->hasAttr(kConsecutiveAttribute) && place.owner.isGrid() && !f.memory.isSparse(place.owner) &&
      !isThroughElement(op, f.schema)) {
    const abi::Grid &grid = f.memory.grid(place.owner);
    if (grid.boundary == abi::Boundary::Periodic && grid.shape.back() >= lanesOf(op.getType()))
      return {loadPeriodicRow(f, op, place)};
    if (grid.boundary == abi::Boundary::Clamp)
      return {loadClampedRow(f, op, place)};
  }
  return {loadFrom(f, addressOf(f, op, place, op.getMask()), op.getType(), op.getMask())};
}

/// `terms` go to the access's column and those just before it.
static void queueScatter(CpuFunction &f, FieldAccess access, abi::Combiner combiner, ValueRange terms,
                         Value mask) {
  const ColumnPlace place = f.memory.placeOf(columnOf(access));
  Values rows = access.getIndices();
  if (place.owner.isGrid()) {
    const abi::Grid &grid = f.memory.grid(place.owner);
    const Cell cell = applyBoundary(f, grid, rows);
    rows = f.memory.isSparse(place.owner) ? cell.indices : Values{densePosition(f, grid, cell.indices)};
    mask = f.both(mask, cell.valid);
  } else {
    rows = {f.findSlots(place.owner, rows.front(), mask)};
    mask = f.both(mask, f.compare(IntTest::sge, rows.front(), 0));
  }
  // Lanes that all add to one element, as to a neighbour, need only one entry.
  const bool sumsLanes = lanesOf(rows) == 1 && lanesOf(mask) > 1 && combiner == abi::Combiner::Add;
  for (const Value term : terms)
    rows.push_back(sumsLanes ? vector::ReductionOp::create(f, vector::CombiningKind::ADD,
                                                           f.select(mask, term, f.zero(term.getType())),
                                                           arith::FastMathFlags::reassoc)
                                   .getResult()
                             : term);
  if (sumsLanes)
    mask = f.any(mask);
  auto &scatters = f.memory.description.scatters;
  const auto columns = static_cast<int>(terms.size());
  scatters.push_back({place.owner, place.column + 1 - columns, combiner, columns});
  f.loopDescription().queuesScatters = true;
  f.callService(MOTE_SERVICE(scatter),
                {f.i32(std::ssize(scatters) - 1), f.toBits(mask), f.packRows(rows, lanesOf(mask))});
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

Values lower(CpuFunction &f, StoreOp op) {
  const ColumnPlace place = f.memory.placeOf(columnOf(op));
  if (f.batch && !op.getOwn()) {
    queueScatter(f, op, abi::Combiner::Store, ValueRange{op.getValue()}, op.getMask());
    return {};
  }
  storeTo(f, addressOf(f, op, place, op.getMask()), op.getValue(), op.getMask());
  if (!f.batch && place.owner.isSet())
    f.noteWritten(place);
  else if (!f.batch && !f.memory.isSparse(place.owner))
    f.store(f.i64(1), f.at(f.gridView(place.owner), MOTE_MEMBER(GridView, writtenAnywhere)));
  return {};
}

Values lower(CpuFunction &f, AccumulateOp op) {
  f.heldTerms.push_back(op.getValue());
  if (f.heldTerms.size() == abi::Scatter::kMaxColumns || !isContinued(op))
    queueScatter(f, op, static_cast<abi::Combiner>(op.getCombiner()), std::exchange(f.heldTerms, {}),
                 op.getMask());
  return {};
}

} // namespace mote::codegen
