#include "compiler/dialect/Dialect.h"
#include "compiler/dialect/Schema.h"
#include "runtime/abi/Abi.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "runtime/abi/Description.h"

using namespace mlir;

namespace mote {

static bool inParallelLoop(Operation *op) { return op->getParentOfType<ParallelLoop>() != nullptr; }

template <class Declaration>
static Declaration lookUp(Operation *user, SymbolTableCollection &symbols, FlatSymbolRefAttr name) {
  return dyn_cast_or_null<Declaration>(symbols.lookupSymbolIn(user->getParentOfType<ModuleOp>(), name));
}

/// Checks that `owner` is a set or grid whose elements have indices of these types.
static LogicalResult verifyElement(Operation *op, SymbolTableCollection &symbols, FlatSymbolRefAttr owner,
                                   std::optional<ValueRange> indices) {
  auto grid = lookUp<GridOp>(op, symbols, owner);
  auto set = lookUp<ParticlesOp>(op, symbols, owner);
  if (!grid && !set)
    return op->emitOpError() << owner << " is not a set or grid";
  if (!indices)
    return success();
  const size_t rank = grid ? grid.getRank() : 1;
  if (indices->size() != rank)
    return op->emitOpError() << "needs " << rank << " indices for " << owner << ", not " << indices->size();
  const Type type = set ? set.getIdType() : IntegerType::get(op->getContext(), 32);
  if (llvm::any_of(*indices, [&](Value index) { return getElementTypeOrSelf(index) != type; }))
    return op->emitOpError() << "needs indices of type " << type << " for " << owner;
  return success();
}

template <class Declaration>
static FailureOr<Declaration> require(Operation *op, SymbolTableCollection &symbols, FlatSymbolRefAttr name) {
  if (auto declaration = lookUp<Declaration>(op, symbols, name))
    return declaration;
  return op->emitOpError() << name << " is not a " << Declaration::getOperationName();
}

LogicalResult GridOp::verify() {
  if (getRank() < 1 || getRank() > 4)
    return emitOpError("needs 1 to 4 axes");
  const auto levels =
      getLevels() ? llvm::to_vector(getLevels()->getAsRange<LevelAttr>()) : SmallVector<LevelAttr, 6>();
  const bool unbounded = !levels.empty() && levels.front().getKind() == LevelKind::Hash;
  if (getShape().size() != (unbounded ? 0 : getRank()))
    return emitOpError("needs a size per axis, unless its root is a hash");
  for (auto [size, origin] : llvm::zip(getShape(), getOrigin()))
    if (size < 1 || origin < -kIndexLimit || size > kIndexLimit - origin)
      return emitOpError("has an axis that is empty or reaches beyond 2^30");
  for (LevelAttr level : ArrayRef(levels).drop_front(unbounded))
    if (level.getKind() == LevelKind::Hash || level.getSide() < 1)
      return emitOpError("has an empty level, or a hash below its root");
  const auto isBoundary = [](int32_t value) { return symbolizeBoundary(value).has_value(); };
  if ((getBoundaries().size() != 1 && getBoundaries().size() != getRank()) ||
      !llvm::all_of(getBoundaries(), isBoundary))
    return emitOpError("needs one boundary, or one per axis");
  const auto isLength = [](double length) { return length > 0 && std::isfinite(length); };
  if (const auto spacing = getSpacing();
      spacing && (spacing->size() != getRank() || !llvm::all_of(*spacing, isLength)))
    return emitOpError("needs a spacing above zero per axis");
  return success();
}

LogicalResult GridOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (!getExtent())
    return success();
  auto extent = lookUp<FieldOp>(*this, symbols, getExtentAttr());
  if (getShape().empty() || !extent || extent.getOwner() || !extent.getHidden() ||
      !extent.getElementType().isInteger(64) ||
      extent.getEntryCount() * sizeof(int64_t) != sizeof(abi::Extent))
    return emitOpError("needs a shape, and a hidden global of 13 i64 as its extent");
  return success();
}

