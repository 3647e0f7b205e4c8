#include "compiler/sema/IndexAnalysis.h"

#include "llvm/Support/MathExtras.h"

#include <bit>

namespace mote::frontend {

using Kind = Statement::Kind;

static constexpr uint64_t kUnbounded = UINT64_MAX;
/// Keeps the analysis linear in the size of the loop's body.
static constexpr size_t kMostTerms = 16;
/// With a larger factor on a value of unknown range, `i32` arithmetic could wrap onto a valid index.
static constexpr int64_t kLargestUnboundedFactor = 1 << 16;

static int64_t keyOf(const void *pointer) { return std::bit_cast<intptr_t>(pointer); }

IndexAnalysis::IndexAnalysis(const Statement &loop, llvm::ArrayRef<ElementAxis> element)
    : loop(loop), rank(element.size()) {
  for (const ElementAxis &axis : element)
    forms[axis.value] = atomFor({keyOf(axis.value)}, {.range = axis.range});
  walk(loop.body, [&](const Statement &statement) {
    if (statement.kind == Kind::Declare)
      declared.insert(statement.variable);
    if (statement.isWrite())
      changed.insert(statement.variable);
  });
  scan(loop.body, 0);
}

void IndexAnalysis::scan(const Block &block, int64_t loopDepth) {
  for (const Statement *statement : block) {
    if (statement->kind == Kind::Declare && !changed.contains(statement->variable))
      initialForms[{statement->variable, statement->entry}] = formOf(statement->operands.back());
    for (const auto [number, result] : llvm::enumerate(statement->results))
      if (!forms.contains(result))
        forms.try_emplace(result, formOfResult(*statement, number, loopDepth));
    scan(statement->body, loopDepth + (statement->kind == Kind::For));
    scan(statement->otherwise, loopDepth);
  }
}

IndexAnalysis::Affine IndexAnalysis::atomFor(const Key &key, Atom atom) {
  const auto [found, isNew] = atomNumbers.try_emplace(key, atoms.size());
  if (isNew)
    atoms.push_back(std::move(atom));
  return {{{found->second, 1}}};
}

IndexAnalysis::Affine IndexAnalysis::formOf(const Operand &operand) {
  if (operand.isConstant())
    return {{},
            isFloat(operand.type()) ? std::bit_cast<int64_t>(operand.constant.number)
                                    : operand.constant.integer};
  if (const auto found = forms.find(operand.temporary); found != forms.end())
    return found->second;
  return atomFor({keyOf(operand.temporary)}, {.isInvariant = true});
}

/// `sum + factor * addend`, unless its numbers leave the range of an index.
std::optional<IndexAnalysis::Affine> IndexAnalysis::combine(Affine sum, const Affine &addend,
                                                            int64_t factor) const {
  const auto accumulate = [&](int64_t &total, int64_t part) {
    return !__builtin_mul_overflow(part, factor, &part) && !__builtin_add_overflow(total, part, &total) &&
           llvm::isInt<32>(total);
  };
  for (const auto [atom, part] : addend.terms) {
    // Two reads of one variable are one atom, but it may have changed between them, so they cannot cancel.
    const bool mayDiffer = atom >= rank && !atoms[atom].isInvariant && sum.terms.contains(atom);
    if (mayDiffer || !accumulate(sum.terms[atom], part))
      return std::nullopt;
  }
  std::erase_if(sum.terms, [](const auto &term) { return term.second == 0; });
  if (!accumulate(sum.constant, addend.constant) || sum.terms.size() > kMostTerms)
    return std::nullopt;
  return sum;
}

std::optional<IndexAnalysis::Affine> IndexAnalysis::linearForm(const Statement &statement) {
  if (!isInteger(statement.results.front()->type) || !isInteger(statement.operands.front().type()))
    return std::nullopt;
  const Affine a = formOf(statement.operands.front());
  const Affine b = formOf(statement.operands.back());
  switch (statement.op) {
  case Operator::Convert:
  case Operator::Saturate:
    return a;
  case Operator::Negate:
    return combine({}, a, -1);
  case Operator::Add:
    return combine(a, b, 1);
  case Operator::Subtract:
    return combine(a, b, -1);
  case Operator::Multiply:
    return a.terms.empty()   ? combine({}, b, a.constant)
           : b.terms.empty() ? combine({}, a, b.constant)
                             : std::nullopt;
  case Operator::ShiftLeft:
    return b.terms.empty() && uint64_t(b.constant) < 31 ? combine({}, a, 1 << b.constant) : std::nullopt;
  default:
    return std::nullopt;
  }
}

IndexAnalysis::Affine IndexAnalysis::formOfResult(const Statement &statement, size_t result,
                                                  int64_t loopDepth) {
  if (statement.kind == Kind::Compute)
    if (const std::optional<Affine> form = linearForm(statement))
      return *form;
  if (statement.kind == Kind::Load)
    if (const auto found = initialForms.find({statement.variable, statement.entry});
        found != initialForms.end())
      return found->second;
  if (statement.kind == Kind::For) {
    // Counters are named by depth, so that `g[i, j]` is the same expression in two loops over `j`.
    const Affine low = formOf(statement.operands[0]);
    const std::optional<Affine> count = combine(formOf(statement.operands[1]), low, -1);
    if (count && count->terms.empty() && count->constant > 0)
      if (const std::optional<Affine> form = combine(
              low, atomFor({loopDepth, count->constant}, {.range = Interval{0, count->constant - 1}}), 1))
        return *form;
    return atomFor({loopDepth, 0}, {});
  }
  if (statement.kind != Kind::Compute && statement.kind != Kind::Load && statement.kind != Kind::Count)
    return atomFor({keyOf(statement.results[result])}, {});

  Key key{int64_t(statement.kind),   int64_t(statement.op), int64_t(statement.results.front()->type),
          keyOf(statement.variable), statement.entry,       keyOf(statement.owner)};
  Atom atom{.isInvariant = !declared.contains(statement.variable)};
  for (const Operand &operand : statement.operands) {
    const Affine form = formOf(operand);
    llvm::append_values(key, form.constant, form.terms.size());
    for (const auto [term, factor] : form.terms) {
      llvm::append_values(key, term, factor);
      atom.isInvariant &= atoms[term].isInvariant;
    }
  }
  if (statement.op == Operator::Modulo && statement.operands[1].isConstant() &&
      statement.operands[1].constant.integer > 0) {
    atom.range = Interval{0, statement.operands[1].constant.integer - 1};
    const Affine dividend = formOf(statement.operands[0]);
    // One level of `%` is followed, so that the proof cannot recurse without bound.
    const auto isRemainder = [&](const auto &term) {
      return atoms[term.first].dividend && !atoms[term.first].isInvariant;
    };
    // A dividend that wraps skips remainders, unless the divisor is a power of two.
    if (llvm::none_of(dividend.terms, isRemainder) &&
        (llvm::isPowerOf2_64(statement.operands[1].constant.integer) || cannotWrap(dividend)))
      atom.dividend = dividend;
  }
  return atomFor(key, std::move(atom));
}

bool IndexAnalysis::cannotWrap(const Affine &form) const {
  __int128 lowest = form.constant, highest = form.constant;
  for (const auto [atom, factor] : form.terms) {
    const std::optional<Interval> range = atoms[atom].range;
    if (!range)
      return false;
    lowest += __int128(factor) * (factor > 0 ? range->low : range->high);
    highest += __int128(factor) * (factor > 0 ? range->high : range->low);
  }
  return lowest >= INT32_MIN && highest <= INT32_MAX;
}

bool IndexAnalysis::haveSameIndex(const Statement &a, const Statement &b) {
  return llvm::all_of_zip(a.indices(), b.indices(),
                          [&](const Operand &x, const Operand &y) { return formOf(x) == formOf(y); });
}

bool IndexAnalysis::isLoopElement(const Statement &access) {
  return loop.owner && access.variable->owner == loop.owner &&
         llvm::all_of_zip(access.indices(), loop.results, [&](const Operand &index, Temporary *axis) {
           return formOf(index) == formOf(axis);
         });
}

/// By how much a term can differ between two iterations.
uint64_t IndexAnalysis::spanOf(size_t atom, int64_t factor) const {
  if (atoms[atom].isInvariant)
    return 0;
  const std::optional<Interval> range = atoms[atom].range;
  return range ? llvm::SaturatingMultiply<uint64_t>(uint64_t(range->high) - range->low, std::abs(factor))
               : kUnbounded;
}

uint64_t IndexAnalysis::spanOf(const Affine &form) const {
  uint64_t span = 0;
  for (const auto [atom, factor] : form.terms)
    span = llvm::SaturatingAdd(span, spanOf(atom, factor));
  return span;
}

/// Whether different values of the index stay different.
bool IndexAnalysis::survivesBoundary(const Affine &form, const Owner &owner, size_t axis) const {
  const uint64_t span = spanOf(form);
  if (owner.boundary == Owner::Boundary::Periodic)
    return span < uint64_t(owner.shape[axis]);
  if (owner.boundary != Owner::Boundary::Clamp)
    return span <= UINT32_MAX || llvm::all_of(form.terms, [&](const auto &term) {
             const uint64_t part = spanOf(term.first, term.second);
             return part == kUnbounded ? std::abs(term.second) <= kLargestUnboundedFactor
                                       : part <= UINT32_MAX;
           });
  __int128 lowest = form.constant;
  for (const auto [atom, factor] : form.terms) {
    const std::optional<Interval> range = atoms[atom].range;
    if (!range || atoms[atom].isInvariant)
      return false;
    lowest += __int128(factor) * (factor > 0 ? range->low : range->high);
  }
  return lowest >= owner.origin[axis] && lowest + span < owner.origin[axis] + owner.shape[axis];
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

bool IndexAnalysis::isInjective(const Statement &access) {
  std::vector<bool> known(rank);
  // Each round finds another axis, or no later round will.
  for (size_t round = 0; round < rank; ++round)
    for (const auto [axis, index] : llvm::enumerate(access.indices()))
      if (const Affine form = formOf(index); survivesBoundary(form, *access.variable->owner, axis))
        deduce(form, known);
  return !llvm::is_contained(known, false);
}

} // namespace mote::frontend
