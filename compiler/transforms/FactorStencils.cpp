#include "compiler/analysis/Indices.h"
#include "compiler/analysis/Slices.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Polynomial.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/IR/Matchers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_FACTORSTENCILS
#include "compiler/transforms/Passes.h.inc"

namespace {

constexpr std::array kExpansions = {Expansion::Affine, Expansion::None, Expansion::All};

/// The nodes of a tile that an op visits: along each axis, those of one loop, or a single one.
struct NodeBox {
  Value node;
  unsigned tile = 0;
  SmallVector<int64_t, 3> start, size;
  SmallVector<scf::ForOp, 3> loops;
  bool operator==(const NodeBox &) const = default;
};

/// The sides of branches that an op lies in.
using Sides = SmallVector<std::pair<Value, bool>, 1>;

/// The loops from `nest` down to `op`, or nothing if anything else lies between. With `sides`, branches may.
std::optional<SmallVector<scf::ForOp>> loopsAround(Operation *op, scf::ForOp nest, Sides *sides = nullptr) {
  SmallVector<scf::ForOp> loops;
  for (; op != nest; op = op->getParentOp()) {
    auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
    if (auto branch = dyn_cast<scf::IfOp>(op->getParentOp()); branch && sides)
      sides->emplace_back(branch.getCondition(), op->getBlock() == branch.thenBlock());
    else if (loop && constantTrips(loop) && constantTrips(loop)->count > 0)
      loops.push_back(loop);
    else
      return std::nullopt;
  }
  return loops;
}

/// Gives nothing unless each of `loops` steps along one axis of its own.
template <class TileOp>
std::optional<NodeBox> boxOf(TileOp op, ArrayRef<scf::ForOp> loops) {
  NodeBox box{op.getNode(), op.getTile()};
  for (const Value offset : op.getOffsets()) {
    const SplitIndex index = Indices().split(offset);
    scf::ForOp loop;
    if (!index.offset.empty()) {
      loop = constantLoopOf(index.offset[0].value);
      if (index.offset.size() > 1 || index.offset[0].factor != 1 || !llvm::is_contained(loops, loop) ||
          llvm::is_contained(box.loops, loop) || constantTrips(loop)->step != 1)
        return std::nullopt;
    }
    box.start.push_back(index.low);
    box.size.push_back(index.high - index.low + 1);
    box.loops.push_back(loop);
  }
  const bool usesAll =
      llvm::all_of(loops, [&](scf::ForOp loop) { return llvm::is_contained(box.loops, loop); });
  return usesAll && !isDefinedIn(box.node, loops.back()) ? std::optional(box) : std::nullopt;
}

/// The distinct products of atoms that are summed over one box.
struct Stencil {
  NodeBox box;
  SmallVector<Atoms> terms;

  unsigned termOf(const Atoms &atoms) {
    if (!llvm::is_contained(terms, atoms))
      terms.push_back(atoms);
    return llvm::find(terms, atoms) - terms.begin();
  }
  size_t columnCount() const { return windowOf(box.node).getTiles()[box.tile].getColumns().size(); }

  StencilAttr build(NestAlgebra &algebra, Type type, SmallVectorImpl<Value> &weights) const {
    const size_t rank = box.size.size();
    SmallVector<int64_t> tableCounts, choices(terms.size() * rank);
    for (auto [axis, loop] : llvm::enumerate(box.loops)) {
      SmallVector<Atoms> tables;
      for (auto [number, term] : llvm::enumerate(terms)) {
        const Atoms table = algebra.along(term, loop);
        if (!llvm::is_contained(tables, table))
          tables.push_back(table);
        choices[number * rank + axis] = llvm::find(tables, table) - tables.begin();
      }
      tableCounts.push_back(std::ssize(tables));
      for (const Atoms &table : tables)
        for (int64_t trip = 0; trip < box.size[axis]; ++trip)
          weights.push_back(algebra.evaluate(table, loop, trip, type));
    }
    return StencilAttr::get(type.getContext(), box.start, box.size, tableCounts, choices);
  }

