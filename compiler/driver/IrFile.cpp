// The verifiers judge one op at a time. What the front end promises of a whole program is checked here.
#include "compiler/driver/IrFile.h"

#include "compiler/analysis/LoopRules.h"
#include "compiler/analysis/ZeroCells.h"
#include "compiler/frontend/support/Limits.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/Regex.h"

using namespace mlir;

namespace mote {
namespace {

namespace limits = frontend::limits;

/// MLIR's parser and our passes recurse. Passes may wrap each of the front end's loops in a branch.
constexpr int64_t kMaxNesting = 3 * limits::kNesting;

LogicalResult checkNesting(const llvm::SourceMgr &sources, MLIRContext &context) {
  const llvm::MemoryBuffer &file = *sources.getMemoryBuffer(sources.getMainFileID());
  int depth = 0;
  for (const char *next = file.getBufferStart(); next < file.getBufferEnd(); ++next) {
    if (const StringRef rest(next, file.getBufferEnd() - next); rest.starts_with("->"))
      ++next;
    else if (*next == '"' || rest.starts_with("//"))
      next += std::min(rest.find_first_of(*next == '"' ? "\"\n" : "\n", 1), rest.size() - 1);
    else
      depth = std::max(depth + StringRef("([{<").contains(*next) - StringRef(")]}>").contains(*next), 0);
    if (depth > kMaxNesting) {
      const auto [line, column] = sources.getLineAndColumn(llvm::SMLoc::getFromPointer(next));
      return emitError(FileLineColLoc::get(&context, file.getBufferIdentifier(), line, column),
                       "brackets are nested too deeply");
    }
  }
  return success();
}

bool isScalar(Type type) {
  return type.isF32() || type.isF64() || type.isSignlessInteger(1) || type.isSignlessInteger(32) ||
         type.isSignlessInteger(64);
}

int64_t lanesAround(Operation *op) {
  auto loop = op->getParentOfType<ParallelLoop>();
  return loop ? loop.lanes() : 1;
}

LogicalResult checkTypes(Operation *op, TypeRange types, int64_t lanes) {
  for (const Type type : types)
    if (!isScalar(getElementTypeOrSelf(type)) ||
        (!isScalar(type) && (lanes == 1 || type != VectorType::get(lanes, getElementTypeOrSelf(type)))))
      return op->emitOpError("has a type that is neither a scalar nor a vector of its loop's lanes: ")
             << type;
  return success();
}

bool isSupported(Operation *op) {
  if (isa<ModuleOp>(op->getParentOp()) || isa<ParticlesOp, GridOp, FieldOp, func::FuncOp>(op))
    return isa<ModuleOp>(op->getParentOp()) && isa<ParticlesOp, GridOp, FieldOp, func::FuncOp>(op);
  if (isa<vector::BroadcastOp, vector::ReductionOp>(op))
    return lanesAround(op) > 1;
  if (isa<AliveOp, func::CallOp>(op))
    return isa<AliveOp>(op) == bool(op->getParentOfType<ParallelLoop>());
  return (isa<MoteDialect, arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
          !isa<KeptTotalOp, StageOp>(op)) ||
         isa<scf::ConditionOp, scf::ForOp, scf::IfOp, scf::WhileOp, scf::YieldOp, func::ReturnOp,
             ub::PoisonOp>(op);
}

LogicalResult checkFormat(Operation *op, StringRef format, size_t values) {
  static const llvm::Regex piece(R"(^([^{}]+|\{\{|}}|(\{(:([^{}]?[<>^=])?[-+ z#0]*[0-9]{0,3}[,_]?)"
                                 R"((\.[0-9]{1,3})?[bdoxXeEfFgG%]?)?})))");
  size_t fields = 0;
  // A fill may be any character, so the bytes after a character's first are left out.
  std::string text = format.str();
  llvm::erase_if(text, [](char byte) { return (byte & 0xC0) == 0x80; });
  format = text;
  for (SmallVector<StringRef> groups; piece.match(format, &groups);
       format = format.drop_front(groups[0].size()))
    fields += !groups[2].empty();
  if (!format.empty() || fields != values)
    return op->emitOpError("needs a format with one valid field per value");
  return success();
}

/// Whether `mote.arguments` or `mote.results`, if it is there, groups just this many scalars into tensors.
bool groupsScalars(Attribute attribute, size_t count) {
  const auto groups = dyn_cast_or_null<ArrayAttr>(attribute);
  if (!groups)
    return !attribute;
  double total = 0;
  for (const Attribute entry : groups) {
    const auto group = dyn_cast<DictionaryAttr>(entry);
    const auto shape = group ? group.getAs<DenseI64ArrayAttr>("shape") : nullptr;
    if (!shape || !group.getAs<StringAttr>("name") ||
        llvm::any_of(shape.asArrayRef(), [](int64_t size) { return size < 1; }))
      return false;
    total += llvm::product_of(shape.asArrayRef(), 1.0);
  }
  return total == double(count);
}

class ProgramCheck {
public:
  explicit ProgramCheck(ModuleOp module) : module(module), schema(module) {}

