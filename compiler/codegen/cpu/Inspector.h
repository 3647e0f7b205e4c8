// Works out, without running a loop, which cells it will read or store and where it will search. Several
// ranks need that to know what to send each other.
#pragma once

#include "compiler/analysis/Accesses.h"
#include "compiler/codegen/cpu/CpuFunction.h"

namespace mote::codegen {

class Inspector {
public:
  /// Takes a loop that has been described, and not yet lowered. It keeps products and sums on the way to an
  /// anchor from fusing, which they might do differently in the two functions.
  Inspector(CpuFunction &serial, const OutlinedLoop &outlined);

  bool isNeeded() const { return !items.empty(); }
  /// Puts a loop in front that visits the same elements, and only yields what `report` takes.
  ParallelLoop buildLoop();
  void report(CpuFunction &f, ValueRange yielded) const;

private:
  /// An access with its anchor, or a search with none.
  struct Item {
    int number;
    llvm::SmallVector<Terms, 3> anchor;
    /// The access's guards come first.
    Values values;
    size_t guardCount = 0;
  };

  CpuFunction &serial;
  OutlinedLoop outlined;
  llvm::SmallVector<Item, 0> items;
};

} // namespace mote::codegen