LogicalResult FieldOp::verify() {
  if (llvm::any_of(getShape(), [](int64_t size) { return size < 1; }))
    return emitOpError("has no entries");
  if (!getInitial())
    return success();
  const auto fits = [&](Attribute entry) {
    return isa<IntegerAttr, FloatAttr>(entry) && cast<TypedAttr>(entry).getType() == getElementType();
  };
  if (std::cmp_not_equal(getInitial()->size(), getEntryCount()) || !llvm::all_of(*getInitial(), fits))
    return emitOpError("needs one initial value of its type per entry");
  return success();
}

LogicalResult FieldOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return getOwner() ? verifyElement(*this, symbols, getOwnerAttr(), std::nullopt) : success();
}

static LogicalResult verifyLoop(ParallelLoop loop, std::optional<size_t> rank) {
  if (inParallelLoop(loop))
    return loop->emitOpError("cannot nest in another parallel loop");
  if (loop.body().getNumArguments() <= (loop.lanes() > 1) || (rank && loop.element().size() != *rank))
    return loop->emitOpError("has the wrong number of arguments");
  const auto isIndex = [&](Value index) {
    auto box = dyn_cast<ForBoxOp>(*loop);
    const unsigned axis = cast<BlockArgument>(index).getArgNumber();
    const Type type = getElementTypeOrSelf(index);
    return box ? type == box.getLow()[axis].getType() && type == box.getHigh()[axis].getType()
               : type.isSignlessInteger();
  };
  if (!llvm::all_of(loop.element(), isIndex))
    return loop->emitOpError("has an argument of the wrong type");
  const auto isCombiner = [](int32_t value) { return symbolizeCombiner(value).has_value(); };
  if (getCombiners(loop).size() != loop->getNumResults() || !llvm::all_of(getCombiners(loop), isCombiner))
    return loop->emitOpError("needs a combiner per result");
  return success();
}

LogicalResult ForParticlesOp::verifyRegions() {
  if (getKey().empty() == getWindows().has_value() || getKey().empty() == getFamily().has_value())
    return emitOpError("needs a key, a family and windows together");
  return verifyLoop(*this, 1);
}
LogicalResult ForCellsOp::verifyRegions() { return verifyLoop(*this, std::nullopt); }
LogicalResult ForBoxOp::verifyRegions() {
  if (getLow().empty() || getLow().size() > 4)
    return emitOpError("needs 1 to 4 axes");
  return verifyLoop(*this, getLow().size());
}

static bool isValidTile(Operation *loop, SymbolTableCollection &symbols, TileAttr tile, size_t rank) {
  llvm::DenseSet<Type> types;
  for (const ColumnAttr column : tile.getColumns()) {
    auto field = lookUp<FieldOp>(loop, symbols, column.getField());
    auto grid = field && field.getOwner() ? lookUp<GridOp>(loop, symbols, field.getOwnerAttr()) : nullptr;
    if (!grid || grid.getRank() != rank || column.getEntry() >= field.getEntryCount())
      return false;
    types.insert(field.getElementType());
  }
  return types.size() == 1 && tile.getColumns().size() <= abi::kNodeColumns;
}

static bool isValidWindow(ForParticlesOp loop, SymbolTableCollection &symbols, Attribute attribute) {
  const auto window = dyn_cast<WindowAttr>(attribute);
  const size_t rank = loop.getKey().front().getTerminator()->getNumOperands();
  return window && window.getExtent().size() == rank && window.getShiftLow().size() == rank &&
         window.getShiftHigh().size() == rank &&
         llvm::all_of(window.getExtent(), [](int64_t nodes) { return nodes > 0; }) &&
         llvm::all_of_zip(window.getShiftLow(), window.getShiftHigh(), std::less_equal()) &&
         llvm::all_of(window.getTiles(),
                      [&](TileAttr tile) { return isValidTile(loop, symbols, tile, rank); });
}

