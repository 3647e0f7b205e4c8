#include "compiler/transforms/derivatives/Gathers.h"

#include "compiler/analysis/Indices.h"
#include "compiler/transforms/derivatives/DeadCode.h"
#include "compiler/transforms/derivatives/Locals.h"

#include "mlir/Transforms/CSE.h"

using namespace mlir;

namespace mote::derivatives {
namespace {

/// An index with a larger factor might wrap onto another iteration's.
constexpr int64_t kLargestFactor = 8;
/// How many cells may clamp to one, for one offset.
constexpr int64_t kMostSources = 16;

using Scatters = SmallVector<AccumulateOp>;
using Offset = SmallVector<int64_t, abi::kMaxRank>;

bool folds(GridOp grid, unsigned axis) {
  return grid && (grid.getBoundary(axis) == Boundary::Periodic || grid.getBoundary(axis) == Boundary::Clamp);
}

class Gathers {
public:
  Gathers(ParallelLoop loop, Context &context)
      : loop(loop), context(context), schema(context.schema), handover(context) {}

  void run() {
    IRRewriter rewriter(loop);
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, loop);
    promoteOwnColumns(loop, context);
    if (auto particles = dyn_cast<ForParticlesOp>(*loop))
      for (const NearOp near : collect<NearOp>(loop))
        swapRoles(particles, near, handover, context);

    llvm::MapVector<ColumnAttr, Scatters> byColumn;
    loop.walk([&](AccumulateOp add) { byColumn[columnOf(add)].push_back(add); });
    for (const auto &[column, scatters] : byColumn) {
      const bool isStored =
          llvm::any_of(collect<StoreOp>(loop), [&](StoreOp store) { return columnOf(store) == column; });
      // A scatter comes after all of the iteration's stores, so with those it cannot be added where it
      // stands.
      if (!isStored && neverMeet(scatters))
        addAtOnce(scatters);
      else if (!planGather(scatters) && isStored)
        addAfterwards(scatters);
    }
    for (const auto &[grid, shares] : gathers)
      buildGather(grid, shares);
    promoteLocals(loop);
    promoteOwnColumns(loop, context);
    removeDeadCode(loop);
  }

private:
  /// What the iteration at `offset` before a cell has left for it.
  struct Share {
    ColumnAttr target, source;
    Offset offset;
    double factor;
  };

  /// Whether each axis of the element shows in an axis of the index, so that no two iterations reach one
  /// place.
  bool neverMeet(const Scatters &scatters) {
    SmallVector<FieldAccess> writes(scatters.begin(), scatters.end());
    if (llvm::all_of(writes, [&](FieldAccess write) { return isThroughElement(write, schema); }))
      return true;
    GridOp grid = schema.gridOf(writes.front().getFieldAttr());
    const auto tellsApart = [&](Value element, unsigned axis) {
      const SplitIndex first = indices.split(writes.front().getIndices()[axis]);
      int64_t low = first.low, high = first.high;
      for (FieldAccess write : writes) {
        const SplitIndex index = indices.split(write.getIndices()[axis]);
        if (index.anchor != first.anchor ||
            (folds(grid, axis) &&
             !(grid.getCellRange(axis).second < kIndexLimit &&
               Indices::staysWithin(write.getIndices()[axis], grid.getCellRange(axis).first,
                                    grid.getCellRange(axis).second))))
          return false;
        low = std::min(low, index.low);
        high = std::max(high, index.high);
      }
      const int64_t factor =
          first.anchor.size() == 1 && first.anchor[0].value == element ? std::abs(first.anchor[0].factor) : 0;
      return high - low < factor &&
             (factor == 1 || (factor <= kLargestFactor && !isa<ForParticlesOp>(*loop)));
    };
    return llvm::all_of(loop.element(), [&](Value element) {
      return llvm::any_of(llvm::seq<unsigned>(writes.front().getIndices().size()),
                          [&](unsigned axis) { return tellsApart(element, axis); });
    });
  }

  void addAtOnce(const Scatters &scatters) {
    for (AccumulateOp add : scatters) {
      Code(context, add).addTo(columnOf(add), add.getIndices(), add.getValue(), /*own=*/true);
      add.erase();
    }
  }

  /// For a scatter to the iteration's own element.
  void addAtEnd(AccumulateOp add) {
    Code code(context, &loop.body().front());
    const Local amount = code.declare(code.emptySum(add.getValue().getType()));
    code.setInsertionPoint(add);
    code.set(amount, add.getValue());
    code.setInsertionPoint(loop.body().getTerminator());
    code.addTo(columnOf(add), loop.element(), code.get(amount), /*own=*/true);
    add.erase();
  }

