#include "compiler/analysis/Accesses.h"

#include "compiler/analysis/Indices.h"
#include "compiler/analysis/Slices.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mote {
namespace {

using abi::Mode;
using ReachKind = abi::Reach::Kind;

Mode modeOf(FieldAccess access) {
  if (auto add = dyn_cast<AccumulateOp>(*access))
    return Mode(int(Mode::Add) + int(add.getCombiner()));
  return isa<LoadOp>(*access) ? Mode::Read : access->hasAttr("own") ? Mode::Store : Mode::Mark;
}

class AccessTable {
public:
  AccessTable(ParallelLoop loop, const Schema &schema) : loop(loop), schema(schema) {}

  SmallVector<LoopAccess, 0> build() && {
    loop->walk<WalkOrder::PreOrder>([&](Operation *op) { note(op); });
    if (auto particles = dyn_cast<ForParticlesOp>(*loop); particles && particles.getClears())
      for (const auto grid : particles.getClearsAttr().getAsRange<FlatSymbolRefAttr>())
        add({grid, Mode::Clear, ReachKind::Anywhere});
    return std::move(table);
  }

private:
  void note(Operation *op) {
    current = op;
    // A load in an inner loop may follow that loop's stores.
    if (isa<StoreOp, scf::ForOp, scf::WhileOp, NearOp>(op))
      stored.set_union(effectsOf(op, schema).ownWrites);
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](FieldAccess access) { noteAccess(access); })
        .Case([&](LocateOp locate) {
          const WindowAttr window = windowOf(locate);
          for (const TileAttr tile : window.getTiles())
            for (const ColumnAttr column : tile.getColumns()) {
              LoopAccess access = ofColumn(column, tile.getAdds() ? Mode::Add : Mode::Read);
              access.inTiles = true;
              addAt(access, locate.getCorner(), window.getExtent());
            }
        })
        .Case([&](NearOp near) { noteSearch(near); })
        .Case<CheckIndexOp, ExistsOp, RemoveOp>([&](auto query) {
          // No loop changes a grid's bounds.
          if (!isa<CheckIndexOp>(op) || schema.set(query.getOwnerAttr()))
            addAt({query.getOwnerAttr(), isa<RemoveOp>(op) ? Mode::Remove : Mode::Find}, query.getIndices());
        })
        .Case([&](CountOp count) { add({count.getOwnerAttr(), Mode::Count, ReachKind::Anywhere}); })
        .Case([&](NthOp nth) { add({nth.getOwnerAttr(), Mode::Find, ReachKind::Anywhere}); })
        .Case([&](EmitOp emit) { add({emit.getSetAttr(), Mode::Emit, ReachKind::Anywhere}); });
  }

  LoopAccess ofColumn(ColumnAttr column, Mode mode) const {
    LoopAccess access{schema.ownerOf(column.getField()), mode, ReachKind::Anywhere};
    access.columns.insert(column);
    return access;
  }

  LoopAccess withinRadius(ColumnAttr column, Mode mode, NearOp search) const {
    LoopAccess access = ofColumn(column, mode);
    access.reach = ReachKind::WithinRadius;
    access.search = search;
    return access;
  }

  void noteSearch(NearOp near) {
    const auto columns = schema.columnsOf(near.getFieldAttr());
    LoopAccess access = withinRadius(columns.front(), Mode::Read, near);
    access.columns.insert(columns.begin(), columns.end());
    Columns ofPlace, ofRadius;
    access.isForeseen = llvm::all_of(near.getAt(), [&](Value at) { return isSteady(at, ofPlace); }) &&
                        isSteady(near.getRadius(), ofRadius);
    const auto isOwn = [](Value at, ColumnAttr column) {
      auto load = at.getDefiningOp<LoadOp>();
      return load && columnOf(load) == column;
    };
    access.isAroundOwnPosition = access.isForeseen && llvm::all_of_zip(near.getAt(), columns, isOwn);
    if (access.isAroundOwnPosition)
      access.anchorColumns = ofRadius;
    add(access);
  }

  void noteAccess(FieldAccess op) {
    LoopAccess access = ofColumn(columnOf(op), modeOf(op));
    if (isa<LoadOp>(*op) && !stored.contains(columnOf(op)) && (!access.owner || isThroughElement(op, schema)))
      steadyLoads.insert(op);
    if (!access.owner)
      return add(access);
    if (isThroughElement(op, schema)) {
      access.reach = ReachKind::Own;
      return add(access);
    }
    if (NearOp search = searchThatFinds(op, schema))
      return add(withinRadius(columnOf(op), access.mode, search));
    addAt(access, op.getIndices());
  }

  /// Adds an access to the box of `extent` elements, or to the one element, at `corner`.
  void addAt(LoopAccess access, ValueRange corner, ArrayRef<int64_t> extent = {}) {
    bool isOffset = corner.size() == loop.element().size(), hasUnknownAxis = false, hasAnchor = false;
    for (const auto [axis, value] : llvm::enumerate(corner)) {
      SplitIndex index = indices.split(value);
      Columns sources;
      if (llvm::all_of(index.anchor, [&](const Term &term) { return isSteady(term.value, sources); })) {
        access.anchorColumns.set_union(sources);
        index.high += extent.empty() ? 0 : extent[axis] - 1;
      } else {
        index = {.low = -abi::Reach::kUnbounded, .high = abi::Reach::kUnbounded};
        hasUnknownAxis = true;
      }
      access.low.push_back(index.low);
      access.high.push_back(index.high);
      access.anchor.push_back(index.anchor);
      hasAnchor |= !index.anchor.empty();
      isOffset = isOffset && index.anchor == Terms{{loop.element()[axis]}};
    }
    if (hasUnknownAxis && !hasAnchor)
      return add({.owner = access.owner,
                  .mode = access.mode,
                  .reach = ReachKind::Anywhere,
                  .columns = access.columns,
                  .inTiles = access.inTiles});
    access.reach = isOffset ? ReachKind::Offsets : ReachKind::Anchored;
    if (!isOffset)
      addGuard(access);
    add(access);
  }

  void addGuard(LoopAccess &access) {
    auto masked = dyn_cast<Masked>(current);
    const Value mask = masked ? masked.getMask() : nullptr;
    if (Columns sources;
        mask && mask.getDefiningOp() && isa<VectorType>(mask.getType()) && isSteady(mask, sources)) {
      access.guards.insert(mask);
      access.anchorColumns.set_union(sources);
    }
  }

  /// Whether the value could be worked out for each element before the loop, and if so from which columns.
  bool isSteady(Value value, Columns &sources) {
    const auto isGiven = [&](Value operand) {
      return !isa<BlockArgument>(operand) || !isDefinedIn(operand, loop) ||
             operand.getParentBlock() == &loop.body();
    };
    return isGiven(value) &&
           llvm::all_of(sliceOf(value, loop, [](Value) { return false; }), [&](Operation *op) {
             if (auto load = dyn_cast<LoadOp>(op); load && !load.getIndices().empty())
               sources.insert(columnOf(load));
             return steadyLoads.contains(op) ||
                    (op->getNumRegions() == 0 && isPure(op) && !isa<TileLoadOp, GatherOp>(op) &&
                     llvm::all_of(op->getOperands(), isGiven));
           });
  }

  /// Joins the accesses of one kind around one anchor.
  void add(const LoopAccess &access) {
    for (LoopAccess &known : table)
      if (known.owner == access.owner && known.mode == access.mode && known.reach == access.reach &&
          known.search == access.search && known.inTiles == access.inTiles &&
          llvm::all_of_zip(known.anchor, access.anchor, sameTerms)) {
        known.columns.set_union(access.columns);
        known.anchorColumns.set_union(access.anchorColumns);
        if (access.guards.empty())
          known.guards.clear();
        else if (!known.guards.empty())
          known.guards.set_union(access.guards);
        for (size_t axis = 0; axis < access.anchor.size(); ++axis) {
          known.low[axis] = std::min(known.low[axis], access.low[axis]);
          known.high[axis] = std::max(known.high[axis], access.high[axis]);
        }
        return;
      }
    table.emplace_back(access).op = current;
  }

  ParallelLoop loop;
  const Schema &schema;
  Indices indices;
  /// The columns that the iteration may have written by now, and the loads that come before that.
  Columns stored;
  llvm::DenseSet<Operation *> steadyLoads;
  SmallVector<LoopAccess, 0> table;
  Operation *current = nullptr;
};

} // namespace

SmallVector<LoopAccess, 0> accessesOf(ParallelLoop loop, const Schema &schema) {
  return AccessTable(loop, schema).build();
}

} // namespace mote
