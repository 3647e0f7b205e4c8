#include "compiler/driver/GpuCode.h"

#include "compiler/codegen/common/Passes.h"
#include "compiler/driver/Bitcode.h"
#include "compiler/driver/Emulation.h"
#include "compiler/driver/Expect.h"
#include "compiler/driver/NvvmKernels.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/driver/spirv/Spirv.h"
#include "runtime/abi/GpuDescription.h"

#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

#include <fmt/format.h>

namespace mote {
namespace {

constexpr llvm::StringLiteral kLibdevicePrefix = "__nv_";

void callLibdevice(llvm::Function &function) {
  for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const llvm::StringRef name = libraryFunctionOf(instruction);
    if (name.empty())
      continue;
    auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    const llvm::SmallVector<llvm::Value *> operands(call ? call->args() : instruction.operands());
    llvm::Type *type = instruction.getType();
    llvm::FunctionCallee callee = function.getParent()->getOrInsertFunction(
        (kLibdevicePrefix + name + (type->isFloatTy() ? "f" : "")).str(),
        llvm::FunctionType::get(type, llvm::SmallVector<llvm::Type *>(operands.size(), type), false));
    auto &declaration = *llvm::cast<llvm::Function>(callee.getCallee());
    declaration.setDoesNotAccessMemory();
    declaration.setDoesNotThrow();
    declaration.setWillReturn();
    instruction.replaceAllUsesWith(llvm::IRBuilder<>(&instruction).CreateCall(callee, operands));
    instruction.eraseFromParent();
  }
}

/// Left to itself, ptxas spills a few registers to fit in one more block. But a kernel that adds to global
/// memory needs warps to hide that behind, so with the larger blocks it is held to 64 registers.
int leastResidentBlocks(llvm::Function &kernel) {
  llvm::Function *findRun = kernel.getParent()->getFunction("moteFindRun");
  const bool sumsInWarps = findRun && llvm::any_of(findRun->users(), [&](llvm::User *call) {
                             return llvm::cast<llvm::Instruction>(call)->getFunction() == &kernel;
                           });
  return sumsInWarps && threadsOf(kernel) == abi::gpu::kBlockThreads ? 4 : 1;
}

/// Nothing outside the device sees its memory while a kernel runs, and system-wide atomics cost more.
void narrowAtomics(llvm::Module &module) {
  const llvm::SyncScope::ID device = module.getContext().getOrInsertSyncScopeID("device");
  for (llvm::Function &function : module)
    for (llvm::Instruction &instruction : llvm::instructions(function))
      if (instruction.isAtomic())
        llvm::setAtomicSyncScopeID(&instruction, device);
}

} // namespace

GpuCode::GpuCode(mlir::ModuleOp lowered, const GpuTarget &target, bool forRanks, llvm::LLVMContext &context)
    : target(target) {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  machine =
      createMachine({llvm::Triple("nvptx64-nvidia-cuda"), fmt::format("sm_{}", target.capability), "+ptx80"});

  mlir::OwningOpRef kernels(lowered.lookupSymbol<mlir::ModuleOp>(codegen::kKernelsModule));
  kernels->getOperation()->remove();
  mlir::registerNVVMDialectTranslation(*lowered.getContext());
  module = translate(*kernels, *machine, context);
  const bool isForOpenCl = target.api == GpuApi::OpenCl;
  for (llvm::Function &function : llvm::make_early_inc_range(*module))
    if (isKernel(function) && !isForOpenCl) {
      // Helpers then read the argument where it lies, and not from a copy in local memory.
      function.addParamAttr(0, llvm::Attribute::get(context, "nvvm.grid_constant"));
      function.addFnAttr("nvvm.minctasm", std::to_string(leastResidentBlocks(function)));
      callLibdevice(function);
    }
  if (llvm::Function *lanes = module->getFunction("moteWarpLanes"); lanes && isForOpenCl)
    lanes->setName(spirv::kWarpLanes);
  link(helperBitcode(), /*onlyNeeded=*/true);
  inlineHelpers();
  // Optimizing would merge the loads of different memories.
  if (isForOpenCl)
    spirv::nameMemories(*module);
  optimize();
  for (const std::string_view library :
       {kernelBitcode(), totalKernelBitcode(), forRanks ? rankKernelBitcode() : "",
        isForOpenCl ? sortKernelBitcode() : ""})
    if (!library.empty())
      link(library, /*onlyNeeded=*/false);
  narrowAtomics(*module);
}

