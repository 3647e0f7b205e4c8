#include "compiler/driver/spirv/Spirv.h"

#include "compiler/driver/CodeGenerator.h"
#include "compiler/driver/NvvmKernels.h"
#include "runtime/abi/Spirv.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <fcntl.h>
#include <mutex>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;

namespace mote::spirv {
namespace {

std::unique_ptr<TargetMachine> createSpirvMachine() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeSPIRVTargetInfo();
    LLVMInitializeSPIRVTarget();
    LLVMInitializeSPIRVTargetMC();
    LLVMInitializeSPIRVAsmPrinter();
    // The back end has no other way to be allowed an extension.
    cl::getRegisteredOptions()
        .lookup("spirv-ext")
        ->addOccurrence(0, "spirv-ext", "+SPV_EXT_shader_atomic_float_add");
  });
  std::unique_ptr<TargetMachine> machine = createMachine({Triple("spirv64v1.3-unknown-unknown"), "", ""});
  // Otherwise it forms additions with a carry, which not all drivers take.
  machine->setOptLevel(CodeGenOptLevel::None);
  return machine;
}

/// Replaces a kernel with one that takes what abi::spirv::Kernel says.
Function &giveOpenClSignature(Function &kernel, GlobalVariable *shared) {
  LLVMContext &context = kernel.getContext();
  IRBuilder<> builder(context);
  const uint64_t bytes = argumentBytesOf(kernel);
  const bool isByValue = bytes <= abi::spirv::kMaxValueBytes;
  auto *type = FunctionType::get(
      builder.getVoidTy(), {builder.getPtrTy(isByValue ? 0 : kGlobalSpace), builder.getPtrTy(kSharedSpace)},
      false);
  Function &made = *Function::Create(type, GlobalValue::ExternalLinkage, "", kernel.getParent());
  made.takeName(&kernel);
  made.setCallingConv(CallingConv::SPIR_KERNEL);
  made.addParamAttr(1, Attribute::getWithAlignment(context, Align(sizeof(uint64_t))));
  const auto size = [&](unsigned threads) { return ConstantAsMetadata::get(builder.getInt32(threads)); };
  made.setMetadata("reqd_work_group_size", MDNode::get(context, {size(threadsOf(kernel)), size(1), size(1)}));
  made.splice(made.begin(), &kernel);

  Value *argument = made.getArg(0);
  if (isByValue) {
    made.addParamAttr(
        0, Attribute::getWithByValType(
               context, StructType::get(ArrayType::get(builder.getInt64Ty(), bytes / sizeof(uint64_t)))));
    made.addParamAttr(0, Attribute::getWithAlignment(context, Align(sizeof(uint64_t))));
  }
  // Each use is the start of one access's pointer.
  const auto rebase = [&](Value *root, Value *start) {
    for (User *user : make_early_inc_range(root->users()))
      if (auto *step = dyn_cast<GetElementPtrInst>(user); step && step->getFunction() == &made) {
        step->setOperand(0, start);
        step->mutateType(start->getType());
      }
  };
  rebase(kernel.getArg(0), argument);
  if (shared)
    rebase(shared, made.getArg(1));
  kernel.eraseFromParent();
  return made;
}

