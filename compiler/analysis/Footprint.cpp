#include "compiler/analysis/Footprint.h"

#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Slices.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

using namespace mlir;

namespace mote {
namespace {

/// Beyond this, biases and offsets no longer describe a neighbourhood.
constexpr int64_t kMaxShift = 1 << 20;
/// Scales are told apart to this many steps per doubling, so that `x / dx` and `x * n` count as one.
constexpr double kScaleSteps = 1 << 16;

/// How many cells a shift of the position is, if that is a constant.
std::optional<double> inCells(const AnchorAxis &axis, Value shift) {
  APFloat constant(1.0);
  if (!axis.unit)
    return matchPattern(shift, m_ConstantFloat(&constant)) ? std::optional(constant.convertToDouble())
                                                           : std::nullopt;
  auto product = shift.getDefiningOp<arith::MulFOp>();
  const bool isInUnits = shift == axis.unit || (product && product.getLhs() == axis.unit &&
                                                matchPattern(product.getRhs(), m_ConstantFloat(&constant)));
  return axis.dividesByUnit && isInUnits ? std::optional(constant.convertToDouble()) : std::nullopt;
}

/// Moves one operation from the position into the scale, unit or bias.
bool peel(AnchorAxis &axis, llvm::function_ref<bool(Value)> isUniform) {
  Operation *op = axis.position.getDefiningOp();
  if (!isa_and_nonnull<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp>(op))
    return false;
  Value inner = op->getOperand(0), other = op->getOperand(1);
  if (isa<arith::AddFOp, arith::MulFOp>(op) && isUniform(inner))
    std::swap(inner, other);
  if (isa<arith::AddFOp, arith::SubFOp>(op)) {
    const std::optional<double> shift = inCells(axis, other);
    if (!shift)
      return false;
    axis.bias += axis.scale * (isa<arith::AddFOp>(op) ? *shift : -*shift);
  } else if (APFloat constant(0.0); matchPattern(other, m_ConstantFloat(&constant))) {
    axis.scale *= isa<arith::MulFOp>(op) ? constant.convertToDouble() : 1 / constant.convertToDouble();
  } else if (!axis.unit && isUniform(other)) {
    axis.unit = other;
    axis.dividesByUnit = isa<arith::DivFOp>(op);
  } else {
    return false;
  }
  axis.position = inner;
  return true;
}

/// Splits an anchor that is a rounded float into its position and bias.
void findPosition(AnchorAxis &axis, llvm::function_ref<bool(Value)> isUniform) {
  auto cast = axis.terms.size() == 1 && axis.terms[0].factor == 1
                  ? axis.terms[0].value.getDefiningOp<ToIntOp>()
                  : nullptr;
  if (!cast)
    return;
  axis.position = cast.getValue();
  if (auto floor = axis.position.getDefiningOp<math::FloorOp>())
    axis.position = floor.getOperand();
  for (AnchorAxis inner = axis;
       peel(inner, isUniform) && std::abs(inner.bias) < kMaxShift && std::isnormal(inner.scale);)
    axis = inner;
}

class FootprintAnalysis {
public:
  FootprintAnalysis(ForParticlesOp loop, const Schema &schema) : loop(loop), schema(schema) {}

  LoopFootprint run() && {
    llvm::DenseMap<Value, ColumnAttr> stored;
    loop.getRegion().walk([&](FieldAccess access) {
      auto store = dyn_cast<StoreOp>(*access);
      if (store && isThroughElement(access, schema) && isDefinedIn(store.getValue(), loop) &&
          !matchPattern(store.getValue(), m_Constant()))
        stored.try_emplace(store.getValue(), columnOf(access));
      if (schema.gridOf(access.getFieldAttr()) && !access->hasAttr("own") && !isCold(access))
        addAccess(access);
    });
    // A stored value stands for its column only where the anchor has no other way to the particle's fields.
    SmallVector<Footprint, 1> candidates = std::exchange(result.footprints, {});
    for (Footprint &footprint : candidates) {
      for (const AnchorAxis &axis : footprint.axes)
        for (const Term &term : axis.terms)
          noteSources(term.value, stored);
      if (const char *reason = findForm(footprint))
        refuse(footprint, reason);
      else
        result.footprints.push_back(std::move(footprint));
    }
    keepBestForm();
    return std::move(result);
  }

private:
  struct Traits {
    bool varies = false;
    SmallVector<Value, 2> captures;
  };

