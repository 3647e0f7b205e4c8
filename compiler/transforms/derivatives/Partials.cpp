#include "compiler/transforms/derivatives/Partials.h"

#include "compiler/analysis/Slices.h"
#include "compiler/transforms/derivatives/Activity.h"

#include <numbers>

using namespace mlir;

namespace mote::derivatives {

OperandRange differentiableOperands(Operation *op) {
  const OperandRange all = op->getOperands();
  if (isa<FollowOp, PickOp, arith::SelectOp>(op))
    return isFloat(op->getResult(0)) ? all.drop_front() : all.take_front(0);
  const bool isArithmetic = isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) && !all.empty() &&
                            isFloat(op->getResult(0)) && isFloat(all.front());
  if (!isArithmetic || isa<math::FloorOp, math::CeilOp, math::RoundEvenOp, math::RoundOp, math::TruncOp>(op))
    return all.take_front(0);
  return isa<math::CopySignOp>(op) ? all.take_front(1) : all;
}

static bool isOrdinaryConstant(Value value) {
  APFloat constant(0.0);
  return matchPattern(value, m_ConstantFloat(&constant)) && constant.isFiniteNonZero();
}

/// Whether two values are computed alike, as they may be before folding.
static bool areAlike(Value a, Value b, unsigned depth = 0) {
  constexpr unsigned kDeepest = 4;
  Operation *first = a.getDefiningOp(), *second = b.getDefiningOp();
  return a == b || (first && second && depth < kDeepest && first->getNumRegions() == 0 &&
                    first->getName() == second->getName() &&
                    first->getAttrDictionary() == second->getAttrDictionary() &&
                    llvm::all_of_zip(
                        first->getOperands(), second->getOperands(),
                        [&](Value x, Value y) { return areAlike(x, y, depth + 1); }));
}

static bool isSumOfSquares(Value value) {
  for (; auto sum = value.getDefiningOp<arith::AddFOp>(); value = sum.getLhs())
    if (!isSumOfSquares(sum.getRhs()))
      return false;
  auto product = value.getDefiningOp<arith::MulFOp>();
  return product && areAlike(product.getLhs(), product.getRhs());
}

/// Whether it or its derivative may leave the finite numbers, given finite operands of a usual size.
static bool isSingular(Operation *op) {
  if (isa<arith::DivFOp, arith::RemFOp>(op))
    return !isOrdinaryConstant(op->getOperand(1));
  return isa<math::MathDialect>(op->getDialect()) &&
         !isa<math::AbsFOp, math::SinOp, math::CosOp, math::AtanOp, math::TanhOp, math::ErfOp, math::ErfcOp,
              math::FloorOp, math::CeilOp, math::RoundEvenOp, math::CopySignOp>(op);
}

Partials::Partials(Operation *scope) {
  const auto isRisky = [&](Value value) {
    APFloat constant(0.0);
    return risky.contains(value) || (matchPattern(value, m_ConstantFloat(&constant)) && !constant.isFinite());
  };
  const auto noteSources = [&](Value value) {
    if (llvm::any_of(sourcesOf(value), [&](OpOperand *source) { return isRisky(source->get()); }))
      risky.insert(value);
  };
  const auto visit = [&](Operation *op) {
    for (Region &region : op->getRegions())
      for (Block &block : region)
        llvm::for_each(block.getArguments(), noteSources);
    for (const Value operand : op->getOperands())
      if (isRisky(operand))
        risky.insert(operand);
    const bool isLength = isa<math::SqrtOp>(op) && isSumOfSquares(op->getOperand(0));
    for (const Value result : llvm::make_filter_range(op->getResults(), isFloat))
      if (isControlFlow(op))
        noteSources(result);
      else if ((isSingular(op) && !isLength) || llvm::any_of(op->getOperands(), isRisky))
        risky.insert(result);
  };
  // The second round takes in what loops carry.
  scope->walk(visit);
  scope->walk(visit);
}

bool Partials::needsGuard(Operation *op, unsigned operand, bool mayBeOff) const {
  Operation *stencil = nullptr;
  for (Operation *outer = op; (outer = outer->getParentOp());)
    stencil = outer->hasAttr(kStencilAttribute) ? outer : stencil;
  if (isSingular(op))
    return !stencil || mayBeOff || !isa<arith::DivFOp>(op) || isDefinedIn(op->getOperand(1), stencil);
  const bool isProduct = isa<arith::MulFOp>(op);
  if ((!isProduct && !isa<math::MathDialect>(op->getDialect())) || isa<math::AbsFOp>(op))
    return false;
  const Value other = op->getOperand(isProduct ? 1 - operand : operand);
  return !isOrdinaryConstant(other) &&
         (stencil ? mayBeOff && risky.contains(other) : mayBeOff || risky.contains(other));
}

