#include "compiler/frontend/irgen/ModuleEmitter.h"

#include "compiler/dialect/Dialect.h"
#include "compiler/frontend/irgen/KernelEmitter.h"
#include "compiler/frontend/irgen/ScalarEmitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "runtime/abi/Abi.h"

namespace mote::frontend {

static_assert(int(Owner::SetLayout::Soa) == int(SetLayout::Soa) &&
              int(Owner::SetLayout::Aos) == int(SetLayout::Aos));
static_assert(int(Owner::Boundary::Periodic) == int(Boundary::Periodic) &&
              int(Owner::Boundary::Clamp) == int(Boundary::Clamp) &&
              int(Owner::Boundary::Zero) == int(Boundary::Zero));
static_assert(int(Level::Kind::Bitmasked) == int(LevelKind::Bitmasked) &&
              int(Level::Kind::Pointer) == int(LevelKind::Pointer) &&
              int(Level::Kind::Hash) == int(LevelKind::Hash));

static_assert(Owner::kShapeEntry * sizeof(int64_t) == offsetof(abi::Extent, shape) &&
              Owner::kExtentEntries * sizeof(int64_t) == sizeof(abi::Extent));

static void emitVariable(mlir::OpBuilder &builder, const Variable &variable) {
  llvm::SmallVector<mlir::Attribute> initial;
  for (const Constant &entry : variable.initial)
    initial.push_back(attributeOf(builder, entry));
  FieldOp::create(builder, locationOf(builder, variable.where), variable.name,
                  variable.owner ? mlir::FlatSymbolRefAttr::get(builder.getContext(), variable.owner->name)
                                 : nullptr,
                  typeOf(builder, variable.type.scalar), variable.type.shape,
                  initial.empty() ? nullptr : builder.getArrayAttr(initial), variable.hidden);
}

static void emitOwner(mlir::OpBuilder &builder, const Owner &owner) {
  const mlir::Location location = locationOf(builder, owner.where);
  if (owner.isGrid()) {
    llvm::SmallVector<mlir::Attribute> levels;
    for (const Level level : owner.levels)
      levels.push_back(LevelAttr::get(builder.getContext(), LevelKind(level.kind), level.side));
    llvm::SmallVector<int32_t> boundaries =
        llvm::map_to_vector(owner.boundaries, [](Owner::Boundary each) { return int32_t(each); });
    boundaries.truncate(llvm::all_equal(boundaries) ? 1 : boundaries.size());
    auto grid = GridOp::create(builder, location, owner.name, owner.shape, owner.origin, boundaries,
                               levels.empty() ? nullptr : builder.getArrayAttr(levels), nullptr, nullptr);
    if (llvm::any_of(owner.spacing, [](double length) { return length != 1; }))
      grid.setSpacing(owner.spacing);
    if (owner.extent)
      grid.setExtent(owner.extent->name);
  } else {
    ParticlesOp::create(builder, location, owner.name, owner.count, SetLayout(owner.layout), owner.position,
                        owner.indexType == Type::I64);
  }
  for (const Variable *field : owner.fields)
    emitVariable(builder, *field);
}

static llvm::SmallVector<mlir::Type> scalarsOf(mlir::Builder &builder, llvm::ArrayRef<Parameter> tensors) {
  llvm::SmallVector<mlir::Type> scalars;
  for (const auto &[name, type] : tensors)
    scalars.append(entryCount(type.shape), typeOf(builder, type.scalar));
  return scalars;
}

static void emitKernel(mlir::OpBuilder &builder, const Kernel &kernel) {
  std::vector<Parameter> results;
  for (const auto [position, type] : llvm::enumerate(kernel.resultTypes))
    results.push_back({"result" + std::to_string(position), type});
  auto function = mlir::func::FuncOp::create(
      builder, locationOf(builder, kernel.where), kernel.name,
      builder.getFunctionType(scalarsOf(builder, kernel.parameters), scalarsOf(builder, results)));
  function->setAttr("mote.arguments", groupsOf(builder, kernel.parameters));
  function->setAttr("mote.results", groupsOf(builder, results));
  if (const Owner *grid = kernel.shapeOf ? kernel.shapeOf : kernel.spacingOf)
    function->setAttr(kernel.shapeOf ? kShapeOfAttribute : kSpacingOfAttribute,
                      mlir::FlatSymbolRefAttr::get(builder.getContext(), grid->name));
  emitKernelBody(kernel, function);
}

mlir::OwningOpRef<mlir::ModuleOp> emitModule(mlir::MLIRContext &context, const CheckedProgram &program,
                                             llvm::StringRef path) {
  context.loadDialect<MoteDialect, mlir::arith::ArithDialect, mlir::func::FuncDialect,
                      mlir::math::MathDialect, mlir::scf::SCFDialect>();
  mlir::OwningOpRef<mlir::ModuleOp> module =
      mlir::ModuleOp::create(mlir::FileLineColLoc::get(&context, path, 1, 1));
  auto builder = mlir::OpBuilder::atBlockEnd(module->getBody());
  if (program.frames)
    (*module)->setAttr("mote.frames", builder.getI64IntegerAttr(*program.frames));
  for (const Owner &owner : program.owners)
    emitOwner(builder, owner);
  for (const Variable &variable : program.variables)
    if (variable.kind == Variable::Kind::Global || (variable.partnerOf && variable.hidden))
      emitVariable(builder, variable);
  for (const Kernel &kernel : program.kernels)
    emitKernel(builder, kernel);
  return module;
}

} // namespace mote::frontend
