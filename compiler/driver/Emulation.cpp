#include "compiler/driver/Emulation.h"

#include "compiler/driver/NvvmKernels.h"
#include "runtime/abi/Emulation.h"
#include "runtime/abi/Gpu.h"
#include "runtime/abi/GpuDescription.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;

namespace mote {
namespace {

namespace emulation = abi::emulation;
using emulation::Access;

emulation::Intrinsic counterpartOf(const IntrinsicInst &call) {
  using Ours = emulation::Intrinsic;
  switch (call.getIntrinsicID()) {
  case Intrinsic::nvvm_read_ptx_sreg_tid_x:
    return Ours::ThreadNumber;
  case Intrinsic::nvvm_read_ptx_sreg_ctaid_x:
    return Ours::BlockNumber;
  case Intrinsic::nvvm_read_ptx_sreg_nctaid_x:
    return Ours::BlockCount;
  case Intrinsic::nvvm_barrier_cta_sync_aligned_all:
    return Ours::Barrier;
  case Intrinsic::nvvm_activemask:
    return Ours::ActiveMask;
  case Intrinsic::nvvm_shfl_sync_down_i32:
    return Ours::ShuffleDown;
  case Intrinsic::nvvm_vote_ballot_sync:
    return Ours::Ballot;
  case Intrinsic::nvvm_read_ptx_sreg_laneid:
    return Ours::LaneNumber;
  default:
    throw std::runtime_error("the emulator lacks " + call.getCalledFunction()->getName().str());
  }
}

class Retargeter {
public:
  explicit Retargeter(Module &module)
      : module(module), builder(module.getContext()), pointer(builder.getPtrTy()), word(builder.getInt32Ty()),
        size(builder.getInt64Ty()),
        image(new GlobalVariable(module, StructType::get(pointer, pointer, pointer, pointer, size), false,
                                 GlobalValue::ExternalLinkage, nullptr, abi::kGpuImageSymbol)) {}

  void run() {
    std::vector<Constant *> entries;
    for (Function &function : module) {
      if (StringRef name = function.getName(); name.consume_front("__nv_"))
        function.setName(name.str());
      if (function.isDeclaration())
        continue;
      if (isKernel(function))
        entries.push_back(listKernel(function));
      for (Instruction &instruction : make_early_inc_range(instructions(function)))
        rewrite(instruction);
      // Leaving the IR alone is the point, and it makes for quick code generation too.
      function.setAttributes({});
      function.addFnAttr(Attribute::OptimizeNone);
      function.addFnAttr(Attribute::NoInline);
      function.setLinkage(GlobalValue::InternalLinkage);
    }

    Constant *const null = Constant::getNullValue(pointer);
    auto *tableType = ArrayType::get(entries.front()->getType(), entries.size());
    image->setInitializer(ConstantStruct::getAnon({null, null, defineSharedMemory(),
                                                   define(ConstantArray::get(tableType, entries)),
                                                   builder.getInt64(entries.size())}));
  }

private:
  GlobalVariable *define(Constant *value) {
    return new GlobalVariable(module, value->getType(), false, GlobalValue::InternalLinkage, value);
  }

  Constant *defineSharedMemory() {
    GlobalVariable *memory =
        define(Constant::getNullValue(ArrayType::get(builder.getInt8Ty(), abi::gpu::kMaxSharedBytes)));
    if (GlobalVariable *declared = module.getNamedGlobal(abi::gpu::kSharedSymbol)) {
      memory->setAlignment(declared->getAlign());
      declared->replaceAllUsesWith(ConstantExpr::getAddrSpaceCast(memory, declared->getType()));
      declared->eraseFromParent();
    }
    return memory;
  }

  Constant *listKernel(Function &kernel) {
    kernel.setCallingConv(CallingConv::C);
    return ConstantStruct::getAnon(
        {define(ConstantDataArray::getString(module.getContext(), kernel.getName())), &kernel,
         builder.getInt64(argumentBytesOf(kernel)), builder.getInt64(threadsOf(kernel))});
  }

