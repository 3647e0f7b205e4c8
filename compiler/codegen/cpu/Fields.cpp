// Reads and writes of the fields of sets and grids.
#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Indices.h"
#include "compiler/codegen/cpu/Addresses.h"
#include "compiler/codegen/cpu/CpuFunction.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::codegen {

static bool isInRecord(CpuFunction &f, FieldAccess access) {
  return f.schema.field(access.getFieldAttr())->hasAttr(kRecordsAttribute);
}

static Address ownCell(CpuFunction &f, const ColumnPlace &place) {
  const Batch &batch = *f.batch;
  if (!batch.block)
    return rowAddress(f, place, {batch.indices, nullptr});
  const Value column = f.at(batch.block, place.offset * f.memory.grid(place.owner).planeCells);
  return {f.at(column, f.multiply(batch.first, place.bytes)), nullptr, /*contiguous=*/true};
}

static Address alongRow(CpuFunction &f, FieldAccess access, const Address &address) {
  constexpr int64_t kBytesAhead = 320;
  if (f.unfetched.erase(columnOf(access)))
    prefetch(f, f.at(address.pointer, kBytesAhead));
  return address;
}

static Address addressOf(CpuFunction &f, FieldAccess access, const ColumnPlace &place, Value mask) {
  const bool isSet = place.owner.isSet();
  if (isThroughElement(access, f.schema))
    return isSet ? ownParticle(f, place) : alongRow(f, access, ownCell(f, place));
  if (isSet)
    return particleAddress(f, place, f.findSlots(place.owner, access.getIndices().front(), mask));
  const Cell cell = applyBoundary(f, f.memory.grid(place.owner), access.getIndices());
  if (f.memory.isSparse(place.owner))
    return isa<StoreOp>(*access) ? activatedAddress(f, place, cell, mask) : cellAddress(f, place, cell, mask);
  const bool isRow =
      access->hasAttr(kConsecutiveAttribute) && cell.indices.back() == access.getIndices().back();
  return isRow ? alongRow(f, access, rowAddress(f, place, cell)) : cellAddress(f, place, cell, mask);
}

/// Reads along a row of a grid that wraps or clamps. The lanes beyond each end get a load of their own.
static Value loadFoldedRow(CpuFunction &f, LoadOp op, const ColumnPlace &place) {
  const abi::Grid &grid = f.memory.grid(place.owner);
  const size_t axis = grid.shape.size() - 1;
  const Value length = sizeOf(f, grid, axis, 64), first = originOf(f, grid, axis, 32),
              last = lastIndexOf(f, grid, axis, 32);
  const Value index = op.getIndices().back();
  const auto staysNear = [&](int64_t before, int64_t after) {
    return !grid.isResizable() &&
           Indices::staysWithin(
               index, std::max<int64_t>(grid.origin[axis] - before, INT32_MIN),
               std::min<int64_t>(grid.origin[axis] + grid.shape[axis] - 1 + after, INT32_MAX));
  };
  const auto rowFrom = [&](Value start) {
    Cell cell = applyBoundary(f, grid, op.getIndices().drop_back());
    cell.indices.push_back(start);
    return rowAddress(f, place, cell);
  };
  const bool wraps = grid.boundary(axis) == abi::Boundary::Periodic;
  const auto readInParts = [&] {
    // abi::GridView lets this much beyond any row be read.
    constexpr int64_t kSlackBytes = 64, kAnyDistance = int64_t{1} << 32;
    const int64_t slack = kSlackBytes / place.bytes;
    const Address row = alongRow(f, op, rowFrom(index));
    Value values = loadFrom(f, row, op.getType(),
                            staysNear(slack, slack) ? op.getMask()
                                                    : f.both(op.getMask(), isInside(f, grid, axis, index)));
    const auto readBeyond = [&](IntTest side, Value end, int64_t turns) {
      const Value beyond = f.both(op.getMask(), f.compare(side, index, end));
      const Address turned{f.at(row.pointer, f.multiply(length, turns * place.bytes)), row.valid,
                           /*contiguous=*/true};
      values = f.select(beyond,
                        wraps ? loadFrom(f, turned, op.getType(), beyond)
                              : loadFrom(f, rowFrom(end), withLanes(op.getType(), 1), nullptr),
                        values);
    };
    if (!staysNear(0, kAnyDistance))
      readBeyond(IntTest::slt, first, 1);
    if (!staysNear(kAnyDistance, 0))
      readBeyond(IntTest::sgt, last, -1);
    return Values{values};
  };
  if (!wraps || staysNear(grid.shape[axis], grid.shape[axis]))
    return readInParts()[0];
  const auto gather = [&] {
    const Address address = cellAddress(f, place, applyBoundary(f, grid, op.getIndices()), op.getMask());
    return Values{loadFrom(f, address, op.getType(), op.getMask())};
  };
  const Value fromNearest = f.subtract(f.resize(index, 64), f.subtract(originOf(f, grid, axis, 64), length));
  const Value isFar = f.compare(IntTest::uge, fromNearest, f.multiply(length, 3));
  return f.choose(f.unlikely(f.any(f.both(op.getMask(), isFar))), gather, readInParts)[0];
}

