// Lowers a module's kernels, and adds what the runtime needs to call them.
#include "compiler/codegen/common/Lowerings.h"
#include "compiler/codegen/common/Passes.h"

using namespace mlir;

namespace mote::codegen {
namespace {

void allowFusion(ModuleOp module, bool strictMath) {
  module.walk([&](arith::ArithFastMathInterface op) {
    // Serial code stays as written, so that it takes the same branches in every build. A product with several
    // uses is rounded for all of them, so that it has one value.
    const bool fuses = !strictMath && op->getParentOfType<ParallelLoop>() &&
                       (isa<arith::AddFOp, arith::SubFOp>(op) || (isa<arith::MulFOp>(op) && op->hasOneUse()));
    // The language leaves the sign of a zero from `min` and `max` open, which saves several instructions.
    if (fuses || isa<arith::MinimumFOp, arith::MaximumFOp>(op))
      op->setAttr(op.getFastMathAttrName(),
                  arith::FastMathFlagsAttr::get(op.getContext(), fuses ? arith::FastMathFlags::contract
                                                                       : arith::FastMathFlags::nsz));
  });
}

/// Adds the abi::KernelFunction through which the runtime calls a kernel.
void addEntryPoint(func::FuncOp kernel, MemoryPlan &memory) {
  const TypeRange arguments = kernel.getArgumentTypes().drop_front();
  const std::string symbol = "mote_kernel_" + kernel.getName().str();
  abi::Description &program = memory.description;
  if (const auto shaped = kernel->getAttrOfType<FlatSymbolRefAttr>(kShapeOfAttribute))
    program.shapeFormulas.push_back({memory.ownerOf(shaped).number, symbol});
  else if (const auto spaced = kernel->getAttrOfType<FlatSymbolRefAttr>(kSpacingOfAttribute))
    program.grids[memory.ownerOf(spaced).number].spacingFunction = symbol;
  else
    program.kernels.push_back(
        {kernel.getName().str(), symbol,
         describeValues(kernel->getAttrOfType<ArrayAttr>("mote.arguments"), arguments),
         describeValues(kernel->getAttrOfType<ArrayAttr>("mote.results"), kernel.getResultTypes())});
  OpBuilder outside(kernel);
  const SmallVector<Type> pointers(3, kernel.getArgumentTypes().front());
  auto entry = func::FuncOp::create(outside, kernel.getLoc(), symbol, outside.getFunctionType(pointers, {}));
  Block *const body = entry.addEntryBlock();
  Emitter f(kernel.getLoc(), body, body->end());
  const auto slot = [&](unsigned list, size_t number) {
    return f.at(entry.getArgument(list), abi::kSlotBytes * static_cast<int64_t>(number));
  };
  Values operands{entry.getArgument(0)};
  for (auto [number, type] : llvm::enumerate(arguments))
    operands.push_back(f.load(type, slot(1, number)));
  for (auto [number, result] : llvm::enumerate(func::CallOp::create(f, kernel, operands).getResults()))
    f.store(result, slot(2, number));
  func::ReturnOp::create(f);
}

/// Makes kernels private under names that no library function has.
void hideKernels(ModuleOp module, ArrayRef<func::FuncOp> kernels) {
  const auto hidden = [](StringRef name) { return ("kernel." + name).str(); };
  module.walk([&](func::CallOp call) { call.setCallee(hidden(call.getCallee())); });
  for (func::FuncOp kernel : kernels) {
    kernel.setName(hidden(kernel.getName()));
    kernel.setPrivate();
    kernel->setDiscardableAttrs({NamedAttribute(
        "llvm.linkage", LLVM::LinkageAttr::get(module.getContext(), LLVM::Linkage::Internal))});
  }
}

} // namespace

std::vector<abi::Value> describeValues(ArrayAttr groups, TypeRange types) {
  std::vector<abi::Value> values;

  for (size_t first = 0; first < types.size();) {
    abi::Value &value = values.emplace_back(abi::Value{"", scalarOf(types[first]), {}});
    if (groups) {
      const auto group = cast<DictionaryAttr>(groups[values.size() - 1]);
      value.name = group.getAs<StringAttr>("name").str();
      value.shape = group.getAs<DenseI64ArrayAttr>("shape").asArrayRef().vec();
    }
    first += llvm::product_of(value.shape);
  }
  return values;
}

void embedText(ModuleOp module, StringRef symbol, const std::string &text) {
  OpBuilder builder = OpBuilder::atBlockEnd(module.getBody());
  const StringAttr bytes = builder.getStringAttr(StringRef(text.c_str(), text.size() + 1));
  LLVM::GlobalOp::create(builder, module.getLoc(),
                         LLVM::LLVMArrayType::get(builder.getI8Type(), bytes.size()),
                         /*isConstant=*/true, LLVM::Linkage::External, symbol, bytes);
}

LogicalResult lowerProgram(ModuleOp module, int64_t lanes, bool strictMath,
                           llvm::function_ref<void(func::FuncOp, ProgramState &)> lowerKernel) {
  const Schema schema(module);
  std::optional<MemoryPlan> memory = MemoryPlan::plan(module, schema);
  if (!memory)
    return failure();
  std::vector<abi::Table> &tables = memory->description.tables;
  module.walk([&](RecordOp row) {
    if (!llvm::is_contained(llvm::map_range(tables, std::mem_fn(&abi::Table::name)), row.getTable()))
      tables.push_back({row.getTable().str(), describeValues(row.getColumns(), row.getValues().getTypes())});
  });
  allowFusion(module, strictMath);

  ProgramState program{schema, *memory, lanes, strictMath};
  const auto kernels = llvm::to_vector(module.getOps<func::FuncOp>());
  for (func::FuncOp kernel : kernels) {
    if (failed(kernel.insertArgument(0, LLVM::LLVMPointerType::get(module.getContext()), nullptr,
                                     kernel.getLoc())))
      return failure();
    lowerKernel(kernel, program);
    if (kernel.isPublic())
      addEntryPoint(kernel, *memory);
  }
  hideKernels(module, kernels);
  for (Operation &op : llvm::make_early_inc_range(module))
    if (isa<ParticlesOp, GridOp, FieldOp>(op))
      op.erase();
  const std::string json = abi::toJson(memory->description);
  embedText(module, abi::kDescriptionSymbol, json);
  module->setAttr(kDescriptionAttribute, StringAttr::get(module.getContext(), json));
  return success();
}

} // namespace mote::codegen
