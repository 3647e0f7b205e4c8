// Proves that an index differs in every iteration of a parallel loop.
//
// Each index is written as a sum of multiples of atoms. An atom is an axis of the loop's element, or an
// expression that the analysis does not look into. In `parallel for o in box([5, 8])`, the index
// `8 * o[0] + o[1] + k` gives away `o[0]`, because the terms after it vary by at most 7, and then `o[1]`.
// An index that gives away every axis of the element cannot be the same in two iterations.
#pragma once

#include "compiler/sema/CheckedTree.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

#include <map>

namespace mote::frontend {

/// Both ends are included.
struct Interval {
  int64_t low;
  int64_t high;
};

/// One index of a parallel loop's element, as the user's code sees it.
struct ElementAxis {
  const Temporary *value;
  std::optional<Interval> range;
};

class IndexAnalysis {
public:
  IndexAnalysis(const Statement &loop, llvm::ArrayRef<ElementAxis> element);

  /// Whether two accesses are written with the same index expression.
  bool haveSameIndex(const Statement &a, const Statement &b);
  /// Whether a field is accessed through the loop's own particle or cell.
  bool isLoopElement(const Statement &access);
  /// Whether each iteration reaches a different element, after the grid's boundary has had its say.
  bool isInjective(const Statement &access);
  /// Whether the variable is declared in the loop's body.
  bool isPrivate(const Variable &variable) const { return declared.contains(&variable); }

private:
  struct Affine {
    bool operator==(const Affine &) const = default;

    /// From atoms to their factors.
    std::map<size_t, int64_t> terms;
    int64_t constant = 0;
  };
  struct Atom {
    bool isInvariant = false;
    std::optional<Interval> range;
    /// Set if the atom is `dividend % (range->high + 1)`.
    std::optional<Affine> dividend;
  };
  using Key = std::vector<int64_t>;

  void scan(const Block &block, int64_t loopDepth);
  Affine formOf(const Operand &operand);
  Affine formOfResult(const Statement &statement, size_t result, int64_t loopDepth);
  std::optional<Affine> linearForm(const Statement &statement);
  Affine atomFor(const Key &key, Atom atom);
  std::optional<Affine> combine(Affine sum, const Affine &addend, int64_t factor) const;

  uint64_t spanOf(size_t atom, int64_t factor) const;
  uint64_t spanOf(const Affine &form) const;
  bool cannotWrap(const Affine &form) const;
  bool survivesBoundary(const Affine &form, const Owner &owner, size_t axis) const;
  void deduce(const Affine &form, std::vector<bool> &known) const;

  const Statement &loop;
  /// The first `rank` atoms are the element's axes.
  size_t rank;
  std::vector<Atom> atoms;
  std::map<Key, size_t> atomNumbers;
  llvm::DenseMap<const Temporary *, Affine> forms;
  llvm::DenseSet<const Variable *> declared;
  llvm::DenseSet<const Variable *> changed;
  llvm::DenseMap<std::pair<const Variable *, unsigned>, Affine> initialForms;
};

} // namespace mote::frontend
