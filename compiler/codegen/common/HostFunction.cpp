#include "compiler/codegen/common/HostFunction.h"

#include "compiler/codegen/common/Lowerings.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mote::codegen {

static Values accessGlobal(HostFunction &f, FieldAccess access) {
  const Value globals = f.workerMember(f.pointerType(), MOTE_MEMBER(Worker, globals));
  const int64_t offset = f.memory.placeOf(columnOf(access)).offset;
  if (isa<LoadOp>(*access))
    return {f.loadSteady(access->getResult(0).getType(), globals, offset)};
  f.store(cast<StoreOp>(*access).getValue(), f.at(globals, offset));
  return {};
}

Values accessThroughRuntime(HostFunction &f, FieldAccess access) {
  const ColumnPlace place = f.memory.placeOf(columnOf(access));
  Cell cell = place.owner.isGrid() ? applyBoundary(f, f.memory.grid(place.owner), access.getIndices())
                                   : Cell{{f.resize(access.getIndices().front(), 64)}, nullptr};
  auto store = dyn_cast<StoreOp>(*access);
  cell.indices.push_back(store ? Value(store.getValue()) : f.zero(access->getResult(0).getType()));
  const Value rows = f.packRows(cell.indices, 1);
  f.when(cell.valid, [&] {
    f.callService(store ? MOTE_SERVICE(writeEntry) : MOTE_SERVICE(readEntry),
                  {f.i32(place.owner.pack()), f.i32(place.column), rows});
  });
  if (!store)
    return {f.load(cell.indices.back().getType(), f.row(rows, std::ssize(cell.indices) - 1))};
  if (place.owner.isSet())
    f.noteWritten(place);
  return {};
}

static Values askIfActive(HostFunction &f, ExistsOp op) {
  const abi::OwnerId owner = f.memory.ownerOf(op.getOwnerAttr());
  const int64_t lanes = lanesOf(op.getType());
  const Cell cell = applyBoundary(f, f.memory.grid(owner), op.getIndices());
  const Value asked = f.toBits(f.both(op.getMask(), existsIn(f, cell, lanes)));
  return {
      f.fromBits(f.callService(MOTE_SERVICE(activeBlocks),
                               {f.i32(owner.number), asked, f.packRows(cell.indices, lanes)}, f.getI32Type()),
                 lanes)};
}

static Values lower(HostFunction &f, CountOp op) {
  const abi::OwnerId owner = f.memory.ownerOf(op.getOwnerAttr());
  if (owner.isSet())
    return {f.setMember(owner, f.getI64Type(), MOTE_MEMBER(SetView, count))};
  return {f.callService(MOTE_SERVICE(countCells), f.i32(owner.number), f.getI64Type())};
}

static Values lower(HostFunction &f, NthOp op) {
  const Value found = f.packRows({}, 1, /*spare=*/1);
  f.callService(MOTE_SERVICE(nth),
                {f.i32(f.memory.ownerOf(op.getOwnerAttr()).pack()), op.getPosition(), found});
  Values indices;
  for (const Type type : op->getResultTypes())
    indices.push_back(f.load(type, f.at(found, abi::kSlotBytes * std::ssize(indices))));
  return indices;
}

static Values lower(HostFunction &f, ClearOp op) {
  FieldOp field = f.schema.field(op.getTargetAttr());
  const ColumnPlace first =
      field ? f.memory.placeOf(op.getTargetAttr(), 0) : ColumnPlace{f.memory.ownerOf(op.getTargetAttr())};
  f.callService(MOTE_SERVICE(clear),
                {f.i32(first.owner.number), f.i32(first.column), f.i32(field ? field.getEntryCount() : 0)});
  return {};
}

static Values lower(HostFunction &f, CopyOp op) {
  const ColumnPlace source = f.memory.placeOf(op.getSourceAttr(), 0);
  // The loop that it serves is the next to be described.
  f.callService(MOTE_SERVICE(copy),
                {f.i32(std::ssize(f.memory.description.loops)), f.i32(source.owner.pack()),
                 f.i32(source.column), f.i32(f.memory.placeOf(op.getTargetAttr(), 0).column),
                 f.i32(f.schema.field(op.getSourceAttr()).getEntryCount())});
  return {};
}

