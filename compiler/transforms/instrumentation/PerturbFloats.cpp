// Monte Carlo arithmetic: each rounded result is multiplied by a random factor near 1. The factors depend on
// the seed, the element and the trips of inner loops, but on no value, so the two signs give opposite errors.
// If a float lies within rounding of a threshold, one of the two then crosses it.
#include "compiler/dialect/Schema.h"
#include "compiler/transforms/Utilities.h"
#include "compiler/transforms/instrumentation/Names.h"
#include "compiler/transforms/instrumentation/Passes.h"

#include "mlir/IR/Matchers.h"

#include <random>

using namespace mlir;

namespace mote::instrumentation {

#define GEN_PASS_DEF_PERTURBFLOATS
#include "compiler/transforms/instrumentation/Passes.h.inc"

namespace {

/// The size of an error, in units of a type's epsilon. Real rounding errs by 1/2, and vector math by 4.
constexpr double kLeastEpsilons = 16, kMostEpsilons = 64;
/// A scope's ops take its factors in turn, so neighbouring ops never share one.
constexpr unsigned kFactorsPerScope = 31;
/// A `while` may wait for a convergence that noise prevents, so it is perturbed only for this many trips.
constexpr int64_t kNoisyTrips = 256;

bool rounds(Operation *op) {
  if (isa_and_nonnull<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp>(op))
    return true;
  return op && isa<math::MathDialect>(op->getDialect()) && isa<FloatType>(op->getResult(0).getType()) &&
         !isa<math::AbsFOp, math::CeilOp, math::CopySignOp, math::FloorOp, math::RoundEvenOp>(op);
}

/// The noise of one run of a loop's body. Its code lies at the start of that body.
class Scope {
public:
  /// `shared` is a seed for an error that all elements have in common, as those of a lattice do, or null.
  Scope(Operation *before, Value outerHash, ValueRange counters, Value sign, Value shared)
      : builder(before->getLoc(), before), hash(outerHash), sign(sign), shared(shared) {
    for (Value counter : counters) {
      if (!counter.getType().isInteger(32))
        counter = arith::TruncIOp::create(builder, builder.getI32Type(), counter);
      hash = arith::AddIOp::create(builder, hash, counter);
      for (const uint32_t multiplier : {0x9E3779B1U, 0x85EBCA6BU}) {
        hash = arith::MulIOp::create(builder, hash, integer(multiplier));
        hash = arith::XOrIOp::create(builder, hash, arith::ShRUIOp::create(builder, hash, integer(15)));
      }
    }
  }

  Scope inner(Operation *before, Value counter, Value innerSign) const {
    return {before, hash, counter, innerSign, nullptr};
  }
  Value getSign() const { return sign; }

  Value nextFactor(FloatType type) {
    Value &factor = factors[{type, turn++ % kFactorsPerScope}];
    if (factor)
      return factor;
    const auto draw = [&](Value seed) -> Value {
      return arith::SIToFPOp::create(builder, type,
                                     arith::MulIOp::create(builder, seed, integer(random() | 1)));
    };
    const auto number = [&](double value) {
      return arith::ConstantOp::create(builder, builder.getFloatAttr(type, value));
    };
    const double epsilon = std::ldexp(1, 1 - int(type.getFPMantissaWidth()));
    const Value noise = shared ? arith::AddFOp::create(builder, draw(hash), draw(shared)) : draw(hash);
    const double step = std::ldexp((kMostEpsilons - kLeastEpsilons) * epsilon, shared ? -32 : -31);
    const Value least = math::CopySignOp::create(builder, number(kLeastEpsilons * epsilon), noise);
    const Value size =
        arith::AddFOp::create(builder, arith::MulFOp::create(builder, noise, number(step)), least);
    const Value wideSign = type.isF32() ? sign : arith::ExtFOp::create(builder, type, sign);
    const Value error = arith::MulFOp::create(builder, size, wideSign);
    return factor = arith::AddFOp::create(builder, error, number(1));
  }

private:
  Value integer(uint32_t bits) { return arith::ConstantIntOp::create(builder, int32_t(bits), 32); }

