#include "compiler/codegen/common/Passes.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::codegen {

#define GEN_PASS_DEF_FUSEPRODUCTS
#include "compiler/codegen/common/Passes.h.inc"

namespace {

bool mayFuse(Operation *op) {
  auto flagged = dyn_cast<arith::ArithFastMathInterface>(op);
  const arith::FastMathFlagsAttr flags = flagged ? flagged.getFastMathFlagsAttr() : nullptr;
  return flags && flags.getValue() == arith::FastMathFlags::contract;
}

void fuse(Operation *sum) {
  OpBuilder builder(sum);
  const auto negate = [&](Value value, bool does) -> Value {
    return does ? arith::NegFOp::create(builder, sum->getLoc(), value) : value;
  };
  for (const unsigned side : {0U, 1U}) {
    Value term = sum->getOperand(side);
    auto negation = term.getDefiningOp<arith::NegFOp>();
    auto product = (negation ? negation.getOperand() : term).getDefiningOp<arith::MulFOp>();
    if (!product || !mayFuse(product) || !product->hasOneUse() || !term.hasOneUse())
      continue;
    const bool subtracts = isa<arith::SubFOp>(sum);
    const Value factor = negate(product.getLhs(), (subtracts && side == 1) != bool(negation));
    const Value other = negate(sum->getOperand(1 - side), subtracts && side == 0);
    sum->replaceAllUsesWith(LLVM::FMulAddOp::create(builder, sum->getLoc(), factor, product.getRhs(), other));
    sum->erase();
    if (negation)
      negation.erase();
    return product.erase();
  }
}

struct FuseProducts : impl::FuseProductsBase<FuseProducts> {
  void runOnOperation() override {
    // What a sum replaces comes before it.
    for (Operation *op : collect<Operation *>(getOperation()))
      if (isa<arith::AddFOp, arith::SubFOp>(op) && mayFuse(op))
        fuse(op);
    getOperation().walk([](arith::ArithFastMathInterface op) {
      if (mayFuse(op))
        op->setAttr(op.getFastMathAttrName(),
                    arith::FastMathFlagsAttr::get(op.getContext(), arith::FastMathFlags::none));
    });
  }
};

} // namespace
} // namespace mote::codegen