LogicalResult ForParticlesOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (getWindows() && !llvm::all_of(getWindowsAttr(),
                                    [&](Attribute window) { return isValidWindow(*this, symbols, window); }))
    return emitOpError(
        "needs windows with the key's axes, whose tiles hold up to four grid columns of one type");
  if (getClears())
    for (const auto grid : getClearsAttr().getAsRange<FlatSymbolRefAttr>()) {
      if (failed(require<GridOp>(*this, symbols, grid)))
        return failure();
      if (llvm::count(getClearsAttr(), grid) > 1)
        return emitOpError("clears a grid twice");
    }
  if (failed(require<ParticlesOp>(*this, symbols, getSetAttr())) ||
      (!getKey().empty() &&
       failed(verifyElement(*this, symbols, getSetAttr(), ValueRange(getKey().getArguments()).take_front()))))
    return failure();
  return verifyElement(*this, symbols, getSetAttr(), ValueRange(element()));
}
LogicalResult ForCellsOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (failed(require<GridOp>(*this, symbols, getGridAttr())))
    return failure();
  return verifyElement(*this, symbols, getGridAttr(), ValueRange(element()));
}

LogicalResult NearOp::verifyRegions() {
  if (getAt().empty() || getAt().size() > 3 || (!getPeriod().empty() && getPeriod().size() != getAt().size()))
    return emitOpError("needs 1 to 3 axes, and a period for none or all");
  if (getBody()->getNumArguments() != 1 + getAt().size() + getInits().size() + (getMask() ? 1 : 0))
    return emitOpError("has the wrong number of arguments");
  auto yield = dyn_cast<YieldOp>(getBody()->getTerminator());
  if (!yield || yield.getOperandTypes() != getResultTypes() || getInits().getTypes() != getResultTypes())
    return emitOpError("must carry and yield the types of its results");
  if (auto loop = (*this)->getParentOfType<ParallelLoop>())
    for (Value length : getPeriod())
      if (loop->isAncestor(length.getParentBlock()->getParentOp()) && !matchPattern(length, m_Constant()))
        return emitOpError("needs a period from outside the parallel loop");
  return success();
}

LogicalResult NearOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto position = require<FieldOp>(*this, symbols, getFieldAttr());
  if (failed(position))
    return failure();
  if (!position->getOwner() || !lookUp<ParticlesOp>(*this, symbols, position->getOwnerAttr()) ||
      std::cmp_not_equal(position->getEntryCount(), getAt().size()) ||
      position->getElementType() != getElementTypeOrSelf(getRadius()))
    return emitOpError("needs a particle field with the shape and type of `at`");
  if (failed(verifyElement(*this, symbols, position->getOwnerAttr(), ValueRange(getNeighbour()))))
    return failure();
  if (!getExtent() && !getReach())
    return success();
  auto extent = getExtent() ? lookUp<FieldOp>(*this, symbols, getExtent()->getField()) : nullptr;
  if (!extent || !getReach() || extent.getOwner() != position->getOwner() ||
      getExtent()->getEntry() >= extent.getEntryCount() ||
      extent.getElementType() != position->getElementType() ||
      getElementTypeOrSelf(getReach()) != position->getElementType() ||
      !std::isnormal(getExtentScale().convertToDouble()) || getExtentScale().isNegative())
    return emitOpError("needs a reach and an extent of the position's type together, and a positive scale");
  return success();
}

static LogicalResult verifyCombiner(Operation *op, Combiner combiner, Value value) {
  const Type type = getElementTypeOrSelf(value);
  if (combiner == Combiner::Or || combiner == Combiner::And ? isa<FloatType>(type) : type.isInteger(1))
    return op->emitOpError("cannot combine values of this type in this way");
  return success();
}

LogicalResult ReduceOp::verify() {
  auto loop = (*this)->getParentOfType<ParallelLoop>();
  if (!loop || getTotal() >= std::min<size_t>(loop->getNumResults(), getCombiners(loop).size()) ||
      getCombiners(loop)[getTotal()] != static_cast<int32_t>(getCombiner()) ||
      loop->getResult(getTotal()).getType() != getElementTypeOrSelf(getValue()))
    return emitOpError("needs an enclosing parallel loop with such a result");
  return verifyCombiner(*this, getCombiner(), getValue());
}

static LogicalResult verifyAccess(FieldAccess access, SymbolTableCollection &symbols, Value value) {
  auto field = require<FieldOp>(access, symbols, access.getFieldAttr());
  if (failed(field))
    return failure();
  if (access.getEntry() >= field->getEntryCount() || getElementTypeOrSelf(value) != field->getElementType())
    return access->emitOpError() << access.getFieldAttr() << " has no such entry of this type";
  if (field->getOwner())
    return verifyElement(access, symbols, field->getOwnerAttr(), access.getIndices());
  if (!access.getIndices().empty() || (!isa<LoadOp>(*access) && inParallelLoop(access)))
    return access->emitOpError("a global takes no indices, and only serial code writes it");
  return success();
}

