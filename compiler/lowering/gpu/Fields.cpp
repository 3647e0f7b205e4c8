// Reads and writes of global memory. runtime/abi/Gpu.h has the layouts.
#include "compiler/lowering/gpu/Lowerings.h"

using namespace mlir;

namespace mote::lowering {
namespace {

using ViewKind = abi::GpuView::Kind;

/// Builds a look-up once per block of code and list of operands.
Value remember(Kernel &k, const abi::GpuView &view, ValueRange operands, llvm::function_ref<Value()> build) {
  const auto tag = [](uintptr_t number) { return reinterpret_cast<const void *>(number); };
  std::vector<const void *> key{k.getInsertionBlock(), tag(view.written),
                                tag(static_cast<uintptr_t>(view.kind)), tag(view.number)};
  for (const Value operand : operands)
    key.push_back(operand.getAsOpaquePointer());
  if (const auto known = k.lookUps.find(key); known != k.lookUps.end())
    return known->second;
  // A read that was looked up before may have missed a block that this write activates.
  if (view.written)
    std::erase_if(k.lookUps, [](const auto &entry) { return !entry.first[1]; });
  return k.lookUps[key] = build();
}

Address entryOfSlot(Kernel &k, const ColumnPlace &place, Value slot, bool written) {
  constexpr int64_t kLanes = abi::gpu::kWarpLanes;
  const Value view = k.view({ViewKind::Set, place.owner.number, written});
  const Value chunk =
      k.at(k.member(view, k.pointerType(), MOTE_GPU_MEMBER(SetView, data)),
           k.multiply(k.divide(slot, kLanes), kLanes * k.layout.set(place.owner).record.recordBytes));
  return {k.at(k.at(chunk, k.multiply(k.remainder(slot, kLanes), place.bytes)), place.offset * kLanes)};
}

Value gridData(Kernel &k, Value view) {
  return k.member(view, k.pointerType(), MOTE_GPU_MEMBER(GridView, data));
}

Value blockStart(Kernel &k, const abi::Grid &grid, Value view, Value block) {
  return k.at(gridData(k, view), k.multiply(k.resize(block, 64), grid.planeCells * grid.record.recordBytes));
}

struct SparseCell {
  Value block, position;
};

SparseCell findSparseCell(Kernel &k, abi::GpuView wanted, ValueRange indices, const Cell &cell) {
  const int64_t side = k.layout.description.grids[wanted.number].levelSides.back();
  // Whole blocks lift every index that has a cell to zero or more, where it still fits 32 bits unsigned.
  const int64_t lift = llvm::divideCeilSigned(kIndexLimit, side);
  Values arguments;
  Value position = k.i32(0);
  for (const Value index : cell.indices) {
    const Value lifted = k.add(index, lift * side);
    arguments.push_back(k.subtract(k.divide(lifted, side), lift));
    position = k.add(k.multiply(position, side), k.remainder(lifted, side));
  }
  arguments.resize(abi::gpu::kMaxAxes, k.i32(0));
  arguments.insert(arguments.begin(), k.view(wanted));
  if (wanted.written)
    arguments.insert(arguments.begin(), k.launch);
  const auto lookUp = [&] {
    return Values{
        k.callHelper(wanted.written ? "moteActivateBlock" : "moteFindBlock", arguments, k.getI32Type())};
  };
  return {remember(k, wanted, indices,
                   [&] { return k.choose(cell.valid, lookUp, [&] { return Values{k.i32(-1)}; })[0]; }),
          position};
}

StoredCell findCell(Kernel &k, abi::GpuView wanted, ValueRange indices) {
  const abi::Grid &grid = k.layout.description.grids[wanted.number];
  const Cell cell = applyBoundary(k, grid, indices);
  if (grid.levelSides.empty())
    return {gridData(k, k.view(wanted)), densePosition(k, grid, cell.indices), cell.valid};
  const auto [block, position] = findSparseCell(k, wanted, indices, cell);
  return {blockStart(k, grid, k.view(wanted), block), position, k.compare(IntTest::sge, block, 0)};
}

Address entryOfCell(Kernel &k, const ColumnPlace &place, const StoredCell &cell) {
  const Value entry = k.at(cell.storage, k.multiply(k.resize(cell.position, 64), place.bytes));
  return {k.at(entry, place.offset * k.layout.grid(place.owner).planeCells), cell.valid};
}

Address entryAt(Kernel &k, ColumnAttr column, ValueRange indices, bool written) {
  const ColumnPlace place = k.layout.placeOf(column);
  if (place.owner.kind == Owner::Kind::Set) {
    const Value slot = findSlot(k, place.owner, indices.front());
    return {entryOfSlot(k, place, k.resize(slot, 64), written).pointer, k.compare(IntTest::sge, slot, 0)};
  }
  const bool before = !written && k.plan.readsBefore.contains(column);
  return entryOfCell(
      k, place,
      findCell(k, {before ? ViewKind::GridBefore : ViewKind::Grid, place.owner.number, written}, indices));
}

Address entryOf(Kernel &k, FieldAccess access) {
  const bool written = !isa<LoadOp>(*access);
  if (!isThroughElement(access, k.schema))
    return entryAt(k, columnOf(access), access.getIndices(), written);
  const ColumnPlace place = k.layout.placeOf(columnOf(access));
  if (k.slot)
    return entryOfSlot(k, place, k.slot, written);
  k.view({ViewKind::Grid, place.owner.number, written});
  return entryOfCell(k, place, k.ownCell);
}

Value read(Kernel &k, const Address &address, Type type) {
  return k.choose(
      address.valid, [&] { return Values{k.loadAligned(type, address.pointer)}; },
      [&] { return Values{k.zero(type)}; })[0];
}

} // namespace

Value findSlot(Kernel &k, Owner set, Value id) {
  const abi::GpuView wanted{.kind = ViewKind::Set, .number = set.number, .indexed = true};
  return remember(k, wanted, id,
                  [&] { return k.callHelper("moteFindSlot", {k.view(wanted), id}, k.getI32Type()); });
}

Value ownId(Kernel &k) {
  const Owner set = k.layout.ownerOf(cast<ForParticlesOp>(*k.plan.loop).getSetAttr());
  return read(k, entryOfSlot(k, k.layout.idPlace(set), k.slot, /*written=*/false), k.getI32Type());
}

std::pair<StoredCell, Values> nthCell(Kernel &k, Owner owner, Value position) {
  const abi::Grid &grid = k.layout.grid(owner);
  const int64_t side = grid.levelSides.back(), cells = std::llround(std::pow(side, grid.origin.size()));
  const Value view = k.view({ViewKind::Grid, owner.number});
  const Value block = k.divide(position, cells), inBlock = k.resize(k.remainder(position, cells), 32);
  const Value place = k.at(k.member(view, k.pointerType(), MOTE_GPU_MEMBER(GridView, places)),
                           k.multiply(block, static_cast<int64_t>(sizeof(abi::gpu::BlockPlace))));
  Values indices = unflatten(k, inBlock, Values(grid.origin.size(), k.i32(side)));
  for (auto [axis, index] : llvm::enumerate(indices))
    index = k.add(index, k.multiply(k.member(place, k.getI32Type(), 4 * static_cast<int64_t>(axis)), side));
  return {{blockStart(k, grid, view, block), inBlock, nullptr}, indices};
}

Values readNode(Kernel &k, ArrayRef<ColumnAttr> columns, Type type, ValueRange indices) {
  Values values;
  for (const ColumnAttr column : columns)
    values.push_back(read(k, entryAt(k, column, indices, /*written=*/false), type));
  return values;
}

void addToNode(Kernel &k, ArrayRef<ColumnAttr> columns, ValueRange values, ValueRange indices) {
  for (auto [column, value] : llvm::zip(columns, values)) {
    const Address address = entryAt(k, column, indices, /*written=*/true);
    k.when(address.valid, [&] { k.combineAtomically(Combiner::Add, value, address.pointer); });
  }
}

Values lowerOnGpu(Kernel &k, LoadOp op) {
  return neighbourLoopOf(op, k.schema) ? lower(k, op) : Values{read(k, entryOf(k, op), op.getType())};
}

Values lowerOnGpu(Kernel &k, StoreOp op) {
  const Address address = entryOf(k, op);
  k.when(address.valid, [&] { k.storeAligned(op.getValue(), address.pointer); });
  return {};
}

Values lowerOnGpu(Kernel &k, AccumulateOp op) {
  const Address address = entryOf(k, op);
  k.when(address.valid, [&] { k.combineAtomically(op.getCombiner(), op.getValue(), address.pointer); });
  return {};
}

Values lowerOnGpu(Kernel &k, ExistsOp op) {
  const Owner owner = k.layout.ownerOf(op.getOwnerAttr());
  if (owner.kind == Owner::Kind::Set || k.layout.grid(owner).levelSides.empty())
    return lower(k, op);
  const abi::GpuView wanted{ViewKind::Grid, owner.number};
  const Value block =
      findSparseCell(k, wanted, op.getIndices(), applyBoundary(k, k.layout.grid(owner), op.getIndices()))
          .block;
  const Value counts = k.member(k.view(wanted), k.pointerType(), MOTE_GPU_MEMBER(GridView, counts));
  return {k.compare(IntTest::ult, block,
                    k.member(counts, k.getI32Type(), MOTE_GPU_MEMBER(BlockCounts, settled)))};
}

Values lowerOnGpu(Kernel &k, NthOp op) {
  const Owner owner = k.layout.ownerOf(op.getOwnerAttr());
  const bool isSet = owner.kind == Owner::Kind::Set;
  const Value view =
      k.view({.kind = isSet ? ViewKind::Set : ViewKind::Grid, .number = owner.number, .indexed = true});
  if (!isSet)
    return nthCell(k, owner, op.getPosition()).second;
  const Value ids = k.member(view, k.pointerType(), MOTE_GPU_MEMBER(SetView, ids));
  return {k.member(k.at(ids, k.multiply(op.getPosition(), static_cast<int64_t>(sizeof(uint64_t)))),
                   k.getI32Type(), 0)};
}

} // namespace mote::lowering
