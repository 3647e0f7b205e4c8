#include "compiler/lowering/Layout.h"

#include "runtime/abi/Abi.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mote::lowering {

/// No machine has the memory for a larger dense grid, and below it no address overflows.
static constexpr double kMaxDenseBytes = 0x1p56;
/// A larger root is split into two levels, so that an empty grid takes little memory whatever its shape.
static constexpr double kMaxRootChildren = 1 << 15;
static constexpr int64_t kAddedLevelSide = 8;
static constexpr int64_t kCacheLineCells = 16;
/// Longer lines would push a tile out of the first-level cache.
static constexpr int64_t kMaxLineCells = 4;

int64_t lineNodes(const abi::Tile &tile) { return static_cast<int64_t>(llvm::PowerOf2Ceil(tile.lineCells)); }

abi::Scalar scalarOf(Type type) {
  type = getElementTypeOrSelf(type);
  if (isa<FloatType>(type))
    return type.isF32() ? abi::Scalar::F32 : abi::Scalar::F64;
  if (type.isInteger(1))
    return abi::Scalar::Bool;
  return type.isInteger(32) ? abi::Scalar::I32 : abi::Scalar::I64;
}

abi::Trace traceOf(Location loc) {
  if (auto call = dyn_cast<CallSiteLoc>(loc)) {
    abi::Trace trace = traceOf(call.getCallee());
    llvm::append_range(trace, traceOf(call.getCaller()));
    return trace;
  }
  if (auto place = loc->findInstanceOf<FileLineColLoc>())
    return {
        {place.getFilename().str(), static_cast<int>(place.getLine()), static_cast<int>(place.getColumn())}};
  return {};
}

static int64_t roundUp(int64_t value, int64_t multiple) {
  return llvm::divideCeilSigned(value, multiple) * multiple;
}

static uint64_t bitsOf(Attribute value) {
  if (auto number = dyn_cast<FloatAttr>(value))
    return number.getValue().bitcastToAPInt().getZExtValue();
  return cast<IntegerAttr>(value).getValue().getZExtValue();
}

abi::Record Layout::planRecord(FlatSymbolRefAttr name, Owner owner, const Schema &schema) {
  abi::Record record;
  const auto addColumn = [&](abi::Scalar type, uint64_t initialBits) {
    record.columns.push_back({type, record.recordBytes, initialBits});
    record.recordBytes += abi::sizeOf(type);
  };
  if (owner.kind == Owner::Kind::Set)
    addColumn(abi::Scalar::I32, 0);
  SmallVector<FieldOp> fields = schema.fieldsOf(name);
  for (FieldOp field : fields) {
    const abi::Scalar type = scalarOf(field.getElementType());
    const auto first = static_cast<int>(record.columns.size());
    StringRef shortName = field.getName();
    if (name)
      shortName.consume_front((name.getValue() + ".").str());
    record.fields.push_back({shortName.str(), type, field.getShape().vec(), first, field.getHidden()});
    firstColumns[FlatSymbolRefAttr::get(field)] = {owner, first};
    for (int64_t entry = 0; entry < field.getEntryCount(); ++entry)
      addColumn(type, field.getInitial() ? bitsOf(field.getInitialAttr()[entry]) : 0);
  }
  owners[name] = owner;
  return record;
}

/// Rows and planes are an odd number of cache lines apart, so that a block's cells spread over the cache's
/// sets.
static int64_t padStride(int64_t cells) {
  return cells < 4 * kCacheLineCells ? roundUp(cells, 4)
                                     : (llvm::divideCeilSigned(cells, kCacheLineCells) | 1) * kCacheLineCells;
}

