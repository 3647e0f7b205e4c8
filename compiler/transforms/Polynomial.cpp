#include "compiler/transforms/Polynomial.h"

#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Indices.h"
#include "compiler/analysis/Slices.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace mote::transforms {

static constexpr size_t kMaxMonomials = 128;
static constexpr unsigned kMaxDepth = 64;
static constexpr size_t kMaxLoops = 60;

static bool isPureBranch(Operation *op) {
  const auto isPlain = [](Operation *inner) {
    return isa<scf::IfOp>(inner) ||
           (inner->getNumRegions() == 0 && isPure(inner) && !isa<TileLoadOp, GatherOp>(inner));
  };
  return isa<scf::IfOp>(op) && llvm::all_of(collect<Operation *>(op), isPlain);
}

static int64_t middleOf(scf::ForOp loop) {
  const Trips trips = *constantTrips(loop);
  return trips.at((trips.count - 1) / 2);
}

NestAlgebra::NestAlgebra(scf::ForOp nest, const Schema &schema) : builder(nest), nest(nest) {
  const Columns written = effectsOf(nest, schema).ownWrites;
  nest->walk<WalkOrder::PreOrder>([&](Operation *op) {
    Dependence on = 0;
    for (const Value operand : op->getOperands())
      on |= dependenceOf(operand);
    auto load = dyn_cast<LoadOp>(op);
    if (isPureBranch(op)) {
      // Its values from inside are not known yet, and add nothing to those from outside.
      op->walk([&](Operation *inner) {
        for (const Value operand : inner->getOperands())
          on |= dependenceOf(operand);
      });
    } else if (isa<TileLoadOp>(op)) {
      on |= kOnLoad;
    } else if (op->getNumRegions() > 0 || (load ? written.contains(columnOf(load)) : !isPure(op))) {
      on |= kOpaque;
    }
    for (const Value result : op->getResults())
      dependence[result] = on;
    for (Region &region : op->getRegions())
      for (const Value argument : region.empty() ? Region::BlockArgListType() : region.getArguments())
        dependence[argument] = kOpaque;
    if (auto loop = dyn_cast<scf::ForOp>(op); loop && constantTrips(loop) && loops.size() < kMaxLoops) {
      dependence[loop.getInductionVar()] = Dependence{1} << loops.size();
      loops.push_back(loop);
    }
  });
}

Value NestAlgebra::constant(double value, Type type) {
  return arith::ConstantOp::create(builder, nest.getLoc(), builder.getFloatAttr(type, value));
}

Value NestAlgebra::orOne(Value coefficient, Type type) {
  return coefficient ? coefficient : constant(1, type);
}

Value NestAlgebra::times(Value left, Value right) {
  if (!left || !right)
    return left ? left : right;
  return builder.createOrFold<arith::MulFOp>(nest.getLoc(), left, right);
}

Value NestAlgebra::hoist(Value value) {
  return dependenceOf(value) == 0 ? cloneSlice(builder, value, nest, hoisted) : nullptr;
}

Value NestAlgebra::both(Value left, Value right) {
  if (!left || !right)
    return left ? left : right;
  return builder.createOrFold<arith::AndIOp>(nest.getLoc(), left, right);
}

Value NestAlgebra::convert(Value value, Type type) {
  if (!value || value.getType() == type)
    return value;
  return type.isF64() ? builder.createOrFold<arith::ExtFOp>(nest.getLoc(), type, value)
                      : builder.createOrFold<arith::TruncFOp>(nest.getLoc(), type, value);
}

Polynomial NestAlgebra::negate(Polynomial terms, Type type) {
  for (Monomial &term : terms)
    term.coefficient = builder.createOrFold<arith::NegFOp>(nest.getLoc(), orOne(term.coefficient, type));
  return terms;
}

void NestAlgebra::add(Polynomial &sum, const Polynomial &terms, Type type) {
  for (const Monomial &term : terms) {
    auto *like = llvm::find_if(sum, [&](const Monomial &other) {
      return other.atoms == term.atoms && other.load == term.load && other.guard == term.guard;
    });
    if (like == sum.end())
      sum.push_back(term);
    else
      like->coefficient = builder.createOrFold<arith::AddFOp>(nest.getLoc(), orOne(like->coefficient, type),
                                                              orOne(term.coefficient, type));
  }
}