  /// Sums the scatters apart from the loop's other writes to their column.
  void addAfterwards(const Scatters &scatters) {
    const ColumnAttr column = columnOf(scatters.front());
    const ColumnAttr incoming = context.partnerOf(column, ".(incoming)");
    for (AccumulateOp add : scatters)
      add.setFieldAttr(incoming.getField());
    Code code(context, loop);
    code.setInsertionPointAfter(loop);
    code.forElements(context.ownerOf(column), [&](ValueRange element) {
      code.addTo(column, element, code.take(incoming, element, /*own=*/true), /*own=*/true);
    });
  }

  std::optional<Offset> offsetOf(AccumulateOp add, GridOp grid) {
    for (Operation *outer = add->getParentOp(); outer != loop; outer = outer->getParentOp())
      if (!isa<scf::IfOp>(outer))
        return std::nullopt;
    Offset offset;
    int64_t sources = 1;
    for (const auto [value, element] : llvm::zip(add.getIndices(), loop.element())) {
      const SplitIndex index = indices.split(value);
      if (index.anchor != Terms{{element}} || !index.offset.empty() || !llvm::isInt<16>(index.constant))
        return std::nullopt;
      sources *= grid.getBoundary(offset.size()) == Boundary::Clamp ? std::abs(index.constant) + 1 : 1;
      offset.push_back(index.constant);
    }
    return sources <= kMostSources ? std::optional(offset) : std::nullopt;
  }

  /// The grid in whose cells the iterations can leave their shares for `target`, or null.
  GridOp findHost(GridOp target) {
    if (!target || target.getRank() != loop.element().size() || isa<ForParticlesOp>(*loop))
      return nullptr;
    if (auto cells = dyn_cast<ForCellsOp>(*loop)) {
      GridOp own = schema.grid(cells.getGridAttr());
      return own == target || (!own.isSparse() && !target.isSparse() && own.hasSameCells(target)) ? target
                                                                                                  : nullptr;
    }
    for (const auto [axis, element] : llvm::enumerate(loop.element()))
      if (const auto [first, last] = target.getCellRange(axis);
          target.isSparse() || target.getExtent() || !Indices::staysWithin(element, first, last))
        return nullptr;
    return target;
  }

  bool planGather(const Scatters &scatters) {
    GridOp grid = findHost(schema.gridOf(columnOf(scatters.front()).getField()));
    if (!grid || !llvm::all_of(scatters, [&](AccumulateOp add) { return offsetOf(add, grid); }))
      return false;
    for (AccumulateOp add : scatters) {
      if (isThroughElement(add, schema)) {
        addAtEnd(add);
        continue;
      }
      Share share{columnOf(add), nullptr, *offsetOf(add, grid), 1};
      const Value value = withoutFactor(add.getValue(), share.factor);
      share.source = leaveShare(grid, value, add);
      gathers[grid].push_back(share);
      add.erase();
    }
    return true;
  }

  /// Neighbours often get the same value but for a constant factor, and can then share its column.
  static Value withoutFactor(Value value, double &factor) {
    APFloat constant(0.0);
    if (auto negated = value.getDefiningOp<arith::NegFOp>())
      return withoutFactor(negated.getOperand(), factor = -factor);
    if (auto product = value.getDefiningOp<arith::MulFOp>();
        product && matchPattern(product.getRhs(), m_ConstantFloat(&constant)) && constant.isFiniteNonZero() &&
        std::abs(std::log2(std::abs(factor * constant.convertToDouble()))) < 64)
      return withoutFactor(product.getLhs(), factor *= constant.convertToDouble());
    return value;
  }

  ColumnAttr leaveShare(GridOp grid, Value value, Operation *site) {
    ColumnAttr &column = left[{grid, site->getBlock(), value}];
    if (column)
      return column;
    column = handover.take(FlatSymbolRefAttr::get(grid), value.getType());
    Code code(context, &loop.body().front());
    const Local share = code.declare(code.zero(value.getType()));
    code.setInsertionPoint(site);
    code.set(share, value);
    code.setInsertionPoint(loop.body().getTerminator());
    code.store(column, loop.element(), code.get(share), /*own=*/true);
    // A box need not cover the grid.
    code.setInsertionPoint(loop);
    if (isa<ForBoxOp>(*loop))
      ClearOp::create(code, column.getField());
    return column;
  }