std::optional<Values> HostFunction::lowerOp(Operation *op) {
  if (auto call = dyn_cast<func::CallOp>(op))
    call->insertOperands(0, worker);
  if (auto access = dyn_cast<FieldAccess>(op); access && access.getIndices().empty())
    return accessGlobal(*this, access);
  if (auto exists = dyn_cast<ExistsOp>(op); exists && memory.isSparse(memory.ownerOf(exists.getOwnerAttr())))
    return askIfActive(*this, exists);
  return llvm::TypeSwitch<Operation *, std::optional<Values>>(op)
      .Case<ClearOp, CopyOp, CountOp, NearOp, NthOp, ParallelLoop, PopOp, PushOp, ScheduleOp>(
          [&](auto known) { return lower(*this, known); })
      .Default([&](Operation *other) { return Function::lowerOp(other); });
}

void HostFunction::finishSerialLoop(Operation *op) { pollIfLong(*this, op); }

Value HostFunction::raise(int event, Value mask, ValueRange values) {
  Values rows = elementRows();
  llvm::append_range(rows, values);
  const Value packed = packRows(rows, loop.op ? loop.op.lanes() : 1);
  return callService(MOTE_SERVICE(event), {i32(event), toBits(mask), packed}, getI64Type());
}

Value HostFunction::loadExtent(const abi::Grid &grid, int64_t offset) {
  return loadSteady(getI64Type(), workerMember(pointerType(), MOTE_MEMBER(Worker, globals)),
                    memory.description.globals.columns[grid.extentColumn].offset + offset);
}

Value HostFunction::findSlots(abi::OwnerId set, Value ids, Value mask) {
  mask = lookUpMask(ids, mask);
  return remember(LookUp::Slot, set.number, ids, mask, [&] {
    const Value rows = packRows(resize(ids, 64), lanesOf(ids));
    callService(MOTE_SERVICE(findSlots), {i32(set.number), toBits(mask), rows});
    return resize(load(withLanes(getI64Type(), lanesOf(ids)), rows), 32);
  });
}

void HostFunction::noteWritten(const ColumnPlace &place) {
  const Value flags = setMember(place.owner, pointerType(), MOTE_MEMBER(SetView, written));
  store(integer(getI8Type(), 1), at(flags, place.column));
}

Value HostFunction::loadAtEntry(Type type, Value pointer, int64_t offset) {
  Value &loaded = entryLoads[{type, pointer, offset}];
  if (!loaded)
    loaded = atEntry([&] { return load(type, at(pointer, offset)); });
  return loaded;
}

Value HostFunction::loadSteady(Type type, Value pointer, int64_t offset) {
  return loop.op ? loadAtEntry(type, pointer, offset) : load(type, at(pointer, offset));
}

Value HostFunction::workerMember(Type type, int64_t offset) { return loadAtEntry(type, worker, offset); }

Value HostFunction::setMember(abi::OwnerId set, Type type, int64_t offset) {
  const Value sets = workerMember(pointerType(), MOTE_MEMBER(Worker, sets));
  return loadSteady(type, sets, set.number * static_cast<int64_t>(sizeof(abi::SetView)) + offset);
}

Value HostFunction::callService(int64_t service, ValueRange arguments, Type result) {
  const Value services = load(pointerType(), at(worker, MOTE_MEMBER(Worker, services)));
  Values operands{load(pointerType(), at(services, service)), worker};
  llvm::append_range(operands, arguments);
  const auto type =
      LLVM::LLVMFunctionType::get(result ? result : LLVM::LLVMVoidType::get(getContext()),
                                  llvm::to_vector(ValueRange(operands).drop_front().getTypes()));
  auto call = LLVM::CallOp::create(*this, type, operands);
  return result ? call.getResult() : Value();
}

Value HostFunction::packRows(ValueRange values, int64_t lanes, int64_t spare) {
  if (!rowBuffer)
    rowBuffer = allocate(0).getDefiningOp<LLVM::AllocaOp>();
  if (std::ssize(values) + spare > rowCount) {
    rowCount = std::ssize(values) + spare;
    const InsertionGuard guard(*this);
    setInsertionPoint(rowBuffer);
    rowBuffer.getArraySizeMutable().set(i64(rowCount * static_cast<int64_t>(sizeof(abi::Row))));
  }
  for (auto [number, value] : llvm::enumerate(values))
    store(spread(value, lanes), row(rowBuffer, static_cast<int64_t>(number)));
  return rowBuffer;
}

} // namespace mote::codegen
