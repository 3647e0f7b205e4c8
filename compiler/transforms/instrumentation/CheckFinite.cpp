#include "compiler/analysis/Effects.h"
#include "compiler/transforms/Utilities.h"
#include "compiler/transforms/instrumentation/LoopReport.h"
#include "compiler/transforms/instrumentation/Names.h"
#include "compiler/transforms/instrumentation/Passes.h"
#include "compiler/transforms/instrumentation/WrittenInfinities.h"
#include "runtime/abi/Description.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mote::instrumentation {

#define GEN_PASS_DEF_CHECKFINITE
#include "compiler/transforms/instrumentation/Passes.h.inc"

namespace {

class Checker {
public:
  explicit Checker(ModuleOp module)
      : schema(module), mayBeInfinite(findFieldsSetToInfinity(module, schema)),
        builder(module.getLoc(), module.getContext()) {}

  void visit(Operation *op) {
    builder.setInsertionPoint(op);
    builder.setLoc(op->getLoc());
    llvm::TypeSwitch<Operation *>(op)
        .Case([&](StoreOp store) { checkWrite(store, store.getValue(), "stored to"); })
        .Case([&](AccumulateOp scatter) { checkWrite(scatter, scatter.getValue(), "accumulated into"); })
        .Case<EmitOp, LoadFileOp, ReduceOp, ParallelLoop>([&](auto known) { check(known); });
  }

private:
  static bool isChecked(FieldOp field) {
    return isa<FloatType>(field.getElementType()) && !field.getHidden();
  }

  /// Fails with "nan is `verb` `column`", and the element if `indices` names one.
  void require(Value value, StringRef verb, FieldOp field, unsigned entry, ValueRange indices = {}) {
    if (!isChecked(field))
      return;
    Value holds;
    if (mayBeInfinite.contains(field)) {
      holds = arith::CmpFOp::create(builder, arith::CmpFPredicate::ORD, value, value);
    } else {
      const Value infinity =
          arith::ConstantOp::create(builder, builder.getFloatAttr(value.getType(), INFINITY));
      holds = arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT, math::AbsFOp::create(builder, value),
                                    infinity);
    }
    std::string format = fmt::format("{{}} is {} `{}`", verb.str(),
                                     escapeBraces(abi::nameEntry(field.getName(), field.getShape(), entry)));
    if (schema.set(field.getOwnerAttr()) && !indices.empty())
      format += " of particle {}";
    else if (!indices.empty())
      format += fmt::format(" of cell [{}]", fmt::join(std::vector<std::string>(indices.size(), "{}"), ", "));
    SmallVector<Value> values{value};
    llvm::append_range(values, indices);
    CheckOp::create(builder, holds, format, values, Value());
  }

  /// A failure names the loop's own element in any case.
  void checkWrite(FieldAccess write, Value value, StringRef verb) {
    require(value, verb, schema.field(write.getFieldAttr()), write.getEntry(),
            isThroughElement(write, schema) ? ValueRange() : ValueRange(write.getIndices()));
  }

  void check(EmitOp emit) {
    auto value = emit.getValues().begin();
    for (FieldOp field : schema.fieldsOf(emit.getSetAttr()))
      for (unsigned entry = 0; !field.getHidden() && entry < field.getEntryCount(); ++entry)
        require(*value++, "emitted as", field, entry);
  }

  /// The store of a global's total is checked too, but could not name the element.
  void check(ReduceOp reduce) {
    for (Operation *update :
         reduce->getParentOfType<ParallelLoop>()->getResult(reduce.getTotal()).getUsers()) {
      auto global = update->getOperand(0).getDefiningOp<LoadOp>();
      if (global && global.getIndices().empty() && isStoredBack(update, global))
        require(reduce.getValue(), "accumulated into", schema.field(global.getFieldAttr()),
                global.getEntry());
    }
  }

  static bool isStoredBack(Operation *update, LoadOp global) {
    return llvm::any_of(update->getUsers(), [&](Operation *user) {
      auto store = dyn_cast<StoreOp>(user);
      return store && columnOf(store) == columnOf(global);
    });
  }

  /// Finite terms may add up to infinity, in an order that is the runtime's business.
  void check(ParallelLoop loop) {
    llvm::MapVector<Attribute, llvm::MapVector<ColumnAttr, Location>> sums;
    loop.walk([&](AccumulateOp scatter) {
      if (scatter.getCombiner() == Combiner::Add && isChecked(schema.field(scatter.getFieldAttr())))
        sums[schema.ownerOf(scatter.getFieldAttr())].try_emplace(columnOf(scatter), scatter.getLoc());
    });
    builder.setInsertionPointAfter(loop);
    for (const auto &[owner, columns] : sums) {
      const OpBuilder::InsertionGuard guard(builder);
      const ValueRange element = startSweep(cast<FlatSymbolRefAttr>(owner), loop.getLoc());
      for (const auto &[column, place] : columns) {
        builder.setLoc(place);
        requireAt(element, "the sum of what was accumulated into", schema.field(column.getField()),
                  column.getEntry());
      }
    }
  }

  void check(LoadFileOp load) {
    builder.setInsertionPointAfter(load);
    const ValueRange element = startSweep(load.getOwnerAttr(), load.getLoc());
    for (FieldOp field : schema.fieldsOf(load.getOwnerAttr()))
      for (unsigned entry = 0; entry < field.getEntryCount(); ++entry)
        requireAt(element, "loaded into", field, entry);
  }

  void requireAt(ValueRange element, StringRef verb, FieldOp field, unsigned entry) {
    require(LoadOp::create(builder, field.getElementType(), field.getName(), entry, element, true, Value()),
            verb, field, entry);
  }

  /// Leaves the builder inside a new loop over a set or grid, and gives that loop's element.
  ValueRange startSweep(FlatSymbolRefAttr owner, Location loc) {
    builder.setLoc(loc);
    ParallelLoop sweep = buildElementLoop(builder, owner, schema);
    addRemark(sweep, "added by --check-finite, to look at what was just summed or loaded");
    return sweep.element();
  }

  Schema schema;
  llvm::DenseSet<FieldOp> mayBeInfinite;
  ImplicitLocOpBuilder builder;
};

struct CheckFinite : impl::CheckFiniteBase<CheckFinite> {
  void runOnOperation() override {
    Checker checker(getOperation());
    for (Operation *op : collect<Operation *>(getOperation()))
      checker.visit(op);
  }
};

} // namespace
} // namespace mote::instrumentation
