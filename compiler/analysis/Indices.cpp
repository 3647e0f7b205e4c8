#include "compiler/analysis/Indices.h"

#include "compiler/dialect/Dialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mote {

/// Index expressions are shallow; the limit only protects the stack.
static constexpr unsigned kMaxDepth = 12;
/// Keeps products of factors and constants far from overflow.
static constexpr int64_t kMaxFactor = 1 << 16;

std::optional<Trips> constantTrips(scf::ForOp loop) {
  const auto first = getConstantIntValue(loop.getLowerBound());
  const auto end = getConstantIntValue(loop.getUpperBound());
  const auto step = getConstantIntValue(loop.getStep());
  const auto fits = [](std::optional<int64_t> value) { return value && llvm::isInt<60>(*value); };
  if (!fits(first) || !fits(end) || !fits(step) || *step < 1 || loop.getUnsignedCmp())
    return std::nullopt;
  return Trips{*first, *step, std::max<int64_t>(0, llvm::divideCeilSigned(*end - *first, *step))};
}

scf::ForOp constantLoopOf(Value value) {
  // Despite its name, this also gives the loop for a value that it carries.
  scf::ForOp loop = scf::getForInductionVarOwner(value);
  return loop && value == loop.getInductionVar() && constantTrips(loop) ? loop : nullptr;
}

ConstantIntRanges Indices::rangeInLoops(Value value) {
  Indices indices;
  indices.knowsLoops = true;
  return indices.rangeOf(value);
}

bool Indices::staysWithin(Value value, int64_t first, int64_t last) {
  const ConstantIntRanges range = rangeInLoops(value);
  return range.smin().sge(first) && range.smax().sle(last);
}

ConstantIntRanges Indices::rangeOfVariable(BlockArgument variable, unsigned depth) {
  const unsigned width = ConstantIntRanges::getStorageBitwidth(variable.getType()),
                 axis = variable.getArgNumber();
  const auto upTo = [&](Value low, Value high) {
    const APInt first = rangeOf(low, depth + 1).smin(), end = rangeOf(high, depth + 1).smax();
    return first.slt(end) ? ConstantIntRanges::fromSigned(first, end - 1)
                          : ConstantIntRanges::maxRange(width);
  };
  // Lowering also asks about the blocks of ops that it has yet to create.
  Operation *owner = variable.getOwner()->getParentOp();
  if (!owner)
    return ConstantIntRanges::maxRange(width);
  if (auto loop = dyn_cast<scf::ForOp>(owner);
      loop && axis == 0 && isOneInteger(loop.getStep()) && !loop.getUnsignedCmp())
    return upTo(loop.getLowerBound(), loop.getUpperBound());
  if (auto box = dyn_cast<ForBoxOp>(owner); box && axis < box.getLow().size())
    return upTo(box.getLow()[axis], box.getHigh()[axis]);
  if (auto cells = dyn_cast<ForCellsOp>(owner); cells && axis < ParallelLoop(cells).element().size()) {
    const auto [first, last] =
        SymbolTable::lookupNearestSymbolFrom<GridOp>(cells, cells.getGridAttr()).getCellRange(axis);
    return ConstantIntRanges::fromSigned(APInt(width, first, /*isSigned=*/true),
                                         APInt(width, last, /*isSigned=*/true));
  }
  return ConstantIntRanges::maxRange(width);
}

ConstantIntRanges Indices::rangeOf(Value value, unsigned depth) {
  if (auto known = ranges.find(value); known != ranges.end())
    return known->second;
  const unsigned width = ConstantIntRanges::getStorageBitwidth(value.getType());
  ConstantIntRanges range = ConstantIntRanges::maxRange(width);
  const auto isInteger = [&](Type type) {
    return (knowsLoops ? getElementTypeOrSelf(type) : type).isInteger();
  };
  if (depth > kMaxDepth || !isInteger(value.getType()))
    return range;

  if (scf::ForOp loop = constantLoopOf(value)) {
    if (const Trips trips = *constantTrips(loop); trips.count > 0)
      range = ConstantIntRanges::fromSigned(APInt(width, trips.first, /*isSigned=*/true),
                                            APInt(width, trips.at(trips.count - 1), /*isSigned=*/true));
  } else if (const auto variable = dyn_cast<BlockArgument>(value); variable && knowsLoops) {
    range = rangeOfVariable(variable, depth);
  } else if (auto pick = value.getDefiningOp<PickOp>()) {
    range = rangeOf(pick.getValues().front(), depth + 1);
    for (const Value other : pick.getValues().drop_front())
      range = range.rangeUnion(rangeOf(other, depth + 1));
  } else if (auto op = value.getDefiningOp<InferIntRangeInterface>()) {
    if (llvm::all_of(op->getOperandTypes(), isInteger)) {
      SmallVector<IntegerValueRange, 3> operands;
      for (const Value operand : op->getOperands())
        operands.emplace_back(rangeOf(operand, depth + 1));
      op.inferResultRangesFromOptional(operands, [&](Value result, const IntegerValueRange &inferred) {
        if (result == value && !inferred.isUninitialized())
          range = inferred.getValue();
      });
    }
  }
  ranges.try_emplace(value, range);
  return range;
}

