#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Slices.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_NARROWSEARCHES
#include "compiler/transforms/Passes.h.inc"

namespace {

/// Tests are short. The limit bounds the time for a body that uses each value twice.
constexpr unsigned kMaxDepth = 10;

/// What a search's body does if one of its tests has a known outcome.
class Supposing {
public:
  Supposing(Value test, bool outcome) : test(test), outcome(outcome) {}

  bool doesNothing(NearOp near) {
    return !acts(near.getRegion()) &&
           llvm::all_of_zip(near.getBody()->getTerminator()->getOperands(), near.getCarried(),
                            [&](Value next, Value last) { return resolve(next) == last; });
  }

private:
  std::optional<bool> truthOf(Value given) {
    const Value value = resolve(given);
    if (value == test)
      return outcome;
    if (matchPattern(value, m_Constant()))
      return matchPattern(value, m_One());
    Operation *op = value.getDefiningOp();
    if (!isa_and_nonnull<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op))
      return std::nullopt;
    if (const auto known = truths.find(value); known != truths.end())
      return known->second;
    const std::optional<bool> left = truthOf(op->getOperand(0)), right = truthOf(op->getOperand(1));
    std::optional<bool> truth;
    if (const bool decisive = isa<arith::OrIOp>(op);
        !isa<arith::XOrIOp>(op) && (left == decisive || right == decisive))
      truth = decisive;
    else if (left && right)
      truth = isa<arith::XOrIOp>(op) ? left != right : *left;
    return truths[value] = truth;
  }

  /// Looks through the choices that are decided, or make no difference.
  Value resolve(Value value) {
    if (const Value known = resolved.lookup(value))
      return known;
    Value condition, first, second;
    if (auto select = value.getDefiningOp<arith::SelectOp>()) {
      std::tie(condition, first, second) =
          std::tuple(select.getCondition(), select.getTrueValue(), select.getFalseValue());
    } else if (auto branch = value.getDefiningOp<scf::IfOp>()) {
      const unsigned number = cast<OpResult>(value).getResultNumber();
      std::tie(condition, first, second) =
          std::tuple(branch.getCondition(), branch.thenYield().getOperand(number),
                     branch.elseYield().getOperand(number));
    } else {
      return value;
    }
    const std::optional<bool> truth = truthOf(condition);
    const Value chosen = resolve(truth == false ? second : first);
    const Value result = truth || chosen == resolve(second) ? chosen : value;
    return resolved[value] = result;
  }

  bool acts(Region &region) {
    return llvm::any_of(region.getOps(), [&](Operation &op) {
      auto branch = dyn_cast<scf::IfOp>(op);
      if (!branch)
        return !isa<LoadOp>(op) && !isMemoryEffectFree(&op);
      const std::optional<bool> truth = truthOf(branch.getCondition());
      return (truth != false && acts(branch.getThenRegion())) ||
             (truth != true && acts(branch.getElseRegion()));
    });
  }

  Value test;
  bool outcome;
  llvm::DenseMap<Value, Value> resolved;
  llvm::DenseMap<Value, std::optional<bool>> truths;
};

/// `distance * norm(d) + extentFactor * extent + sum of factor * value`, the values being the same for all
/// neighbours.
struct Linear {
  double distance = 0, extentFactor = 0;
  ColumnAttr extent;
  SmallVector<std::pair<Value, double>> steady;
};

class Narrowing {
public:
  Narrowing(NearOp near, const Schema &schema) : near(near), schema(schema) {}

  bool tryTest(arith::CmpFOp test) {
    using enum arith::CmpFPredicate;
    const bool isLess = llvm::is_contained({OLT, OLE, ULT, ULE}, test.getPredicate());
    if (!isLess && !llvm::is_contained({OGT, OGE, UGT, UGE}, test.getPredicate()))
      return false;
    // With left - right growing with the distance, far neighbours make `left < right` false.
    Linear difference;
    if (!addSides(difference, test.getLhs(), test.getRhs()) || difference.distance == 0 ||
        !difference.extent || !Supposing(test, isLess != (difference.distance > 0)).doesNothing(near))
      return false;
    apply(difference);
    addRemark(near->getParentOfType<ParallelLoop>(), "searches only as far as the test at " + lineOf(test) +
                                                         " allows for each neighbour's " +
                                                         difference.extent.getField().getValue());
    return true;
  }

private:
  bool addSides(Linear &difference, Value left, Value right) const {
    for (const auto [squared, other, sign] : {std::tuple(left, right, 1.0), std::tuple(right, left, -1.0)})
      if (auto square = other.getDefiningOp<arith::MulFOp>();
          square && square.getLhs() == square.getRhs() && isSquaredDistance(squared)) {
        const bool isLinear = add(difference, square.getLhs(), 1) && difference.distance == 0;
        difference.distance = sign;
        return isLinear;
      }
    return add(difference, left, 1) && add(difference, right, -1);
  }