  ImplicitLocOpBuilder builder;
  Value hash, sign, shared;
  llvm::DenseMap<std::pair<Type, unsigned>, Value> factors;
  unsigned turn = 0;
  /// Unseeded, so that a program always compiles to the same code.
  std::mt19937 random;
};

/// Gives a `while` a last carried value that counts its trips.
scf::WhileOp countTrips(scf::WhileOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  const Type type = builder.getI64Type();
  SmallVector<Value> inits = loop.getInits();
  inits.push_back(arith::ConstantIntOp::create(builder, type, 0));
  const Value one = arith::ConstantIntOp::create(builder, type, 1);
  loop.getConditionOp().getArgsMutable().append(loop.getBeforeBody()->addArgument(type, loop.getLoc()));
  auto counted = scf::WhileOp::create(builder, loop.getConditionOp().getArgs().getTypes(), inits);
  builder.setInsertionPoint(loop.getYieldOp());
  const Value next =
      arith::AddIOp::create(builder, loop.getAfterBody()->addArgument(type, loop.getLoc()), one);
  loop.getYieldOp().getResultsMutable().append(next);
  counted.getBefore().takeBody(loop.getBefore());
  counted.getAfter().takeBody(loop.getAfter());
  loop.replaceAllUsesWith(counted.getResults().drop_back());
  loop.erase();
  return counted;
}

class Perturbation {
public:
  /// `element` tells the runs of the op's body apart.
  Perturbation(Operation *op, ValueRange element) : builder(op->getLoc(), op) {
    const Value seed =
        LoadOp::create(builder, builder.getI32Type(), kNoiseSeed, 0, ValueRange(), false, Value());
    const Value sign =
        LoadOp::create(builder, builder.getF32Type(), kNoiseSign, 0, ValueRange(), false, Value());
    Operation *first = &op->getRegion(0).front().front();
    Scope scope(first, seed, element, sign, seed);
    visitFrom(first, scope, /*repeats=*/false);
  }

private:
  void visitFrom(Operation *op, Scope &scope, bool repeats) {
    while (op)
      visit(std::exchange(op, op->getNextNode()), scope, repeats);
  }

  void visitBody(Block &body, Scope &outer, Value counter, bool fades) {
    Operation *first = &body.front();
    builder.setInsertionPoint(first);
    Value sign = outer.getSign();
    if (fades) {
      const Value limit = arith::ConstantIntOp::create(builder, counter.getType(), kNoisyTrips);
      const Value early = arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, counter, limit);
      sign =
          arith::SelectOp::create(builder, early, sign, buildZero(builder, first->getLoc(), sign.getType()));
    }
    Scope scope = outer.inner(first, counter, sign);
    visitFrom(first, scope, /*repeats=*/true);
  }

  void visit(Operation *op, Scope &scope, bool repeats) {
    builder.setInsertionPoint(op);
    builder.setLoc(op->getLoc());
    if (isa<scf::IfOp, DerivativeOp, RuledOp, RuledStepOp>(op)) {
      for (Region &side : op->getRegions())
        visitFrom(side.empty() ? nullptr : &side.front().front(), scope, repeats);
    } else if (auto counted = dyn_cast<scf::ForOp>(op)) {
      visitBody(*counted.getBody(), scope, counted.getInductionVar(), /*fades=*/false);
    } else if (auto open = dyn_cast<scf::WhileOp>(op)) {
      for (Region &region : countTrips(open)->getRegions())
        visitBody(region.front(), scope, region.getArguments().back(), /*fades=*/true);
    } else if (auto near = dyn_cast<NearOp>(op)) {
      perturbRadius(near, scope);
      visitBody(*near.getBody(), scope, near.getNeighbour(), /*fades=*/false);
    } else if (rounds(op)) {
      perturbArithmetic(op, scope, repeats);
    }
  }

  Value perturbed(Value value, Scope &scope) {
    return arith::MulFOp::create(builder, value, scope.nextFactor(cast<FloatType>(value.getType())));
  }

  /// A radius above half a period would be an error.
  void perturbRadius(NearOp near, Scope &scope) {
    Value radius = perturbed(near.getRadius(), scope);
    for (const Value length : near.getPeriod()) {
      const Value zero = buildZero(builder, near.getLoc(), length.getType());
      const Value wraps = arith::CmpFOp::create(builder, arith::CmpFPredicate::ONE, length, zero);
      const Value exceeds = arith::CmpFOp::create(builder, arith::CmpFPredicate::OGT,
                                                  arith::AddFOp::create(builder, radius, radius), length);
      radius = arith::SelectOp::create(builder, arith::AndIOp::create(builder, wraps, exceeds),
                                       near.getRadius(), radius);
    }
    near.getRadiusMutable().set(radius);
  }