void GpuCode::link(std::string_view bitcode, bool onlyNeeded) {
  std::unique_ptr<llvm::Module> library =
      expect(llvm::getLazyBitcodeModule({llvm::StringRef(bitcode), "library"}, module->getContext()),
             "cannot read device code");
  library->setTargetTriple(module->getTargetTriple());
  library->setDataLayout(module->getDataLayout());
  if (llvm::Linker::linkModules(*module, std::move(library),
                                onlyNeeded ? llvm::Linker::LinkOnlyNeeded : llvm::Linker::None))
    throw std::runtime_error("cannot link device code");
  for (llvm::Function &function : *module) {
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
  }
}

void GpuCode::inlineHelpers() {
  for (llvm::Function &function : *module)
    if (!function.isDeclaration() && !isKernel(function)) {
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
      if (!function.hasFnAttribute(llvm::Attribute::NoInline))
        function.addFnAttr(llvm::Attribute::AlwaysInline);
    }
  runPasses(*module, *machine, "nvvm-reflect,always-inline,globaldce,function(lower-expect,sroa,early-cse)");
}

void GpuCode::optimize() {
  // The driver does the rest. Only loops with constant bounds are unrolled: those over a helper's axes.
  // Closed forms of sums take integers wider than SPIR-V has.
  runPasses(*module, *machine,
            fmt::format("function(simplifycfg,instcombine<no-verify-fixpoint>,loop-mssa(loop-rotate,licm),"
                        "loop({}loop-unroll-full),sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,"
                        "infer-alignment,simplifycfg,adce),globaldce",
                        target.api == GpuApi::OpenCl ? "" : "indvars,"));
}

std::string GpuCode::emitPtx() && {
  const auto isUnresolved = [](const llvm::Function &function) {
    return function.isDeclaration() && function.getName().starts_with(kLibdevicePrefix);
  };
  if (llvm::any_of(*module, isUnresolved) && !libdeviceBitcode().empty()) {
    module->addModuleFlag(llvm::Module::Override, "nvvm-reflect-prec-sqrt", 1);
    link(libdeviceBitcode(), /*onlyNeeded=*/true);
    inlineHelpers();
    optimize();
  }
  if (const auto missing = llvm::find_if(*module, isUnresolved); missing != module->end())
    throw std::runtime_error(fmt::format(
        "PTX for this program needs libdevice's `{}`, but this mote was built without the CUDA toolkit",
        missing->getName().str()));
  return emitCode(*module, *machine, llvm::CodeGenFileType::AssemblyFile);
}

std::string GpuCode::emitSpirv() && { return spirv::emit(*module, target.features); }

std::unique_ptr<llvm::Module> GpuCode::makeImage(const llvm::Module &host) && {
  if (target.api == GpuApi::Emulator) {
    retargetToEmulator(*module, host);
    return std::move(module);
  }
  auto image = std::make_unique<llvm::Module>("image", host.getContext());
  image->setTargetTriple(host.getTargetTriple());
  image->setDataLayout(host.getDataLayout());
  if (target.api == GpuApi::OpenCl) {
    spirv::defineImage(*image, *module, target.features);
    return image;
  }
  llvm::Constant *text = llvm::ConstantDataArray::getString(host.getContext(), std::move(*this).emitPtx());
  image->insertGlobalVariable(new llvm::GlobalVariable(
      text->getType(), /*isConstant=*/true, llvm::GlobalValue::ExternalLinkage, text, abi::kGpuImageSymbol));
  return image;
}

std::unique_ptr<CodeGenerator> generateWithKernels(mlir::ModuleOp lowered, const Target &host,
                                                   const GpuTarget &gpu, bool forRanks) {
  auto context = std::make_unique<llvm::LLVMContext>();
  // It takes the context, which must outlast the kernels if something is thrown.
  std::unique_ptr<CodeGenerator> generator;
  GpuCode kernels(lowered, gpu, forRanks, *context);
  generator = std::make_unique<CodeGenerator>(lowered, host, std::move(context));
  generator->optimize();
  generator->link(std::move(kernels).makeImage(generator->getModule()));
  return generator;
}

} // namespace mote