  std::string describe() const {
    return fmt::format("{} stencil factored into {} term{}", fmt::join(box.size, "x"), terms.size(),
                       terms.size() == 1 ? "" : "s");
  }
};

/// One term of a sum that the nest builds, with the loops around it.
struct Addend {
  Value value;
  bool negated;
  SmallVector<scf::ForOp> loops;
};

/// Follows a sum back from `total` to `start`. Fails if anything else reads it meanwhile.
LogicalResult findAddends(Value total, Value start, scf::ForOp nest, SmallVectorImpl<Addend> &addends) {
  const auto isAfterStart = [&](Value value) {
    // Each step of a sum has one use, so the chain from `start` is a simple path.
    for (Value step = start; step != value;) {
      Operation *user = step.hasOneUse() ? *step.user_begin() : nullptr;
      if (auto inner = dyn_cast_or_null<scf::ForOp>(user))
        step = inner.getTiedLoopResult(&*step.use_begin());
      else if (isa_and_nonnull<arith::AddFOp, arith::SubFOp>(user))
        step = user->getResult(0);
      else
        return false;
    }
    return true;
  };
  if (!total.hasOneUse() || !isAfterStart(total))
    return failure();
  while (total != start) {
    Operation *op = total.getDefiningOp();
    if (auto inner = dyn_cast<scf::ForOp>(op)) {
      const unsigned number = cast<OpResult>(total).getResultNumber();
      if (failed(
              findAddends(inner.getYieldedValues()[number], inner.getRegionIterArg(number), nest, addends)))
        return failure();
      total = inner.getInitArgs()[number];
      continue;
    }
    const unsigned side = isAfterStart(op->getOperand(0)) ? 0 : 1;
    const auto loops = loopsAround(op, nest);
    if (!loops || (side == 1 && isa<arith::SubFOp>(op)))
      return failure();
    addends.push_back({op->getOperand(1 - side), isa<arith::SubFOp>(op), *loops});
    total = op->getOperand(side);
  }
  return success();
}

class NestFactoring {
public:
  NestFactoring(scf::ForOp nest, const Schema &schema)
      : nest(nest), loop(nest->getParentOfType<ParallelLoop>()), algebra(nest, schema) {}

  void factorScatters() {
    SmallVector<ScatterGroup, 1> groups;
    for (TileAddOp add : collect<TileAddOp>(nest)) {
      Sides sides;
      const auto loops = loopsAround(add, nest, &sides);
      for (Value &condition : llvm::make_first_range(sides))
        condition = algebra.hoist(condition);
      const bool fits = loops && isa<FloatType>(add.getValues().front().getType()) &&
                        !llvm::is_contained(llvm::make_first_range(sides), Value());
      const auto box = fits ? boxOf(add, *loops) : std::nullopt;
      if (!box) {
        refuse("scatter", add,
               "it is under a test of the node, not of floats, or its loops are not one per axis");
        continue;
      }
      auto *group = llvm::find_if(
          groups, [&](const ScatterGroup &other) { return other.box == *box && other.sides == sides; });
      (group == groups.end() ? groups.emplace_back(ScatterGroup{*box, sides, {}}) : *group)
          .adds.push_back(add);
    }
    for (const ScatterGroup &group : groups)
      factorScatter(group);
  }

  void factorSums() {
    if (collect<TileLoadOp>(nest).empty())
      return;
    std::optional<SumPlan> best;
    for (const Expansion expansion : kExpansions)
      if (SumPlan plan = planSums(expansion); !best || plan.score() > best->score())
        best = std::move(plan);
    if (best->sums.size() < nest.getNumResults() || best->stencils.empty())
      refuse("gather", nest, "it is not a sum of per-axis weights times grid values");
    applySums(*best);
  }

private:
  struct ScatterGroup {
    NodeBox box;
    Sides sides;
    SmallVector<TileAddOp> adds;
  };
  /// A monomial of a sum, and the term of a stencil that it needs, if it has a load.
  struct Part {
    Monomial monomial;
    SmallVector<scf::ForOp> loops;
    size_t stencil = 0;
    unsigned term = 0;
  };
  struct SumPlan {
    SmallVector<Stencil, 1> stencils;
    SmallVector<std::pair<unsigned, SmallVector<Part, 0>>> sums;

