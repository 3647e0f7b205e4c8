// How another device takes over the parallel loops. Serial code stays on the CPU on every target.
#pragma once

#include "compiler/lowering/cpu/Function.h"

namespace mote::lowering {

class Offloader {
public:
  virtual ~Offloader() = default;

  /// Gives nothing for an op that is lowered as on the CPU.
  virtual std::optional<Values> lower(Function &f, mlir::Operation *op) = 0;
  /// Moves the regions of loop `number` into the device's functions. `f` is the serial code around it.
  virtual void outline(Function &f, ParallelLoop loop, int number, llvm::ArrayRef<Value> captures) = 0;
  /// Records an abi::Event inside a loop.
  virtual void raise(Function &f, int event, ValueRange values) = 0;
  /// A particle's slot, or -1, inside a loop.
  virtual Value findSlot(Function &f, Owner set, Value id) = 0;
};

} // namespace mote::lowering