  void addAccess(FieldAccess access) {
    auto add = dyn_cast<AccumulateOp>(*access);
    if (!isa<LoadOp>(*access) && (!add || add.getCombiner() != Combiner::Add))
      return result.refusals.push_back({access, "only reads and sums use tiles"});
    if (getElementTypeOrSelf(schema.field(access.getFieldAttr()).getElementType()).isInteger(1))
      return result.refusals.push_back({access, "tiles hold numbers only"});

    AnchoredAccess anchored{access, {}};
    for (const Value index : access.getIndices())
      anchored.index.push_back(indices.split(index));
    const auto tooFar = [](const SplitIndex &index) {
      return index.low < -kMaxShift || index.high > kMaxShift ||
             index.high - index.low >= Indices::kMaxOffsetSpan;
    };
    if (llvm::any_of(anchored.index, tooFar))
      return result.refusals.push_back({access, "its offsets reach too far"});

    Footprint &footprint = footprintFor(anchored.index);
    for (auto [axis, index] : llvm::zip(footprint.axes, anchored.index)) {
      axis.low = std::min(axis.low, index.low);
      axis.high = std::max(axis.high, index.high);
    }
    (add ? footprint.adds : footprint.reads).insert(columnOf(access));
    footprint.accesses.push_back(std::move(anchored));
  }

  Footprint &footprintFor(ArrayRef<SplitIndex> index) {
    const auto fits = [](const AnchorAxis &axis, const SplitIndex &along) {
      return sameTerms(axis.terms, along.anchor) &&
             std::max(axis.high, along.high) - std::min(axis.low, along.low) < Indices::kMaxOffsetSpan;
    };
    for (Footprint &footprint : result.footprints)
      if (llvm::all_of_zip(footprint.axes, index, fits))
        return footprint;
    Footprint &footprint = result.footprints.emplace_back();
    for (const SplitIndex &along : index)
      findPosition(
          footprint.axes.emplace_back(AnchorAxis{along.anchor, nullptr, 1, 0, along.low, along.high}),
          [&](Value value) {
            Traits traits;
            return formOf(value, traits) && !traits.varies;
          });
    return footprint;
  }

  /// Whether a key function can repeat this op before the loop runs.
  bool isRepeatable(Operation *op) const {
    if (auto load = dyn_cast<LoadOp>(op))
      return load.getIndices().empty() || isThroughElement(load, schema);
    const auto isKnown = [&](Value operand) {
      return !isa<BlockArgument>(operand) || operand.getParentBlock() == loop.getBody() ||
             !isDefinedIn(operand, loop);
    };
    return op->getNumRegions() == 0 && isPure(op) && llvm::all_of(op->getOperands(), isKnown);
  }

  void noteSources(Value anchor, const llvm::DenseMap<Value, ColumnAttr> &stored) {
    const auto isLeaf = [&](Value value) {
      const auto column = stored.find(value);
      const auto repeatable = [&](Operation *op) { return isRepeatable(op); };
      if (column == stored.end() ||
          llvm::all_of(sliceOf(value, loop, [](Value) { return false; }), repeatable))
        return false;
      result.storedTo.insert(*column);
      return true;
    };
    for (Operation *op : sliceOf(anchor, loop, isLeaf))
      if (auto load = dyn_cast<LoadOp>(op))
        result.keyColumns.insert(columnOf(load));
  }