std::optional<Polynomial> NestAlgebra::multiply(const Polynomial &left, const Polynomial &right, Type type) {
  if (left.size() * right.size() > kMaxMonomials)
    return std::nullopt;
  Polynomial product;
  for (const Monomial &first : left)
    for (const Monomial &second : right) {
      if ((first.load && second.load) || first.atoms.size() + second.atoms.size() > kMaxMonomials)
        return std::nullopt;
      Monomial term{{},
                    first.load ? first.load : second.load,
                    times(first.coefficient, second.coefficient),
                    both(first.guard, second.guard)};
      std::ranges::merge(first.atoms, second.atoms, std::back_inserter(term.atoms));
      add(product, {term}, type);
    }
  return product;
}

Monomial NestAlgebra::atom(Value value) {
  const auto number = static_cast<unsigned>(llvm::find(atomValues, value) - atomValues.begin());
  if (number == atomValues.size())
    atomValues.push_back(value);
  return {{number}, nullptr, nullptr};
}

/// Expands `float(variable + anchor)`, where the anchor is the same throughout the nest. It refuses one that
/// would have no constant term, unless the caller is about to add one.
std::optional<Polynomial> NestAlgebra::expandCast(Value value, bool getsConstant) {
  auto cast = value.getDefiningOp<arith::SIToFPOp>();
  if (!cast || !cast.getIn().getType().isInteger(32))
    return std::nullopt;
  const SplitIndex index = Indices().split(cast.getIn());
  if (llvm::any_of(index.anchor, [&](const Term &term) { return isDefinedIn(term.value, nest); }) ||
      index.offset.size() != 1 || !llvm::isInt<16>(index.low) || !constantLoopOf(index.offset[0].value))
    return std::nullopt;
  const auto [variable, factor] = index.offset[0];
  Polynomial terms{atom(variable)};
  if (factor != 1)
    terms[0].coefficient = constant(static_cast<double>(factor), value.getType());
  const int64_t rest = index.constant + factor * middleOf(constantLoopOf(variable));
  if (rest == 0 && index.anchor.empty())
    return getsConstant ? std::optional(terms) : std::nullopt;
  terms.push_back(
      {{},
       nullptr,
       builder.createOrFold<arith::SIToFPOp>(nest.getLoc(), value.getType(),
                                             buildSum(builder, nest.getLoc(), index.anchor, rest))});
  return terms;
}

/// Expands a choice among grid values, such as that of a particle's own material.
std::optional<Polynomial> NestAlgebra::expandChoice(Operation *op, Expansion expansion, unsigned depth) {
  const Value chooser = depth <= kMaxDepth ? hoist(op->getOperand(0)) : nullptr;
  if (!chooser)
    return std::nullopt;
  const OperandRange options = op->getOperands().drop_front();
  const auto compare = [&](arith::CmpIPredicate test, int64_t number) {
    return builder.createOrFold<arith::CmpIOp>(
        nest.getLoc(), test, chooser,
        arith::ConstantIntOp::create(builder, nest.getLoc(), chooser.getType(), number));
  };
  Polynomial sum;
  for (const auto [number, option] : llvm::enumerate(options)) {
    std::optional<Polynomial> terms = expand(option, expansion, depth + 1);
    if (!terms || sum.size() + terms->size() > kMaxMonomials)
      return std::nullopt;
    // A pick that is out of range follows a failed check, and may give anything.
    const Value chosen =
        compare(arith::CmpIPredicate::eq, isa<PickOp>(op) ? static_cast<int64_t>(number) : number == 0);
    for (Monomial &term : *terms)
      term.guard = both(term.guard, chosen);
    llvm::append_range(sum, *terms);
  }
  return sum;
}