  /// The sum of a column over the cells from which `offset` leads to `cell`. `source` has their first
  /// indices.
  Value sumSources(Code &code, GridOp grid, const Share &share, ValueRange cell, Values source,
                   Value isSource) {
    const size_t axis = source.size();
    if (axis == cell.size()) {
      const Value value = code.load(share.source, source);
      return isSource ? code.select(isSource, value, code.zero(value.getType())) : value;
    }
    const int64_t offset = share.offset[axis];
    source.push_back(code.subtract(cell[axis], code.i32(offset)));
    if (grid.getBoundary(axis) != Boundary::Clamp || offset == 0)
      return sumSources(code, grid, share, cell, source, isSource);
    const auto [origin, size] = buildAxis(code, code.getLoc(), grid, axis);
    const Value first = code.convert(origin, code.getI32Type()),
                count = code.convert(size, code.getI32Type());
    const Value edge = offset < 0 ? first : code.add(first, code.subtract(count, code.i32(1)));
    Value sum;
    for (int64_t distance = std::abs(offset); distance >= 0; --distance) {
      source.back() = code.subtract(cell[axis], code.i32(offset < 0 ? -distance : distance));
      Value holds =
          code.both(isSource, code.compare(IntTest::ult, code.subtract(source.back(), first), count));
      if (distance != std::abs(offset))
        holds = code.both(holds, code.compare(IntTest::eq, cell[axis], edge));
      sum = code.add(sum, sumSources(code, grid, share, cell, source, holds));
    }
    return sum;
  }

  /// Whether a cell is near enough to a clamped edge for its sources to be other than one each. May be null.
  Value isNearEdge(Code &code, GridOp grid, ArrayRef<Share> shares, ValueRange cell) {
    Value isNear;
    for (const auto [axis, index] : llvm::enumerate(cell)) {
      int64_t reach = 0;
      for (const Share &share : shares)
        reach = std::max(reach, std::abs(share.offset[axis]));
      if (grid.getBoundary(axis) != Boundary::Clamp || reach == 0)
        continue;
      const auto [origin, size] = buildAxis(code, code.getLoc(), grid, axis);
      const Value position = code.subtract(index, code.convert(origin, code.getI32Type()));
      const Value end = code.subtract(code.convert(size, code.getI32Type()), code.i32(reach));
      const Value here = code.either(code.compare(IntTest::slt, position, code.i32(reach)),
                                     code.compare(IntTest::sge, position, end));
      isNear = isNear ? code.either(isNear, here) : here;
    }
    return isNear;
  }

  void buildGather(GridOp grid, ArrayRef<Share> shares) {
    Code code(context, loop);
    code.setInsertionPointAfter(loop);
    const auto sumShares = [&](function_ref<Value(const Share &)> read) {
      llvm::MapVector<ColumnAttr, Value> sums;
      for (const Share &share : shares) {
        const Value value = read(share);
        sums[share.target] = code.add(sums.lookup(share.target),
                                      code.multiply(value, code.real(value.getType(), share.factor)));
      }
      return sums;
    };
    ParallelLoop gather = code.forElements(FlatSymbolRefAttr::get(grid), [&](ValueRange cell) {
      const auto readOne = [&](const Share &share) {
        Values source;
        for (const auto [index, offset] : llvm::zip(cell, share.offset))
          source.push_back(code.subtract(index, code.i32(offset)));
        return code.load(share.source, source);
      };
      llvm::MapVector<ColumnAttr, Local> sums;
      for (const auto [column, sum] : sumShares(readOne))
        sums[column] = code.declare(sum);
      if (const Value isNear = isNearEdge(code, grid, shares, cell))
        code.ifThen(isNear, [&] {
          for (const auto [column, sum] : sumShares(
                   [&](const Share &share) { return sumSources(code, grid, share, cell, {}, nullptr); }))
            code.set(sums[column], sum);
        });
      for (const auto [column, sum] : sums)
        code.addTo(column, cell, code.get(sum), /*own=*/true);
    });
    promoteLocals(gather);
    addRemark(gather, "gathers, on the way back, what each cell is owed by those that read it");
  }

  ParallelLoop loop;
  Context &context;
  const Schema &schema;
  Handover handover;
  Indices indices;
  llvm::MapVector<GridOp, SmallVector<Share, 0>> gathers;
  llvm::DenseMap<std::tuple<Operation *, Block *, Value>, ColumnAttr> left;
};

} // namespace

void turnScattersIntoGathers(ParallelLoop loop, Context &context) { Gathers(loop, context).run(); }

} // namespace mote::derivatives