  /// Hashes how `value` is computed, or gives nothing if a key function could not compute it.
  std::optional<llvm::hash_code> formOf(Value value, Traits &traits) const {
    llvm::DenseMap<Value, llvm::hash_code> forms;
    const auto hashOf = [&](Value operand) -> llvm::hash_code {
      if (const auto column = result.storedTo.find(operand); column != result.storedTo.end()) {
        traits.varies = true;
        return hash_value(column->second);
      }
      if (const auto known = forms.find(operand); known != forms.end())
        return known->second;
      if (Attribute constant; matchPattern(operand, m_Constant(&constant)))
        return hash_value(constant);
      if (isDefinedIn(operand, loop))
        traits.varies = true;
      else
        traits.captures.push_back(operand);
      return llvm::hash_value(isDefinedIn(operand, loop));
    };
    if (isa<BlockArgument>(value) && isDefinedIn(value, loop) && value.getParentBlock() != loop.getBody())
      return std::nullopt;
    for (Operation *op : sliceOf(value, loop, [&](Value next) { return result.storedTo.contains(next); })) {
      if (!isRepeatable(op))
        return std::nullopt;
      llvm::hash_code form = hash_value(op->getName());
      for (const Value operand : op->getOperands())
        form = llvm::hash_combine(form, hashOf(operand));
      if (auto load = dyn_cast<LoadOp>(op))
        form = hash_value(columnOf(load));
      if (!op->hasTrait<OpTrait::ConstantLike>())
        forms[op->getResult(0)] = form;
    }
    return hashOf(value);
  }

  /// Sets the footprint's form, or says why it has none.
  const char *findForm(Footprint &footprint) const {
    Traits traits;
    for (const AnchorAxis &axis : footprint.axes) {
      if (axis.unit)
        footprint.form = llvm::hash_combine(footprint.form, formOf(axis.unit, traits), axis.dividesByUnit);
      footprint.form =
          llvm::hash_combine(footprint.form, axis.terms.size(), bool(axis.position), std::signbit(axis.scale),
                             std::llround(kScaleSteps * std::log2(std::abs(axis.scale))));
      for (const Term &term : axis.terms) {
        const auto form = formOf(axis.position ? axis.position : term.value, traits);
        if (!form)
          return "its index is not a function of the particle's own fields plus a small offset";
        footprint.form = llvm::hash_combine(footprint.form, *form, term.factor);
      }
    }
    footprint.captures = traits.captures;
    return traits.varies ? nullptr : "its index is the same for all particles";
  }

  void refuse(const Footprint &footprint, const char *reason) {
    for (const AnchoredAccess &access : footprint.accesses)
      result.refusals.push_back({access.op, reason});
  }

  /// A set has one binning at a time. Sums gain most from it, and wide stencils more than narrow ones.
  void keepBestForm() {
    const auto gain = [](const Footprint &footprint) {
      int64_t nodes = 1;
      for (const AnchorAxis &axis : footprint.axes)
        nodes *= axis.high - axis.low + 1;
      return nodes * static_cast<int64_t>(4 * footprint.adds.size() + footprint.reads.size());
    };
    auto &footprints = result.footprints;
    if (footprints.empty())
      return;
    std::iter_swap(footprints.begin(), std::ranges::max_element(footprints, {}, gain));
    const auto best = std::pair(footprints.front().form, footprints.front().captures);
    llvm::erase_if(footprints, [&](const Footprint &footprint) {
      const bool differs = std::pair(footprint.form, footprint.captures) != best;
      if (differs)
        refuse(footprint, "the particles are binned by another, unrelated index");
      return differs;
    });
  }

  mutable ForParticlesOp loop;
  const Schema &schema;
  Indices indices;
  LoopFootprint result;
};

std::string fieldNames(const llvm::SetVector<ColumnAttr> &columns) {
  llvm::SetVector<StringRef> names;
  for (const ColumnAttr column : columns)
    names.insert(column.getField().getValue());
  return llvm::join(names, " ");
}

} // namespace

LoopFootprint analyseFootprint(ForParticlesOp loop, const Schema &schema) {
  return FootprintAnalysis(loop, schema).run();
}

std::string describe(const Footprint &footprint) {
  std::vector<std::string> halo;
  halo.reserve(footprint.axes.size());
  for (const AnchorAxis &axis : footprint.axes)
    halo.push_back(fmt::format("{}..{}", axis.low, axis.high));
  std::string text = fmt::format("halo [{}]", fmt::join(halo, ", "));
  if (!footprint.reads.empty())
    text += ", reads " + fieldNames(footprint.reads);
  if (!footprint.adds.empty())
    text += ", adds to " + fieldNames(footprint.adds);
  return text;
}

} // namespace mote
