// Reads and writes of fields, and questions about sets and grids.
#include "compiler/analysis/Effects.h"
#include "compiler/lowering/cpu/Addresses.h"
#include "compiler/lowering/cpu/Lowerings.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace mote::lowering {

static bool isSparse(Function &f, Owner owner) {
  return owner.kind == Owner::Kind::Grid && !f.layout.grid(owner).levelSides.empty();
}

static Value globalAddress(Function &f, const ColumnPlace &place) {
  return f.at(f.workerMember(f.pointerType(), MOTE_MEMBER(Worker, globals)), place.offset);
}

static Address ownCell(Function &f, const ColumnPlace &place) {
  const Batch &batch = *f.batch;
  if (!batch.block)
    return rowAddress(f, place, {batch.indices, nullptr});
  const Value column = f.at(batch.block, place.offset * f.layout.grid(place.owner).planeCells);
  return {f.at(column, f.multiply(batch.first, place.bytes)), nullptr, /*contiguous=*/true};
}

static Address addressOf(Function &f, FieldAccess access, const ColumnPlace &place, Value mask) {
  const bool isSet = place.owner.kind == Owner::Kind::Set;
  if (place.owner.kind == Owner::Kind::Globals)
    return {globalAddress(f, place)};
  if (isThroughElement(access, f.schema))
    return isSet ? ownParticle(f, place) : ownCell(f, place);
  if (isSet)
    return particleAddress(f, place, findSlots(f, place.owner, access.getIndices().front(), mask));
  const Cell cell = applyBoundary(f, f.layout.grid(place.owner), access.getIndices());
  if (isSparse(f, place.owner))
    return isa<StoreOp>(*access) ? activatedAddress(f, place, cell, mask) : cellAddress(f, place, cell, mask);
  const bool isRow =
      access->hasAttr(kConsecutiveAttribute) && cell.indices.back() == access.getIndices().back();
  return isRow ? rowAddress(f, place, cell) : cellAddress(f, place, cell, mask);
}

