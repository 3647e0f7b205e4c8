#include "compiler/codegen/cpu/Addresses.h"

#include "compiler/analysis/Indices.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mote::codegen {

static constexpr int64_t kPointerBytes = 8;

static Value laneMask(CpuFunction &f, Value mask, Value valid, int64_t lanes) {
  const Value wanted = f.both(mask, valid);
  return f.spread(wanted ? wanted : f.integer(f.getI1Type(), 1), lanes);
}

static Address asRun(const Address &address) {
  return {address.runStart, nullptr, /*contiguous=*/true, /*exclusive=*/true};
}

Value loadFrom(CpuFunction &f, const Address &address, Type type, Value mask) {
  if (address.isRun)
    return f.choose(
        address.isRun, [&] { return Values{loadFrom(f, asRun(address), type, mask)}; },
        [&] { return Values{loadFrom(f, {address.pointer}, type, mask)}; })[0];
  const int64_t lanes = lanesOf(type);
  if (address.contiguous && address.exclusive)
    return f.load(type, address.pointer);
  if (lanes == 1)
    return f.choose(
        address.valid, [&] { return Values{f.load(type, address.pointer)}; },
        [&] { return Values{f.zero(type)}; })[0];
  const Type stored = f.storedType(type);
  const Value wanted = laneMask(f, mask, address.valid, lanes), zero = f.zero(stored);
  if (address.contiguous)
    return f.fromStored(LLVM::MaskedLoadOp::create(f, stored, address.pointer, wanted, zero, kAlignment),
                        type);
  const Value pointers = f.at(address.pointer, f.zero(withLanes(f.getI64Type(), lanes)));
  return f.fromStored(LLVM::masked_gather::create(f, stored, pointers, wanted, zero, kAlignment), type);
}

void storeTo(CpuFunction &f, const Address &address, Value value, Value mask) {
  if (address.isRun) {
    f.when(address.isRun, [&] { storeTo(f, asRun(address), value, mask); });
    return f.when(f.negate(address.isRun), [&] { storeTo(f, {address.pointer}, value, mask); });
  }
  if (!mask)
    return f.when(address.valid, [&] { f.store(value, address.pointer); });
  const int64_t lanes = lanesOf(mask);
  value = f.spread(value, lanes);
  if (address.contiguous && address.exclusive) {
    // Masked stores are slow on some processors, and block forwarding to later loads on most.
    if (mask != f.loop.op.body().getArguments().back())
      value = f.select(mask, value, f.load(value.getType(), address.pointer));
    return f.store(value, address.pointer);
  }
  const Value wanted = laneMask(f, mask, address.valid, lanes);
  if (address.contiguous)
    LLVM::MaskedStoreOp::create(f, f.toStored(value), address.pointer, wanted, kAlignment);
  else
    LLVM::masked_scatter::create(f, f.toStored(value),
                                 f.at(address.pointer, f.zero(withLanes(f.getI64Type(), lanes))), wanted,
                                 kAlignment);
}

static Value slotAddress(CpuFunction &f, const ColumnPlace &place, Value chunk, Value lane) {
  const abi::Set &set = f.memory.set(place.owner);
  const Value data = f.setMember(place.owner, f.pointerType(), MOTE_MEMBER(SetView, data));
  chunk = f.resize(chunk, 64);
  lane = f.resize(lane, 64);
  if (set.layout == abi::SetLayout::Aosoa) {
    const Value start = f.at(data, f.multiply(chunk, abi::kChunkLanes * set.record.recordBytes));
    return f.at(f.at(start, f.multiply(lane, place.bytes)), place.offset * abi::kChunkLanes);
  }
  const Value slot = f.add(f.multiply(chunk, abi::kChunkLanes), lane);
  if (set.layout == abi::SetLayout::Aos)
    return f.at(f.at(data, f.multiply(slot, set.record.recordBytes)), place.offset);
  const Value capacity = f.setMember(place.owner, f.getI64Type(), MOTE_MEMBER(SetView, capacity));
  return f.at(f.at(data, f.multiply(capacity, place.offset)), f.multiply(slot, place.bytes));
}

Value chunkAddress(CpuFunction &f, const ColumnPlace &place, Value chunk) {
  return slotAddress(f, place, chunk, f.i64(0));
}

Address particleAddress(CpuFunction &f, const ColumnPlace &place, Value slots) {
  return {slotAddress(f, place, f.divide(slots, abi::kChunkLanes), f.remainder(slots, abi::kChunkLanes)),
          f.compare(IntTest::sge, slots, 0)};
}

static Value nthSlotAt(CpuFunction &f, abi::OwnerId set, Value position) {
  return f.at(f.setMember(set, f.pointerType(), MOTE_MEMBER(SetView, slots)),
              f.multiply(f.resize(position, 64), sizeof(int32_t)));
}

