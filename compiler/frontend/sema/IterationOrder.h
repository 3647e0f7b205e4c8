// Which statements of a parallel loop's body one iteration may run after which.
#pragma once

#include "compiler/frontend/sema/CheckedTree.h"

#include "llvm/ADT/DenseMap.h"

namespace mote::frontend {

class IterationOrder {
public:
  explicit IterationOrder(Statement &loop) : loop(loop) { scan(loop, loop.body); }

  /// Whether `later` may run after `earlier` without an inner loop around both starting another trip.
  bool mayFollow(const Statement &earlier, const Statement &later) const;
  /// How many inner loops hold both.
  int64_t loopsAround(const Statement &a, const Statement &b) const;
  Block &blockOf(const Statement &statement) const { return *positions.at(&statement).block; }

private:
  struct Position {
    const Statement *parent;
    Block *block;
    size_t number;
  };

  void scan(const Statement &parent, Block &block);
  /// From a statement of the loop's body down to this one.
  llvm::SmallVector<const Statement *> pathTo(const Statement &statement) const;

  const Statement &loop;
  llvm::DenseMap<const Statement *, Position> positions;
};

} // namespace mote::frontend
