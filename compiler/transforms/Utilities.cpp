#include "compiler/transforms/Utilities.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace mote {

int64_t countOps(Operation *root) {
  int64_t count = 0;
  root->walk([&](Operation *) { ++count; });
  return count;
}

std::string lineOf(Operation *op) {
  const auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
  return place ? "line " + std::to_string(place.getLine()) : "an unknown line";
}

Value buildZero(OpBuilder &builder, Location loc, Type type) {
  return arith::ConstantOp::create(builder, loc, builder.getZeroAttr(type));
}

SmallVector<Value> moveBodyBefore(Block &block, Operation *before) {
  Operation *terminator = block.getTerminator();
  before->getBlock()->getOperations().splice(before->getIterator(), block.getOperations(), block.begin(),
                                             terminator->getIterator());
  return terminator->getOperands();
}

} // namespace mote
