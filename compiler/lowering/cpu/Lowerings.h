// How each `mote` op becomes CPU code. Each builds in front of its op, and gives the values of its results.
#pragma once

#include "compiler/lowering/cpu/Offloader.h"

namespace mote::lowering {

// Arithmetic.cpp
Values lower(Function &f, AbsentOp op);
/// Whether a value comes from a lowered `mote.absent`.
bool isAbsent(Value value);
Values lower(Function &f, PickOp op);
Values lower(Function &f, ToIntOp op);
Values lower(Function &f, RandomOp op);
Values lower(Function &f, ReduceOp op);
void addToTotal(Function &f, int64_t total, Combiner combiner, Value value, Value mask);

// Events.cpp
Values lower(Function &f, PrintOp op);
Values lower(Function &f, CheckOp op);
Values lower(Function &f, CheckIndexOp op);
Values lower(Function &f, EmitOp op);
Values lower(Function &f, RemoveOp op);
Values lower(Function &f, SaveFileOp op);
Values lower(Function &f, LoadFileOp op);
Values lower(Function &f, AliveOp op);
/// Reports a failure at `op` in those of its lanes where `holds` is false.
void failUnless(Function &f, mlir::Operation *op, Value holds, const std::string &format, ValueRange values);

// Polling.cpp
/// Makes a serial loop call Services::poll now and then, unless it is sure to be short.
void pollIfLong(Function &f, mlir::Operation *loop);

// Fields.cpp
Values lower(Function &f, LoadOp op);
Values lower(Function &f, StoreOp op);
Values lower(Function &f, AccumulateOp op);
Values lower(Function &f, ExistsOp op);
Values lower(Function &f, CountOp op);
Values lower(Function &f, NthOp op);
Values lower(Function &f, ClearOp op);
Values lower(Function &f, CopyOp op);
/// Tells the runtime, from serial code, that a column has been written.
void noteWritten(Function &f, const ColumnPlace &place);

// Loops.cpp
Values lower(Function &f, ParallelLoop loop);
/// Makes a loop's region use its captures from `slots`, 8 bytes each, and constants of its own.
void bindCaptures(Function &f, mlir::Block &body, llvm::ArrayRef<Value> captures, Value slots);

// Near.cpp
Values lower(Function &f, NearOp op);
/// Describes the search and has the runtime prepare it, from serial code.
void prepareSearch(Function &f, NearOp op);
/// Reports the lanes that cannot be searched for, and gives the others.
Value checkQuery(Function &f, NearOp op);
/// Runs the body for each neighbour among `count` candidates. `recordAt` takes an i64 and gives a record.
Values visitCandidates(Function &f, NearOp op, Value searching, Value count, ValueRange carried,
                       llvm::function_ref<Value(Value)> recordAt);

// NearbyCells.cpp
/// Reads from a sparse grid, or gives null unless the cell is at a short, constant offset from the loop's
/// own.
Value loadNearbyCell(Function &f, LoadOp op, const ColumnPlace &place);

// Tiles.cpp
/// How many particles should run each stage of a loop's body together.
int64_t stripParticlesOf(mlir::Block &body);
Values lower(Function &f, LocateOp op);
Values lower(Function &f, TileLoadOp op);
Values lower(Function &f, TileAddOp op);
Values lower(Function &f, GatherOp op);
Values lower(Function &f, ScatterOp op);

// LowerToCpu.cpp
/// Lowers every op of the block, and of those inside it, in order.
void lowerBlock(Function &f, mlir::Block &block);
/// Lowers every kernel, and describes the program for the runtime.
mlir::LogicalResult lowerProgram(mlir::ModuleOp module, int64_t lanes, bool strictMath, Offloader *offloader);
/// Adds a C string to the module, under a symbol that the runtime can look up.
void embedText(mlir::ModuleOp module, llvm::StringRef symbol, const std::string &text);

} // namespace mote::lowering
