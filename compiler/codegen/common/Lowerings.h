// What becomes of the `mote` ops on every target. Each `lower` builds in front of its op, and gives the
// values of its results.
#pragma once

#include "compiler/codegen/common/HostFunction.h"

namespace mote::codegen {

// Arithmetic.cpp
Values lower(Function &f, AbsentOp op);
/// Whether a value comes from a lowered `mote.absent`.
bool isAbsent(Value value);
Values lower(Function &f, PickOp op);
Values lower(Function &f, ToIntOp op);
Values lower(Function &f, RandomOp op);
/// `partial` and `errors` point to a value per lane, as in abi::Worker::partials.
void addToTotal(Function &f, Value partial, Value errors, Combiner combiner, Value value, Value mask);

// Arrays.cpp
Values lower(Function &f, ArrayLoadOp op);
Values lower(Function &f, ArrayStoreOp op);

// Cells.cpp
/// Indices with the grid's boundary applied. A null `valid` means that there is a cell in every lane.
struct Cell {
  Values indices;
  Value valid;
};
/// These are constants unless the grid can be resized.
Value originOf(Function &f, const abi::Grid &grid, size_t axis, unsigned bits);
Value sizeOf(Function &f, const abi::Grid &grid, size_t axis, unsigned bits);
Value lastIndexOf(Function &f, const abi::Grid &grid, size_t axis, unsigned bits);
Value strideOf(Function &f, const abi::Grid &grid, size_t axis, unsigned bits);
/// The i64 bytes of a column of `entryBytes` per cell.
Value planeBytes(Function &f, const abi::Grid &grid, int64_t entryBytes);
/// Whether an index is known to have a cell.
bool staysInside(const abi::Grid &grid, size_t axis, Value index);
Cell applyBoundary(Function &f, const abi::Grid &grid, ValueRange indices);
Value existsIn(Emitter &f, const Cell &cell, int64_t lanes);
/// Whether there are cells at an index, or at all of them, as they stand. Null if that is known.
Value isInside(Function &f, const abi::Grid &grid, size_t axis, Value index);
Value isInside(Function &f, const abi::Grid &grid, ValueRange indices);
/// A dense cell's position in a column.
Value densePosition(Function &f, const abi::Grid &grid, ValueRange indices, unsigned bits = 64);
/// The address of an entry, `position` cells into a dense grid or a block.
Value entryOfCell(Function &f, const ColumnPlace &place, Value storage, Value position);
/// Takes a set or a dense grid.
Values lower(Function &f, ExistsOp op);

// Events.cpp
Values lower(Function &f, PrintOp op);
Values lower(Function &f, CheckOp op);
Values lower(Function &f, CheckIndexOp op);
Values lower(Function &f, EmitOp op);
Values lower(Function &f, RemoveOp op);
Values lower(Function &f, SaveFileOp op);
Values lower(Function &f, LoadFileOp op);
Values lower(Function &f, LoadDistanceOp op);
Values lower(Function &f, ResizeOp op);
Values lower(Function &f, RecordOp op);
/// Reports a failure at `op` in those of its lanes where `holds` is false.
void failUnless(Function &f, mlir::Operation *op, Value holds, const std::string &format, ValueRange values);

// HostFunction.cpp
/// For serial code that has no address for an element, since that may be on a device or another rank.
Values accessThroughRuntime(HostFunction &f, FieldAccess access);

// Loops.cpp
Values lower(HostFunction &f, ParallelLoop loop);

// Near.cpp
Values lower(HostFunction &f, NearOp op);
/// Describes the search and has the runtime prepare it, from serial code. `loop` is the number of the loop
/// that holds it, or -1.
void prepareSearch(HostFunction &f, NearOp op, int loop);
RecordReader readRecord(Function &f, Value record);
/// Reports the lanes that cannot be searched for, and gives the others.
Value checkQuery(Function &f, NearOp op);
/// Runs the body for each neighbour among `count` candidates. `recordAt` takes an i64 and gives a record.
Values visitCandidates(Function &f, NearOp op, Value searching, Value count, ValueRange carried,
                       llvm::function_ref<RecordReader(Value)> recordAt);

// Polling.cpp
/// Makes a serial loop call Services::poll now and then, unless it is sure to be short.
void pollIfLong(HostFunction &f, mlir::Operation *loop);

// Tape.cpp
Values lower(HostFunction &f, PushOp op);
Values lower(HostFunction &f, PopOp op);
Values lower(HostFunction &f, ScheduleOp op);

// Program.cpp
/// `lowerKernel` lowers one kernel's body, with a HostFunction of the target's.
mlir::LogicalResult lowerProgram(mlir::ModuleOp module, int64_t lanes, bool strictMath,
                                 llvm::function_ref<void(mlir::func::FuncOp, ProgramState &)> lowerKernel);
/// `groups` is null, or an array of `{name, shape}` that groups the scalars into tensors.
std::vector<abi::Value> describeValues(mlir::ArrayAttr groups, mlir::TypeRange types);
/// Adds a C string that the runtime finds by its symbol.
void embedText(mlir::ModuleOp module, llvm::StringRef symbol, const std::string &text);

} // namespace mote::codegen
