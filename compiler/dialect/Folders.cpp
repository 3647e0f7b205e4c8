#include "compiler/dialect/Dialect.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/APSInt.h"

using namespace mlir;

namespace mote {

OpFoldResult PickOp::fold(FoldAdaptor adaptor) {
  if (llvm::all_equal(getValues()) && getValues().front().getType() == getType())
    return getValues().front();
  auto position = dyn_cast_or_null<IntegerAttr>(adaptor.getPosition());
  if (!position)
    return {};
  const uint64_t chosen = position.getValue().getZExtValue();
  const Value value = getValues()[chosen < getValues().size() ? chosen : 0];
  return value.getType() == getType() ? value : Value();
}

OpFoldResult FollowOp::fold(FoldAdaptor adaptor) { return getModel() ? Attribute() : adaptor.getValue(); }

OpFoldResult ToIntOp::fold(FoldAdaptor adaptor) {
  auto constant = dyn_cast_or_null<FloatAttr>(adaptor.getValue());
  if (!constant)
    return {};
  const unsigned width = getType().getIntOrFloatBitWidth();
  llvm::APSInt result(width, /*isUnsigned=*/false);
  bool exact = false;
  if (constant.getValue().convertToInteger(result, APFloat::rmTowardZero, &exact) == APFloat::opInvalidOp)
    return IntegerAttr::get(getType(), APInt::getSignedMinValue(width));
  return IntegerAttr::get(getType(), result);
}

LogicalResult CheckOp::canonicalize(CheckOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

} // namespace mote
