#include "compiler/transforms/derivatives/Gathers.h"

#include "compiler/analysis/Slices.h"
#include "compiler/transforms/derivatives/DeadCode.h"
#include "compiler/transforms/derivatives/Locals.h"

#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace mote::derivatives {
namespace {

/// On the placeholder for a value of the first loop's, its number among those.
constexpr StringLiteral kCaptureAttribute = "mote.capture";

class RoleSwap {
public:
  RoleSwap(ForParticlesOp loop, NearOp near, Handover &handover, Context &context)
      : loop(loop), near(near), handover(handover), context(context), schema(context.schema),
        written(effectsOf(loop, schema).writes()) {}

  void run() {
    SmallVector<AccumulateOp> scatters = collect<AccumulateOp>(near);
    llvm::erase_if(scatters, [&](AccumulateOp add) { return searchThatFinds(add, schema) != near; });
    const FlatSymbolRefAttr position = findOwnPosition();
    if (scatters.empty() || !position)
      return;
    ParallelLoop swapped = buildSwapped(position);
    promoteLocals(swapped);
    removeDeadCode(swapped);
    if (!standsAlone(swapped))
      return swapped.erase();
    fillCaptures(swapped);
    addRemark(swapped,
              "gathers, on the way back, what the search at " + lineOf(near) + " owes to its neighbours");
    for (AccumulateOp add : scatters)
      add.erase();
  }

private:
  /// The field at whose value the search is, if it runs at most once and its radius is the same for all.
  FlatSymbolRefAttr findOwnPosition() {
    for (Operation *outer = near->getParentOp(); outer != loop; outer = outer->getParentOp())
      if (!isa<scf::IfOp>(outer))
        return nullptr;
    auto first = near.getAt().front().getDefiningOp<LoadOp>();
    if (!first || !isUniform(near.getRadius()) ||
        std::cmp_not_equal(schema.field(first.getFieldAttr()).getEntryCount(), near.getAt().size()))
      return nullptr;
    for (const auto [value, column] : llvm::zip(near.getAt(), schema.columnsOf(first.getFieldAttr())))
      if (!isSteadyLoad(value) || columnOf(value.getDefiningOp<LoadOp>()) != column)
        return nullptr;
    return first.getFieldAttr();
  }

  bool isSteadyLoad(Value value) const {
    auto load = value.getDefiningOp<LoadOp>();
    return load && isThroughElement(load, schema) && !written.contains(columnOf(load));
  }

  bool isUniform(Value value) const {
    const auto isOutside = [&](Value operand) {
      return !isa<BlockArgument>(operand) || !isDefinedIn(operand, loop);
    };
    return isOutside(value) &&
           llvm::all_of(sliceOf(value, loop, [](Value) { return false; }), [&](Operation *op) {
             return op->getNumRegions() == 0 && isPure(op) && llvm::all_of(op->getOperands(), isOutside);
           });
  }

  ParallelLoop buildSwapped(FlatSymbolRefAttr position) {
    Code code(context, near);
    code.setInsertionPointAfter(loop);
    return code.forElements(schema.ownerOf(near.getFieldAttr()), [&](ValueRange neighbour) {
      IRMapping uniform;
      const auto again = [&](Value value) { return cloneSlice(code, value, loop, uniform); };
      const Values at = llvm::map_to_vector(schema.columnsOf(near.getFieldAttr()), [&](ColumnAttr column) {
        return code.load(column, neighbour, true);
      });
      const Value radius = again(near.getRadius());
      const Values period = llvm::map_to_vector(near.getPeriod(), again);
      search =
          NearOp::create(code, TypeRange(), position.getValue(), at, radius, period, ValueRange(), Value());
      for (const auto [column, sum] : fillSearch(neighbour.front()))
        code.addTo(column, neighbour, code.get(sum), /*own=*/true);
    });
  }