    std::pair<size_t, int64_t> score() const {
      int64_t terms = 0;
      for (const Stencil &stencil : stencils)
        terms += std::ssize(stencil.terms);
      return {sums.size(), -terms};
    }
  };

  void refuse(StringRef what, Operation *op, StringRef reason) {
    addRemark(loop, what + " at " + lineOf(op) + " is not factored: " + reason);
  }

  /// Per column of the tile, what is added to it.
  std::optional<SmallVector<Polynomial, 4>> expandAdds(ArrayRef<TileAddOp> adds, Stencil &stencil,
                                                       Expansion expansion) {
    SmallVector<Polynomial, 4> columns(stencil.columnCount());
    for (TileAddOp add : adds)
      for (auto [column, value] : llvm::zip(add.getColumns(), add.getValues())) {
        const auto terms = algebra.expand(value, expansion);
        if (!terms || llvm::any_of(*terms, [](const Monomial &term) { return term.load || term.guard; }))
          return std::nullopt;
        algebra.add(columns[column], *terms, value.getType());
        for (const Monomial &term : *terms)
          stencil.termOf(term.atoms);
      }
    return stencil.terms.size() <= kMaxTerms ? std::optional(columns) : std::nullopt;
  }

  void factorScatter(const ScatterGroup &group) {
    const NodeBox &box = group.box;
    const ArrayRef<TileAddOp> adds = group.adds;
    std::optional<Stencil> best;
    SmallVector<Polynomial, 4> columns;
    for (const Expansion expansion : kExpansions) {
      Stencil stencil{box, {}};
      if (auto expanded = expandAdds(adds, stencil, expansion);
          expanded && (!best || stencil.terms.size() < best->terms.size())) {
        best = stencil;
        columns = *expanded;
      }
    }
    TileAddOp first = adds.front();
    if (!best)
      return refuse("scatter", first, "its value is not a short sum of products of per-axis weights");

    const Type type = first.getValues().front().getType();
    SmallVector<Value> weights;
    SmallVector<Value> values(best->terms.size() * columns.size(),
                              AbsentOp::create(algebra.builder, first.getLoc(), type));
    for (auto [column, terms] : llvm::enumerate(columns))
      for (const Monomial &term : terms)
        values[best->termOf(term.atoms) * columns.size() + column] = algebra.orOne(term.coefficient, type);
    const StencilAttr stencil = best->build(algebra, type, weights);
    OpBuilder builder = algebra.builder;
    for (const auto [condition, holds] : group.sides) {
      auto branch = scf::IfOp::create(builder, first.getLoc(), condition, /*withElseRegion=*/!holds);
      builder.setInsertionPointToStart(holds ? branch.thenBlock() : branch.elseBlock());
    }
    ScatterOp::create(builder, first.getLoc(), box.tile, box.node, stencil, weights, values, Value());
    addRemark(loop, "scatter at " + lineOf(first) + ": " + best->describe());
    for (TileAddOp add : adds)
      add.erase();
  }

  LogicalResult planAddend(const Addend &addend, Expansion expansion, SmallVectorImpl<Stencil> &stencils,
                           SmallVectorImpl<Part> &parts) {
    auto terms = algebra.expand(addend.value, expansion);
    if (!terms)
      return failure();
    for (Monomial &monomial : addend.negated ? algebra.negate(*terms, addend.value.getType()) : *terms) {
      Part &part = parts.emplace_back(Part{monomial, addend.loops});
      if (!monomial.load)
        continue;
      // A gather sums in its tile's type, which must not be narrower than the program's sum.
      const auto box = boxOf(monomial.load.getDefiningOp<TileLoadOp>(), addend.loops);
      if (!box ||
          monomial.load.getType().getIntOrFloatBitWidth() < addend.value.getType().getIntOrFloatBitWidth())
        return failure();
      part.stencil =
          llvm::find_if(stencils, [&](const Stencil &other) { return other.box == *box; }) - stencils.begin();
      if (part.stencil == stencils.size())
        stencils.push_back({*box, {}});
      part.term = stencils[part.stencil].termOf(monomial.atoms);
      if (part.term >= kMaxTerms)
        return failure();
    }
    return success();
  }

