#include "compiler/driver/NvvmKernels.h"
#include "compiler/driver/spirv/Spirv.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

#include <fmt/format.h>

using namespace llvm;

namespace mote::spirv {
namespace {

// SPIR-V's scopes and memory semantics.
constexpr uint32_t kDevice = 1, kWorkgroup = 2, kSubgroup = 3;
constexpr uint32_t kRelaxed = 0, kOrdersSharedAndGlobal = 0x8 | 0x100 | 0x200;

/// As in the Itanium ABI.
std::string mangle(Type *type) {
  if (type->isFloatingPointTy())
    return type->isFloatTy() ? "f" : "d";
  return type->isIntegerTy(1) ? "b" : type->isIntegerTy(64) ? "l" : "i";
}

class Builtins : public IRBuilder<> {
public:
  Builtins(Instruction &instruction, const abi::GpuFeatures &offered, abi::GpuFeatures &needed)
      : IRBuilder(&instruction), instruction(instruction), type(instruction.getType()), offered(offered),
        needed(needed) {}

  /// Gives null for an instruction that stays.
  Value *replacement() {
    if (instruction.isAtomic())
      return atomic();
    auto *call = dyn_cast<CallInst>(&instruction);
    const SmallVector<Value *> operands(call ? call->args() : instruction.operands());
    if (const StringRef name = libraryFunctionOf(instruction); !name.empty())
      return builtin("ocl_" + name.str(), type, operands);
    if (instruction.getOpcode() == Instruction::FDiv)
      return roundedExactly(operands, [&](ArrayRef<Value *> wide) { return CreateFDiv(wide[0], wide[1]); });
    if (isa<FreezeInst>(instruction))
      return operands[0];
    if (call && call->getCalledFunction()->getName() == kWarpLanes)
      return CreateBinaryIntrinsic(Intrinsic::umin, subgroupSize(), getInt32(abi::gpu::kMaxWarpLanes));
    if (!isa<IntrinsicInst>(instruction))
      return nullptr;
    return call->getCalledFunction()->isTargetIntrinsic() ? nvvm(call->getIntrinsicID(), operands)
                                                          : arithmetic(call->getIntrinsicID(), operands);
  }

private:
  /// A first operand that is a pointer points to the type of `pointee`.
  CallInst *builtin(const std::string &name, Type *result, ArrayRef<Value *> operands,
                    Type *pointee = nullptr) {
    const auto types = map_to_vector(operands, [](Value *operand) { return operand->getType(); });
    std::string symbol = fmt::format("_Z{}__spirv_{}{}", name.size() + 8, name, types.empty() ? "v" : "");
    for (Type *each : types)
      symbol += each->isPointerTy()
                    ? fmt::format("PU3AS{}{}", each->getPointerAddressSpace(), mangle(pointee))
                    : mangle(each);
    FunctionCallee callee =
        instruction.getModule()->getOrInsertFunction(symbol, FunctionType::get(result, types, false));
    cast<Function>(callee.getCallee())->setCallingConv(CallingConv::SPIR_FUNC);
    CallInst *call = CreateCall(callee, operands);
    call->setCallingConv(CallingConv::SPIR_FUNC);
    return call;
  }

  /// A quotient or a root in f64 rounds to the correct f32.
  Value *roundedExactly(ArrayRef<Value *> operands, function_ref<Value *(ArrayRef<Value *>)> compute) {
    needed.dividesExactly |= type->isFloatTy() && offered.dividesExactly;
    if (!type->isFloatTy() || offered.dividesExactly)
      return nullptr;
    return CreateFPTrunc(
        compute(map_to_vector(operands, [&](Value *narrow) { return CreateFPExt(narrow, getDoubleTy()); })),
        type);
  }

  /// LLVM's back end would take OpenCL's, which drop a NaN.
  Value *extreme(bool isLeast, Value *left, Value *right) {
    return CreateSelect(CreateOr(isLeast ? CreateFCmpOLT(left, right) : CreateFCmpOGT(left, right),
                                 CreateFCmpUNE(left, left)),
                        left, right);
  }

