#include "compiler/frontend/sema/IndexAnalysis.h"

#include "llvm/Support/MathExtras.h"

#include <bit>

namespace mote::frontend {

using Kind = Statement::Kind;

/// Keeps the analysis linear in the size of the loop's body.
static constexpr size_t kMostTerms = 16;

static int64_t keyOf(const void *pointer) { return std::bit_cast<intptr_t>(pointer); }

IndexAnalysis::IndexAnalysis(const Statement &loop, llvm::ArrayRef<ElementAxis> element)
    : loop(loop), rank(element.size()) {
  for (const ElementAxis &axis : element)
    forms[axis.value] = atomFor({keyOf(axis.value)}, {.range = axis.range}, axis.value);
  walk(loop.body, [&](const Statement &statement) {
    if (statement.kind == Kind::Declare)
      declared.insert(statement.variable);
    if (statement.isWrite())
      versions[statement.variable] = 0;
  });
  scan(loop.body, {});
}

void IndexAnalysis::scan(const Block &block, Depth depth) {
  const auto noteWrite = [&](const Statement &statement) {
    if (statement.isWrite())
      ++versions[statement.variable];
  };
  for (const Statement *statement : block) {
    noteWrite(*statement);
    if (statement->kind == Kind::Declare && !versions.contains(statement->variable))
      initialValues.try_emplace({statement->variable, statement->entry}, statement->operands.back());
    const Depth inside{depth.countedLoops + (statement->kind == Kind::For),
                       depth.loops + statement->isSerialLoop()};
    const bool followsOperands = statement->kind == Kind::Compute ||
                                 (statement->kind == Kind::Load && !isPrivate(*statement->variable) &&
                                  !versions.contains(statement->variable));
    int64_t moving = followsOperands ? 0 : inside.loops;
    for (const Operand &operand : statement->operands)
      moving = std::max(moving, movingLoops.lookup(operand.temporary));
    for (const auto [number, result] : llvm::enumerate(statement->results))
      if (!forms.contains(result)) {
        forms.try_emplace(result, formOfResult(*statement, number, depth.countedLoops));
        movingLoops[result] = moving;
      }
    // A later trip sees what an earlier one wrote.
    if (statement->isSerialLoop())
      walk(statement->body, noteWrite);
    scan(statement->body, inside);
    scan(statement->otherwise, inside);
  }
}

Affine IndexAnalysis::atomFor(const Key &key, Atom atom, Temporary *value) {
  const auto [found, isNew] = atomNumbers.try_emplace(key, atoms.size());
  if (isNew)
    atoms.push_back(std::move(atom));
  Affine form{{{found->second, 1}}};
  if (value)
    form.values[found->second] = value;
  return form;
}

Affine IndexAnalysis::formOf(const Operand &operand) {
  if (operand.isConstant())
    return {{},
            isFloat(operand.type()) ? std::bit_cast<int64_t>(operand.constant.number)
                                    : operand.constant.integer};
  if (const auto found = forms.find(operand.temporary); found != forms.end())
    return found->second;
  return atomFor({keyOf(operand.temporary)}, {.isInvariant = true}, operand.temporary);
}

/// `sum + factor * addend`, unless its numbers leave the range of an index.
std::optional<Affine> IndexAnalysis::combine(Affine sum, const Affine &addend, int64_t factor) const {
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
  sum.values.insert(addend.values.begin(), addend.values.end());
  sum.wasCutTo32Bits |= addend.wasCutTo32Bits;
  sum.isNarrow |= addend.isNarrow;
  std::erase_if(sum.terms, [](const auto &term) { return term.second == 0; });
  std::erase_if(sum.values, [&](const auto &value) { return !sum.terms.contains(value.first); });
  if (!accumulate(sum.constant, addend.constant) || sum.terms.size() > kMostTerms)
    return std::nullopt;
  return sum;
}

std::optional<Affine> IndexAnalysis::linearForm(const Statement &statement) {
  if (!isInteger(statement.results.front()->type) || !isInteger(statement.operands.front().type()))
    return std::nullopt;
  Affine a = formOf(statement.operands.front());
  const Affine b = formOf(statement.operands.back());
  switch (statement.op) {
  case Operator::Convert:
    a.wasCutTo32Bits |= statement.results.front()->type == Type::I32;
    return a;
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

Affine IndexAnalysis::formOfResult(const Statement &statement, size_t result, int64_t countedLoops) {
  Temporary *const value = statement.results[result];
  if (statement.kind == Kind::Compute)
    if (std::optional<Affine> form = linearForm(statement)) {
      form->isNarrow |= value->type == Type::I32;
      return *form;
    }
  if (statement.kind == Kind::Load)
    if (const auto found = initialValues.find({statement.variable, statement.entry});
        found != initialValues.end())
      return formOf(found->second);
  if (statement.kind == Kind::For) {
    // Counters are named by depth, so that `g[i, j]` is the same expression in two loops over `j`.
    const Affine low = formOf(statement.operands[0]);
    const std::optional<Affine> count = combine(formOf(statement.operands[1]), low, -1);
    if (count && count->terms.empty() && count->constant > 0)
      if (const std::optional<Affine> form = combine(
              low,
              atomFor({countedLoops, count->constant}, {.range = Interval{0, count->constant - 1}}, nullptr),
              1))
        return *form;
    return atomFor({countedLoops, 0}, {}, value);
  }
  if (statement.kind != Kind::Compute && statement.kind != Kind::Load && statement.kind != Kind::Count)
    return atomFor({keyOf(value)}, {}, value);

  Key key{int64_t(statement.kind),
          int64_t(statement.op),
          int64_t(statement.results.front()->type),
          keyOf(statement.variable),
          statement.entry,
          keyOf(statement.owner),
          versions.lookup(statement.variable)};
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
      statement.operands[1].constant.integer > 0 &&
      statement.operands[1].constant.integer <= int64_t{1} << 31) {
    atom.range = Interval{0, statement.operands[1].constant.integer - 1};
    const Affine dividend = formOf(statement.operands[0]);
    // One level of `%` is followed, so that the proof cannot recurse without bound.
    const auto isRemainder = [&](const auto &term) {
      return atoms[term.first].dividend && !atoms[term.first].isInvariant;
    };
    // A dividend that wraps skips remainders, unless the divisor is a power of two.
    if (llvm::none_of(dividend.terms, isRemainder) &&
        (llvm::isPowerOf2_64(statement.operands[1].constant.integer) || rangeOf(dividend)))
      atom.dividend = dividend;
  }
  return atomFor(key, std::move(atom), value);
}

IndexForms IndexAnalysis::formsOf(const Statement &access) {
  IndexForms reach;
  for (const Operand &index : access.indices())
    reach.push_back(formOf(index));
  return reach;
}

int64_t IndexAnalysis::loopsThatMove(const Statement &access) const {
  int64_t loops = 0;
  for (const Operand &index : access.indices())
    loops = std::max(loops, movingLoops.lookup(index.temporary));
  return loops;
}

bool IndexAnalysis::isInvariant(const Statement &access) {
  return llvm::all_of(formsOf(access), [&](const Affine &form) { return spanOf(form) == 0; });
}

bool IndexAnalysis::isLoopElement(const Statement &access) {
  return loop.owner && access.variable->owner == loop.owner &&
         llvm::all_of_zip(access.indices(), loop.results, [&](const Operand &index, Temporary *axis) {
           return formOf(index) == formOf(axis);
         });
}

} // namespace mote::frontend
