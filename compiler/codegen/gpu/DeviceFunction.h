// The GPU kernel being lowered. Each thread runs a loop's scalar body on one element after another.
#pragma once

#include "compiler/analysis/Effects.h"
#include "compiler/codegen/common/Lowerings.h"
#include "compiler/codegen/gpu/TilePlan.h"
#include "runtime/abi/Gpu.h"
#include "runtime/abi/GpuDescription.h"

namespace mote::codegen {

#define MOTE_GPU_MEMBER(type, name) MOTE_MEMBER(gpu::type, name)

inline constexpr unsigned kSharedAddressSpace = 3;

/// What the kernels of one loop, its body's and its key's, share.
struct KernelPlan {
  OutlinedLoop loop;
  abi::GpuLoop &description;
  /// Holds the kernels, and the declarations of the helpers that they call.
  mlir::Operation *module;
  TilePlan tiles;
  /// The columns that reads find in a grid's `Before` view.
  Columns readsBefore;
  bool isForRanks = false;

  /// Where a view lies in the kernels' argument; with `description.views.size()`, the argument's size.
  int64_t viewOffset(size_t position) const;
};

/// Where a cell is stored: in a dense grid or a block, this many cells from the start.
struct StoredCell {
  Value storage, position, valid;
};

class DeviceFunction final : public Function {
public:
  /// The block's one argument points to the kernel's.
  DeviceFunction(mlir::Block &entry, ProgramState &program, KernelPlan &plan);

  Value seed() override;
  Value loadExtent(const abi::Grid &grid, int64_t offset) override;
  Value raise(int event, Value mask, ValueRange values) override;
  Value findSlots(abi::OwnerId set, Value id, Value mask) override;

  /// Calls one of runtime/gpu/kernels/Helpers.cpp. Gives null if `result` is.
  Value callHelper(llvm::StringRef name, ValueRange arguments, Type result = nullptr);
  Value member(Value base, Type type, int64_t offset) { return load(type, at(base, offset)); }
  /// A pointer to one of the argument's views, which is added if it is new.
  Value view(abi::GpuView wanted);

  /// Unlike Emitter's, these know that the value is aligned.
  Value loadAligned(Type type, Value pointer);
  void storeAligned(Value value, Value pointer);
  void addToTotal(size_t total, Combiner combiner, Value value);
  void combineAtomically(Combiner combiner, Value value, Value pointer);
  /// For a word that other threads may write meanwhile.
  Value loadAtomically(Type type, Value pointer);
  void storeAtomically(Value value, Value pointer);
  Value sharedMemory(int64_t byteOffset);
  Value shuffleDown(Value lanes, Value value, Value distance);
  /// A loop over `first`, `first + step` and so on, up to `end`.
  void stride(Value first, Value end, Value step, llvm::function_ref<void(Value)> body);

  KernelPlan &plan;
  Value launch;
  /// This thread's abi::gpu::PartialTotal for each of the loop's totals.
  Values totals;
  /// The i32 number of this thread in its block, and its i64 number in the launch.
  Value thread, threadOfLaunch;

  /// The element in hand: a particle's i64 slot, or else its `indices` and, in a grid, its cell.
  Value slot;
  Values indices;
  StoredCell ownCell;
  /// An i64 that never decreases in element order. Null for particles, which use their ids.
  Value order;
  /// Where this element's first failure, and its rank, wait for its end.
  Value failure, failureRank;

  /// The least key of the bin in hand.
  Values binLow;
  struct Located {
    Values corner;
    Value inside;
  };
  llvm::DenseMap<mlir::Operation *, Located> located;
  /// Where the slots of a sparse grid's blocks around the bin lie, from the place `low` on.
  struct KnownBlocks {
    Value slots;
    Values low;
    llvm::ArrayRef<int64_t> size;
  };
  std::map<std::pair<abi::GpuView::Kind, int>, KnownBlocks> knownBlocks;

private:
  std::optional<Values> lowerOp(mlir::Operation *op) override;
};

} // namespace mote::codegen