  Value *arithmetic(Intrinsic::ID id, ArrayRef<Value *> operands) {
    switch (id) {
    case Intrinsic::minimum:
    case Intrinsic::maximum:
      return extreme(id == Intrinsic::minimum, operands[0], operands[1]);
    case Intrinsic::fmuladd:
      return builtin("ocl_fma", type, operands);
    case Intrinsic::sqrt:
      return roundedExactly(operands,
                            [&](ArrayRef<Value *> wide) { return CreateUnaryIntrinsic(id, wide[0]); });
    default:
      return nullptr;
    }
  }

  Value *coordinate(const char *name) {
    return CreateTrunc(builtin(name, getInt64Ty(), getInt32(0)), getInt32Ty());
  }
  Value *subgroupLane() { return builtin("BuiltInSubgroupLocalInvocationId", getInt32Ty(), {}); }
  Value *subgroupSize() { return builtin("BuiltInSubgroupMaxSize", getInt32Ty(), {}); }

  /// Of this lane's warp.
  Value *ballot(Value *vote) {
    needed.hasDivergentWarps = true;
    Value *all =
        builtin("GroupNonUniformBallot", FixedVectorType::get(getInt32Ty(), 4), {getInt32(kSubgroup), vote});
    return CreateExtractElement(all, CreateUDiv(subgroupLane(), getInt32(abi::gpu::kMaxWarpLanes)));
  }

  Value *nvvm(Intrinsic::ID id, ArrayRef<Value *> operands) {
    switch (id) {
    case Intrinsic::nvvm_read_ptx_sreg_tid_x:
      return coordinate("BuiltInLocalInvocationId");
    case Intrinsic::nvvm_read_ptx_sreg_ctaid_x:
      return coordinate("BuiltInWorkgroupId");
    case Intrinsic::nvvm_read_ptx_sreg_nctaid_x:
      return coordinate("BuiltInNumWorkgroups");
    case Intrinsic::nvvm_read_ptx_sreg_laneid:
      return CreateURem(subgroupLane(), getInt32(abi::gpu::kMaxWarpLanes));
    case Intrinsic::nvvm_barrier_cta_sync_aligned_all:
      return builtin("ControlBarrier", getVoidTy(),
                     {getInt32(kWorkgroup), getInt32(kWorkgroup), getInt32(kOrdersSharedAndGlobal)});
    case Intrinsic::nvvm_activemask:
      return ballot(getTrue());
    case Intrinsic::nvvm_vote_ballot_sync:
      return ballot(operands[1]);
    case Intrinsic::nvvm_shfl_sync_down_i32: {
      Value *const source = CreateAdd(subgroupLane(), operands[2]);
      return builtin("GroupNonUniformShuffle", type,
                     {getInt32(kSubgroup), operands[1], CreateURem(source, subgroupSize())});
    }
    default:
      throw std::runtime_error("SPIR-V lacks " + Intrinsic::getBaseName(id).str());
    }
  }

  /// All of Mote's are relaxed.
  Value *atomicBuiltin(const std::string &name, Type *held, Type *result, Value *pointer,
                       ArrayRef<Value *> rest) {
    const bool isShared = pointer->getType()->getPointerAddressSpace() == kSharedSpace;
    SmallVector<Value *> operands{pointer, getInt32(isShared ? kWorkgroup : kDevice), getInt32(kRelaxed)};
    append_range(operands, rest);
    return builtin("Atomic" + name, result, operands, held);
  }

  /// Gives what was there.
  Value *compareAndSwap(Value *pointer, Value *expected, Value *desired) {
    Type *held = expected->getType();
    return atomicBuiltin("CompareExchange", held, held, pointer, {getInt32(kRelaxed), desired, expected});
  }