/// Takes the op's first operand `x`, its last `y`, and its result `r`.
static Value applyRule(Code &code, Operation *op, unsigned operand, Value t, Value x, Value y, Value r) {
  const auto number = [&](double value) { return code.real(t.getType(), value); };
  const auto times = [&](Value partial) { return code.multiply(t, partial); };
  const auto over = [&](Value divisor) { return code.divide(t, divisor); };
  const auto square = [&](Value value) { return code.multiply(value, value); };
  const auto unlessZero = [&](Value tested, Value value) {
    return code.select(code.isZero(tested), number(0), value);
  };
  const auto byArcSine = [&] { return over(code.make<math::SqrtOp>(code.subtract(number(1), square(x)))); };
  const auto byErrorFunction = [&] {
    return times(
        code.multiply(code.make<math::ExpOp>(code.negate(square(x))), number(2 * std::numbers::inv_sqrtpi)));
  };
  const bool isFirst = operand == 0;
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<FollowOp, arith::AddFOp, arith::ExtFOp, arith::TruncFOp>([&](auto) { return t; })
      .Case([&](arith::SubFOp) { return isFirst ? t : code.negate(t); })
      .Case([&](arith::NegFOp) { return code.negate(t); })
      .Case([&](arith::MulFOp) { return times(isFirst ? y : x); })
      .Case([&](arith::DivFOp) { return isFirst ? over(y) : code.negate(code.multiply(over(y), r)); })
      .Case([&](arith::RemFOp) {
        return isFirst ? t : times(code.make<math::RoundEvenOp>(code.divide(code.subtract(r, x), y)));
      })
      .Case([&](arith::SelectOp) {
        return operand == 1 ? code.select(x, t, number(0)) : code.select(x, number(0), t);
      })
      .Case([&](PickOp) {
        return code.select(code.compare(IntTest::eq, x, code.i32(operand - 1)), t, number(0));
      })
      .Case([&](math::AbsFOp) {
        return code.select(code.compare(FloatTest::OLT, x, number(0)), code.negate(t), t);
      })
      .Case([&](math::CopySignOp) {
        return code.select(code.compare(FloatTest::OEQ, x, r), t, code.negate(t));
      })
      .Case([&](math::SqrtOp root) {
        const Value half = code.multiply(over(r), number(0.5));
        return isSumOfSquares(root.getOperand()) ? unlessZero(r, half) : half;
      })
      .Case([&](math::CbrtOp) { return over(code.multiply(square(r), number(3))); })
      .Case([&](math::PowFOp) {
        if (!isFirst)
          return unlessZero(r, times(code.multiply(r, code.make<math::LogOp>(x))));
        return unlessZero(y,
                          times(code.multiply(y, code.make<math::PowFOp>(x, code.subtract(y, number(1))))));
      })
      .Case([&](math::ExpOp) { return times(r); })
      .Case([&](math::LogOp) { return over(x); })
      .Case([&](math::Log2Op) { return code.multiply(over(x), number(std::numbers::log2e)); })
      .Case([&](math::Log10Op) { return code.multiply(over(x), number(std::numbers::log10e)); })
      .Case([&](math::SinOp) { return times(code.make<math::CosOp>(x)); })
      .Case([&](math::CosOp) { return code.negate(times(code.make<math::SinOp>(x))); })
      .Case([&](math::TanOp) { return times(code.add(square(r), number(1))); })
      .Case([&](math::AsinOp) { return byArcSine(); })
      .Case([&](math::AcosOp) { return code.negate(byArcSine()); })
      .Case([&](math::AtanOp) { return over(code.add(square(x), number(1))); })
      .Case([&](math::Atan2Op) {
        return times(code.divide(isFirst ? y : code.negate(x), code.add(square(x), square(y))));
      })
      .Case([&](math::SinhOp) { return times(code.make<math::CoshOp>(x)); })
      .Case([&](math::CoshOp) { return times(code.make<math::SinhOp>(x)); })
      .Case([&](math::TanhOp) { return times(code.subtract(number(1), square(r))); })
      .Case([&](math::ErfOp) { return byErrorFunction(); })
      .Case([&](math::ErfcOp) { return code.negate(byErrorFunction()); })
      .Default([&](Operation *) -> Value {
        throw Refusal{op->getLoc(), "`" + op->getName().getStringRef().str() + "` has no derivative"};
      });
}

Value Partials::scale(Code &code, Operation *op, unsigned operand, Value factor, const IRMapping &primal,
                      bool mayBeOff) const {
  const Value product =
      applyRule(code, op, operand, factor, primal.lookupOrDefault(op->getOperand(0)),
                primal.lookupOrDefault(op->getOperands().back()), primal.lookupOrDefault(op->getResult(0)));
  if (!needsGuard(op, operand, mayBeOff))
    return product;
  // Where the factor passes through zero, the product still has a derivative.
  return code.follow(code.select(code.isZero(factor), code.zero(factor.getType()), product), product);
}

void checkDerivative(Code &code, Value derivative) {
  if (code.context.checksFinite)
    CheckOp::create(code,
                    code.compare(FloatTest::OLT, code.make<math::AbsFOp>(derivative),
                                 code.real(derivative.getType(), INFINITY)),
                    "a derivative of this is {}", derivative, Value());
}

} // namespace mote::derivatives