  LogicalResult run() {
    const auto visit = [&](Operation *op) {
      return op == module ? WalkResult::advance() : WalkResult(check(op));
    };
    if (module.walk<WalkOrder::PreOrder>(visit).wasInterrupted())
      return failure();
    const auto ends = [&](func::FuncOp kernel) { return succeeded(checkCalls(kernel)); };
    return success(llvm::all_of(module.getOps<func::FuncOp>(), ends));
  }

private:
  LogicalResult check(Operation *op) {
    if (!isSupported(op))
      return op->emitOpError("is not an op that a Mote program can have here");
    auto loop = dyn_cast<ParallelLoop>(op);
    const int64_t lanes = loop ? loop.lanes() : lanesAround(op);
    if (!llvm::is_contained({1, 4, 8, 16}, lanes))
      return op->emitOpError("needs 4, 8 or 16 lanes");
    for (Region &region : op->getRegions())
      if (!region.empty() && failed(checkTypes(op, region.getArgumentTypes(), lanes)))
        return failure();
    if (failed(checkTypes(op, op->getResultTypes(), lanes)))
      return failure();
    return llvm::TypeSwitch<Operation *, LogicalResult>(op)
        .Case<PrintOp, CheckOp, SaveFileOp, LoadFileOp, LoadDistanceOp>(
            [&](auto message) { return checkFormat(op, message.getFormat(), message.getValues().size()); })
        .Case<func::FuncOp, FieldOp, GridOp, ParticlesOp, LocateOp, ForCellsOp, RecordOp, StoreOp>(
            [&](auto known) { return checkOp(known); })
        .Default(success());
  }

  /// The runtime gives such a kernel nothing but the globals.
  LogicalResult checkGridFormula(func::FuncOp kernel) {
    const bool givesShape = kernel->hasAttr(kShapeOfAttribute);
    GridOp grid = schema.grid(
        kernel->getAttrOfType<FlatSymbolRefAttr>(givesShape ? kShapeOfAttribute : kSpacingOfAttribute));
    const auto onlyComputes = [&](Operation *op) {
      return op == kernel || isPure(op) || isa<CheckOp, ArrayLoadOp, ArrayStoreOp>(op) ||
             isa<scf::SCFDialect>(op->getDialect()) || (isa<LoadOp>(op) && isGlobalAccess(op));
    };
    if (!grid || (givesShape && !grid.getExtent()) || kernel.getNumArguments() > 0 ||
        kernel.getNumResults() != grid.getRank() * (givesShape ? 2 : 1) ||
        !llvm::all_of(kernel.getResultTypes(),
                      [&](Type type) { return givesShape ? type.isInteger(64) : type.isF64(); }) ||
        !llvm::all_of(collect<Operation *>(kernel), onlyComputes))
      return kernel.emitOpError("must only compute, from globals, the numbers that its grid needs");
    return success();
  }

  LogicalResult checkOp(StoreOp store) {
    const auto isExtent = [&](GridOp grid) { return grid.getExtentAttr() == store.getFieldAttr(); };
    return isGlobalAccess(store) && llvm::any_of(module.getOps<GridOp>(), isExtent)
               ? store.emitOpError("cannot change a grid's extent")
               : success();
  }

  LogicalResult checkOp(RecordOp row) {
    RecordOp first = firstRows.try_emplace(row.getTable(), row).first->second;
    if (!groupsScalars(row.getColumns(), row.getValues().size()) || row.getColumns() != first.getColumns() ||
        row.getValues().getTypes() != first.getValues().getTypes() || !abi::isTableName(row.getTable()))
      return row.emitOpError("needs a plain name, and the columns and types of its table's other rows");
    return success();
  }

