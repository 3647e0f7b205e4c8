#include "compiler/codegen/common/MemoryPlan.h"

#include "compiler/transforms/Utilities.h"

#include "runtime/abi/Abi.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mote::codegen {

/// A larger root is split into two levels, so that an empty grid takes little memory whatever its shape.
static constexpr double kMaxRootChildren = 1 << 15;
static constexpr int64_t kAddedLevelSide = 8;

abi::Scalar scalarOf(Type type) {
  type = getElementTypeOrSelf(type);
  if (isa<FloatType>(type))
    return type.isF32() ? abi::Scalar::F32 : abi::Scalar::F64;
  if (type.isInteger(1))
    return abi::Scalar::Bool;
  return type.isInteger(32) ? abi::Scalar::I32 : abi::Scalar::I64;
}

uint64_t bitsOf(Attribute value) {
  if (auto number = dyn_cast<FloatAttr>(value))
    return number.getValue().bitcastToAPInt().getZExtValue();
  return cast<IntegerAttr>(value).getValue().getZExtValue();
}

abi::Record MemoryPlan::planRecord(FlatSymbolRefAttr name, abi::OwnerId owner, const Schema &schema) {
  abi::Record record;
  const auto addColumn = [&](abi::Scalar type, uint64_t initialBits) {
    record.columns.push_back({type, record.recordBytes, initialBits});
    record.recordBytes += abi::sizeOf(type);
  };
  if (owner.isSet())
    addColumn(scalarOf(schema.set(name).getIdType()), 0);
  SmallVector<FieldOp> fields = schema.fieldsOf(name);
  for (FieldOp field : fields) {
    const abi::Scalar type = scalarOf(field.getElementType());
    const auto first = static_cast<int>(record.columns.size());
    StringRef shortName = field.getName();
    if (name)
      shortName.consume_front((name.getValue() + ".").str());
    record.fields.push_back({shortName.str(), type, field.getShape().vec(), first, field.getHidden(),
                             field->hasAttr(kRecordsAttribute)});
    firstColumns[FlatSymbolRefAttr::get(field)] = {owner, first};
    for (int64_t entry = 0; entry < field.getEntryCount(); ++entry)
      addColumn(type, field.getInitial() ? bitsOf(field.getInitialAttr()[entry]) : 0);
  }
  owners[name] = owner;
  return record;
}

/// Blocks are the last level and any dense ones just above it. Every other level is a table of pointers, in
/// which a dense one is merged with the level below it.
static void planSparse(GridOp op, abi::Grid &grid) {
  bool mergesDown = false;
  for (const LevelAttr level : op.getLevelsAttr().getAsRange<LevelAttr>()) {
    if (level.getKind() == LevelKind::Hash)
      continue;
    const int64_t merged = mergesDown ? grid.levelSides.back() * level.getSide() : 0;
    if (mergesDown && std::pow(merged, op.getRank()) <= kMaxRootChildren)
      grid.levelSides.back() = merged;
    else
      grid.levelSides.push_back(level.getSide());
    mergesDown = level.getKind() == LevelKind::Dense;
  }
  if (grid.levelSides.empty())
    grid.levelSides.push_back(1);
  grid.planeCells = roundUp(std::llround(std::pow(grid.levelSides.back(), op.getRank())), 4);

  grid.rootOrigin.assign(op.getRank(), 0);
  while (!grid.shape.empty() && !grid.isResizable()) {
    const int64_t span = llvm::product_of(grid.levelSides);
    double children = 1;
    grid.rootShape.clear();
    for (auto [first, origin, size] : llvm::zip(grid.rootOrigin, grid.origin, grid.shape)) {
      first = llvm::divideFloorSigned(origin, span) * span;
      grid.rootShape.push_back(llvm::divideCeilSigned(origin + size - first, span));
      children *= static_cast<double>(grid.rootShape.back());
    }
    if (children <= kMaxRootChildren || span * kAddedLevelSide > kIndexLimit)
      break;
    grid.levelSides.insert(grid.levelSides.begin(), kAddedLevelSide);
  }
}

std::optional<MemoryPlan> MemoryPlan::plan(ModuleOp module, const Schema &schema) {
  MemoryPlan memory;
  abi::Description &description = memory.description;
  description.globals = memory.planRecord(nullptr, {}, schema);
  for (ParticlesOp set : module.getOps<ParticlesOp>()) {
    const abi::OwnerId owner{abi::OwnerId::Kind::Set, static_cast<int>(description.sets.size())};
    description.sets.push_back({set.getName().str(), traceOf(set.getLoc()),
                                memory.planRecord(FlatSymbolRefAttr::get(set), owner, schema),
                                static_cast<int64_t>(set.getCount()),
                                static_cast<abi::SetLayout>(set.getLayout())});
    description.sets.back().record.position = set.getPosition();
  }
  for (GridOp op : module.getOps<GridOp>()) {
    const abi::OwnerId owner{abi::OwnerId::Kind::Grid, static_cast<int>(description.grids.size())};
    abi::Grid &grid =
        description.grids.emplace_back(abi::Grid{op.getName().str(), traceOf(op.getLoc()),
                                                 memory.planRecord(FlatSymbolRefAttr::get(op), owner, schema),
                                                 op.getOrigin().vec(), op.getShape().vec()});
    for (unsigned axis = 0; axis < op.getRank(); ++axis)
      grid.boundaries.push_back(static_cast<abi::Boundary>(op.getBoundary(axis)));
    grid.spacing = op.getSpacing().value_or(ArrayRef<double>());
    grid.hidden = op->hasAttr(kHiddenAttribute);
    if (op.getExtent())
      grid.extentColumn = memory.placeOf(op.getExtentAttr(), 0).column;
    if (op.isSparse()) {
      planSparse(op, grid);
    } else if (!grid.layOutDensely()) {
      mlir::emitError(op.getLoc()) << "grid `" << grid.name
                                   << "` is too large to be dense; use `layout = sparse`";
      return std::nullopt;
    }
    if (auto flag = op->getAttrOfType<FlatSymbolRefAttr>(kActiveAttribute))
      grid.activeColumn = memory.placeOf(flag, 0).column;
  }
  module.walk([&](CopyOp copy) {
    if (copy.getSwap())
      memory.swapped.insert_range(std::array{copy.getSourceAttr(), copy.getTargetAttr()});
  });
  if (auto frames = module->getAttrOfType<IntegerAttr>("mote.frames"))
    description.frames = frames.getInt();
  return memory;
}

ColumnPlace MemoryPlan::placeOf(FlatSymbolRefAttr field, unsigned entry) const {
  const auto [owner, first] = firstColumns.lookup(field);
  const abi::Column &column = description.view(owner).record->columns[first + entry];
  return {owner, first + static_cast<int>(entry), column.offset, abi::sizeOf(column.type),
          swapped.contains(field) ? first : -1};
}

} // namespace mote::codegen
