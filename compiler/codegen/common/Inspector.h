// Works out, without running a loop, which cells it will read or store and where it will search. Several
// ranks need that to know what to send each other.
#pragma once

#include "compiler/analysis/Accesses.h"
#include "compiler/codegen/common/Function.h"

namespace mote::codegen {

class Inspector {
public:
  /// An access with its anchor, or a search.
  struct Finding {
    int number;
    bool isSearch;
    /// If there are any, only their lanes make the access.
    ValueRange guards;
    /// An i32 per axis, or `at` and the radius.
    Values values;
  };
  using Test = bool (*)(const abi::Description &, const abi::Access &);

  /// Takes a loop that has been described, and not yet lowered. It keeps products and sums on the way to an
  /// anchor from fusing, which they might do differently in the two functions.
  Inspector(Function &serial, const OutlinedLoop &outlined, Test needsCells);

  bool isNeeded() const { return !items.empty(); }
  /// Puts a loop in front that visits the same elements, and only yields what `findingsOf` takes.
  ParallelLoop buildLoop();
  llvm::SmallVector<Finding, 0> findingsOf(Function &f, ValueRange yielded) const;

private:
  struct Item {
    int number;
    /// Empty for a search.
    llvm::SmallVector<Terms, 3> anchor;
    /// The access's guards come first.
    Values values;
    size_t guardCount = 0;
  };

  Function &serial;
  OutlinedLoop outlined;
  llvm::SmallVector<Item, 0> items;
};

} // namespace mote::codegen