Values lowerNthParticle(CpuFunction &f, NthOp op) {
  const abi::OwnerId set = f.memory.ownerOf(op.getOwnerAttr());
  const Value ids = f.setMember(set, f.pointerType(), MOTE_MEMBER(SetView, ids));
  const Value id =
      f.load(op->getResult(0).getType(), f.at(ids, f.multiply(op.getPosition(), sizeof(abi::Id))));
  // Without a sign bit, the slot needs no test of whether it exists.
  f.knownSlots[{set.number, id}] =
      f.binary<arith::AndIOp>(f.load(f.getI32Type(), nthSlotAt(f, set, op.getPosition())), INT32_MAX);
  return {id};
}

Value CpuFunction::findSlots(abi::OwnerId set, Value ids, Value mask) {
  const auto ask = [&] { return Values{HostFunction::findSlots(set, ids, mask)}; };
  if (!batch)
    return ask()[0];
  if (const Value known = knownSlots.lookup({set.number, ids}))
    return known;
  const Type idType = getElementTypeOrSelf(ids);
  const Value idCount = setMember(set, idType, MOTE_MEMBER(SetView, idCount));
  const auto lookUp = [&] {
    const Value position = subtract(ids, setMember(set, idType, MOTE_MEMBER(SetView, firstId)));
    const Address slot{nthSlotAt(*this, set, position), compare(IntTest::ult, position, idCount)};
    const Value follows =
        compare(IntTest::ne, setMember(set, getI64Type(), MOTE_MEMBER(SetView, slotsFollowIds)), 0);
    const Value slots = choose(
        follows, [&] { return Values{resize(position, 32)}; },
        [&] { return Values{loadFrom(*this, slot, withLanes(getI32Type(), lanesOf(ids)), nullptr)}; })[0];
    return Values{select(slot.valid, slots, spread(i32(-1), lanesOf(ids)))};
  };
  return remember(LookUp::Slot, set.number, ids, lookUpMask(ids, mask),
                  [&] { return choose(compare(IntTest::ne, idCount, 0), lookUp, ask)[0]; });
}

Address ownParticle(CpuFunction &f, const ColumnPlace &place) {
  const Batch &batch = *f.batch;
  if (batch.slots)
    return {.pointer = particleAddress(f, place, batch.slots).pointer,
            .isRun = batch.slotsAreRun,
            .runStart = particleAddress(f, place, f.lane(batch.slots, 0)).pointer};
  if (f.memory.set(place.owner).layout == abi::SetLayout::Aos)
    return {slotAddress(f, place, batch.chunk,
                        f.add(batch.firstLane, f.laneNumbers(f.getI64Type(), batch.lanes)))};
  return {slotAddress(f, place, batch.chunk, batch.firstLane), nullptr, /*contiguous=*/true,
          /*exclusive=*/true};
}

static Value gridData(CpuFunction &f, abi::OwnerId grid) {
  return f.gridPointer(grid, MOTE_MEMBER(GridView, data));
}

/// Where a dense grid would start, if the column's field had never been swapped.
static Value denseStorage(CpuFunction &f, const ColumnPlace &place) {
  const Value data = gridData(f, place.owner);
  if (place.swappedAt < 0)
    return data;
  const abi::Grid &grid = f.memory.grid(place.owner);
  const Value now =
      f.loadSteady(f.getI64Type(), f.gridPointer(place.owner, MOTE_MEMBER(GridView, planeOffsets)),
                   int64_t{8} * place.swappedAt);
  return f.at(data, f.subtract(now, planeBytes(f, grid, grid.record.columns[place.swappedAt].offset)));
}

unsigned offsetBits(const abi::Grid &grid, int64_t entryBytes) {
  return !grid.isResizable() && llvm::isInt<32>(grid.planeCells * entryBytes) ? 32 : 64;
}

std::optional<int64_t> offsetFromElement(CpuFunction &f, size_t axis, Value index) {
  if (!f.batch || axis >= f.batch->indices.size())
    return std::nullopt;
  if (index == f.batch->indices[axis])
    return 0;
  const SplitIndex split = Indices().split(index);
  const bool isOffset = split.anchor == Terms{{f.loop.op.element()[axis]}} && split.offset.empty() &&
                        llvm::isInt<20>(split.constant);
  return isOffset ? std::optional(split.constant) : std::nullopt;
}

Address rowAddress(CpuFunction &f, const ColumnPlace &place, const Cell &cell) {
  // Keeping the row, the batch's place in it and the constants apart lets accesses share their registers.
  const abi::Grid &grid = f.memory.grid(place.owner);
  Value row = f.i64(0), along;
  Value constant = planeBytes(f, grid, place.offset);
  for (auto [axis, index] : llvm::enumerate(cell.indices)) {
    const auto offset =
        f.batch && !f.batch->firstIndices.empty() ? offsetFromElement(f, axis, index) : std::nullopt;
    const Value step = f.multiply(strideOf(f, grid, axis, 64), place.bytes);
    along = f.multiply(offset ? f.batch->firstIndices[axis] : f.resize(f.lane(index, 0), 64), step);
    constant =
        f.add(constant, f.multiply(f.subtract(f.i64(offset.value_or(0)), originOf(f, grid, axis, 64)), step));
    if (axis + 1 < cell.indices.size())
      row = f.add(row, along);
  }
  return {f.at(f.at(f.at(denseStorage(f, place), row), along), constant), cell.valid, /*contiguous=*/true};
}

