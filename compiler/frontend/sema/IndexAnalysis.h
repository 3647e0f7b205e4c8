// Proves that no two iterations of a parallel loop reach the same element.
//
// Each index is written as a sum of multiples of atoms. An atom is an axis of the loop's element, or an
// expression that the analysis does not look into. In `parallel for o in box([5, 8])`, the index
// `8 * o[0] + o[1] + k` gives away `o[0]`, because the terms after it vary by at most 7, and then `o[1]`.
// An index that gives away every axis of the element cannot be the same in two iterations.
//
// Several indices are covered by one with new atoms: `8 * i + j` for j in 0..4, and `8 * i + 7`, by `8 * i +
// a` for an `a` from 0 to 7.
#pragma once

#include "compiler/frontend/sema/CheckedTree.h"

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
  Temporary *value;
  std::optional<Interval> range;
};

/// `constant` plus multiples of atoms, in arithmetic that does not wrap.
struct Affine {
  bool operator==(const Affine &other) const { return constant == other.constant && terms == other.terms; }
  bool operator<(const Affine &other) const {
    return std::tie(constant, terms) < std::tie(other.constant, other.terms);
  }

  /// From atoms to their factors.
  std::map<size_t, int64_t> terms;
  int64_t constant = 0;
  /// What holds each atom at this place. A counter with a known range has nothing.
  std::map<size_t, Temporary *> values;
  bool wasCutTo32Bits = false;
  /// Whether any step of it is worked out in 32 bits.
  bool isNarrow = false;
};

/// The elements that one or more accesses may reach, with a form per axis.
using IndexForms = std::vector<Affine>;

/// Why a IndexForms is private to an iteration.
struct Privacy {
  /// The proof holds only if the indices on these axes do not wrap, which must be checked at run time.
  llvm::SmallVector<size_t, 2> axesToCheck;
  /// The largest factor on those axes of a value whose range is not known.
  int64_t largestFactor = 0;
};

/// An index is `sum(factor * value)` plus a number from `rest`.
struct UnwrappedIndex {
  llvm::SmallVector<std::pair<Temporary *, int64_t>> terms;
  Interval rest;
};

class IndexAnalysis {
public:
  IndexAnalysis(const Statement &loop, llvm::ArrayRef<ElementAxis> element);

  IndexForms formsOf(const Statement &access);
  IndexForms cover(const IndexForms &a, const IndexForms &b);
  /// Gives nothing unless iterations reach different elements, after the grid's boundary has had its say.
  std::optional<Privacy> provePrivate(const IndexForms &reach, const Owner &owner) const;
  /// False if one iteration's two accesses provably differ.
  bool mayMeet(const IndexForms &a, const IndexForms &b) const;
  UnwrappedIndex unwrap(const Affine &form) const;

  /// Whether a field is accessed through the loop's own particle or cell.
  bool isLoopElement(const Statement &access);
  /// Whether all iterations reach the same element.
  bool isInvariant(const Statement &access);
  /// Whether the variable is declared in the loop's body.
  bool isPrivate(const Variable &variable) const { return declared.contains(&variable); }
  /// How many of the inner loops around an access, counted from the outermost, may change its index.
  int64_t loopsThatMove(const Statement &access) const;

private:
  struct Atom {
    bool isInvariant = false;
    std::optional<Interval> range;
    /// Set if the atom is `dividend % (range->high + 1)`.
    std::optional<Affine> dividend;
  };
  using Key = std::vector<int64_t>;
  struct Depth {
    int64_t countedLoops = 0, loops = 0;
  };

  void scan(const Block &block, Depth depth);
  Affine formOf(const Operand &operand);
  Affine formOfResult(const Statement &statement, size_t result, int64_t countedLoops);
  std::optional<Affine> linearForm(const Statement &statement);
  Affine atomFor(const Key &key, Atom atom, Temporary *value);
  std::optional<Affine> combine(Affine sum, const Affine &addend, int64_t factor) const;
  Affine cover(const Affine &a, const Affine &b);

  /// Gives nothing if it is unbounded, or beyond the range of an `i32`.
  std::optional<Interval> rangeOf(const Affine &form) const;
  uint64_t spanOf(const Affine &form) const;
  /// What Privacy::largestFactor would be, or 0 if two values of the form cannot wrap onto each other.
  int64_t factorThatMayWrap(const Affine &form) const;
  bool survivesBoundary(const Affine &form, const Owner &owner, size_t axis) const;
  void deduce(const Affine &form, std::vector<bool> &known) const;

  const Statement &loop;
  /// The first `rank` atoms are the element's axes.
  size_t rank;
  std::vector<Atom> atoms;
  std::map<Key, size_t> atomNumbers;
  llvm::DenseMap<const Temporary *, Affine> forms;
  llvm::DenseMap<const Temporary *, int64_t> movingLoops;
  llvm::DenseSet<const Variable *> declared;
  /// For each variable that the loop writes, a number that changes wherever its value may.
  llvm::DenseMap<const Variable *, int64_t> versions;
  llvm::DenseMap<std::pair<const Variable *, unsigned>, Operand> initialValues;
};

} // namespace mote::frontend