/// LLVM 22's back end keeps the labels of blocks in a static table, by addresses that it has freed. A second
/// module in one process may thus get the first's labels.
std::string emitInChild(Module &module, TargetMachine &machine) {
  constexpr StringLiteral kEnd = "done";
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  const auto [reading, writing] = ends;
  if (child < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start a process to make SPIR-V");
  if (child == 0) {
    // Nothing of the parent's may run here.
    install_fatal_error_handler([](void *, const char *reason, bool) {
      errs() << reason << '\n';
      _exit(1);
    });
    [&]() noexcept {
      raw_fd_ostream(writing, /*shouldClose=*/false)
          << emitCode(module, machine, CodeGenFileType::ObjectFile) << kEnd;
    }();
    _exit(0);
  }
  close(writing);
  SmallString<0> written;
  consumeError(sys::fs::readNativeFileToEOF(reading, written));
  close(reading);
  sys::RetryAfterSignal(-1, waitpid, child, nullptr, 0);
  StringRef code = written;
  if (!code.consume_back(kEnd))
    throw std::runtime_error("LLVM's SPIR-V back end has failed on this program");
  return code.str();
}

std::string translate(Module &module, const abi::GpuFeatures &offered, abi::GpuFeatures &needed) {
  const std::unique_ptr<TargetMachine> machine = createSpirvMachine();
  nameMemories(module);
  runPasses(module, *machine, "function(lower-switch,unreachableblockelim,adce)");
  for (Function &kernel : make_filter_range(module, isKernel))
    widenIntegers(kernel);
  runPasses(module, *machine, "function(adce)");
  GlobalVariable *shared = module.getNamedGlobal(abi::gpu::kSharedSymbol);
  for (Function *kernel : to_vector(make_pointer_range(make_filter_range(module, isKernel))))
    callBuiltins(giveOpenClSignature(*kernel, shared), offered, needed);
  for (NamedMDNode &notes : make_early_inc_range(module.named_metadata()))
    notes.eraseFromParent();
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  runPasses(module, *machine, "function(adce),globaldce,strip-dead-prototypes");
  return emitInChild(module, *machine);
}

bool isGenerated(const GlobalValue &kernel) { return kernel.getName().starts_with("mote_"); }

} // namespace

std::string emit(Module &kernels, const abi::GpuFeatures &features) {
  abi::GpuFeatures needed;
  return translate(kernels, features, needed);
}

void defineImage(Module &host, Module &kernels, const abi::GpuFeatures &features) {
  IRBuilder<> builder(host.getContext());
  const auto define = [&](Constant *value) {
    auto *global =
        new GlobalVariable(host, value->getType(), /*isConstant=*/true, GlobalValue::InternalLinkage, value);
    global->setAlignment(Align(sizeof(uint64_t)));
    return global;
  };
  abi::GpuFeatures needed;
  std::vector<Constant *> entries;
  // The runtime's kernels are the same for every program, so a driver's cache serves them if they are apart.
  for (const bool generated : {true, false}) {
    const auto belongs = [&](const GlobalValue *value) {
      return isa<Function>(value) && isKernel(*cast<Function>(value)) && isGenerated(*value) == generated;
    };
    if (none_of(make_pointer_range(kernels), belongs))
      continue;
    ValueToValueMapTy copies;
    const std::unique_ptr<Module> part = CloneModule(kernels, copies, belongs);
    for (Function &function : make_early_inc_range(*part))
      if (isKernel(function) && function.isDeclaration())
        function.eraseFromParent();
    const std::string code = translate(*part, features, needed);
    Constant *bytes = define(ConstantDataArray::getString(host.getContext(), code, /*AddNull=*/false));
    for (const Function &kernel : kernels)
      if (belongs(&kernel))
        entries.push_back(ConstantStruct::getAnon(
            {define(ConstantDataArray::getString(host.getContext(), kernel.getName())), bytes,
             builder.getInt64(code.size()), builder.getInt64(argumentBytesOf(kernel))}));
  }
  std::vector<Constant *> members{
      builder.getInt64(abi::spirv::Image::kMagic),
      define(ConstantArray::get(ArrayType::get(entries.front()->getType(), entries.size()), entries))};
  for (const uint64_t number :
       std::initializer_list<uint64_t>{entries.size(), uint64_t(features.sharedBytes), needed.addsF32,
                                       needed.addsF64, needed.dividesExactly, needed.hasDivergentWarps})
    members.push_back(builder.getInt64(number));
  GlobalVariable *image = define(ConstantStruct::getAnon(members));
  image->setName(abi::kGpuImageSymbol);
  image->setLinkage(GlobalValue::ExternalLinkage);
}

} // namespace mote::spirv
