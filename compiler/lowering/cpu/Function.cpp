#include "compiler/lowering/cpu/Function.h"

using namespace mlir;

namespace mote::lowering {

Function::Function(func::FuncOp function, Target &target)
    : Emitter(function.getLoc(), function.getContext()), target(target), schema(target.schema),
      layout(target.layout), worker(function.getArgument(0)) {
  setInsertionPointToStart(&function.front());
  entryEnd = i32(0).getDefiningOp();
}

Value Function::atEntry(llvm::function_ref<Value()> build) {
  const InsertionGuard guard(*this);
  setInsertionPoint(entryEnd);
  return build();
}

Value Function::allocate(int64_t bytes) {
  return atEntry([&]() -> Value {
    return LLVM::AllocaOp::create(*this, pointerType(), getI8Type(), i64(bytes), alignof(abi::Row));
  });
}

Value Function::workerMember(Type type, int64_t offset) {
  return atEntry([&] { return load(type, at(worker, offset)); });
}

Value Function::setMember(Owner set, Type type, int64_t offset) {
  const Value sets = workerMember(pointerType(), MOTE_MEMBER(Worker, sets));
  return steady(
      [&] { return load(type, at(sets, set.number * static_cast<int64_t>(sizeof(abi::SetView)) + offset)); });
}

Value Function::gridView(Owner grid) {
  const Value grids = workerMember(pointerType(), MOTE_MEMBER(Worker, grids));
  return atEntry([&] { return at(grids, grid.number * static_cast<int64_t>(sizeof(abi::GridView))); });
}

Value Function::callService(int64_t service, ValueRange arguments, Type result) {
  const Value services = load(pointerType(), at(worker, MOTE_MEMBER(Worker, services)));
  Values operands{load(pointerType(), at(services, service)), worker};
  llvm::append_range(operands, arguments);
  const auto type =
      LLVM::LLVMFunctionType::get(result ? result : LLVM::LLVMVoidType::get(getContext()),
                                  llvm::to_vector(ValueRange(operands).drop_front().getTypes()));
  auto call = LLVM::CallOp::create(*this, type, operands);
  return result ? call.getResult() : Value();
}

Value Function::packRows(ValueRange values, int64_t lanes, int64_t spare) {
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

} // namespace mote::lowering