  /// A thread repeats this only when another has got further.
  Value *updateBySwapping(AtomicRMWInst &update) {
    Type *bits = getIntNTy(type->getPrimitiveSizeInBits());
    Value *const first = atomicBuiltin("Load", bits, bits, update.getPointerOperand(), {});
    BasicBlock *const before = GetInsertBlock(), *const after = before->splitBasicBlock(&update);
    BasicBlock *const again = BasicBlock::Create(getContext(), "", before->getParent(), after);
    before->getTerminator()->setSuccessor(0, again);
    SetInsertPoint(again);
    PHINode *const seen = CreatePHI(bits, 2);
    Value *const old = CreateBitCast(seen, type), *const value = update.getValOperand();
    Value *const next = update.getOperation() == AtomicRMWInst::FAdd
                            ? CreateFAdd(old, value)
                            : extreme(update.getOperation() == AtomicRMWInst::FMinimum, old, value);
    Value *const found = compareAndSwap(update.getPointerOperand(), seen, CreateBitCast(next, bits));
    seen->addIncoming(first, before);
    seen->addIncoming(found, again);
    CreateCondBr(CreateICmpEQ(found, seen), after, again);
    return old;
  }

  Value *atomic() {
    if (auto *load = dyn_cast<LoadInst>(&instruction))
      return atomicBuiltin("Load", type, type, load->getPointerOperand(), {});
    if (auto *store = dyn_cast<StoreInst>(&instruction))
      return atomicBuiltin("Store", store->getValueOperand()->getType(), type, store->getPointerOperand(),
                           store->getValueOperand());
    if (auto *swap = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
      Value *const found =
          compareAndSwap(swap->getPointerOperand(), swap->getCompareOperand(), swap->getNewValOperand());
      for (User *user : make_early_inc_range(swap->users())) {
        auto *part = cast<ExtractValueInst>(user);
        part->replaceAllUsesWith(part->getIndices()[0] == 0 ? found
                                                            : CreateICmpEQ(found, swap->getCompareOperand()));
      }
      return PoisonValue::get(type);
    }
    using Op = AtomicRMWInst;
    static const std::map<Op::BinOp, const char *> kNames{
        {Op::Xchg, "Exchange"}, {Op::Add, "IAdd"},    {Op::Sub, "ISub"}, {Op::And, "And"},
        {Op::Or, "Or"},         {Op::Min, "SMin"},    {Op::Max, "SMax"}, {Op::UMin, "UMin"},
        {Op::UMax, "UMax"},     {Op::FAdd, "FAddEXT"}};
    auto &update = cast<Op>(instruction);
    if (update.isFloatingPointOperation()) {
      const auto adds = type->isFloatTy() ? &abi::GpuFeatures::addsF32 : &abi::GpuFeatures::addsF64;
      if (update.getOperation() != Op::FAdd || !(offered.*adds))
        return updateBySwapping(update);
      needed.*adds = true;
    }
    return atomicBuiltin(kNames.at(update.getOperation()), type, type, update.getPointerOperand(),
                         update.getValOperand());
  }

  Instruction &instruction;
  Type *type;
  const abi::GpuFeatures &offered;
  abi::GpuFeatures &needed;
};

} // namespace

void callBuiltins(Function &kernel, const abi::GpuFeatures &offered, abi::GpuFeatures &needed) {
  for (Instruction *instruction : to_vector(make_pointer_range(instructions(kernel))))
    if (Value *replacement = Builtins(*instruction, offered, needed).replacement()) {
      if (!instruction->use_empty())
        instruction->replaceAllUsesWith(replacement);
      instruction->eraseFromParent();
    } else {
      // Drivers differ in which promises they understand.
      instruction->dropPoisonGeneratingAnnotations();
      instruction->dropUnknownNonDebugMetadata();
      if (isa<FPMathOperator>(instruction))
        instruction->copyFastMathFlags(FastMathFlags());
    }
}

} // namespace mote::spirv