/// Away from the ends of a row, a grid that wraps or clamps is read like any other.
static Value loadWrappedRow(Function &f, LoadOp op, const ColumnPlace &place) {
  const abi::Grid &grid = f.layout.grid(place.owner);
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

Values lower(Function &f, LoadOp op) {
  const ColumnPlace place = f.layout.placeOf(columnOf(op));
  if (place.owner.kind == Owner::Kind::Globals)
    return {f.steady([&] { return f.load(op.getType(), globalAddress(f, place)); })};
  if (NearOp near = neighbourLoopOf(op, f.schema))
    return {
        f.load(op.getType(), f.at(f.neighbourRecords[near], f.target.searches[near].offsets[columnOf(op)]))};
  if (isSparse(f, place.owner) && !isThroughElement(op, f.schema))
    if (const Value nearby = loadNearbyCell(f, op, place))
      return {nearby};
  if (op->hasAttr(kConsecutiveAttribute) && place.owner.kind == Owner::Kind::Grid &&
      !isSparse(f, place.owner) && !isThroughElement(op, f.schema))
    if (const auto boundary = f.layout.grid(place.owner).boundary;
        boundary == abi::Boundary::Periodic || boundary == abi::Boundary::Clamp)
      return {loadWrappedRow(f, op, place)};
  return {loadFrom(f, addressOf(f, op, place, op.getMask()), op.getType(), op.getMask())};
}

void noteWritten(Function &f, const ColumnPlace &place) {
  if (place.owner.kind == Owner::Kind::Set) {
    const Value flags = f.setMember(place.owner, f.pointerType(), MOTE_MEMBER(SetView, written));
    f.store(f.integer(f.getI8Type(), 1), f.at(flags, place.column));
  } else if (place.owner.kind == Owner::Kind::Grid && !isSparse(f, place.owner)) {
    f.store(f.i64(1), f.at(f.gridView(place.owner), MOTE_MEMBER(GridView, writtenAnywhere)));
  }
}

static void queueScatter(Function &f, FieldAccess access, abi::Combiner combiner, Value value, Value mask) {
  const ColumnPlace place = f.layout.placeOf(columnOf(access));
  const bool toGrid = place.owner.kind == Owner::Kind::Grid;
  Values rows = access.getIndices();
  if (toGrid) {
    const abi::Grid &grid = f.layout.grid(place.owner);
    const Cell cell = applyBoundary(f, grid, rows);
    rows = isSparse(f, place.owner) ? cell.indices : Values{densePosition(f, grid, cell.indices)};
    mask = f.both(mask, cell.valid);
  } else {
    needSlots(f, place.owner);
  }
  // Lanes that all add to one element, as to a neighbour, need only one entry.
  if (lanesOf(rows) == 1 && lanesOf(mask) > 1 && combiner == abi::Combiner::Add) {
    value = vector::ReductionOp::create(f, vector::CombiningKind::ADD,
                                        f.select(mask, value, f.zero(value.getType())),
                                        arith::FastMathFlags::reassoc);
    mask = f.any(mask);
  }
  rows.push_back(value);
  auto &scatters = f.layout.description.scatters;
  scatters.push_back({toGrid, place.owner.number, place.column, combiner});
  f.loopDescription().queuesScatters = true;
  f.callService(MOTE_SERVICE(scatter),
                {f.i32(std::ssize(scatters) - 1), f.toBits(mask), f.packRows(rows, lanesOf(mask))});
}

Values lower(Function &f, StoreOp op) {
  const ColumnPlace place = f.layout.placeOf(columnOf(op));
  if (f.batch && !op.getOwn()) {
    queueScatter(f, op, abi::Combiner::Store, op.getValue(), op.getMask());
    return {};
  }
  storeTo(f, addressOf(f, op, place, op.getMask()), op.getValue(), op.getMask());
  if (!f.batch)
    noteWritten(f, place);
  return {};
}

Values lower(Function &f, AccumulateOp op) {
  queueScatter(f, op, static_cast<abi::Combiner>(op.getCombiner()), op.getValue(), op.getMask());
  return {};
}

Values lower(Function &f, ExistsOp op) {
  const Owner owner = f.layout.ownerOf(op.getOwnerAttr());
  if (owner.kind == Owner::Kind::Set)
    return {f.compare(IntTest::sge, findSlots(f, owner, op.getIndices().front(), op.getMask()), 0)};
  const int64_t lanes = lanesOf(op.getType());
  const Cell cell = applyBoundary(f, f.layout.grid(owner), op.getIndices());
  const Value inside = f.spread(cell.valid ? cell.valid : f.integer(f.getI1Type(), 1), lanes);
  if (!isSparse(f, owner))
    return {inside};
  const Value asked = f.toBits(f.both(op.getMask(), inside));
  return {
      f.fromBits(f.callService(MOTE_SERVICE(activeBlocks),
                               {f.i32(owner.number), asked, f.packRows(cell.indices, lanes)}, f.getI32Type()),
                 lanes)};
}

Values lower(Function &f, CountOp op) {
  const Owner owner = f.layout.ownerOf(op.getOwnerAttr());
  if (owner.kind == Owner::Kind::Set)
    return {f.setMember(owner, f.getI64Type(), MOTE_MEMBER(SetView, count))};
  return {f.callService(MOTE_SERVICE(countCells), f.i32(owner.number), f.getI64Type())};
}

Values lower(Function &f, NthOp op) {
  const Owner owner = f.layout.ownerOf(op.getOwnerAttr());
  const bool isGrid = owner.kind == Owner::Kind::Grid;
  if (!isGrid)
    needSlots(f, owner);
  const Value found = f.packRows({}, 1, /*spare=*/1);
  f.callService(MOTE_SERVICE(nth), {f.i32(isGrid), f.i32(owner.number), op.getPosition(), found});
  Values indices;
  for (int64_t axis = 0; axis < op->getNumResults(); ++axis)
    indices.push_back(f.load(f.getI32Type(), f.at(found, 4 * axis)));
  return indices;
}

Values lower(Function &f, ClearOp op) {
  FieldOp field = f.schema.field(op.getTargetAttr());
  const ColumnPlace first =
      field ? f.layout.placeOf(op.getTargetAttr(), 0) : ColumnPlace{f.layout.ownerOf(op.getTargetAttr())};
  f.callService(MOTE_SERVICE(clear),
                {f.i32(first.owner.number), f.i32(first.column), f.i32(field ? field.getEntryCount() : 0)});
  return {};
}

Values lower(Function &f, CopyOp op) {
  const ColumnPlace source = f.layout.placeOf(op.getSourceAttr(), 0);
  f.callService(MOTE_SERVICE(copy),
                {f.i32(source.owner.kind == Owner::Kind::Grid), f.i32(source.owner.number),
                 f.i32(source.column), f.i32(f.layout.placeOf(op.getTargetAttr(), 0).column),
                 f.i32(f.schema.field(op.getSourceAttr()).getEntryCount())});
  return {};
}

} // namespace mote::lowering