  SumPlan planSums(Expansion expansion) {
    SumPlan plan;
    for (unsigned result = 0; result < nest.getNumResults(); ++result) {
      SmallVector<Addend> addends;
      SmallVector<Stencil, 1> stencils = plan.stencils;
      SmallVector<Part, 0> parts;
      const auto fits = [&](const Addend &addend) {
        return succeeded(planAddend(addend, expansion, stencils, parts));
      };
      if (succeeded(
              findAddends(nest.getYieldedValues()[result], nest.getRegionIterArg(result), nest, addends)) &&
          llvm::all_of(addends, fits)) {
        plan.stencils = std::move(stencils);
        plan.sums.emplace_back(result, std::move(parts));
      }
    }
    return plan;
  }

  Value plus(Value left, Value right) {
    return left ? algebra.builder.createOrFold<arith::AddFOp>(nest.getLoc(), left, right) : right;
  }

  /// With no load in it, a sum over a box is the product of its sums along the axes.
  Value sumOfWeights(const Part &part, Type type) {
    Value product;
    for (const scf::ForOp inner : part.loops) {
      Value sum;
      for (int64_t trip = 0; trip < constantTrips(inner)->count; ++trip)
        sum = plus(sum, algebra.evaluate(algebra.along(part.monomial.atoms, inner), inner, trip, type));
      product = algebra.times(product, sum);
    }
    return product;
  }

  void applySums(const SumPlan &plan) {
    if (plan.stencils.empty())
      return;
    SmallVector<GatherOp> gathers(plan.stencils.size());
    for (const auto &[result, parts] : plan.sums) {
      const Type type = nest.getResult(result).getType();
      Value sum = matchPattern(nest.getInitArgs()[result], m_AnyZeroFloat()) && !parts.empty()
                      ? Value()
                      : nest.getInitArgs()[result];
      for (const Part &part : parts) {
        Value moment;
        if (const auto load = dyn_cast_or_null<OpResult>(part.monomial.load)) {
          const Stencil &stencil = plan.stencils[part.stencil];
          if (!gathers[part.stencil])
            gathers[part.stencil] = buildGather(stencil, load);
          moment =
              gathers[part.stencil].getResult(part.term * stencil.columnCount() + load.getResultNumber());
        }
        Value term = algebra.times(part.monomial.coefficient,
                                   moment ? algebra.convert(moment, type) : sumOfWeights(part, type));
        if (part.monomial.guard)
          term = arith::SelectOp::create(algebra.builder, nest.getLoc(), part.monomial.guard, term,
                                         buildZero(algebra.builder, nest.getLoc(), type));
        sum = plus(sum, term);
      }
      nest.getResult(result).replaceAllUsesWith(sum);
    }
  }

  GatherOp buildGather(const Stencil &stencil, Value load) {
    SmallVector<Value> weights;
    const StencilAttr layout = stencil.build(algebra, load.getType(), weights);
    const SmallVector<Type> types(stencil.terms.size() * stencil.columnCount(), load.getType());
    addRemark(loop, "gather at " + lineOf(load.getDefiningOp()) + ": " + stencil.describe());
    return GatherOp::create(algebra.builder, load.getLoc(), types, stencil.box.tile, stencil.box.node, layout,
                            weights, Value());
  }

  scf::ForOp nest;
  ParallelLoop loop;
  NestAlgebra algebra;
};

struct FactorStencils : impl::FactorStencilsBase<FactorStencils> {
  void runOnOperation() override {
    llvm::SetVector<Operation *> stencilLoops;
    getOperation().walk([&](Operation *op) {
      llvm::TypeSwitch<Operation *>(op).Case<TileLoadOp, TileAddOp>([&](auto access) {
        for (const Value offset : access.getOffsets())
          for (const Term &term : Indices().split(offset).offset)
            if (scf::ForOp loop = constantLoopOf(term.value); loop && loop->getParentOfType<ParallelLoop>())
              stencilLoops.insert(loop);
      });
    });
    const Schema schema(getOperation());
    for (Operation *nest : stencilLoops)
      if (!stencilLoops.contains(nest->getParentOp())) {
        NestFactoring factoring(cast<scf::ForOp>(nest), schema);
        factoring.factorScatters();
        factoring.factorSums();
      }
  }
};

} // namespace
} // namespace mote::transforms
