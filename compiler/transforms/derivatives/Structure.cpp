#include "compiler/transforms/derivatives/Structure.h"
#include "llvm/ADT/SetOperations.h"

using namespace mlir;

namespace mote::derivatives {
namespace {

class ActiveCells {
public:
  ActiveCells(const Activity &activity, Context &context) : activity(activity), context(context) {}

  /// `fresh` has the grids whose column is up to date.
  void visit(Block &block, llvm::DenseSet<Attribute> &fresh) {
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
      const auto changed = changedBy(op);
      auto step = dyn_cast<RuledStepOp>(op);
      if (!isa<scf::IfOp>(op) && !isa<ParallelLoop>(op))
        llvm::set_subtract(fresh, changed);
      if (isa<ParallelLoop>(op) && activity.involves(op)) {
        refresh(op, useNotes(op), fresh);
      } else if (step && activity.involves(op)) {
        // The way back must see the cells as they are after the step.
        for (ParallelLoop loop : collect<ParallelLoop>(op))
          if (step.getAdjoint().isAncestor(loop->getParentRegion()))
            refresh(step.getBody().front().getTerminator(), useNotes(loop), fresh);
      } else if (isControlFlow(op) && activity.involves(op)) {
        // What a loop leaves alone is noted once, before it.
        llvm::SetVector<Attribute> steady = usedIn(op);
        steady.set_subtract(changed);
        refresh(op, steady, fresh);
        for (Region &region : op->getRegions())
          for (Block &inner : region) {
            llvm::DenseSet<Attribute> inside = fresh;
            visit(inner, inside);
          }
      }
      if (!step)
        llvm::set_subtract(fresh, changed);
    }
  }

  Columns notes;

private:
  bool isSparse(FlatSymbolRefAttr name) const {
    return context.schema.grid(name) && context.schema.grid(name).isSparse();
  }

  ColumnAttr noteOf(Attribute grid) {
    const ColumnAttr note =
        context.hiddenColumn(cast<FlatSymbolRefAttr>(grid), "was active", context.types.getI1Type());
    notes.insert(note);
    return note;
  }

  llvm::SetVector<Attribute> changedBy(Operation *root) const {
    const Effects effects = effectsOf(root, context.schema);
    llvm::SetVector<Attribute> grids(effects.resized.begin(), effects.resized.end());
    root->walk([&](FieldAccess access) {
      if (!isa<LoadOp>(*access) && !isThroughElement(access, context.schema))
        grids.insert(context.schema.ownerOf(access.getFieldAttr()));
    });
    grids.remove(nullptr);
    return grids;
  }

  llvm::SetVector<Attribute> usedIn(Operation *root) const {
    llvm::SetVector<Attribute> grids;
    root->walk([&](Operation *op) {
      if (auto cells = dyn_cast<ForCellsOp>(op); cells && isSparse(cells.getGridAttr()))
        grids.insert(cells.getGridAttr());
      if (auto exists = dyn_cast<ExistsOp>(op); exists && isSparse(exists.getOwnerAttr()))
        grids.insert(exists.getOwnerAttr());
    });
    return grids;
  }

  /// Gives the grids whose notes the loop then reads.
  llvm::SetVector<Attribute> useNotes(Operation *loop) {
    const llvm::SetVector<Attribute> grids = usedIn(loop);
    for (ExistsOp exists : collect<ExistsOp>(loop))
      if (isSparse(exists.getOwnerAttr())) {
        exists.replaceAllUsesWith(
            Code(context, exists).load(noteOf(exists.getOwnerAttr()), exists.getIndices()));
        exists.erase();
      }
    if (auto cells = dyn_cast<ForCellsOp>(loop); cells && isSparse(cells.getGridAttr())) {
      Block &body = *cells.getBody();
      Code code(context, &body.front());
      scf::IfOp guard =
          code.ifThen(code.load(noteOf(cells.getGridAttr()), body.getArguments(), /*own=*/true), [] {});
      guard.thenBlock()->getOperations().splice(guard.thenBlock()->begin(), body.getOperations(),
                                                std::next(guard->getIterator()), std::prev(body.end()));
    }
    return grids;
  }

