// Ops that only compute, and the partial totals of a loop.
#include "compiler/codegen/common/Lowerings.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mote::codegen {

static constexpr llvm::StringLiteral kAbsentAttribute = "mote.absent";

Values lower(Function &f, AbsentOp op) {
  auto zero = arith::ConstantOp::create(f, f.getZeroAttr(op.getType()));
  zero->setAttr(kAbsentAttribute, f.getUnitAttr());
  return {zero};
}

bool isAbsent(Value value) {
  Operation *op = value.getDefiningOp();
  return op && op->hasAttr(kAbsentAttribute);
}

Values lower(Function &f, PickOp op) {
  Value picked = op.getValues().front();
  for (auto [position, value] : llvm::drop_begin(llvm::enumerate(op.getValues())))
    picked =
        f.select(f.compare(IntTest::eq, op.getPosition(), static_cast<int64_t>(position)), value, picked);
  return {f.spread(picked, lanesOf(op.getType()))};
}

Values lower(Function &f, ToIntOp op) {
  const unsigned bits = getElementTypeOrSelf(op.getType()).getIntOrFloatBitWidth();
  const Value limit = f.real(op.getValue().getType(), std::ldexp(1.0, static_cast<int>(bits) - 1));
  return {f.select(f.compare(FloatTest::OLT, math::AbsFOp::create(f, op.getValue()), limit),
                   arith::FPToSIOp::create(f, op.getType(), op.getValue()),
                   f.integer(op.getType(), llvm::minIntN(bits)))};
}

Values lower(Function &f, RandomOp op) {
  // Each counter is absorbed by a round of SplitMix64's finalizer (Steele, Lea and Flood 2014).
  const auto shiftIn = [&](Value bits, int64_t shift) {
    return f.binary<arith::XOrIOp>(bits, f.binary<arith::ShRUIOp>(bits, shift));
  };
  const auto mix = [&](Value bits) {
    bits = f.add(bits, static_cast<int64_t>(0x9e3779b97f4a7c15));
    bits = f.multiply(shiftIn(bits, 30), static_cast<int64_t>(0xbf58476d1ce4e5b9));
    bits = f.multiply(shiftIn(bits, 27), static_cast<int64_t>(0x94d049bb133111eb));
    return shiftIn(bits, 31);
  };
  Value hash = mix(f.seed());
  for (const Value counter : op->getOperands())
    hash = mix(f.binary<arith::XOrIOp>(hash, counter));
  const auto digits =
      static_cast<int>(cast<FloatType>(getElementTypeOrSelf(op.getType())).getFPMantissaWidth());
  const Value top = f.resize(f.binary<arith::ShRUIOp>(hash, 64 - digits), digits < 32 ? 32 : 64);
  return {f.binary<arith::MulFOp>(arith::SIToFPOp::create(f, op.getType(), top),
                                  f.real(op.getType(), std::ldexp(1.0, -digits)))};
}

static Value combine(Function &f, Combiner combiner, Value left, Value right) {
  const bool isFloat = isa<FloatType>(getElementTypeOrSelf(left));
  if (combiner == Combiner::Add)
    return isFloat ? f.binary<arith::AddFOp>(left, right) : f.add(left, right);
  if (combiner == Combiner::Or || combiner == Combiner::And)
    return combiner == Combiner::Or ? f.binary<arith::OrIOp>(left, right) : f.both(left, right);
  if (combiner == Combiner::Min)
    return isFloat ? f.binary<arith::MinimumFOp>(left, right) : f.binary<arith::MinSIOp>(left, right);
  return isFloat ? f.binary<arith::MaximumFOp>(left, right) : f.binary<arith::MaxSIOp>(left, right);
}

void addToTotal(Function &f, Value partial, Value errors, Combiner combiner, Value value, Value mask) {
  value = f.spread(value, f.loop.op.lanes());
  const bool isSum = combiner == Combiner::Add;
  const bool isCompensated = isSum && getElementTypeOrSelf(value).isF64();
  if (isSum && getElementTypeOrSelf(value).isF32())
    value = arith::ExtFOp::create(f, withLanes(f.getF64Type(), lanesOf(value)), value);
  const Value before = f.load(value.getType(), partial), after = combine(f, combiner, before, value);
  f.store(f.select(mask, after, before), partial);
  if (isCompensated) {
    // Knuth's two-sum gives the exact rounding error of that addition.
    const auto minus = [&](Value left, Value right) { return f.binary<arith::SubFOp>(left, right); };
    const Value added = minus(after, before), earlier = f.load(value.getType(), errors);
    const Value error = f.binary<arith::AddFOp>(minus(before, minus(after, added)), minus(value, added));
    f.store(f.select(mask, f.binary<arith::AddFOp>(earlier, error), earlier), errors);
  }
}

} // namespace mote::codegen