  llvm::MapVector<ColumnAttr, Local> fillSearch(Value neighbour) {
    Code code(context, search), beforeSearch(context, search);
    const TypeRange types =
        ValueRange(near.getBody()->getArguments().drop_back(near.getNumResults())).getTypes();
    Block *body =
        code.createBlock(&search.getRegion(), {}, types, SmallVector<Location>(types.size(), code.getLoc()));
    code.setInsertionPoint(YieldOp::create(code));
    IRMapping mapping;
    const auto placeholder = [&](Value value) {
      auto op = UnrealizedConversionCastOp::create(code, value.getType(), ValueRange());
      op->setAttr(kCaptureAttribute, code.getI64IntegerAttr(std::ssize(captures)));
      captures.push_back(value);
      return op.getResult(0);
    };
    llvm::SetVector<Value> used;
    getUsedValuesDefinedAbove(near.getRegion(), used);
    used.insert_range(near.getCarried());
    for (const Value value : used)
      if (isDefinedIn(value, loop))
        mapping.map(value, placeholder(value));
    mapping.map(loop.getBody()->getArgument(0), body->getArgument(0));
    mapping.map(near.getNeighbour(), neighbour);
    for (const auto [offset, opposite] : llvm::zip(near.getOffsets(), body->getArguments().drop_front()))
      mapping.map(offset, code.negate(opposite));
    const auto cloneBody = [&] {
      for (Operation &op : near.getBody()->without_terminator())
        code.clone(op, mapping);
    };
    if (near->getParentOp() == loop) {
      cloneBody();
    } else {
      reached = handover.take(loop.getSetAttr(), code.getI1Type());
      code.ifThen(code.load(reached, body->getArgument(0)), cloneBody);
    }

    llvm::MapVector<ColumnAttr, Local> sums;
    search.walk([&](Operation *op) {
      auto access = dyn_cast<FieldAccess>(op);
      const bool isNeighbours = access && isThroughElement(access, schema);
      if (auto load = dyn_cast<LoadOp>(op))
        return load.setOwn(isNeighbours);
      if (auto add = dyn_cast<AccumulateOp>(op); add && isNeighbours) {
        Local &sum = sums[columnOf(add)];
        if (!sum)
          sum = beforeSearch.declare(beforeSearch.emptySum(add.getValue().getType()));
        Code(context, add).addTo(sum, add.getValue());
      }
      if (isa<AccumulateOp, StoreOp, ReduceOp, CheckOp>(op))
        op->erase();
    });
    return sums;
  }

  /// Whether it needs nothing that the first loop changes, as it goes through the neighbours or for good.
  bool standsAlone(ParallelLoop swapped) {
    search = collect<NearOp>(swapped).back();
    const auto needsMore = [&](Operation *op) {
      const auto number = op->getAttrOfType<IntegerAttr>(kCaptureAttribute);
      return number ? llvm::is_contained(near.getCarried(), captures[number.getInt()])
                    : isa<ArrayLoadOp>(op) ||
                          (isa<LoadOp>(op) && written.contains(columnOf(cast<FieldAccess>(op))));
    };
    return llvm::none_of(collect<Operation *>(search), needsMore);
  }

  void fillCaptures(ParallelLoop swapped) {
    const Value particle = loop.getBody()->getArgument(0);
    Code first(context, near);
    if (reached) {
      first.store(reached, particle, first.integer(first.getI1Type(), 1), /*own=*/true);
      Code atStart(context, &loop.getBody()->front());
      atStart.store(reached, particle, atStart.zero(atStart.getI1Type()), /*own=*/true);
    }
    for (Operation *op : collect<Operation *>(swapped)) {
      const auto number = op->getAttrOfType<IntegerAttr>(kCaptureAttribute);
      if (!number)
        continue;
      const Value value = captures[number.getInt()];
      Code code(context, op);
      if (IRMapping none; isUniform(value)) {
        op->getResult(0).replaceAllUsesWith(cloneSlice(code, value, loop, none));
      } else {
        const ColumnAttr column = isSteadyLoad(value) ? columnOf(value.getDefiningOp<LoadOp>())
                                                      : handover.take(loop.getSetAttr(), value.getType());
        if (!isSteadyLoad(value))
          first.store(column, particle, value, /*own=*/true);
        op->getResult(0).replaceAllUsesWith(code.load(column, search.getNeighbour()));
      }
      op->erase();
    }
  }

  ForParticlesOp loop;
  NearOp near, search;
  Handover &handover;
  Context &context;
  const Schema &schema;
  const Columns written;
  Values captures;
  /// If not null, whether each particle has come to the search.
  ColumnAttr reached;
};

} // namespace

void swapRoles(ForParticlesOp loop, NearOp near, Handover &handover, Context &context) {
  RoleSwap(loop, near, handover, context).run();
}

} // namespace mote::derivatives
