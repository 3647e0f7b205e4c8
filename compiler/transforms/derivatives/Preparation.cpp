#include "compiler/transforms/derivatives/Code.h"
#include "compiler/transforms/derivatives/Passes.h"

using namespace mlir;

namespace mote::derivatives {

#define GEN_PASS_DEF_PREPAREDERIVATIVES
#include "compiler/transforms/derivatives/Passes.h.inc"

namespace {

void giveModel(Code &code, Value value, function_ref<Value()> buildModel) {
  const SmallVector<OpOperand *> uses = llvm::to_vector(llvm::make_pointer_range(value.getUses()));
  if (uses.empty())
    return;
  code.setInsertionPointAfterValue(value);
  const Value modelled = code.follow(value, buildModel());
  for (OpOperand *use : uses)
    use->set(modelled);
}

void modelExtreme(Code &code, Operation *op) {
  const Value first = op->getOperand(0), second = op->getOperand(1);
  giveModel(code, op->getResult(0), [&] {
    return code.select(
        code.compare(isa<arith::MinimumFOp>(op) ? FloatTest::OLT : FloatTest::OGT, second, first), second,
        first);
  });
}

void modelOffsets(Code &code, NearOp near) {
  for (const auto [axis, column] : llvm::enumerate(code.context.schema.columnsOf(near.getFieldAttr()))) {
    const Value offset = near.getOffsets()[axis];
    giveModel(code, offset, [&] {
      const Value direct = code.subtract(near.getAt()[axis], code.load(column, near.getNeighbour()));
      if (near.getPeriod().empty() || matchPattern(near.getPeriod()[axis], m_Constant()))
        return direct;
      const Value period = near.getPeriod()[axis];
      const Value images =
          code.select(code.isZero(period), period,
                      code.make<math::RoundEvenOp>(code.divide(code.subtract(direct, offset), period)));
      return code.subtract(direct, code.multiply(code.follow(images, nullptr), period));
    });
  }
}

struct PrepareDerivatives : impl::PrepareDerivativesBase<PrepareDerivatives> {
  void runOnOperation() override {
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (isa<arith::MinimumFOp, arith::MaximumFOp, NearOp>(op) &&
          (op->getParentOfType<DifferentiateOp>() || op->getParentOfType<DerivativeOp>()))
        ops.push_back(op);
    });
    if (ops.empty())
      return;
    Context context(getOperation(), /*checksFinite=*/false);
    for (Operation *op : ops) {
      Code code(context, op);
      isa<NearOp>(op) ? modelOffsets(code, cast<NearOp>(op)) : modelExtreme(code, op);
    }
  }
};

} // namespace
} // namespace mote::derivatives