  void perturbArithmetic(Operation *op, Scope &scope, bool repeats) {
    if (isa<arith::AddFOp, arith::SubFOp>(op)) {
      // Noise in `x` would hide a wrong step in `p.x += dt * v`, and nothing magnifies this sum's own error.
      if (!repeats && llvm::all_of(op->getUsers(), llvm::IsaPred<StoreOp>))
        return;
      // `w * (a - b)` may become `w * a - w * b`, which errs even where the difference is exact.
      for (OpOperand &term : op->getOpOperands())
        if (!rounds(term.get().getDefiningOp()) && !matchPattern(term.get(), m_Constant()))
          term.set(perturbed(term.get(), scope));
    }
    builder.setInsertionPointAfter(op);
    const Value noisy = perturbed(op->getResult(0), scope);
    op->getResult(0).replaceAllUsesExcept(noisy, noisy.getDefiningOp());
  }

  ImplicitLocOpBuilder builder;
};

/// The host reads and writes these fields, so they cannot be hidden.
FieldOp declare(Schema &schema, const Twine &name, FlatSymbolRefAttr owner, Type type,
                ArrayRef<int64_t> shape) {
  FieldOp field = schema.field(schema.hiddenField(name, owner, type, shape));
  field.setHidden(false);
  return field;
}

/// The order of n terms changes their sum by up to n roundings, which no noise of a fixed size covers.
void countTerms(ModuleOp module, Schema &schema) {
  llvm::SetVector<FieldOp> companions;
  for (AccumulateOp scatter : collect<AccumulateOp>(module)) {
    if (scatter.getCombiner() != Combiner::Add || !isa<FloatType>(scatter.getValue().getType()))
      continue;
    ImplicitLocOpBuilder builder(scatter.getLoc(), scatter);
    FieldOp field = schema.field(scatter.getFieldAttr());
    FieldOp terms = declare(schema, field.getName() + kTermsSuffix, field.getOwnerAttr(),
                            builder.getF64Type(), {field.getEntryCount(), 2});
    companions.insert(terms);
    Value size = math::AbsFOp::create(builder, scatter.getValue());
    if (size.getType().isF32())
      size = arith::ExtFOp::create(builder, builder.getF64Type(), size);
    const Value one = arith::ConstantOp::create(builder, builder.getF64FloatAttr(1));
    for (const auto [position, value] : llvm::enumerate(std::array{one, size}))
      AccumulateOp::create(builder, terms.getName(), 2 * size_t{scatter.getEntry()} + position,
                           scatter.getIndices(), Combiner::Add, value, Value());
  }
  for (EmitOp emit : collect<EmitOp>(module))
    for (FieldOp terms : companions) {
      if (terms.getOwnerAttr() != emit.getSetAttr())
        continue;
      OpBuilder builder(emit);
      const Value zero = buildZero(builder, emit.getLoc(), terms.getElementType());
      emit.getValuesMutable().append(SmallVector<Value>(terms.getEntryCount(), zero));
    }
}

struct PerturbFloats : impl::PerturbFloatsBase<PerturbFloats> {
  void runOnOperation() override {
    Schema schema(getOperation());
    Builder builder(&getContext());
    declare(schema, kNoiseSeed, nullptr, builder.getI32Type(), {});
    declare(schema, kNoiseSign, nullptr, builder.getF32Type(), {});
    for (Operation *op : collect<Operation *>(getOperation()))
      if (isa<CheckOp, CheckIndexOp>(op))
        op->erase();
    // The sums in a derivative have no fixed order, even in serial code.
    SmallVector<Operation *> serial;
    for (Operation *op : collect<Operation *>(getOperation()))
      if (isa<DifferentiateOp, DerivativeOp>(op) && !op->getParentOfType<ParallelLoop>() &&
          !op->getParentOfType<DifferentiateOp>() && !op->getParentOfType<DerivativeOp>())
        serial.push_back(op);
    for (Operation *op : serial)
      const Perturbation perturbation(op, {});
    for (ParallelLoop loop : collect<ParallelLoop>(getOperation()))
      const Perturbation perturbation(loop, loop.element());
    countTerms(getOperation(), schema);
  }
};

} // namespace
} // namespace mote::instrumentation
