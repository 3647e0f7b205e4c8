// What a statement changes, which decides what its region must carry or yield.
#pragma once

#include "compiler/frontend/sema/CheckedTree.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SetVector.h"

#include <unordered_map>

namespace mote::frontend {

/// A scalar that is assigned, and so has one SSA value after another: an entry of a local variable, a
/// result of a Scope, or the flag that says that a Scope is being left.
using Slot = std::pair<const void *, unsigned>;

inline Slot slotOf(const Statement &access) { return {access.variable, access.entry}; }
inline Slot resultSlot(const Statement &scope, unsigned result) { return {&scope, result + 1}; }
inline Slot flagSlot(const Statement &scope) { return {&scope, 0}; }

struct Changes {
  void add(const Changes &other);

  llvm::SetVector<Slot> assigned;
  /// The enclosing Scopes that it may leave.
  llvm::SetVector<const Statement *> exited;
};

class ChangeAnalysis {
public:
  const Changes &of(const Statement &statement);
  Changes of(llvm::ArrayRef<Statement *> block);

  /// Whether some Exit has statements or iterations to skip. If none has, the Scope needs no flag.
  bool needsFlag(const Statement &scope);

private:
  std::unordered_map<const Statement *, Changes> known;
  llvm::DenseSet<const Statement *> flagged;
  Changes none;
};

} // namespace mote::frontend