  Value *callHook(size_t offset, Type *result, ArrayRef<Value *> operands) {
    const auto types = map_to_vector(operands, [](Value *operand) { return operand->getType(); });
    Value *hook = builder.CreateLoad(pointer, builder.CreatePtrAdd(image, builder.getInt64(offset)));
    return builder.CreateCall(FunctionType::get(result, types, false), hook, operands);
  }

  void rewriteIntrinsic(IntrinsicInst &call) {
    const emulation::Intrinsic which = counterpartOf(call);
    SmallVector<Value *> operands{builder.getInt32(static_cast<uint32_t>(which))};
    if (which == emulation::Intrinsic::Barrier || which == emulation::Intrinsic::ActiveMask)
      operands.push_back(builder.getInt32(++places));
    for (Value *operand : call.args())
      operands.push_back(builder.CreateZExt(operand, word));
    operands.resize(4, builder.getInt32(0));
    Value *result = callHook(offsetof(emulation::Hooks, intrinsic), word, operands);
    if (!call.getType()->isVoidTy())
      call.replaceAllUsesWith(builder.CreateTrunc(result, call.getType()));
    call.eraseFromParent();
  }

  void watch(Use &address, Value *bytes, MaybeAlign alignment, Access access) {
    // A constant offset into a local variable or the argument needs no check.
    if (isa<AllocaInst, Argument>(address->stripInBoundsConstantOffsets()))
      return;
    Value *onHost = callHook(offsetof(emulation::Hooks, access), pointer,
                             {builder.CreateAddrSpaceCast(address, pointer), builder.CreateZExt(bytes, size),
                              builder.getInt32(alignment.valueOrOne().value()),
                              builder.getInt32(static_cast<uint32_t>(access))});
    address.set(builder.CreateAddrSpaceCast(onHost, address->getType()));
  }

  template <class Op>
  void watch(Op &op, Type *type, Access access) {
    watch(op.getOperandUse(op.getPointerOperandIndex()),
          builder.getInt64(module.getDataLayout().getTypeStoreSize(type)), op.getAlign(),
          op.isAtomic() ? Access::Atomic : access);
  }

  void rewrite(Instruction &instruction) {
    builder.SetInsertPoint(&instruction);
    if (auto *load = dyn_cast<LoadInst>(&instruction)) {
      watch(*load, load->getType(), Access::Read);
    } else if (auto *store = dyn_cast<StoreInst>(&instruction)) {
      watch(*store, store->getValueOperand()->getType(), Access::Write);
    } else if (auto *update = dyn_cast<AtomicRMWInst>(&instruction)) {
      watch(*update, update->getType(), Access::Atomic);
    } else if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
      watch(*exchange, exchange->getNewValOperand()->getType(), Access::Atomic);
    } else if (auto *bulk = dyn_cast<MemIntrinsic>(&instruction)) {
      watch(bulk->getRawDestUse(), bulk->getLength(), bulk->getDestAlign(), Access::Write);
      if (auto *transfer = dyn_cast<MemTransferInst>(bulk))
        watch(transfer->getRawSourceUse(), bulk->getLength(), transfer->getSourceAlign(), Access::Read);
    } else if (auto *call = dyn_cast<IntrinsicInst>(&instruction);
               call && call->getCalledFunction()->isTargetIntrinsic()) {
      rewriteIntrinsic(*call);
    }
  }

  Module &module;
  IRBuilder<> builder;
  Type *pointer, *word, *size;
  GlobalVariable *image;
  uint32_t places = 0;
};

} // namespace

void retargetToEmulator(Module &kernels, const Module &host) {
  Retargeter(kernels).run();
  kernels.setTargetTriple(host.getTargetTriple());
  kernels.setDataLayout(host.getDataLayout());
}

} // namespace mote
