#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Plans.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_TRACKACTIVITY
#include "compiler/transforms/Passes.h.inc"

namespace {

/// The flag is a float, so that a scatter's contributions to it can share a tile with the others.
class ActivityFlag {
public:
  ActivityFlag(GridOp grid, Schema &schema)
      : grid(FlatSymbolRefAttr::get(grid)), schema(schema), builder(grid.getContext()),
        flag(schema.hiddenField(grid.getName() + ".(active)", this->grid, builder.getF32Type(), {})) {
    grid->setAttr(kActiveAttribute, flag);
  }

  void apply(ModuleOp module) {
    for (const FieldAccess access : collect<FieldAccess>(module))
      if (FieldOp field = schema.field(FieldAccess(access).getFieldAttr());
          !isa<LoadOp>(*access) && field.getOwnerAttr() == grid && !field.getHidden() &&
          !isThroughElement(access, schema))
        setAfter(access);
    for (ExistsOp exists : collect<ExistsOp>(module))
      if (exists.getOwnerAttr() == grid) {
        builder.setInsertionPoint(exists);
        exists.replaceAllUsesWith(isSet(exists.getLoc(), exists.getIndices()));
        exists.erase();
      }
    for (ForCellsOp loop : collect<ForCellsOp>(module))
      if (loop.getGridAttr() == grid && !loop->hasAttr(kAllCellsAttribute))
        skipInactive(loop);
  }

private:
  void setAfter(FieldAccess write) {
    // One contribution per cell is enough, and a tensor's entries are written one after another. In serial
    // code, though, the cell may have been cleared in between.
    const std::tuple place(write->getBlock(), write->getName(), SmallVector<Value>(write.getIndices()));
    if (std::exchange(lastPlace, place) == place && write->getParentOfType<ParallelLoop>())
      return;
    const Location loc = write.getLoc();
    builder.setInsertionPointAfter(write);
    const Value one = arith::ConstantOp::create(builder, loc, builder.getF32FloatAttr(1));
    if (isa<AccumulateOp>(*write))
      AccumulateOp::create(builder, loc, flag.getValue(), 0, write.getIndices(), Combiner::Add, one, Value());
    else
      StoreOp::create(builder, loc, flag.getValue(), 0, write.getIndices(), one, write->hasAttr("own"),
                      Value());
  }

  Value isSet(Location loc, ValueRange indices) {
    const Value value =
        LoadOp::create(builder, loc, builder.getF32Type(), flag.getValue(), 0, indices, false, Value());
    return arith::CmpFOp::create(builder, loc, arith::CmpFPredicate::ONE, value,
                                 buildZero(builder, loc, value.getType()));
  }

  void skipInactive(ForCellsOp loop) {
    Block &body = *loop.getBody();
    builder.setInsertionPointToStart(&body);
    auto branch = scf::IfOp::create(builder, loop.getLoc(), isSet(loop.getLoc(), body.getArguments()));
    branch.thenBlock()->getOperations().splice(branch.thenBlock()->begin(), body.getOperations(),
                                               std::next(branch->getIterator()), std::prev(body.end()));
  }

  FlatSymbolRefAttr grid;
  Schema &schema;
  OpBuilder builder;
  FlatSymbolRefAttr flag;
  std::optional<std::tuple<Block *, OperationName, SmallVector<Value>>> lastPlace;
};

struct TrackActivity : impl::TrackActivityBase<TrackActivity> {
  void runOnOperation() override {
    Schema schema(getOperation());
    llvm::DenseSet<StringRef> deactivated;
    getOperation().walk([&](RemoveOp remove) { deactivated.insert(remove.getOwner()); });
    for (GridOp grid : llvm::to_vector(getOperation().getOps<GridOp>())) {
      if (!grid.isSparse() || grid->hasAttr(kActiveAttribute))
        continue;
      const auto leaf = cast<LevelAttr>(grid.getLevelsAttr().getValue().back());
      if (leaf.getKind() == LevelKind::Dense && !deactivated.contains(grid.getName()))
        continue;
      if (findPlannedLoop(getOperation())) {
        grid.emitOpError("needs mote-track-activity to run before loops are blocked or vectorized");
        return signalPassFailure();
      }
      ActivityFlag(grid, schema).apply(getOperation());
    }
  }
};

} // namespace
} // namespace mote::transforms
