// Fields that hold a record per element. The record of cell or slot k starts k records into the field's
// memory, which for a set in chunks is that of the chunk.
#include "compiler/codegen/cpu/Addresses.h"
#include "compiler/codegen/cpu/RowShuffles.h"

using namespace mlir;

namespace mote::codegen {
namespace {

/// A pointer, and each lane's bytes from it. Lanes without an element get the first one's record.
struct RecordPlaces {
  Value base, offsets, valid;
};

RecordPlaces findRecords(CpuFunction &f, FieldAccess access, Value mask) {
  const ColumnPlace first = f.memory.placeOf(access.getFieldAttr(), 0);
  const int64_t bytes = first.bytes * f.schema.field(access.getFieldAttr()).getEntryCount();
  const auto orFirst = [&](Value valid, Value position) {
    return f.select(f.both(mask, valid), position, f.zero(position.getType()));
  };
  if (first.owner.isGrid()) {
    const abi::Grid &grid = f.memory.grid(first.owner);
    const Cell cell = applyBoundary(f, grid, access.getIndices());
    const Value position = densePosition(f, grid, cell.indices, offsetBits(grid, bytes));
    return {entryOfCell(f, first, f.gridPointer(first.owner, MOTE_MEMBER(GridView, data)), f.i64(0)),
            f.multiply(orFirst(cell.valid, position), bytes), cell.valid};
  }
  const Batch &batch = *f.batch;
  Value slots, valid;
  if (isa<StoreOp>(*access)) {
    slots = f.add(f.add(f.multiply(batch.chunk, abi::kChunkLanes), f.resize(batch.firstLane, 32)),
                  f.laneNumbers(f.getI32Type(), batch.lanes));
  } else {
    slots = f.findSlots(first.owner, access.getIndices().front(), mask);
    valid = f.compare(IntTest::sge, slots, 0);
  }
  slots = orFirst(valid, slots);
  const abi::Set &set = f.memory.set(first.owner);
  const int64_t laneBytes = set.layout == abi::SetLayout::Aos ? set.record.recordBytes : bytes;
  const int64_t chunkBytes =
      abi::kChunkLanes * (set.layout == abi::SetLayout::Soa ? bytes : set.record.recordBytes);
  const auto scaled = [&](Value number, int64_t by) { return f.multiply(f.resize(number, 64), by); };
  return {chunkAddress(f, first, f.i32(0)),
          f.add(scaled(f.divide(slots, abi::kChunkLanes), chunkBytes),
                scaled(f.remainder(slots, abi::kChunkLanes), laneBytes)),
          valid};
}

RowShuffles shufflesFor(CpuFunction &f, FieldOp field) {
  const bool isWide = field.getElementType().getIntOrFloatBitWidth() == 64;
  return {f, isWide ? Type(f.getF64Type()) : Type(f.getF32Type()), field.getEntryCount() / abi::kNodeColumns,
          abi::kNodeColumns};
}

/// Each lane's record. A scalar comes out of memory faster than out of a vector.
Values startsOf(CpuFunction &f, const RecordPlaces &places) {
  const int64_t lanes = f.batch->lanes;
  const Type type = withLanes(places.offsets.getType(), 1);
  const int64_t bytes = type.getIntOrFloatBitWidth() / 8;
  const Value spilled = f.allocate(lanes * bytes);
  f.store(f.spread(places.offsets, lanes), spilled);
  Values starts;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    const Value offset =
        LLVM::LoadOp::create(f, type, f.at(spilled, lane * bytes), kAlignment, /*isVolatile=*/lanes > 1);
    starts.push_back(f.at(places.base, f.resize(offset, 64)));
  }
  return starts;
}

} // namespace

Value loadFromRecord(CpuFunction &f, LoadOp op) {
  FieldOp field = f.schema.field(op.getFieldAttr());
  Values place(op.getIndices());
  place.push_back(op.getMask());
  Values &entries = f.loadedRecords[{f.getInsertionBlock(), field, place}];
  if (entries.empty()) {
    const RecordPlaces places = findRecords(f, op, op.getMask());
    const Values starts = startsOf(f, places);
    RowShuffles shuffles = shufflesFor(f, field);
    const Row row = shuffles.join([&](const Segment &segment, int64_t lane) {
      return f.at(starts[lane], segment.firstNode * shuffles.nodeBytes);
    });
    for (const Node &node : row)
      for (const Value bits : node)
        entries.push_back(f.select(places.valid, f.createOrFold<arith::BitcastOp>(op.getType(), bits),
                                   f.zero(op.getType())));
  }
  return entries[op.getEntry()];
}

void storeToRecord(CpuFunction &f, StoreOp op) {
  const RecordPlaces places = findRecords(f, op, op.getMask());
  const Value entry = f.at(places.base, op.getEntry() * f.memory.placeOf(columnOf(op)).bytes);
  storeTo(f, {f.at(entry, places.offsets), places.valid}, op.getValue(), op.getMask());
}

} // namespace mote::codegen
