// A function that runs on the host with an abi::Worker: any target's serial code, and the CPU's tasks.
#pragma once

#include "compiler/codegen/common/Function.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mote::codegen {

#define MOTE_SERVICE(name) MOTE_MEMBER(Services, name)

class HostFunction : public Function {
public:
  /// The function's first argument is the worker.
  HostFunction(mlir::func::FuncOp function, ProgramState &program, const OutlinedLoop &loop = {})
      : Function(function.front(), program, loop), worker(function.getArgument(0)) {}

  Value seed() override { return workerMember(getI64Type(), MOTE_MEMBER(Worker, seed)); }
  Value raise(int event, Value mask, ValueRange values) override;
  Value loadExtent(const abi::Grid &grid, int64_t offset) override;
  Value findSlots(abi::OwnerId set, Value ids, Value mask) override;

  /// Builds the code of a loop that serial code is about to run, and finishes its description.
  virtual void outline(const OutlinedLoop &outlined) = 0;
  /// The i64 ids or indices of the elements in hand; none in serial code.
  virtual Values elementRows() { return {}; }
  /// See abi::Services::findCandidates.
  virtual Value batchOfSearch(NearOp) { return i64(-1); }
  /// For the candidates whose positions in `records` lie at `row`.
  virtual RecordReader readCandidates(NearOp op, Value records, Value row);

  /// Loads once, at the function's start.
  Value loadAtEntry(Type type, Value pointer, int64_t offset);
  /// For what changes only between loops: loaded at the start of a task, or here in serial code.
  Value loadSteady(Type type, Value pointer, int64_t offset);
  Value workerMember(Type type, int64_t offset);
  Value setMember(abi::OwnerId set, Type type, int64_t offset);

  /// Passes the worker and `arguments`. Gives null if `result` is.
  Value callService(int64_t service, ValueRange arguments, Type result = nullptr);
  /// Writes each value as an abi::Row of a buffer that the next call reuses, with room for `spare` more.
  Value packRows(ValueRange values, int64_t lanes, int64_t spare = 0);
  Value row(Value rows, int64_t number) { return at(rows, number * static_cast<int64_t>(sizeof(abi::Row))); }
  /// Tells the runtime, from serial code, that a set's column has been written.
  void noteWritten(const ColumnPlace &place);

  Value worker;
  /// Where it counts down the trips of its long loops, once it has one.
  Value tripsUntilPoll;

protected:
  std::optional<Values> lowerOp(mlir::Operation *op) override;
  void finishSerialLoop(mlir::Operation *op) override;

private:
  llvm::DenseMap<std::tuple<Type, Value, int64_t>, Value> entryLoads;
  mlir::LLVM::AllocaOp rowBuffer;
  int64_t rowCount = 0;
};

/// A look-up with uniform operands is made once, in lane 0, whichever lanes are active.
inline Value lookUpMask(ValueRange operands, Value mask) { return lanesOf(operands) > 1 ? mask : Value(); }

} // namespace mote::codegen