  LogicalResult checkOp(func::FuncOp kernel) {
    if (isGridFormula(kernel) && failed(checkGridFormula(kernel)))
      return failure();
    if (!kernel.getBody().hasOneBlock())
      return kernel.emitOpError("needs a body of one block");
    if (!groupsScalars(kernel->getAttr("mote.arguments"), kernel.getNumArguments()) ||
        !groupsScalars(kernel->getAttr("mote.results"), kernel.getNumResults()))
      return kernel.emitOpError("needs names and shapes that cover its arguments and results");
    return success();
  }

  static LogicalResult checkOp(FieldOp field) {
    if (field.getOwner() && !field.getName().starts_with((field.getOwnerAttr().getValue() + ".").str()))
      return field.emitOpError("needs a name that starts with its owner's and a dot");
    if (llvm::product_of(field.getShape(), 1.0) > limits::kTensorEntries)
      return field.emitOpError("has more entries than a tensor may");
    return success();
  }

  static LogicalResult checkOp(ParticlesOp set) {
    return std::cmp_greater(set.getCount(),
                            set.getWideIds() ? limits::kParticlesWithWideIds : limits::kParticles)
               ? set.emitOpError("has more particles than there are ids")
               : success();
  }

  static bool isWithinLimits(ArrayAttr levels, unsigned rank) {
    double span = 1;
    for (const LevelAttr level : levels.getAsRange<LevelAttr>()) {
      span *= double(std::max<int64_t>(level.getSide(), 1));
      if (std::pow(level.getSide(), rank) > limits::kBlockEntries)
        return false;
    }
    return levels.size() <= limits::kLayoutLevels && span <= limits::kGridIndex;
  }

  LogicalResult checkOp(GridOp grid) {
    if (grid.getLevels() && !isWithinLimits(grid.getLevelsAttr(), grid.getRank()))
      return grid.emitOpError("has more or larger levels than a layout may");
    const auto name = grid->getAttrOfType<FlatSymbolRefAttr>(kActiveAttribute);
    if (name && (!schema.field(name) || schema.gridOf(name) != grid))
      return grid.emitOpError("needs a field of its own to mark active cells");
    return success();
  }

  static LogicalResult checkOp(LocateOp locate) {
    auto loop = locate->getParentOfType<ForParticlesOp>();
    if (!loop || !loop.getWindows() || locate.getWindow() >= loop.getWindowsAttr().size() ||
        windowOf(locate).getExtent().size() != locate.getCorner().size())
      return locate.emitOpError("needs a corner in one of its loop's windows");
    return success();
  }

  LogicalResult checkOp(ForCellsOp loop) {
    const auto isAlike = [&](Attribute other) {
      const auto name = dyn_cast<FlatSymbolRefAttr>(other);
      return name && isSameCell(loop, name, ParallelLoop(loop).element(), schema);
    };
    const auto others = loop->getAttrOfType<ArrayAttr>(kSweptWithAttribute);
    if ((loop.getTouchedOnly() && schema.grid(loop.getGridAttr()).isSparse()) ||
        (others && !llvm::all_of(others, isAlike)))
      return loop.emitOpError("can skip untouched cells only in dense grids of one shape");
    return success();
  }

  LogicalResult checkCalls(func::FuncOp kernel) {
    if (const auto [state, isNew] = finished.try_emplace(kernel, false); !isNew)
      return state->second ? success() : kernel.emitOpError("calls itself");
    for (func::CallOp call : collect<func::CallOp>(kernel))
      if (failed(checkCalls(module.lookupSymbol<func::FuncOp>(call.getCallee()))))
        return failure();
    finished[kernel] = true;
    return success();
  }

  ModuleOp module;
  Schema schema;
  llvm::DenseMap<Operation *, bool> finished;
  llvm::StringMap<RecordOp> firstRows;
};

} // namespace

OwningOpRef<ModuleOp> parseIrFile(llvm::SourceMgr &sources, MLIRContext &context) {
  if (failed(checkNesting(sources, context)))
    return nullptr;
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(sources, &context);
  const bool isSound = module && succeeded(ProgramCheck(*module).run()) &&
                       succeeded(verifyLoopRules(*module, /*hasCopies=*/false));
  return isSound ? std::move(module) : nullptr;
}

} // namespace mote
