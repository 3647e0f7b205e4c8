#include "compiler/frontend/irgen/ModuleEmitter.h"

#include "compiler/dialect/Dialect.h"
#include "compiler/frontend/irgen/KernelEmitter.h"
#include "compiler/frontend/irgen/ScalarEmitter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mote::frontend {

static_assert(int(Owner::SetLayout::Soa) == int(SetLayout::Soa) &&
              int(Owner::SetLayout::Aos) == int(SetLayout::Aos));
static_assert(int(Owner::Boundary::Periodic) == int(Boundary::Periodic) &&
              int(Owner::Boundary::Clamp) == int(Boundary::Clamp) &&
              int(Owner::Boundary::Zero) == int(Boundary::Zero));
static_assert(int(Level::Kind::Bitmasked) == int(LevelKind::Bitmasked) &&
              int(Level::Kind::Pointer) == int(LevelKind::Pointer) &&
              int(Level::Kind::Hash) == int(LevelKind::Hash));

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
    GridOp::create(builder, location, owner.name, owner.shape, owner.origin, Boundary(owner.boundary),
                   levels.empty() ? nullptr : builder.getArrayAttr(levels));
  } else {
    ParticlesOp::create(builder, location, owner.name, owner.count, SetLayout(owner.layout));
  }
  for (const Variable *field : owner.fields)
    emitVariable(builder, *field);
}

namespace {

/// A kernel's arguments or results: their scalar types, and how these group into tensors.
struct Signature {
  void add(mlir::Builder &builder, llvm::StringRef name, const TensorType &type) {
    scalars.append(entryCount(type.shape), typeOf(builder, type.scalar));
    tensors.push_back(
        builder.getDictionaryAttr({builder.getNamedAttr("name", builder.getStringAttr(name)),
                                   builder.getNamedAttr("shape", builder.getDenseI64ArrayAttr(type.shape))}));
  }

  llvm::SmallVector<mlir::Type> scalars;
  llvm::SmallVector<mlir::Attribute> tensors;
};

} // namespace

static void emitKernel(mlir::OpBuilder &builder, const Kernel &kernel) {
  Signature arguments;
  for (const Kernel::Parameter &parameter : kernel.parameters)
    arguments.add(builder, parameter.name, parameter.type);
  Signature results;
  for (const auto [position, type] : llvm::enumerate(kernel.resultTypes))
    results.add(builder, "result" + std::to_string(position), type);
  auto function = mlir::func::FuncOp::create(builder, locationOf(builder, kernel.where), kernel.name,
                                             builder.getFunctionType(arguments.scalars, results.scalars));
  function->setAttr("mote.arguments", builder.getArrayAttr(arguments.tensors));
  function->setAttr("mote.results", builder.getArrayAttr(results.tensors));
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
    if (variable.kind == Variable::Kind::Global)
      emitVariable(builder, variable);
  for (const Kernel &kernel : program.kernels)
    emitKernel(builder, kernel);
  return module;
}

} // namespace mote::frontend
