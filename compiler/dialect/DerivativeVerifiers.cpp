// What the ops of DerivativeOps.td require.
#include "compiler/dialect/Dialect.h"

#include "runtime/abi/Description.h"

#include "mlir/IR/BuiltinOps.h"

using namespace mlir;

namespace mote {

static LogicalResult verifySerial(Operation *op) {
  return op->getParentOfType<ParallelLoop>() ? op->emitOpError("belongs in serial code") : success();
}

static LogicalResult verifyRegion(Operation *op, Region &region, TypeRange arguments, TypeRange yielded) {
  auto yield = region.front().empty() ? nullptr : dyn_cast<YieldOp>(region.front().back());
  if (!yield || yield.getOperandTypes() != yielded || region.getArgumentTypes() != arguments)
    return op->emitOpError("has a region that takes or yields the wrong values");
  return success();
}

static TypeRange yieldedTypes(Region &region) {
  return region.front().empty() ? TypeRange() : TypeRange(region.front().back().getOperands());
}

FlatSymbolRefAttr DifferentiateOp::getPartner(FlatSymbolRefAttr field) {
  return FlatSymbolRefAttr::get(StringAttr::get(
      getContext(), field.getValue() + (getReverse() ? abi::kGradSuffix : abi::kTangentSuffix)));
}

LogicalResult DifferentiateOp::verifyRegions() {
  const TypeRange yielded = yieldedTypes(getRegion());
  SmallVector<Type> results(yielded);
  if (!getReverse())
    llvm::append_range(results, llvm::make_filter_range(yielded, llvm::IsaPred<FloatType>));
  if (!llvm::equal(getResultTypes(), results))
    return emitOpError("needs what it yields as its results, and in forward mode the floats' tangents");
  return failure(failed(verifyRegion(*this, getRegion(), {}, yielded)) || failed(verifySerial(*this)));
}

LogicalResult DifferentiateOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto module = (*this)->getParentOfType<ModuleOp>();
  for (const ArrayAttr names : {getWrt(), getOf()})
    for (const auto name : names.getAsRange<FlatSymbolRefAttr>()) {
      auto field = symbols.lookupSymbolIn<FieldOp>(module, name);
      auto partner = symbols.lookupSymbolIn<FieldOp>(module, getPartner(name));
      if (!field || !partner || !isa<FloatType>(field.getElementType()) ||
          partner.getElementType() != field.getElementType() || partner.getShape() != field.getShape() ||
          partner.getOwner() != field.getOwner())
        return emitOpError() << "needs " << name << " to be a field of floats, with a partner like it";
    }
  return success();
}

LogicalResult DerivativeOp::verifyRegions() {
  const TypeRange yielded = yieldedTypes(getRegion());
  if (getNumResults() != yielded.size() * getAt().size() || !llvm::all_of(yielded, llvm::IsaPred<FloatType>))
    return emitOpError("needs a result per argument and float that it yields");
  return verifyRegion(*this, getRegion(), getAt().getTypes(), yielded);
}

LogicalResult RuledOp::verifyRegions() {
  if (getValues().getTypes() != getResultTypes() || uint64_t{getTied()} + getTurns() > getNumResults())
    return emitOpError("needs a result per value, among them all that are tied or turn");
  SmallVector<Type> arguments(getResultTypes());
  llvm::append_range(arguments, getInputs().getTypes());
  return verifyRegion(*this, getRegion(), arguments, getResultTypes());
}

LogicalResult RuledStepOp::verifyRegions() {
  for (Region &region : (*this)->getRegions())
    if (!region.empty() &&
        failed(verifyRegion(*this, region, {},
                            &region == &getBody() ? TypeRange(getResultTypes()) : TypeRange())))
      return failure();
  return verifySerial(*this);
}

static LogicalResult verifyKept(Operation *op, SymbolTableCollection &symbols, ArrayAttr kept) {
  auto module = op->getParentOfType<ModuleOp>();
  const auto exists = [&](Attribute item) {
    if (const auto owner = dyn_cast<FlatSymbolRefAttr>(item))
      return isa_and_nonnull<ParticlesOp, GridOp>(symbols.lookupSymbolIn(module, owner));
    const auto column = dyn_cast<ColumnAttr>(item);
    FieldOp field = column ? symbols.lookupSymbolIn<FieldOp>(module, column.getField()) : nullptr;
    return field && column.getEntry() < field.getEntryCount();
  };
  return llvm::all_of(kept, exists) ? verifySerial(op)
                                    : op->emitOpError("can keep only columns, sets and grids");
}

LogicalResult PushOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyKept(*this, symbols, getKept());
}

LogicalResult PopOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyKept(*this, symbols, getKept());
}

LogicalResult ScheduleOp::verifySymbolUses(SymbolTableCollection &symbols) {
  SmallVector<ArrayAttr> lists{getAdjoints(), getSeeds()};
  llvm::append_range(lists, getStates().getAsRange<ArrayAttr>());
  return success(
      llvm::all_of(lists, [&](ArrayAttr kept) { return succeeded(verifyKept(*this, symbols, kept)); }));
}

} // namespace mote
