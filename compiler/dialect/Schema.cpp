#include "compiler/dialect/Schema.h"

using namespace mlir;

namespace mote {

SmallVector<FieldOp> Schema::fieldsOf(FlatSymbolRefAttr owner) const {
  SmallVector<FieldOp> fields;
  for (const bool hidden : {false, true})
    for (FieldOp candidate : ModuleOp(module).getOps<FieldOp>())
      if (candidate.getOwnerAttr() == owner && candidate.getHidden() == hidden)
        fields.push_back(candidate);
  return fields;
}

FlatSymbolRefAttr Schema::hiddenField(const Twine &name, FlatSymbolRefAttr owner, Type type,
                                      ArrayRef<int64_t> shape) {
  OpBuilder builder(module.getContext());
  auto symbol = FlatSymbolRefAttr::get(builder.getStringAttr(name));
  if (!field(symbol))
    symbols.insert(FieldOp::create(builder, module.getLoc(), symbol.getValue(), owner, type, shape, nullptr,
                                   /*hidden=*/true));
  return symbol;
}

WindowAttr windowOf(Value node) {
  auto locate = node.getDefiningOp<LocateOp>();
  return cast<WindowAttr>(locate->getParentOfType<ForParticlesOp>().getWindowsAttr()[locate.getWindow()]);
}

} // namespace mote