LogicalResult LoadOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyAccess(*this, symbols, getResult());
}
LogicalResult StoreOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyAccess(*this, symbols, getValue());
}
LogicalResult AccumulateOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyAccess(*this, symbols, getValue());
}
LogicalResult AccumulateOp::verify() {
  return inParallelLoop(*this) ? verifyCombiner(*this, getCombiner(), getValue())
                               : emitOpError("needs an enclosing parallel loop");
}

LogicalResult ClearOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (inParallelLoop(*this))
    return emitOpError("belongs in serial code");
  auto field = lookUp<FieldOp>(*this, symbols, getTargetAttr());
  return require<GridOp>(*this, symbols, field && field.getOwner() ? field.getOwnerAttr() : getTargetAttr());
}

static LogicalResult verifyFileOp(Operation *op, SymbolTableCollection &symbols, FlatSymbolRefAttr owner) {
  return inParallelLoop(op) ? op->emitOpError("belongs in serial code")
                            : verifyElement(op, symbols, owner, std::nullopt);
}
LogicalResult SaveFileOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyFileOp(*this, symbols, getOwnerAttr());
}
LogicalResult LoadFileOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyFileOp(*this, symbols, getOwnerAttr());
}

LogicalResult ResizeOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto grid = lookUp<GridOp>(*this, symbols, getGridAttr());
  if (!grid || !grid.getExtent() || getShape().size() != grid.getRank())
    return emitOpError("needs a grid with an extent, and an origin and a size per axis");
  return verifyFileOp(*this, symbols, getGridAttr());
}

LogicalResult LoadDistanceOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto field = lookUp<FieldOp>(*this, symbols, getFieldAttr());
  auto grid = field && field.getOwner() ? lookUp<GridOp>(*this, symbols, field.getOwnerAttr()) : nullptr;
  if (!grid || grid.isSparse() || grid.getRank() < 2 || grid.getRank() > 3 || !field.getShape().empty() ||
      !isa<FloatType>(field.getElementType()) || getPlacement().size() != abi::kPlacementNumbers)
    return emitOpError("needs a float field of a dense grid with 2 or 3 axes, and a whole placement");
  return verifyFileOp(*this, symbols, field.getOwnerAttr());
}

LogicalResult RecordOp::verify() {
  return inParallelLoop(*this) ? emitOpError("belongs in serial code") : success();
}

LogicalResult CopyOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto source = lookUp<FieldOp>(*this, symbols, getSourceAttr());
  auto target = lookUp<FieldOp>(*this, symbols, getTargetAttr());
  if (!source || !target || !source.getOwner() || source.getOwner() != target.getOwner() ||
      source.getShape() != target.getShape() || source.getElementType() != target.getElementType())
    return emitOpError("needs two fields of one owner and type");
  if (auto grid = lookUp<GridOp>(*this, symbols, source.getOwnerAttr());
      getSwap() && (!grid || grid.isSparse()))
    return emitOpError("can swap only the fields of a dense grid");
  return success();
}

LogicalResult CheckIndexOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyElement(*this, symbols, getOwnerAttr(), getIndices());
}
LogicalResult RemoveOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyElement(*this, symbols, getOwnerAttr(), getIndices());
}
LogicalResult ExistsOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyElement(*this, symbols, getOwnerAttr(), getIndices());
}
LogicalResult NthOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyElement(*this, symbols, getOwnerAttr(), getIndices());
}
LogicalResult CountOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyElement(*this, symbols, getOwnerAttr(), std::nullopt);
}

