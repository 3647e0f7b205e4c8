// The proofs of IndexAnalysis, on the forms that IndexAnalysis.cpp finds.
#include "compiler/frontend/sema/IndexAnalysis.h"

#include "llvm/Support/MathExtras.h"

#include <numeric>

namespace mote::frontend {

static constexpr uint64_t kUnbounded = UINT64_MAX;
/// With a larger factor on a value of unknown range, the index would wrap within 65,536 iterations.
static constexpr int64_t kLargestUnboundedFactor = 1 << 16;

std::optional<Interval> IndexAnalysis::rangeOf(const Affine &form) const {
  __int128 lowest = form.constant, highest = form.constant;
  for (const auto [atom, factor] : form.terms) {
    const std::optional<Interval> range = atoms[atom].range;
    if (!range)
      return std::nullopt;
    lowest += __int128(factor) * (factor > 0 ? range->low : range->high);
    highest += __int128(factor) * (factor > 0 ? range->high : range->low);
  }
  if (lowest < INT32_MIN || highest > INT32_MAX)
    return std::nullopt;
  return Interval{int64_t(lowest), int64_t(highest)};
}

/// By how much the form can differ between two iterations.
uint64_t IndexAnalysis::spanOf(const Affine &form) const {
  uint64_t span = 0;
  for (const auto [number, factor] : form.terms) {
    const Atom &atom = atoms[number];
    if (atom.isInvariant)
      continue;
    if (!atom.range)
      return kUnbounded;
    span = llvm::SaturatingMultiplyAdd<uint64_t>(uint64_t(atom.range->high) - atom.range->low,
                                                 std::abs(factor), span);
  }
  return span;
}

Affine IndexAnalysis::cover(const Affine &a, const Affine &b) {
  Affine both{.constant = a.constant, .wasCutTo32Bits = a.wasCutTo32Bits || b.wasCutTo32Bits};
  if (a == b) {
    both.terms = a.terms;
    return both;
  }
  for (const auto [atom, factor] : a.terms)
    if (const auto same = b.terms.find(atom);
        same != b.terms.end() && same->second == factor &&
        (atom < rank || atoms[atom].isInvariant || atoms[atom].dividend))
      both.terms[atom] = factor;

  // The other terms are digits, one per size of factor. The difference of the constants is spread over them.
  std::map<int64_t, std::array<Affine, 2>, std::greater<>> digits{{1, {}}};
  for (const auto [side, form] : llvm::enumerate(std::array{&a, &b}))
    for (const auto [atom, factor] : form->terms)
      if (!both.terms.contains(atom))
        digits[std::abs(factor)][side].terms[atom] = factor > 0 ? 1 : -1;
  // A step over all that the shared terms reach, as from `x[i]` to `x[n + i]`, is a digit too.
  int64_t step = std::abs(b.constant - a.constant);
  for (const int64_t factor : llvm::make_first_range(digits))
    step = factor > 1 ? step % factor : step;
  if (const uint64_t span = spanOf(both); span > 0 && uint64_t(step) > span)
    digits.try_emplace(step);
  for (int64_t left = b.constant - a.constant; auto &[factor, sides] : digits) {
    sides[1].constant = left / factor;
    left %= factor;
    const std::optional<Interval> first = rangeOf(sides[0]), second = rangeOf(sides[1]);
    Atom digit;
    if (first && second)
      digit.range = {std::min(first->low, second->low), std::max(first->high, second->high)};
    both.terms[atoms.size()] = factor;
    atoms.push_back(digit);
  }
  return both;
}

IndexForms IndexAnalysis::cover(const IndexForms &a, const IndexForms &b) {
  IndexForms both;
  for (const auto [first, second] : llvm::zip(a, b))
    both.push_back(cover(first, second));
  return both;
}

bool IndexAnalysis::mayMeet(const IndexForms &a, const IndexForms &b) const {
  return llvm::all_of_zip(a, b, [&](Affine first, Affine second) {
    std::erase_if(first.terms, [&](const auto &term) {
      const auto same = second.terms.find(term.first);
      const bool cancels = (term.first < rank || atoms[term.first].isInvariant) &&
                           same != second.terms.end() && same->second == term.second;
      if (cancels)
        second.terms.erase(same);
      return cancels;
    });
    int64_t step = 0;
    for (const Affine *form : {&first, &second})
      for (const auto [atom, factor] : form->terms)
        step = std::gcd(step, factor);
    const std::optional<Interval> x = rangeOf(first), y = rangeOf(second);
    return (step == 0 || (first.constant - second.constant) % step == 0) &&
           (!x || !y || (x->low <= y->high && y->low <= x->high));
  });
}

UnwrappedIndex IndexAnalysis::unwrap(const Affine &form) const {
  UnwrappedIndex index;
  Affine rest = form;
  for (const auto [atom, value] : form.values)
    if (rest.terms.erase(atom))
      index.terms.emplace_back(value, form.terms.at(atom));
  index.rest = rangeOf(rest).value_or(Interval{INT32_MIN, INT32_MAX});
  return index;
}

int64_t IndexAnalysis::factorThatMayWrap(const Affine &form) const {
  int64_t largest = 0, varying = 0;
  for (const auto [atom, factor] : form.terms) {
    varying += spanOf({{{atom, factor}}}) > 0;
    if (!atoms[atom].isInvariant && !atoms[atom].range)
      largest = std::max(largest, std::abs(factor));
  }
  return largest == 1 && varying == 1 && !form.wasCutTo32Bits ? 0 : largest;
}

/// Whether different values of the index stay different, unless a value of unknown range makes it wrap.
bool IndexAnalysis::survivesBoundary(const Affine &form, const Owner &owner, size_t axis) const {
  if (owner.extent && owner.folds(axis))
    return spanOf(form) == 0 ||
           (loop.owner == &owner && form.terms == std::map<size_t, int64_t>{{axis, 1}} && form.constant == 0);
  if (owner.isGrid() && owner.boundaries[axis] == Owner::Boundary::Periodic)
    return spanOf(form) < uint64_t(owner.shape[axis]);
  if (owner.isGrid() && owner.boundaries[axis] == Owner::Boundary::Clamp) {
    const std::optional<Interval> range = rangeOf(form);
    return range && range->low >= owner.origin[axis] && range->high < owner.origin[axis] + owner.shape[axis];
  }
  Affine bounded = form;
  std::erase_if(bounded.terms, [&](const auto &term) { return !atoms[term.first].range; });
  return spanOf(bounded) <= UINT32_MAX && factorThatMayWrap(form) <= kLargestUnboundedFactor;
}

/// Marks the element's axes that follow from the value of `form` and from the axes already known.
void IndexAnalysis::deduce(const Affine &form, std::vector<bool> &known) const {
  Affine rest = form;
  std::erase_if(rest.terms, [&](const auto &term) {
    return atoms[term.first].isInvariant || (term.first < rank && known[term.first]);
  });
  while (!rest.terms.empty()) {
    const auto [number, factor] =
        *std::ranges::max_element(rest.terms, {}, [](const auto &term) { return std::abs(term.second); });
    rest.terms.erase(number);
    if (spanOf(rest) >= uint64_t(std::abs(factor)))
      return;
    const Atom &atom = atoms[number];
    if (number < rank)
      known[number] = true;
    else if (atom.dividend && spanOf(*atom.dividend) <= uint64_t(atom.range->high))
      deduce(*atom.dividend, known);
  }
}

std::optional<Privacy> IndexAnalysis::provePrivate(const IndexForms &reach, const Owner &owner) const {
  Privacy proof;
  std::vector<bool> known(rank);
  // Axes that need no check go first. Each round finds another axis of the element, or no later round will.
  for (size_t round = 0; round < 2 * rank && llvm::is_contained(known, false); ++round)
    for (const auto [axis, form] : llvm::enumerate(reach)) {
      const int64_t factor = factorThatMayWrap(form);
      if (!survivesBoundary(form, owner, axis) || (factor != 0 && round < rank))
        continue;
      const std::vector<bool> before = known;
      deduce(form, known);
      if (factor != 0 && known != before && !llvm::is_contained(proof.axesToCheck, axis)) {
        proof.axesToCheck.push_back(axis);
        proof.largestFactor = std::max(proof.largestFactor, factor);
      }
    }
  return llvm::is_contained(known, false) ? std::nullopt : std::optional(proof);
}

} // namespace mote::frontend
