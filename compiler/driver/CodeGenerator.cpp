#include "compiler/driver/CodeGenerator.h"

#include "compiler/driver/Expect.h"
#include "compiler/driver/VectorMath.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"

namespace mote {
namespace {

/// The code arrives inlined, unrolled and vectorized, so LLVM only has to tidy it.
constexpr const char *kPipeline =
    "function(lower-expect,sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),early-cse<memssa>,jump-threading,simplifycfg,adce),globaldce";

void setAttributes(llvm::Function &function, const Target &target) {
  function.addFnAttr("target-cpu", target.cpu);
  function.addFnAttr("target-features", target.features);
  if (target.lanes == 16) {
    // Otherwise LLVM splits 512-bit vectors in two on most Intel processors.
    function.addFnAttr("prefer-vector-width", "512");
    function.addFnAttr("min-legal-vector-width", "512");
  }
  // The runtime's exceptions unwind through generated code.
  function.setUWTableKind(llvm::UWTableKind::Default);
}

/// Selecting and scheduling a block's instructions takes time by the square of their number.
void splitLongBlocks(llvm::Function &function) {
  constexpr size_t kLongestBlock = 4000, kPieceLength = 200;
  for (llvm::BasicBlock *block : llvm::to_vector(llvm::make_pointer_range(function))) {
    if (block->size() <= kLongestBlock)
      continue;
    const auto instructions = llvm::to_vector(
        llvm::make_pointer_range(llvm::make_range(block->getFirstNonPHIOrDbgOrAlloca(), block->end())));
    // From the end, so that each split moves only one piece. A block whose address is taken stays apart.
    for (size_t end = instructions.size(); end > kPieceLength; end -= kPieceLength)
      llvm::BlockAddress::get(block->splitBasicBlock(instructions[end - kPieceLength]));
  }
}

} // namespace

std::unique_ptr<llvm::TargetMachine> createMachine(const Target &target) {
  std::string error;
  const llvm::Target *backend = llvm::TargetRegistry::lookupTarget(target.triple, error);
  if (!backend)
    throw std::runtime_error("cannot generate code for this processor: " + error);
  llvm::TargetOptions options;
  // Multiplies and adds fuse only where their own `contract` flags allow it.
  options.AllowFPOpFusion = llvm::FPOpFusion::Standard;
  return std::unique_ptr<llvm::TargetMachine>(backend->createTargetMachine(
      target.triple, target.cpu, target.features, options, llvm::Reloc::PIC_, llvm::CodeModel::Small));
}

std::unique_ptr<llvm::Module> translate(mlir::ModuleOp lowered, const llvm::TargetMachine &machine,
                                        llvm::LLVMContext &context) {
  mlir::MLIRContext &source = *lowered.getContext();
  mlir::registerBuiltinDialectTranslation(source);
  mlir::registerLLVMDialectTranslation(source);
  // Translation takes the alignment of loads and stores from the data layout.
  lowered->setAttr("llvm.data_layout",
                   mlir::StringAttr::get(&source, machine.createDataLayout().getStringRepresentation()));
  std::unique_ptr<llvm::Module> module = mlir::translateModuleToLLVMIR(lowered, context, "mote");
  if (!module)
    throw std::runtime_error("the translation to LLVM IR failed");
  module->setTargetTriple(machine.getTargetTriple());
  return module;
}

void runPasses(llvm::Module &module, llvm::TargetMachine &machine, llvm::StringRef pipeline) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraphs, modules);

  llvm::ModulePassManager passes;
  expect(builder.parsePassPipeline(passes, pipeline), "LLVM's pipeline is malformed");
  passes.run(module, modules);
}

std::string emitCode(llvm::Module &module, llvm::TargetMachine &machine, llvm::CodeGenFileType type) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream out(bytes);
  {
    // The assembly printer flushes when it is destroyed.
    llvm::legacy::PassManager passes;
    if (machine.addPassesToEmitFile(passes, out, nullptr, type))
      throw std::runtime_error("LLVM cannot write machine code for this processor");
    passes.run(module);
  }
  return std::string(bytes);
}

CodeGenerator::CodeGenerator(mlir::ModuleOp lowered, const Target &target,
                             std::unique_ptr<llvm::LLVMContext> context)
    : context(std::move(context)), machine(createMachine(target)),
      module(translate(lowered, *machine, *this->context)) {
  module->setPICLevel(llvm::PICLevel::BigPIC);
  replaceMissingVectorMath(*module);
  for (llvm::Function &function : *module)
    if (!function.isDeclaration())
      setAttributes(function, target);
}

void CodeGenerator::optimize() {
  runPasses(*module, *machine, kPipeline);
  llvm::for_each(*module, splitLongBlocks);
}

void CodeGenerator::link(std::unique_ptr<llvm::Module> other) {
  if (llvm::Linker::linkModules(*module, std::move(other)))
    throw std::runtime_error("cannot link the kernels with the serial code");
}

void CodeGenerator::printIr(llvm::raw_ostream &out) const { module->print(out, nullptr); }

std::string CodeGenerator::emit(llvm::CodeGenFileType type) { return emitCode(*module, *machine, type); }

} // namespace mote