void prefetch(CpuFunction &f, Value address) {
  LLVM::Prefetch::create(f, address, /*rw=*/0, /*hint=*/3, /*cache=*/1);
}

/// Unsigned indices from a multiple of the span of the root's children.
static Values fromRoot(CpuFunction &f, const abi::Grid &grid, const Cell &cell) {
  const int64_t span = llvm::product_of(grid.levelSides);
  Values relative;
  for (auto [index, origin] : llvm::zip(cell.indices, grid.rootOrigin))
    relative.push_back(f.subtract(
        index, grid.rootShape.empty() ? -llvm::divideCeilSigned(kIndexLimit, span) * span : origin));
  return relative;
}

/// The row-major position, in a node of `side` children per axis, of the child of `span` cells per axis.
static Value childPosition(CpuFunction &f, ValueRange relative, int64_t span, int64_t side) {
  Value position = f.i32(0);
  for (const Value index : relative)
    position = f.add(f.multiply(position, side), f.remainder(f.divide(index, span), side));
  return position;
}

static Value askForNodes(CpuFunction &f, int64_t service, abi::OwnerId grid, const Cell &cell, Value mask) {
  const int64_t lanes = std::max(lanesOf(cell.indices), lanesOf(mask));
  const Value rows = f.packRows(cell.indices, lanes, /*spare=*/1),
              nodes = f.row(rows, std::ssize(cell.indices));
  const Value wanted = f.both(mask, cell.valid);
  f.callService(service,
                {f.i32(grid.number), f.toBits(wanted ? f.spread(wanted, lanes) : wanted), rows, nodes});
  return f.load(withLanes(f.pointerType(), lanes), nodes);
}

Value findBlock(CpuFunction &f, abi::OwnerId owner, const Cell &cell, Value mask) {
  const abi::Grid &grid = f.memory.grid(owner);
  const Values relative = fromRoot(f, grid, cell);
  const auto child = [&](Value table, Value position) {
    // Addresses are read as integers, which have a zero for the lanes that are left out.
    const Address entry{f.at(table, f.multiply(f.resize(position, 64), kPointerBytes)), cell.valid};
    const Value bits = loadFrom(f, entry, withLanes(f.getI64Type(), lanesOf(relative)), mask);
    return LLVM::IntToPtrOp::create(f, withLanes(f.pointerType(), lanesOf(relative)), bits);
  };
  int64_t span = llvm::product_of(grid.levelSides);
  Value node;
  if (grid.rootShape.empty()) {
    node = askForNodes(f, MOTE_SERVICE(findRoots), owner, cell, mask);
  } else {
    Value position = f.i32(0);
    for (auto [index, size] : llvm::zip(relative, grid.rootShape))
      position = f.add(f.multiply(position, size), f.divide(index, span));
    node = child(gridData(f, owner), position);
  }
  for (const int64_t side : ArrayRef(grid.levelSides).drop_back()) {
    span /= side;
    node = child(node, childPosition(f, relative, span, side));
  }
  return node;
}

static Address inBlock(CpuFunction &f, const ColumnPlace &place, const Cell &cell, Value block) {
  const abi::Grid &grid = f.memory.grid(place.owner);
  return {entryOfCell(f, place, block, childPosition(f, fromRoot(f, grid, cell), 1, grid.levelSides.back())),
          cell.valid};
}

Address cellAddress(CpuFunction &f, const ColumnPlace &place, const Cell &cell, Value mask) {
  const abi::Grid &grid = f.memory.grid(place.owner);
  if (!grid.isSparse()) {
    const Value position =
        densePosition(f, grid, cell.indices, lanesOf(cell.indices) > 1 ? offsetBits(grid) : 64);
    return {f.at(entryOfCell(f, place, denseStorage(f, place), f.i64(0)), f.multiply(position, place.bytes)),
            cell.valid};
  }
  mask = lookUpMask(cell.indices, mask);
  const auto find = [&] { return findBlock(f, place.owner, cell, mask); };
  return inBlock(f, place, cell,
                 f.remember(Function::LookUp::Block, place.owner.number, cell.indices, mask, find));
}

Address activatedAddress(CpuFunction &f, const ColumnPlace &place, const Cell &cell, Value mask) {
  const auto activate = [&] { return askForNodes(f, MOTE_SERVICE(activate), place.owner, cell, mask); };
  return inBlock(
      f, place, cell,
      f.remember(Function::LookUp::ActivatedBlock, place.owner.number, cell.indices, mask, activate));
}

} // namespace mote::codegen
