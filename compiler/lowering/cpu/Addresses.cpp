#include "compiler/lowering/cpu/Addresses.h"

#include "compiler/lowering/cpu/Offloader.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mote::lowering {

static constexpr uint32_t kAlignment = 4;
static constexpr int64_t kPointerBytes = 8;

static Value laneMask(Function &f, Value mask, Value valid, int64_t lanes) {
  const Value wanted = f.both(mask, valid);
  return f.spread(wanted ? wanted : f.integer(f.getI1Type(), 1), lanes);
}

static Address asRun(const Address &address) {
  return {address.runStart, nullptr, /*contiguous=*/true, /*exclusive=*/true};
}

Value loadFrom(Function &f, const Address &address, Type type, Value mask) {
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

void storeTo(Function &f, const Address &address, Value value, Value mask) {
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
    if (mask != f.batch->loop.body().getArguments().back())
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

/// In a parallel loop, builds a look-up once per block of code and list of operands.
static Value rememberLookUp(Function &f, const void *owner, ValueRange operands, Value mask,
                            llvm::function_ref<Value()> build) {
  if (!f.batch)
    return build();
  std::vector<const void *> key{f.getInsertionBlock(), owner, mask.getAsOpaquePointer()};
  for (const Value operand : operands)
    key.push_back(operand.getAsOpaquePointer());
  Value &found = f.lookUps[key];
  if (!found)
    found = build();
  return found;
}

static Value slotAddress(Function &f, const ColumnPlace &place, Value chunk, Value lane) {
  const abi::Set &set = f.layout.set(place.owner);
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

Value chunkAddress(Function &f, const ColumnPlace &place, Value chunk) {
  return slotAddress(f, place, chunk, f.i64(0));
}

Address particleAddress(Function &f, const ColumnPlace &place, Value slots) {
  return {slotAddress(f, place, f.divide(slots, abi::kChunkLanes), f.remainder(slots, abi::kChunkLanes)),
          f.compare(IntTest::sge, slots, 0)};
}

Address ownParticle(Function &f, const ColumnPlace &place) {
  const Batch &batch = *f.batch;
  if (batch.slots)
    return {.pointer = particleAddress(f, place, batch.slots).pointer,
            .isRun = batch.slotsAreRun,
            .runStart = particleAddress(f, place, f.lane(batch.slots, 0)).pointer};
  if (f.layout.set(place.owner).layout == abi::SetLayout::Aos)
    return {slotAddress(f, place, batch.chunk,
                        f.add(batch.firstLane, f.laneNumbers(f.getI64Type(), batch.lanes)))};
  return {slotAddress(f, place, batch.chunk, batch.firstLane), nullptr, /*contiguous=*/true,
          /*exclusive=*/true};
}

void needSlots(Function &f, Owner set) {
  if (f.batch && !llvm::is_contained(f.loopDescription().slotSets, set.number))
    f.loopDescription().slotSets.push_back(set.number);
}

/// A look-up with uniform operands is made once, in lane 0, whichever lanes are active.
static Value lookUpMask(ValueRange operands, Value mask) { return lanesOf(operands) > 1 ? mask : Value(); }

Value findSlots(Function &f, Owner set, Value ids, Value mask) {
  if (f.batch && f.target.offloader)
    return f.target.offloader->findSlot(f, set, ids);
  needSlots(f, set);
  mask = lookUpMask(ids, mask);
  return rememberLookUp(f, &f.layout.set(set), ids, mask, [&] {
    const Value rows = f.packRows(ids, lanesOf(ids));
    f.callService(MOTE_SERVICE(findSlots), {f.i32(set.number), f.toBits(mask), rows});
    return f.load(ids.getType(), rows);
  });
}

Value isInside(Function &f, const abi::Grid &grid, ValueRange indices) {
  Value inside;
  for (auto [axis, index] : llvm::enumerate(indices))
    inside = f.both(inside, grid.shape.empty() ? f.inRange(index, -kIndexLimit, kIndexLimit)
                                               : f.inRange(index, grid.origin[axis],
                                                           grid.origin[axis] + grid.shape[axis] - 1));
  return inside;
}

Cell applyBoundary(Function &f, const abi::Grid &grid, ValueRange indices) {
  if (grid.shape.empty() || grid.boundary == abi::Boundary::Error || grid.boundary == abi::Boundary::Zero)
    return {indices, isInside(f, grid, indices)};
  Cell cell;
  for (auto [index, origin, size] : llvm::zip(indices, grid.origin, grid.shape)) {
    if (grid.boundary == abi::Boundary::Clamp) {
      cell.indices.push_back(
          f.binary<arith::MinSIOp>(f.binary<arith::MaxSIOp>(index, origin), origin + size - 1));
    } else {
      // Whole periods lift every legal index to zero or more, where it still fits 32 bits unsigned.
      const int64_t lift = llvm::divideCeilSigned(kIndexLimit + origin, size) * size - origin;
      cell.indices.push_back(f.add(f.remainder(f.add(index, lift), size), origin));
    }
  }
  return cell;
}

Value densePosition(Function &f, const abi::Grid &grid, ValueRange indices) {
  Value position = f.i64(0);
  for (auto [index, origin, stride] : llvm::zip(indices, grid.origin, grid.strides))
    position = f.add(position, f.multiply(f.subtract(f.resize(index, 64), origin), stride));
  return position;
}

static Value gridData(Function &f, Owner grid) {
  const Value view = f.gridView(grid);
  return f.steady([&] { return f.load(f.pointerType(), f.at(view, MOTE_MEMBER(GridView, data))); });
}

static Value inColumn(Function &f, const ColumnPlace &place, Value storage, Value position) {
  const Value column = f.at(storage, place.offset * f.layout.grid(place.owner).planeCells);
  return f.at(column, f.multiply(f.resize(position, 64), place.bytes));
}

Address rowAddress(Function &f, const ColumnPlace &place, const Cell &cell) {
  const auto first = llvm::map_to_vector(cell.indices, [&](Value index) { return f.lane(index, 0); });
  const Value position = densePosition(f, f.layout.grid(place.owner), first);
  return {inColumn(f, place, gridData(f, place.owner), position), cell.valid, /*contiguous=*/true};
}

/// Unsigned indices from a multiple of the span of the root's children.
static Values fromRoot(Function &f, const abi::Grid &grid, const Cell &cell) {
  const int64_t span = llvm::product_of(grid.levelSides);
  Values relative;
  for (auto [index, origin] : llvm::zip(cell.indices, grid.rootOrigin))
    relative.push_back(f.subtract(
        index, grid.rootShape.empty() ? -llvm::divideCeilSigned(kIndexLimit, span) * span : origin));
  return relative;
}

/// The row-major position, in a node of `side` children per axis, of the child of `span` cells per axis.
static Value childPosition(Function &f, ValueRange relative, int64_t span, int64_t side) {
  Value position = f.i32(0);
  for (const Value index : relative)
    position = f.add(f.multiply(position, side), f.remainder(f.divide(index, span), side));
  return position;
}

static Value askForNodes(Function &f, int64_t service, Owner grid, const Cell &cell, Value mask) {
  const int64_t lanes = std::max(lanesOf(cell.indices), lanesOf(mask));
  const Value rows = f.packRows(cell.indices, lanes, /*spare=*/1),
              nodes = f.row(rows, std::ssize(cell.indices));
  const Value wanted = f.both(mask, cell.valid);
  f.callService(service,
                {f.i32(grid.number), f.toBits(wanted ? f.spread(wanted, lanes) : wanted), rows, nodes});
  return f.load(withLanes(f.pointerType(), lanes), nodes);
}

Value findBlock(Function &f, Owner owner, const Cell &cell, Value mask) {
  const abi::Grid &grid = f.layout.grid(owner);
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

static Address inBlock(Function &f, const ColumnPlace &place, const Cell &cell, Value block) {
  const abi::Grid &grid = f.layout.grid(place.owner);
  return {inColumn(f, place, block, childPosition(f, fromRoot(f, grid, cell), 1, grid.levelSides.back())),
          cell.valid};
}

Address cellAddress(Function &f, const ColumnPlace &place, const Cell &cell, Value mask) {
  const abi::Grid &grid = f.layout.grid(place.owner);
  if (grid.levelSides.empty())
    return {inColumn(f, place, gridData(f, place.owner), densePosition(f, grid, cell.indices)), cell.valid};
  mask = lookUpMask(cell.indices, mask);
  const auto find = [&] { return findBlock(f, place.owner, cell, mask); };
  return inBlock(f, place, cell, rememberLookUp(f, &grid, cell.indices, mask, find));
}

Address activatedAddress(Function &f, const ColumnPlace &place, const Cell &cell, Value mask) {
  const abi::Grid &grid = f.layout.grid(place.owner);
  const auto activate = [&] { return askForNodes(f, MOTE_SERVICE(activate), place.owner, cell, mask); };
  // Reads that were looked up before may have found the block of zeros.
  std::erase_if(f.lookUps, [&](const auto &entry) { return entry.first[1] == &grid; });
  return inBlock(f, place, cell, rememberLookUp(f, &grid.levelSides, cell.indices, mask, activate));
}

} // namespace mote::lowering
