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

/// Away from the ends of a row, a grid that wraps or clamps is read like any other.
static Value loadWrappedRow(CpuFunction &f, LoadOp op, const ColumnPlace &place) {
  const abi::Grid &grid = f.memory.grid(place.owner);
  const Value last = op.getIndices().back();
  const Value atEnd =
      f.negate(f.inRange(last, grid.origin.back(), grid.origin.back() + grid.shape.back() - 1));
  const auto read = [&](bool wraps) {
    Cell cell = applyBoundary(f, grid, op.getIndices());
    if (!wraps)
      cell.indices.back() = last;
    const Address address = wraps ? cellAddress(f, place, cell, op.getMask()) : rowAddress(f, place, cell);
    return Values{loadFrom(f, address, op.getType(), op.getMask())};
  };
  return f.choose(
      f.any(f.both(op.getMask(), atEnd)), [&] { return read(true); }, [&] { return read(false); })[0];
}

Values lower(CpuFunction &f, LoadOp op) {
  const ColumnPlace place = f.memory.placeOf(columnOf(op));
  if (f.memory.isSparse(place.owner) && !isThroughElement(op, f.schema))
    if (const Value nearby = loadNearbyCell(f, op, place))
      return {nearby};
  if (op->hasAttr(kConsecutiveAttribute) && place.owner.isGrid() && !f.memory.isSparse(place.owner) &&
      !isThroughElement(op, f.schema))
    if (const auto boundary = f.memory.grid(place.owner).boundary;
        boundary == abi::Boundary::Periodic || boundary == abi::Boundary::Clamp)
      return {loadWrappedRow(f, op, place)};
  return {loadFrom(f, addressOf(f, op, place, op.getMask()), op.getType(), op.getMask())};
}

static void queueScatter(CpuFunction &f, FieldAccess access, abi::Combiner combiner, Value value,
                         Value mask) {
  const ColumnPlace place = f.memory.placeOf(columnOf(access));
  Values rows = access.getIndices();
  if (place.owner.isGrid()) {
    const abi::Grid &grid = f.memory.grid(place.owner);
    const Cell cell = applyBoundary(f, grid, rows);
    rows = f.memory.isSparse(place.owner) ? cell.indices : Values{densePosition(f, grid, cell.indices)};
    mask = f.both(mask, cell.valid);
  }
  // Lanes that all add to one element, as to a neighbour, need only one entry.
  if (lanesOf(rows) == 1 && lanesOf(mask) > 1 && combiner == abi::Combiner::Add) {
    value = vector::ReductionOp::create(f, vector::CombiningKind::ADD,
                                        f.select(mask, value, f.zero(value.getType())),
                                        arith::FastMathFlags::reassoc);
    mask = f.any(mask);
  }
  rows.push_back(value);
  auto &scatters = f.memory.description.scatters;
  scatters.push_back({place.owner, place.column, combiner});
  f.loopDescription().queuesScatters = true;
  f.callService(MOTE_SERVICE(scatter),
                {f.i32(std::ssize(scatters) - 1), f.toBits(mask), f.packRows(rows, lanesOf(mask))});
}

Values lower(CpuFunction &f, StoreOp op) {
  const ColumnPlace place = f.memory.placeOf(columnOf(op));
  if (f.batch && !op.getOwn()) {
    queueScatter(f, op, abi::Combiner::Store, op.getValue(), op.getMask());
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
  queueScatter(f, op, static_cast<abi::Combiner>(op.getCombiner()), op.getValue(), op.getMask());
  return {};
}

} // namespace mote::codegen