LogicalResult EmitOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (failed(require<ParticlesOp>(*this, symbols, getSetAttr())))
    return failure();
  SmallVector<Type> expected, hidden;
  for (FieldOp field : (*this)->getParentOfType<ModuleOp>().getOps<FieldOp>())
    if (field.getOwnerAttr() == getSetAttr())
      (field.getHidden() ? hidden : expected).append(field.getEntryCount(), field.getElementType());
  if (getValues().size() > expected.size())
    llvm::append_range(expected, ArrayRef(hidden).take_front(getValues().size() - expected.size()));
  const auto matches = [](Type type, Value value) { return type == getElementTypeOrSelf(value); };
  if (!llvm::all_of_zip(expected, getValues(), matches))
    return emitOpError("needs a value for each entry of each field");
  if (getId() && inParallelLoop(*this))
    return emitOpError("gives no id in a parallel loop");
  return getId() ? verifyElement(*this, symbols, getSetAttr(), ValueRange(getResults())) : success();
}

LogicalResult PickOp::verify() {
  const auto matches = [&](Value value) {
    return getElementTypeOrSelf(value) == getElementTypeOrSelf(getType());
  };
  if (getValues().empty() || !llvm::all_of(getValues(), matches))
    return emitOpError("needs values of its result's type");
  return success();
}

/// The tile that `op` uses, if it exists and is one that is added to, or read, as `adds` says.
template <class TileOp>
static FailureOr<TileAttr> verifyTile(TileOp op, bool adds) {
  auto locate = op.getNode().template getDefiningOp<LocateOp>();
  auto loop = op->template getParentOfType<ForParticlesOp>();
  if (!locate || !loop || !loop.getWindows() || locate.getWindow() >= loop.getWindows()->size() ||
      !isa<WindowAttr>(loop.getWindowsAttr()[locate.getWindow()]))
    return op.emitOpError("needs a node located in one of the loop's windows");
  const ArrayRef<TileAttr> tiles = windowOf(op.getNode()).getTiles();
  if (op.getTile() >= tiles.size() || tiles[op.getTile()].getAdds() != adds)
    return op.emitOpError("names no tile of its kind");
  return tiles[op.getTile()];
}

template <class TileOp>
static LogicalResult verifyNode(TileOp op, bool adds, ArrayRef<int32_t> columns) {
  const FailureOr<TileAttr> tile = verifyTile(op, adds);
  if (failed(tile))
    return failure();
  const size_t width = tile->getColumns().size();
  if (op.getOffsets().size() != windowOf(op.getNode()).getExtent().size() ||
      op.getValues().size() != (adds ? columns.size() : width) ||
      llvm::any_of(columns, [&](int32_t column) { return size_t(column) >= width; }))
    return op.emitOpError("needs an offset per axis, and a value per column of the tile that it uses");
  return success();
}

static bool fitsWindow(StencilAttr stencil, ArrayRef<int64_t> extent) {
  const size_t rank = extent.size();
  if (stencil.getStart().size() != rank || stencil.getRank() != rank || stencil.getTables().size() != rank)
    return false;
  for (const auto [start, size, nodes] : llvm::zip(stencil.getStart(), stencil.getSize(), extent))
    if (start < 0 || size < 1 || size > nodes - start)
      return false;
  return llvm::all_of(llvm::enumerate(stencil.getTerms()), [&](const auto &choice) {
    return choice.value() >= 0 && choice.value() < stencil.getTables()[choice.index() % rank];
  });
}

template <class StencilOp>
static LogicalResult verifyStencil(StencilOp op, bool adds, size_t valueCount) {
  const FailureOr<TileAttr> tile = verifyTile(op, adds);
  if (failed(tile))
    return failure();
  const StencilAttr stencil = op.getStencil();
  if (!fitsWindow(stencil, windowOf(op.getNode()).getExtent()))
    return op.emitOpError("needs a stencil inside its window, whose terms name its tables");
  if (op.getWeights().size() != stencil.getTableStart(stencil.getRank(), 0) ||
      valueCount != stencil.getTermCount() * tile->getColumns().size())
    return op.emitOpError("needs a weight per table entry, and a value per term and column");
  return success();
}

LogicalResult TileLoadOp::verify() { return verifyNode(*this, /*adds=*/false, {}); }
LogicalResult TileAddOp::verify() { return verifyNode(*this, /*adds=*/true, getColumns()); }
LogicalResult GatherOp::verify() { return verifyStencil(*this, /*adds=*/false, getSums().size()); }
LogicalResult ScatterOp::verify() { return verifyStencil(*this, /*adds=*/true, getValues().size()); }

} // namespace mote
