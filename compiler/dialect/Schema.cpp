#include "compiler/dialect/Schema.h"
#include "runtime/abi/Abi.h"

using namespace mlir;

namespace mote {

SmallVector<Type> Schema::indexTypesOf(FlatSymbolRefAttr owner) const {
  if (ParticlesOp particles = set(owner))
    return {particles.getIdType()};
  return SmallVector<Type>(grid(owner).getRank(), IntegerType::get(owner.getContext(), 32));
}

SmallVector<FieldOp> Schema::fieldsOf(FlatSymbolRefAttr owner) const {
  SmallVector<FieldOp> fields;
  for (const bool hidden : {false, true})
    for (FieldOp candidate : ModuleOp(module).getOps<FieldOp>())
      if (candidate.getOwnerAttr() == owner && candidate.getHidden() == hidden)
        fields.push_back(candidate);
  return fields;
}

SmallVector<ColumnAttr> Schema::columnsOf(FlatSymbolRefAttr name) const {
  SmallVector<ColumnAttr> columns;
  for (FieldOp each : field(name) ? SmallVector<FieldOp>{field(name)} : fieldsOf(name))
    for (int64_t entry = 0; entry < each.getEntryCount(); ++entry)
      columns.push_back(ColumnAttr::get(name.getContext(), FlatSymbolRefAttr::get(each), entry));
  return columns;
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

FlatSymbolRefAttr Schema::hiddenGrid(const Twine &name, unsigned rank, std::optional<int64_t> size,
                                     bool canResize) {
  OpBuilder builder(module.getContext());
  const auto symbol = FlatSymbolRefAttr::get(builder.getStringAttr(name));
  if (grid(symbol))
    return symbol;
  const ArrayAttr levels = builder.getArrayAttr(
      {LevelAttr::get(module.getContext(), LevelKind::Hash, 0),
       LevelAttr::get(module.getContext(), LevelKind::Dense, abi::binSide(static_cast<int>(rank)))});
  const FlatSymbolRefAttr extent = canResize ? hiddenField(name + ".(extent)", nullptr, builder.getI64Type(),
                                                           sizeof(abi::Extent) / sizeof(int64_t))
                                             : nullptr;
  auto made = GridOp::create(builder, module.getLoc(), symbol.getValue(),
                             size ? ArrayRef(*size) : ArrayRef<int64_t>(), SmallVector<int64_t>(rank),
                             static_cast<int32_t>(Boundary::Error), size ? nullptr : levels, nullptr, extent);
  made->setAttr(kHiddenAttribute, builder.getUnitAttr());
  symbols.insert(made);
  return symbol;
}

WindowAttr windowOf(Value node) {
  auto locate = node.getDefiningOp<LocateOp>();
  return cast<WindowAttr>(locate->getParentOfType<ForParticlesOp>().getWindowsAttr()[locate.getWindow()]);
}

} // namespace mote