  bool isSquaredDistance(Value value) const {
    SmallVector<Value> squared, terms{value};
    while (!terms.empty() && squared.size() + terms.size() <= near.getAt().size()) {
      Operation *op = terms.pop_back_val().getDefiningOp();
      if (isa_and_nonnull<arith::AddFOp>(op))
        llvm::append_range(terms, op->getOperands());
      else if (isa_and_nonnull<arith::MulFOp>(op) && op->getOperand(0) == op->getOperand(1))
        squared.push_back(op->getOperand(0));
      else
        return false;
    }
    return terms.empty() && std::ranges::is_permutation(squared, SmallVector<Value>(near.getOffsets()));
  }

  bool isDistance(Value value) const {
    // The cold side of `norm` gives the same length at another scale.
    while (auto branch = value.getDefiningOp<scf::IfOp>()) {
      if (!branch->hasAttr(kColdAttribute))
        return false;
      value = branch.elseYield().getOperand(cast<OpResult>(value).getResultNumber());
    }
    auto root = value.getDefiningOp<math::SqrtOp>();
    return root && isSquaredDistance(root.getOperand());
  }

  bool add(Linear &sum, Value value, double factor, unsigned depth = 0) const {
    Operation *op = value.getDefiningOp();
    if (!isDefinedIn(value, near)) {
      sum.steady.emplace_back(value, factor);
      return true;
    }
    // Taking each part once rules out differences, whose rounding would have no bound.
    if (isDistance(value))
      return std::exchange(sum.distance, factor) == 0;
    if (auto load = dyn_cast_or_null<LoadOp>(op); load && searchThatFinds(load, schema) == near) {
      sum.extentFactor = factor;
      return !std::exchange(sum.extent, columnOf(load));
    }
    if (depth > kMaxDepth || !isa_and_nonnull<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op))
      return false;
    if (!isa<arith::MulFOp>(op))
      return add(sum, op->getOperand(0), factor, depth + 1) &&
             add(sum, op->getOperand(1), isa<arith::AddFOp>(op) ? factor : -factor, depth + 1);
    // Any other factor might overflow or underflow on the way.
    constexpr double kLargestFactor = 16;
    APFloat constant(0.0);
    if (!matchPattern(op->getOperand(1), m_ConstantFloat(&constant)))
      return false;
    const double size = std::abs(constant.convertToDouble());
    return size <= kLargestFactor && size >= 1 / kLargestFactor &&
           add(sum, op->getOperand(0), factor * constant.convertToDouble(), depth + 1);
  }

  /// The search widens both parts by more than these few operations can round.
  void apply(const Linear &difference) {
    ImplicitLocOpBuilder builder(near.getLoc(), near);
    const auto constant = [&](double value) -> Value {
      return arith::ConstantOp::create(builder, builder.getFloatAttr(near.getRadius().getType(), value));
    };
    Value reach = constant(0);
    for (const auto [value, factor] : difference.steady)
      reach = arith::AddFOp::create(
          builder, reach,
          builder.createOrFold<arith::MulFOp>(math::AbsFOp::create(builder, value),
                                              constant(std::abs(factor / difference.distance))));
    near.getReachMutable().assign(reach);
    near.setExtentAttr(difference.extent);
    near.setExtentScaleAttr(builder.getF64FloatAttr(std::abs(difference.extentFactor / difference.distance)));
  }

  mutable NearOp near;
  const Schema &schema;
};

struct NarrowSearches : impl::NarrowSearchesBase<NarrowSearches> {
  void runOnOperation() override {
    const Schema schema(getOperation());
    for (NearOp near : collect<NearOp>(getOperation()))
      if (near->getParentOfType<ParallelLoop>() && !near.getMask() && !near.getReach())
        for (const arith::CmpFOp test : collect<arith::CmpFOp>(near))
          if (Narrowing(near, schema).tryTest(test))
            break;
  }
};

} // namespace
} // namespace mote::transforms