std::optional<Polynomial> NestAlgebra::expandArithmetic(Operation *op, Expansion expansion, unsigned depth) {
  if (isa_and_nonnull<arith::ExtFOp, arith::TruncFOp>(op) && depth <= kMaxDepth) {
    std::optional<Polynomial> terms = expand(op->getOperand(0), expansion, depth + 1);
    for (Monomial &term : terms ? MutableArrayRef(*terms) : MutableArrayRef<Monomial>())
      term.coefficient = convert(term.coefficient, op->getResult(0).getType());
    return terms;
  }
  if (!isa_and_nonnull<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp, arith::NegFOp>(op) ||
      depth > kMaxDepth || (isa<arith::DivFOp>(op) && dependenceOf(op->getOperand(1)) != 0))
    return std::nullopt;
  const Type type = op->getResult(0).getType();
  const auto expandOperand = [&](unsigned side) {
    const Value operand = op->getOperand(side);
    std::optional<Polynomial> terms;
    if (expansion != Expansion::None && isa<arith::AddFOp, arith::SubFOp>(op) &&
        dependenceOf(op->getOperand(1 - side)) == 0)
      terms = expandCast(operand, /*getsConstant=*/true);
    return terms ? terms : expand(operand, expansion, depth + 1);
  };
  std::optional<Polynomial> left = expandOperand(0);
  if (left && isa<arith::NegFOp>(op))
    return negate(*left, type);
  const std::optional<Polynomial> right = left ? expandOperand(1) : std::nullopt;
  if (!right)
    return std::nullopt;
  if (isa<arith::DivFOp>(op)) {
    for (Monomial &term : *left)
      term.coefficient = builder.createOrFold<arith::DivFOp>(nest.getLoc(), orOne(term.coefficient, type),
                                                             right->front().coefficient);
    return left;
  }
  if (isa<arith::MulFOp>(op))
    return multiply(*left, *right, type);
  add(*left, isa<arith::SubFOp>(op) ? negate(*right, type) : *right, type);
  return left;
}

std::optional<Polynomial> NestAlgebra::expand(Value value, Expansion expansion, unsigned depth) {
  const std::pair key(value, static_cast<unsigned>(expansion));
  if (const auto known = expanded.find(key); known != expanded.end())
    return known->second;
  const Dependence on = dependenceOf(value);
  Operation *op = value.getDefiningOp();
  std::optional<Polynomial> terms;
  if (on & kOpaque) {
    terms = std::nullopt;
  } else if (on == 0) {
    terms = {{{}, nullptr, hoist(value)}};
  } else if (isa_and_nonnull<TileLoadOp>(op)) {
    terms = {{{}, value, nullptr}};
  } else if (on & kOnLoad && isa<arith::SelectOp, PickOp>(op)) {
    terms = expandChoice(op, expansion, depth);
  } else if (!llvm::has_single_bit(on) || on == kOnLoad) {
    terms = expandArithmetic(op, expansion, depth);
  } else {
    if (expansion != Expansion::None)
      terms = expandCast(value, /*getsConstant=*/false);
    if (!terms && (expansion != Expansion::None || !isa<arith::AddFOp, arith::SubFOp>(op)))
      terms = expandArithmetic(op, expansion, depth);
    const auto isAffine = [&](const Monomial &term) {
      return term.atoms.empty() || (term.atoms.size() == 1 && isa<BlockArgument>(atomValues[term.atoms[0]]));
    };
    const bool isSum = isa<arith::AddFOp, arith::SubFOp>(op);
    if (!terms || (expansion == Expansion::Affine && isSum && !llvm::all_of(*terms, isAffine)))
      terms = {atom(value)};
  }
  return expanded[key] = terms;
}

Atoms NestAlgebra::along(const Atoms &atoms, scf::ForOp loop) const {
  Atoms found;
  for (const unsigned number : atoms)
    if (loop && dependenceOf(atomValues[number]) == dependenceOf(loop.getInductionVar()))
      found.push_back(number);
  return found;
}

Value NestAlgebra::evaluate(const Atoms &atoms, scf::ForOp loop, int64_t trip, Type type) {
  Value product;
  int64_t sign = 1;
  for (const unsigned number : atoms) {
    const int64_t variable = constantTrips(loop)->at(trip);
    if (const Value value = atomValues[number]; value != loop.getInductionVar()) {
      IRMapping &mapping = trips[{loop, trip}];
      mapping.map(
          loop.getInductionVar(),
          arith::ConstantIntOp::create(builder, nest.getLoc(), loop.getInductionVar().getType(), variable));
      product = times(product, convert(cloneSlice(builder, value, nest, mapping), type));
    } else if (const int64_t centred = variable - middleOf(loop); std::abs(centred) <= 1) {
      sign *= centred;
    } else {
      product = times(product, constant(static_cast<double>(centred), type));
    }
  }
  // The centred variable always comes with a constant term, which passes on a NaN at this node.
  if (sign == 0)
    return AbsentOp::create(builder, nest.getLoc(), type);
  // Lowering loads a negated weight only once.
  return sign < 0 ? builder.createOrFold<arith::NegFOp>(nest.getLoc(), orOne(product, type))
                  : orOne(product, type);
}

} // namespace mote::transforms