static LogicalResult planDense(GridOp op, abi::Grid &grid) {
  auto bytes = static_cast<double>(std::max<int64_t>(grid.record.recordBytes, 1));
  for (const int64_t size : grid.shape)
    bytes *= static_cast<double>(size);
  if (bytes > kMaxDenseBytes)
    return mlir::emitError(op.getLoc())
           << "grid `" << grid.name << "` is too large to be dense; use `layout = sparse`";
  grid.strides.resize(grid.shape.size());
  int64_t stride = 1;
  for (size_t axis = grid.shape.size(); axis-- > 0;) {
    grid.strides[axis] = stride;
    stride = padStride(stride * grid.shape[axis]);
  }
  grid.planeCells = roundUp(stride, kCacheLineCells);
  return success();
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
  while (!grid.shape.empty()) {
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

std::optional<Layout> Layout::plan(ModuleOp module, const Schema &schema) {
  Layout layout;
  abi::Description &description = layout.description;
  description.globals = layout.planRecord(nullptr, {}, schema);
  for (ParticlesOp set : module.getOps<ParticlesOp>()) {
    const Owner owner{Owner::Kind::Set, static_cast<int>(description.sets.size())};
    description.sets.push_back({set.getName().str(), traceOf(set.getLoc()),
                                layout.planRecord(FlatSymbolRefAttr::get(set), owner, schema),
                                static_cast<int64_t>(set.getCount()),
                                static_cast<abi::SetLayout>(set.getLayout())});
  }
  for (GridOp op : module.getOps<GridOp>()) {
    const Owner owner{Owner::Kind::Grid, static_cast<int>(description.grids.size())};
    abi::Grid &grid = description.grids.emplace_back(
        abi::Grid{op.getName().str(), traceOf(op.getLoc()),
                  layout.planRecord(FlatSymbolRefAttr::get(op), owner, schema), op.getOrigin().vec(),
                  op.getShape().vec(), static_cast<abi::Boundary>(op.getBoundary())});
    if (op.isSparse())
      planSparse(op, grid);
    else if (failed(planDense(op, grid)))
      return std::nullopt;
    if (auto flag = op->getAttrOfType<FlatSymbolRefAttr>(kActiveAttribute))
      grid.activeColumn = layout.placeOf(flag, 0).column;
  }
  if (auto frames = module->getAttrOfType<IntegerAttr>("mote.frames"))
    description.frames = frames.getInt();
  return layout;
}

const abi::Record &Layout::recordOf(Owner owner) const {
  if (owner.kind == Owner::Kind::Globals)
    return description.globals;
  return owner.kind == Owner::Kind::Set ? set(owner).record : grid(owner).record;
}

ColumnPlace Layout::placeOf(FlatSymbolRefAttr field, unsigned entry) const {
  const auto [owner, first] = firstColumns.lookup(field);
  const abi::Column &column = recordOf(owner).columns[first + entry];
  return {owner, first + static_cast<int>(entry), column.offset, abi::sizeOf(column.type)};
}

void Layout::addWindow(WindowAttr attribute, abi::Loop &loop) const {
  abi::Window window{attribute.getExtent().vec(), attribute.getShiftLow().vec(),
                     attribute.getShiftHigh().vec()};
  const auto rank = static_cast<int>(window.extent.size());
  for (int axis = 0; axis < rank; ++axis)
    window.size.push_back(abi::binSide(rank) + 2 * abi::kBinMargin + window.shiftHigh[axis] -
                          window.shiftLow[axis] + window.extent[axis] - 1);
  // Up to 3 nodes before a row align it, and up to 3 after it pad a vector.
  constexpr int64_t kRowSlack = 6;
  window.size.back() = roundUp(window.size.back() + kRowSlack, 4);
  window.strides.resize(rank);
  int64_t nodes = 1;
  for (int axis = rank; axis-- > 0;) {
    window.strides[axis] = nodes;
    nodes *= window.size[axis];
  }
  window.firstSpare = nodes;
  window.spareStride =
      rank == 1 ? roundUp(window.extent[0] + kRowSlack, 4) : window.extent[0] * window.strides[0];
  nodes += abi::kSparePatches * window.spareStride;

  for (const TileAttr tile : attribute.getTiles()) {
    const ColumnPlace first = placeOf(tile.getColumns().front());
    abi::Tile &placed = window.tiles.emplace_back(
        abi::Tile{tile.getAdds(), recordOf(first.owner).columns[first.column].type, {}, loop.tileBytes});
    for (const ColumnAttr column : tile.getColumns())
      placed.columns.push_back({placeOf(column).owner.number, placeOf(column).column});
    const bool isFloat = placed.type == abi::Scalar::F32 || placed.type == abi::Scalar::F64;
    if (placed.adds && isFloat && rank > 1 && rank < abi::kMaxRank && window.extent.back() <= kMaxLineCells)
      placed.lineCells = static_cast<int>(window.extent.back());
    loop.tileBytes += roundUp(nodes * lineNodes(placed) * abi::kNodeColumns * first.bytes, 64);
  }
  loop.windows.push_back(std::move(window));
}

} // namespace mote::lowering
