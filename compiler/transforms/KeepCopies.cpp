#include "compiler/analysis/Effects.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_KEEPCOPIES
#include "compiler/transforms/Passes.h.inc"

namespace {

/// Replaces a branch by one that also yields `first` or `second`, and gives that result.
Value addResult(scf::IfOp branch, Value first, Value second) {
  IRRewriter rewriter(branch);
  SmallVector<Type> types(branch.getResultTypes());
  types.push_back(first.getType());
  auto wider = scf::IfOp::create(rewriter, branch.getLoc(), types, branch.getCondition(), false, false);
  wider->setDiscardableAttrs(branch->getDiscardableAttrDictionary());
  for (auto [side, old, value] :
       llvm::zip(wider->getRegions(), branch->getRegions(), std::array{first, second})) {
    side.takeBody(old);
    scf::IfOp::ensureTerminator(side, rewriter, branch.getLoc());
    Operation *yield = side.front().getTerminator();
    yield->insertOperands(yield->getNumOperands(), value);
  }
  rewriter.replaceOp(branch, wider.getResults().drop_back());
  return wider.getResults().back();
}

/// Follows one column of the loop's own cell through a block, from `value`, and gives what it holds at the
/// end. Its stores go, and its loads get their values.
Value carryThrough(Block &block, ColumnAttr column, Value value) {
  const auto isOfColumn = [&](FieldAccess access) { return access && columnOf(access) == column; };
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (auto store = dyn_cast<StoreOp>(op); store && isOfColumn(store)) {
      value = store.getValue();
      store.erase();
    } else if (isOfColumn(dyn_cast<FieldAccess>(op))) {
      op.getResult(0).replaceAllUsesWith(value);
      op.erase();
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      const Value first = carryThrough(*branch.thenBlock(), column, value);
      const Value second = branch.elseBlock() ? carryThrough(*branch.elseBlock(), column, value) : value;
      if (first != value || second != value)
        value = addResult(branch, first, second);
    } else {
      for (Region &region : op.getRegions())
        carryThrough(region.front(), column, value);
    }
  }
  return value;
}

class Copies {
public:
  Copies(ParallelLoop loop, Schema &schema, bool onGpu)
      : loop(loop), schema(schema), effects(effectsOf(loop, schema)), onGpu(onGpu) {}

  void run() {
    redirectReads();
    for (const auto [name, copy] : copies) {
      const auto field = cast<FlatSymbolRefAttr>(name);
      const bool swaps = canRewrite(field);
      OpBuilder builder(loop);
      CopyOp::create(builder, loop.getLoc(), field.getValue(), copy.getValue(), swaps);
      if (swaps)
        rewrite(field, copy);
      addRemark(loop, (swaps ? "alternates between two buffers for " : "keeps a copy of ") +
                          field.getValue() + ", which it both changes and reads through other elements");
    }
  }

private:
  /// Whether the loop visits every cell of the field, and could write each once at its end.
  bool canRewrite(FlatSymbolRefAttr field) {
    auto cells = dyn_cast<ForCellsOp>(*loop);
    if (onGpu || !cells || cells.getTouchedOnly() || loop.lanes() > 1 ||
        schema.gridOf(field) != schema.grid(cells.getGridAttr()) || schema.gridOf(field).isSparse())
      return false;
    return llvm::all_of(collect<FieldAccess>(loop), [&](FieldAccess access) {
      Operation *around = access->getParentOp();
      while (isa<scf::IfOp>(around))
        around = around->getParentOp();
      return access.getFieldAttr() != field || (access->hasAttr("own") && isThroughElement(access, schema) &&
                                                (isa<LoadOp>(*access) || around == loop));
    });
  }

  /// Makes the loop start from the copy, and store every entry of the field.
  void rewrite(FlatSymbolRefAttr field, FlatSymbolRefAttr copy) {
    const Location loc = loop.getLoc();
    const SmallVector<Value> cell(loop.element());
    for (const ColumnAttr column : schema.columnsOf(field)) {
      OpBuilder builder = OpBuilder::atBlockBegin(&loop.body());
      auto old = LoadOp::create(builder, loc, schema.field(field).getElementType(), copy.getValue(),
                                column.getEntry(), cell, /*own=*/true, Value());
      const Value last = carryThrough(loop.body(), column, old);
      builder.setInsertionPoint(loop.body().getTerminator());
      StoreOp::create(builder, loc, field.getValue(), column.getEntry(), cell, last, /*own=*/true, Value());
      if (old->use_empty())
        old.erase();
    }
  }

  void redirectReads() {
    loop.body().walk([&](LoadOp load) {
      if (!searchThatFinds(load, schema) && effects.changesUnder(columnOf(load), load.getOwn(), onGpu))
        load.setFieldAttr(copyOf(load.getFieldAttr()));
    });
    // A field that is swapped has nothing left to read, not even in the entries that the loop leaves alone.
    loop.body().walk([&](LoadOp load) {
      if (!load.getOwn() && !searchThatFinds(load, schema) && copies.contains(load.getFieldAttr()))
        load.setFieldAttr(copyOf(load.getFieldAttr()));
    });
    auto particles = dyn_cast<ForParticlesOp>(*loop);
    if (!particles || !particles.getWindows())
      return;
    AttrTypeReplacer replacer;
    replacer.addReplacement([&](TileAttr tile) {
      SmallVector<ColumnAttr> columns(tile.getColumns());
      for (ColumnAttr &column : columns)
        if (!tile.getAdds() && effects.changesUnder(column, /*isOwn=*/false, onGpu))
          column = ColumnAttr::get(tile.getContext(), copyOf(column.getField()), column.getEntry());
      return TileAttr::get(tile.getContext(), tile.getAdds(), columns);
    });
    particles.setWindowsAttr(cast<ArrayAttr>(replacer.replace(particles.getWindowsAttr())));
  }

  FlatSymbolRefAttr copyOf(FlatSymbolRefAttr name) {
    FlatSymbolRefAttr &copy = copies[name];
    if (copy)
      return copy;
    FieldOp field = schema.field(name);
    copy = schema.hiddenField(name.getValue() + ".(before)", field.getOwnerAttr(), field.getElementType(),
                              field.getShape());
    return copy;
  }

  ParallelLoop loop;
  Schema &schema;
  Effects effects;
  bool onGpu;
  llvm::MapVector<Attribute, FlatSymbolRefAttr> copies;
};

struct KeepCopies : impl::KeepCopiesBase<KeepCopies> {
  using Base::Base;

  void runOnOperation() override {
    Schema schema(getOperation());
    for (const ParallelLoop loop : collect<ParallelLoop>(getOperation()))
      Copies(loop, schema, gpu).run();
  }
};

} // namespace
} // namespace mote::transforms