  void refresh(Operation *before, const llvm::SetVector<Attribute> &grids, llvm::DenseSet<Attribute> &fresh) {
    Code code(context, before);
    for (const Attribute grid : grids)
      if (fresh.insert(grid).second)
        addRemark(code.forElements(cast<FlatSymbolRefAttr>(grid),
                                   [&](ValueRange cell) {
                                     code.store(noteOf(grid), cell, code.integer(code.getI1Type(), 1),
                                                /*own=*/true);
                                   }),
                  "notes the active cells, for the sake of derivatives");
  }

  const Activity &activity;
  Context &context;
};

void zeroCell(Code &code, FlatSymbolRefAttr grid, ValueRange cell, bool own) {
  for (const ColumnAttr column : code.context.schema.columnsOf(grid))
    if (!column.getField().getValue().ends_with(abi::kRunningGradSuffix))
      code.store(column, cell, code.zero(code.context.typeOf(column)), own);
}

} // namespace

void noteActiveCells(DifferentiateOp op, const Activity &activity, Context &context) {
  ActiveCells cells(activity, context);
  llvm::DenseSet<Attribute> fresh;
  cells.visit(*op.getBody(), fresh);
  Code(context, &op.getBody()->front()).clearFields(cells.notes);
}

void zeroDeactivatedCells(DifferentiateOp op, const Activity &activity, Context &context) {
  llvm::MapVector<std::pair<Operation *, Attribute>, ColumnAttr> marks;
  for (RemoveOp remove : collect<RemoveOp>(op)) {
    const FlatSymbolRefAttr grid = remove.getOwnerAttr();
    auto loop = remove->getParentOfType<ParallelLoop>();
    Code code(context, remove);
    if (!context.schema.grid(grid) || remove->getParentOfType<RuledStepOp>())
      continue;
    if (!loop) {
      zeroCell(code, grid, remove.getIndices(), /*own=*/false);
    } else if (activity.involves(remove)) {
      const ColumnAttr mark = marks[{loop, grid}] =
          context.hiddenColumn(grid, "deactivated", code.getI1Type());
      code.store(mark, remove.getIndices(), code.integer(code.getI1Type(), 1));
      remove.erase();
    }
  }
  for (const auto &[place, mark] : marks) {
    const auto grid = cast<FlatSymbolRefAttr>(place.second);
    Code code(context, place.first);
    code.setInsertionPointAfter(place.first);
    code.forElements(grid,
                     [&](ValueRange cell) {
                       code.ifThen(code.load(mark, cell, /*own=*/true), [&] {
                         zeroCell(code, grid, cell, /*own=*/true);
                         RemoveOp::create(code, grid, cell, Value());
                       });
                     })
        ->setAttr(kAllCellsAttribute, code.getUnitAttr());
  }
}

void moveArraysToGrids(DifferentiateOp op, Context &context) {
  op.walk([&](Operation *access) {
    if (!isa<ArrayLoadOp, ArrayStoreOp>(access) || access->getParentOfType<ParallelLoop>() ||
        access->getParentOfType<RuledOp>())
      return;
    const ArrayAttr array = arrayOf(access);
    const int64_t number = cast<IntegerAttr>(array[0]).getInt(), size = cast<IntegerAttr>(array[1]).getInt();
    const ColumnAttr column = context.hiddenColumn(
        context.schema.hiddenGrid("(array " + Twine(number) + " of " + Twine(size) + ")", 1, size), "entry",
        cast<TypeAttr>(array[2]).getValue());
    Code code(context, access);
    if (auto store = dyn_cast<ArrayStoreOp>(access))
      code.store(column, store.getPosition(), store.getValue());
    else
      access->getResult(0).replaceAllUsesWith(code.load(column, cast<ArrayLoadOp>(access).getPosition()));
    access->erase();
  });
}

} // namespace mote::derivatives
