// Reads and writes of global memory. runtime/abi/Gpu.h has the layouts.
#include "compiler/codegen/gpu/Lowerings.h"

using namespace mlir;

namespace mote::codegen {
namespace {

using ViewKind = abi::GpuView::Kind;

/// A null `valid` means that there is such an element.
struct Entry {
  Value pointer, valid;
};

Entry entryOfSlot(DeviceFunction &k, const ColumnPlace &place, Value slot, bool written) {
  constexpr int64_t kLanes = abi::gpu::kChunkParticles;
  const Value view = k.view({ViewKind::Set, place.owner.number, written});
  const Value chunk =
      k.at(k.member(view, k.pointerType(), MOTE_GPU_MEMBER(SetView, data)),
           k.multiply(k.divide(slot, kLanes), kLanes * k.memory.set(place.owner).record.recordBytes));
  return {k.at(k.at(chunk, k.multiply(k.remainder(slot, kLanes), place.bytes)), place.offset * kLanes)};
}

Value gridData(DeviceFunction &k, Value view) {
  return k.member(view, k.pointerType(), MOTE_GPU_MEMBER(GridView, data));
}

Value blockStart(DeviceFunction &k, const abi::Grid &grid, Value view, Value block) {
  return k.at(gridData(k, view), k.multiply(k.resize(block, 64), grid.planeCells * grid.record.recordBytes));
}

struct SparseCell {
  Value block, position;
};

/// A block's place along one axis, and an index within that block.
std::pair<Value, Value> splitIndex(DeviceFunction &k, int grid, Value index) {
  const int64_t side = k.memory.description.grids[grid].levelSides.back();
  // Whole blocks lift every index that has a cell to zero or more, where it still fits 32 bits unsigned.
  const int64_t lift = llvm::divideCeilSigned(kIndexLimit, side);
  const Value lifted = k.add(index, lift * side);
  return {k.subtract(k.divide(lifted, side), lift), k.remainder(lifted, side)};
}

Value searchTable(DeviceFunction &k, abi::GpuView wanted, Values place) {
  place.resize(abi::gpu::kMaxAxes, k.i32(0));
  place.insert(place.begin(), k.view(wanted));
  if (wanted.written)
    place.insert(place.begin(), k.launch);
  return k.callHelper(wanted.written ? "moteActivateBlock" : "moteFindBlock", place, k.getI32Type());
}

Value findBlock(DeviceFunction &k, abi::GpuView wanted, const Values &place) {
  const auto found = k.knownBlocks.find({wanted.kind, wanted.number});
  if (found == k.knownBlocks.end())
    return searchTable(k, wanted, place);
  const DeviceFunction::KnownBlocks &known = found->second;
  Value isKnown, number = k.i32(0);
  for (auto [along, low, size] : llvm::zip(place, known.low, known.size)) {
    const Value relative = k.subtract(along, low);
    isKnown = k.both(isKnown, k.compare(IntTest::ult, relative, size));
    number = k.add(k.multiply(number, size), relative);
  }
  const Value entry = k.at(known.slots, k.multiply(number, 4));
  const Value slot = k.choose(
      isKnown, [&] { return Values{k.loadAtomically(k.getI32Type(), entry)}; },
      [&] { return Values{k.i32(-1)}; })[0];
  const auto search = [&] {
    const Value searched = searchTable(k, wanted, place);
    if (wanted.written)
      k.when(k.both(isKnown, k.compare(IntTest::sge, searched, 0)),
             [&] { k.storeAtomically(searched, entry); });
    return Values{searched};
  };
  return k.choose(
      wanted.written ? k.compare(IntTest::sge, slot, 0) : isKnown, [&] { return Values{slot}; }, search)[0];
}

SparseCell findSparseCell(DeviceFunction &k, abi::GpuView wanted, ValueRange indices, const Cell &cell) {
  const int64_t side = k.memory.description.grids[wanted.number].levelSides.back();
  Values place;
  Value position = k.i32(0);
  for (const Value index : cell.indices) {
    const auto [along, within] = splitIndex(k, wanted.number, index);
    place.push_back(along);
    position = k.add(k.multiply(position, side), within);
  }
  const auto lookUp = [&] { return Values{findBlock(k, wanted, place)}; };
  using LookUp = Function::LookUp;
  const LookUp kind = wanted.written                  ? LookUp::ActivatedBlock
                      : wanted.kind == ViewKind::Grid ? LookUp::Block
                                                      : LookUp::BlockBeforeLoop;
  return {k.remember(kind, wanted.number, indices, nullptr,
                     [&] { return k.choose(cell.valid, lookUp, [&] { return Values{k.i32(-1)}; })[0]; }),
          position};
}

/// See abi::gpu::GridView.
void flagBlock(DeviceFunction &k, const abi::Grid &grid, Value view, const Cell &cell) {
  const int64_t side = abi::binSide(int(grid.origin.size()));
  k.when(cell.valid, [&] {
    Value block = k.i64(0);
    for (auto [axis, index] : llvm::enumerate(cell.indices))
      block = k.add(k.multiply(block, k.divide(k.add(sizeOf(k, grid, axis, 64), side - 1), side)),
                    k.divide(k.subtract(k.resize(index, 64), originOf(k, grid, axis, 64)), side));
    k.storeAligned(k.i32(1), k.at(k.member(view, k.pointerType(), MOTE_GPU_MEMBER(GridView, table)),
                                  k.multiply(block, 4)));
  });
}

StoredCell findCell(DeviceFunction &k, abi::GpuView wanted, ValueRange indices) {
  const abi::Grid &grid = k.memory.description.grids[wanted.number];
  const Cell cell = applyBoundary(k, grid, indices);
  if (!grid.isSparse() && wanted.written && k.plan.isForRanks)
    flagBlock(k, grid, k.view(wanted), cell);
  if (!grid.isSparse())
    return {gridData(k, k.view(wanted)), densePosition(k, grid, cell.indices), cell.valid};
  const auto [block, position] = findSparseCell(k, wanted, indices, cell);
  return {blockStart(k, grid, k.view(wanted), block), position, k.compare(IntTest::sge, block, 0)};
}

Entry entryIn(DeviceFunction &k, const ColumnPlace &place, const StoredCell &cell) {
  return {entryOfCell(k, place, cell.storage, cell.position), cell.valid};
}

Entry entryAt(DeviceFunction &k, ColumnAttr column, ValueRange indices, bool written) {
  const ColumnPlace place = k.memory.placeOf(column);
  if (place.owner.isSet()) {
    const Value slot = k.findSlots(place.owner, indices.front(), nullptr);
    return {entryOfSlot(k, place, k.resize(slot, 64), written).pointer, k.compare(IntTest::sge, slot, 0)};
  }
  const bool before = !written && k.plan.readsBefore.contains(column);
  return entryIn(
      k, place,
      findCell(k, {before ? ViewKind::GridBefore : ViewKind::Grid, place.owner.number, written}, indices));
}

Entry entryOf(DeviceFunction &k, FieldAccess access) {
  const bool written = !isa<LoadOp>(*access);
  if (!isThroughElement(access, k.schema))
    return entryAt(k, columnOf(access), access.getIndices(), written);
  const ColumnPlace place = k.memory.placeOf(columnOf(access));
  if (k.slot)
    return entryOfSlot(k, place, k.slot, written);
  k.view({ViewKind::Grid, place.owner.number, written});
  return entryIn(k, place, k.ownCell);
}

Value read(DeviceFunction &k, const Entry &address, Type type) {
  return k.choose(
      address.valid, [&] { return Values{k.loadAligned(type, address.pointer)}; },
      [&] { return Values{k.zero(type)}; })[0];
}

} // namespace

Value DeviceFunction::findSlots(abi::OwnerId set, Value id, Value) {
  return remember(LookUp::Slot, set.number, id, nullptr, [&] {
    return callHelper("moteFindSlot",
                      {view({.kind = ViewKind::Set, .number = set.number, .indexed = true}), resize(id, 64)},
                      getI32Type());
  });
}

void findBlocksAround(DeviceFunction &k, const SharedBlocks &blocks, ValueRange lowCell, Value mask) {
  const int grid = k.memory.ownerOf(cast<FlatSymbolRefAttr>(blocks.grid)).number;
  Values low, sizes;
  for (auto [index, size] : llvm::zip(lowCell, blocks.size)) {
    low.push_back(splitIndex(k, grid, index).first);
    sizes.push_back(k.i32(size));
  }
  for (const SharedTile &shared : k.plan.tiles.windows[blocks.window].tiles)
    for (const ColumnAttr column : shared.tile.getColumns()) {
      const bool before = !shared.tile.getAdds() && k.plan.readsBefore.contains(column);
      const ViewKind kind = before ? ViewKind::GridBefore : ViewKind::Grid;
      if (k.schema.ownerOf(column.getField()) != blocks.grid || k.knownBlocks.contains({kind, grid}))
        continue;
      const Value slots = k.sharedMemory(blocks.byteOffset + (before ? 4 * blocks.count : 0));
      k.when(k.both(mask, k.compare(IntTest::ult, k.thread, blocks.count)), [&] {
        Values place = unflatten(k, k.thread, sizes);
        for (auto [along, first] : llvm::zip(place, low))
          along = k.add(along, first);
        k.storeAligned(searchTable(k, {kind, grid}, place), k.at(slots, k.multiply(k.thread, 4)));
      });
      k.knownBlocks[{kind, grid}] = {slots, low, blocks.size};
    }
}

Value ownId(DeviceFunction &k) {
  const abi::OwnerId set = k.memory.ownerOf(cast<ForParticlesOp>(*k.loop.op).getSetAttr());
  return read(k, entryOfSlot(k, k.memory.idPlace(set), k.slot, /*written=*/false),
              k.loop.op.element().front().getType());
}

std::pair<StoredCell, Values> nthCell(DeviceFunction &k, abi::OwnerId owner, Value position) {
  const abi::Grid &grid = k.memory.grid(owner);
  const int64_t side = grid.levelSides.back(), cells = std::llround(std::pow(side, grid.origin.size()));
  const Value view = k.view({ViewKind::Grid, owner.number});
  const Value block = k.divide(position, cells), inBlock = k.resize(k.remainder(position, cells), 32);
  const Value place = k.at(k.member(view, k.pointerType(), MOTE_GPU_MEMBER(GridView, places)),
                           k.multiply(block, static_cast<int64_t>(sizeof(abi::gpu::BlockPlace))));
  Values indices = unflatten(k, inBlock, Values(grid.origin.size(), k.i32(side)));
  for (auto [axis, index] : llvm::enumerate(indices))
    index = k.add(index, k.multiply(k.member(place, k.getI32Type(), 4 * static_cast<int64_t>(axis)), side));
  const Value slot =
      k.member(k.at(k.member(view, k.pointerType(), MOTE_GPU_MEMBER(GridView, slots)), k.multiply(block, 4)),
               k.getI32Type(), 0);
  return {{blockStart(k, grid, view, slot), inBlock, nullptr}, indices};
}

Values readNode(DeviceFunction &k, ArrayRef<ColumnAttr> columns, Type type, ValueRange indices) {
  Values values;
  for (const ColumnAttr column : columns)
    values.push_back(read(k, entryAt(k, column, indices, /*written=*/false), type));
  return values;
}

void addToNode(DeviceFunction &k, ArrayRef<ColumnAttr> columns, ValueRange values, ValueRange indices) {
  for (auto [column, value] : llvm::zip(columns, values)) {
    // Where flags say which cells are active, a zero would only take a block that none of them needs.
    Value matters;
    if (const Value zero = k.zero(value.getType());
        k.memory.grid(k.memory.placeOf(column).owner).activeColumn >= 0)
      matters = isa<FloatType>(value.getType()) ? k.compare(FloatTest::UNE, value, zero)
                                                : k.compare(IntTest::ne, value, zero);
    k.when(matters, [&] {
      const Entry address = entryAt(k, column, indices, /*written=*/true);
      k.when(address.valid, [&] { k.combineAtomically(Combiner::Add, value, address.pointer); });
    });
  }
}

void addWithin(DeviceFunction &k, ColumnAttr column, Value value, ValueRange corner, ValueRange offsets) {
  const ColumnPlace place = k.memory.placeOf(column);
  const abi::Grid &grid = k.memory.grid(place.owner);
  const Value data = gridData(k, k.view({ViewKind::Grid, place.owner.number, /*written=*/true}));
  // All of a stencil's addresses are then one register and a constant.
  const Value distance =
      k.subtract(densePosition(k, grid, offsets), densePosition(k, grid, Values(offsets.size(), k.i32(0))));
  const Value start = k.at(data, k.multiply(densePosition(k, grid, corner), place.bytes));
  k.combineAtomically(Combiner::Add, value, entryOfCell(k, place, start, distance));
}

Values lower(DeviceFunction &k, LoadOp op) { return {read(k, entryOf(k, op), op.getType())}; }

Values lower(DeviceFunction &k, StoreOp op) {
  const Entry address = entryOf(k, op);
  k.when(address.valid, [&] { k.storeAligned(op.getValue(), address.pointer); });
  return {};
}

Values lower(DeviceFunction &k, AccumulateOp op) {
  const Entry address = entryOf(k, op);
  k.when(address.valid, [&] { k.combineAtomically(op.getCombiner(), op.getValue(), address.pointer); });
  return {};
}

Values lower(DeviceFunction &k, ExistsOp op) {
  const abi::OwnerId owner = k.memory.ownerOf(op.getOwnerAttr());
  const abi::GpuView wanted{ViewKind::Grid, owner.number};
  const Value block =
      findSparseCell(k, wanted, op.getIndices(), applyBoundary(k, k.memory.grid(owner), op.getIndices()))
          .block;
  const auto member = [&](int64_t offset) { return k.member(k.view(wanted), k.pointerType(), offset); };
  const auto isSettled = [&] {
    const Value number =
        k.subtract(k.loadAtomically(k.getI32Type(), k.at(member(MOTE_GPU_MEMBER(GridView, table)),
                                                         k.multiply(k.resize(block, 64), 4))),
                   1);
    return Values{k.compare(IntTest::ult, number,
                            k.member(member(MOTE_GPU_MEMBER(GridView, counts)), k.getI32Type(),
                                     MOTE_GPU_MEMBER(BlockCounts, settled)))};
  };
  return k.choose(k.compare(IntTest::sge, block, 0), isSettled,
                  [&] { return Values{k.zero(k.getI1Type())}; });
}

Values lower(DeviceFunction &k, NthOp op) {
  const abi::OwnerId owner = k.memory.ownerOf(op.getOwnerAttr());
  const bool isSet = owner.isSet();
  const Value view =
      k.view({.kind = isSet ? ViewKind::Set : ViewKind::Grid, .number = owner.number, .indexed = true});
  if (!isSet)
    return nthCell(k, owner, op.getPosition()).second;
  const Value ids = k.member(view, k.pointerType(), MOTE_GPU_MEMBER(SetView, ids));
  return {k.member(k.at(ids, k.multiply(op.getPosition(), static_cast<int64_t>(sizeof(uint64_t)))),
                   op->getResult(0).getType(), 0)};
}

} // namespace mote::codegen