static void addTerm(Terms &terms, Value value, int64_t factor) {
  auto *same = llvm::find_if(terms, [&](const Term &term) { return term.value == value; });
  if (same == terms.end())
    terms.push_back({value, factor});
  else if ((same->factor += factor) == 0)
    terms.erase(same);
}

void Indices::addTerms(SplitIndex &index, Value value, int64_t factor, unsigned depth) {
  if (const auto constant = getConstantIntValue(value); constant && llvm::isInt<32>(*constant)) {
    index.constant += factor * *constant;
    return;
  }
  if (Operation *op = value.getDefiningOp(); op && depth < kMaxDepth) {
    if (isa<vector::BroadcastOp>(op))
      return addTerms(index, op->getOperand(0), factor, depth + 1);
    if (isa<arith::AddIOp, arith::SubIOp>(op)) {
      addTerms(index, op->getOperand(0), factor, depth + 1);
      addTerms(index, op->getOperand(1), isa<arith::AddIOp>(op) ? factor : -factor, depth + 1);
      return;
    }
    const auto scale = isa<arith::MulIOp>(op) ? getConstantIntValue(op->getOperand(1)) : std::nullopt;
    if (scale && *scale != 0 && llvm::isInt<32>(*scale) && std::abs(*scale * factor) <= kMaxFactor) {
      addTerms(index, op->getOperand(0), *scale * factor, depth + 1);
      return;
    }
  }
  const ConstantIntRanges range = rangeOf(value);
  const bool isOffset =
      range.smin().isSignedIntN(32) && range.smax().isSignedIntN(32) &&
      (range.smax().getSExtValue() - range.smin().getSExtValue()) * std::abs(factor) < kMaxOffsetSpan;
  addTerm(isOffset ? index.offset : index.anchor, value, factor);
}

SplitIndex Indices::split(Value index) {
  SplitIndex result;
  addTerms(result, index, 1, 0);
  result.low = result.high = result.constant;
  for (const Term &term : result.offset) {
    const ConstantIntRanges range = rangeOf(term.value);
    const int64_t first = range.smin().getSExtValue() * term.factor;
    const int64_t last = range.smax().getSExtValue() * term.factor;
    result.low += std::min(first, last);
    result.high += std::max(first, last);
  }
  return result;
}

bool isOwnIndex(Value index, StringRef grid, size_t axis) {
  auto argument = dyn_cast<BlockArgument>(index);
  auto cells = argument ? dyn_cast_or_null<ForCellsOp>(argument.getOwner()->getParentOp()) : nullptr;
  return cells && cells.getGrid() == grid && argument.getArgNumber() == axis;
}

bool sameTerms(const Terms &left, const Terms &right) { return std::ranges::is_permutation(left, right); }

Value buildSum(OpBuilder &builder, Location loc, const Terms &terms, int64_t constant) {
  const auto number = [&](int64_t value) -> Value {
    return arith::ConstantIntOp::create(builder, loc, static_cast<int32_t>(value), 32);
  };
  Value sum;
  for (const Term &term : terms) {
    const Value part =
        term.factor == 1 ? term.value : arith::MulIOp::create(builder, loc, term.value, number(term.factor));
    sum = sum ? arith::AddIOp::create(builder, loc, sum, part) : part;
  }
  if (!sum)
    return number(constant);
  return constant == 0 ? sum : arith::AddIOp::create(builder, loc, sum, number(constant));
}

} // namespace mote
