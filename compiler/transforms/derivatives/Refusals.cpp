#include "compiler/transforms/derivatives/Refusals.h"

#include "compiler/transforms/derivatives/Gradient.h"

using namespace mlir;

namespace mote::derivatives {

/// Whether a statement that always runs replaces all of a column.
static bool overwrites(Operation &statement, ColumnAttr column, const Schema &schema) {
  const auto stores = [&](Operation &op) {
    auto store = dyn_cast<StoreOp>(op);
    return store && columnOf(store) == column && (isGlobalAccess(store) || isThroughElement(store, schema));
  };
  return stores(statement) ||
         (isa<ParallelLoop>(statement) && llvm::any_of(statement.getRegion(0).getOps(), stores)) ||
         (isa<ClearOp, ResizeOp>(statement) && effectsOf(&statement, schema).wiped.contains(column));
}

static bool isOverwrittenUnread(DifferentiateOp op, ColumnAttr column, const Schema &schema) {
  for (Operation &statement : *op.getBody()) {
    if (effectsOf(&statement, schema).reads(column))
      return false;
    if (overwrites(statement, column, schema))
      return true;
  }
  return false;
}

static std::optional<Refusal> whyNeedless(DifferentiateOp op, FlatSymbolRefAttr field,
                                          const Activity &activity, const Schema &schema) {
  const std::string name = field.getValue().str();
  if (activity.columnsOf(field).empty())
    return Refusal{op.getLoc(),
                   fmt::format("no output depends on `{}`, unless through integers, conditions or `detach`; "
                               "take it out of `wrt`",
                               name)};
  if (llvm::all_of(schema.columnsOf(field),
                   [&](ColumnAttr column) { return isOverwrittenUnread(op, column, schema); }))
    return Refusal{op.getLoc(),
                   fmt::format("the kernel sets `{}` before it reads it, so no output depends on its value "
                               "at the start; set it before the call, or list what it is set from",
                               name)};
  return std::nullopt;
}

void checkInputs(ArrayRef<DifferentiateOp> ops, Context &context) {
  // A kernel is inlined at each call, where constant arguments may leave out what another call needs.
  llvm::MapVector<std::pair<Attribute, Attribute>, std::optional<Refusal>> verdicts;
  for (DifferentiateOp op : ops) {
    const Activity activity = analyse(op, context);
    for (const auto field : op.getWrt().getAsRange<FlatSymbolRefAttr>()) {
      const std::optional<Refusal> verdict = whyNeedless(op, field, activity, context.schema);
      const auto [known, isNew] =
          verdicts.try_emplace({op.getLoc()->findInstanceOf<FileLineColLoc>(), field}, verdict);
      if (!verdict)
        known->second.reset();
    }
  }
  for (const auto &[input, verdict] : verdicts)
    if (verdict)
      throw Refusal(*verdict);
}

/// A `.grad` lies in the cells that there are when the call ends.
static void checkCellsLast(DifferentiateOp op, ArrayAttr fields, bool isInput, const Schema &schema) {
  for (const auto field : fields.getAsRange<FlatSymbolRefAttr>())
    op.getBody()->walk([&](Operation *inner) {
      GridOp grid = schema.gridOf(field);
      if (grid && (isa<ResizeOp>(inner) || (isInput && grid.isSparse() && isa<ClearOp, RemoveOp>(inner))) &&
          llvm::is_contained(effectsOf(inner, schema).resized, schema.ownerOf(field)))
        throw Refusal{inner->getLoc(),
                      fmt::format("this takes away the cells that hold `{}`; copy the field to or from a "
                                  "grid that keeps its cells",
                                  op.getPartner(field).getValue().str())};
    });
}

static void checkFiles(DifferentiateOp op, const Activity &activity) {
  const bool saves = !collect<SaveFileOp>(op).empty();
  op.getBody()->walk([&](Operation *inner) {
    if (!isa<LoadFileOp, LoadDistanceOp>(inner))
      return;
    if (op.getReverse())
      throw Refusal{inner->getLoc(),
                    "a gradient may repeat any step, and so cannot read a file; load it before the call"};
    if (saves || llvm::any_of(inner->getOperands(), [&](Value number) { return activity.isActive(number); }))
      throw Refusal{inner->getLoc(), "no derivative can pass through a file, or through the placing of one"};
  });
}

void checkDifferentiable(DifferentiateOp op, const Activity &activity, const Schema &schema) {
  checkFiles(op, activity);

  if (op.getReverse()) {
    checkCellsLast(op, op.getWrt(), /*isInput=*/true, schema);
    checkCellsLast(op, op.getOf(), /*isInput=*/false, schema);
  }
  op.getBody()->walk([&](NearOp near) {
    const Effects effects = effectsOf(near, schema);
    const auto changes = [&](ColumnAttr column) { return effects.writes().contains(column); };
    if (!near->getParentOfType<ParallelLoop>() &&
        llvm::any_of(activity.columnsOf(near.getFieldAttr()), changes))
      throw Refusal{near.getLoc(),
                    "this search moves the particles that it visits, and so cannot be differentiated; "
                    "move them in a later loop"};
  });
}

} // namespace mote::derivatives
