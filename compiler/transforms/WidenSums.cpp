#include "compiler/dialect/Schema.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_WIDENSUMS
#include "compiler/transforms/Passes.h.inc"

namespace {

FlatSymbolRefAttr wideFieldOf(FlatSymbolRefAttr name, Schema &schema) {
  FieldOp field = schema.field(name);
  return schema.hiddenField(name.getValue() + ".(sum)", field.getOwnerAttr(),
                            Float64Type::get(name.getContext()), field.getShape());
}

/// Builds a loop over `owner` that moves the wide sums into their columns.
void deliver(ImplicitLocOpBuilder &builder, FlatSymbolRefAttr owner, ArrayRef<ColumnAttr> columns,
             Schema &schema) {
  const OpBuilder::InsertionGuard guard(builder);
  ParallelLoop loop = buildElementLoop(builder, owner, schema);
  const ValueRange element = loop.element();
  const Type narrow = builder.getF32Type(), wide = builder.getF64Type();
  for (const ColumnAttr column : columns) {
    const StringRef name = column.getField().getValue(),
                    sums = wideFieldOf(column.getField(), schema).getValue();
    const Value before = LoadOp::create(builder, narrow, name, column.getEntry(), element, true, Value());
    const Value sum = LoadOp::create(builder, wide, sums, column.getEntry(), element, true, Value());
    const Value after = arith::AddFOp::create(builder, arith::ExtFOp::create(builder, wide, before), sum);
    StoreOp::create(builder, name, column.getEntry(), element,
                    arith::TruncFOp::create(builder, narrow, after), true, Value());
    StoreOp::create(builder, sums, column.getEntry(), element, buildZero(builder, builder.getLoc(), wide),
                    true, Value());
  }
  addRemark(loop, "adds the f64 sums of the loop above to " + owner.getValue());
}

struct WidenSums : impl::WidenSumsBase<WidenSums> {
  void runOnOperation() override {
    Schema schema(getOperation());
    for (ParallelLoop loop : collect<ParallelLoop>(getOperation())) {
      llvm::MapVector<Attribute, llvm::SetVector<ColumnAttr>> byOwner;
      for (AccumulateOp add : collect<AccumulateOp>(loop)) {
        // An activity flag only has to be other than zero.
        if (add.getCombiner() != Combiner::Add || !add.getValue().getType().isF32() ||
            schema.field(add.getFieldAttr()).getHidden())
          continue;
        byOwner[schema.ownerOf(add.getFieldAttr())].insert(columnOf(add));
        OpBuilder builder(add);
        add.getValueMutable().set(
            arith::ExtFOp::create(builder, add.getLoc(), builder.getF64Type(), add.getValue()));
        add.setFieldAttr(wideFieldOf(add.getFieldAttr(), schema));
      }
      ImplicitLocOpBuilder after(loop.getLoc(), loop->getNextNode());
      for (const auto &[owner, columns] : byOwner)
        deliver(after, cast<FlatSymbolRefAttr>(owner), columns.getArrayRef(), schema);
    }
  }
};

} // namespace
} // namespace mote::transforms