Values lower(CpuFunction &f, LoadOp op) {
  if (isInRecord(f, op))
    return {loadFromRecord(f, op)};
  const ColumnPlace place = f.memory.placeOf(columnOf(op));
  if (f.memory.isSparse(place.owner) && !isThroughElement(op, f.schema))
    if (const Value nearby = loadNearbyCell(f, op, place))
      return {nearby};
  if (op->hasAttr(kConsecutiveAttribute) && place.owner.isGrid() && !f.memory.isSparse(place.owner) &&
      !isThroughElement(op, f.schema)) {
    const abi::Grid &grid = f.memory.grid(place.owner);
    if (grid.folds(grid.shape.size() - 1) &&
        !staysInside(grid, grid.shape.size() - 1, op.getIndices().back()))
      return {loadFoldedRow(f, op, place)};
  }
  return {loadFrom(f, addressOf(f, op, place, op.getMask()), op.getType(), op.getMask())};
}

/// Whether a load would still give the same where the pick is.
static bool lastsUntil(LoadOp load, PickOp pick, const Effects &ofLoop, const Schema &schema) {
  if (!load.getOwn() || !ofLoop.ownWrites.contains(columnOf(load)))
    return true;
  Operation *end = load->getBlock()->findAncestorOpInBlock(*pick);
  return llvm::none_of(llvm::make_range(load->getIterator(), std::next(end->getIterator())),
                       [&](Operation &op) {
                         return (isa<StoreOp>(op) || op.getNumRegions() > 0) &&
                                effectsOf(&op, schema).ownWrites.contains(columnOf(load));
                       });
}

void findEntryPicks(CpuFunction &f, Block &body) {
  // Among fewer, choosing is as fast as a gather.
  constexpr size_t kLeastEntries = 6;
  if (collect<PickOp>(body.getParentOp()).empty())
    return;
  const Effects effects = effectsOf(body.getParentOp(), f.schema);
  body.walk([&](PickOp pick) {
    const auto loads =
        llvm::map_to_vector(pick.getValues(), [](Value value) { return value.getDefiningOp<LoadOp>(); });
    if (loads.size() < kLeastEntries || llvm::is_contained(loads, nullptr))
      return;
    LoadOp first = loads[0];
    const int64_t step = int64_t{LoadOp(loads[1]).getEntry()} - first.getEntry();
    const auto follows = [&](const auto &numbered) {
      LoadOp load = numbered.value();
      return load.getFieldAttr() == first.getFieldAttr() && load.getOwn() == first.getOwn() &&
             load.getMask() == first.getMask() && llvm::equal(load.getIndices(), first.getIndices()) &&
             load.getEntry() == first.getEntry() + step * static_cast<int64_t>(numbered.index()) &&
             lastsUntil(load, pick, effects, f.schema);
    };
    if (!first.getIndices().empty() && !searchThatFinds(first, f.schema) && !isInRecord(f, first) &&
        lanesOf(first.getType()) == lanesOf(pick.getType()) && llvm::all_of(llvm::enumerate(loads), follows))
      f.entryPicks[pick] = {first, step};
  });
}

static Value bytesBetweenEntries(CpuFunction &f, const ColumnPlace &place) {
  if (place.owner.isGrid())
    return planeBytes(f, f.memory.grid(place.owner), place.bytes);
  const abi::SetLayout layout = f.memory.set(place.owner).layout;
  if (layout == abi::SetLayout::Soa)
    return f.multiply(f.setMember(place.owner, f.getI64Type(), MOTE_MEMBER(SetView, capacity)), place.bytes);
  return f.i64(place.bytes * (layout == abi::SetLayout::Aosoa ? abi::kChunkLanes : 1));
}

Values lower(CpuFunction &f, PickOp op) {
  auto [first, step] = f.entryPicks.lookup(op);
  if (!first)
    return lower(static_cast<Function &>(f), op);
  const ColumnPlace place = f.memory.placeOf(columnOf(first));
  const Value position = f.select(f.compare(IntTest::ult, op.getPosition(), std::ssize(op.getValues())),
                                  op.getPosition(), f.i32(0));
  const Value shift = f.multiply(f.resize(position, 64), f.multiply(bytesBetweenEntries(f, place), step));
  Address address = addressOf(f, first, place, first.getMask());
  if (lanesOf(shift) > 1 && address.contiguous)
    address.pointer =
        f.at(address.pointer, f.multiply(f.laneNumbers(f.getI64Type(), lanesOf(shift)), place.bytes));
  if (lanesOf(shift) > 1)
    address = {address.pointer, address.valid};
  address.pointer = f.at(address.pointer, shift);
  address.runStart = address.isRun ? f.at(address.runStart, shift) : nullptr;
  return {loadFrom(f, address, op.getType(), first.getMask())};
}

Values lower(CpuFunction &f, StoreOp op) {
  if (isInRecord(f, op)) {
    storeToRecord(f, op);
    return {};
  }
  const ColumnPlace place = f.memory.placeOf(columnOf(op));
  if (f.batch && !op.getOwn()) {
    queueScatter(f, op, abi::Combiner::Store, ValueRange{op.getValue()}, op.getMask());
    return {};
  }
  storeTo(f, addressOf(f, op, place, op.getMask()), op.getValue(), op.getMask());
  if (!f.batch && place.owner.isSet()) {
    f.noteWritten(place);
  } else if (!f.batch && !f.memory.isSparse(place.owner)) {
    const auto [views, offset] = f.placeInView(place.owner, MOTE_MEMBER(GridView, writtenAnywhere));
    f.store(f.i64(1), f.at(views, offset));
  }
  return {};
}

} // namespace mote::codegen
