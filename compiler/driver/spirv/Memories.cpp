#include "compiler/driver/spirv/Spirv.h"

#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/Utils/Local.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LowerMemIntrinsics.h"

using namespace llvm;

namespace mote::spirv {
namespace {

/// The variable, argument or shared memory that a pointer points into, or null for global memory.
Value *rootOf(Value *pointer) {
  SmallVector<const Value *> objects;
  getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  erase_if(objects, IsaPred<UndefValue>);
  const auto isRoot = IsaPred<AllocaInst, Argument, GlobalVariable>;
  if (none_of(objects, isRoot))
    return nullptr;
  if (!all_equal(objects))
    throw std::runtime_error("a kernel has a pointer into one of several memories, which SPIR-V cannot say");
  return const_cast<Value *>(objects.front());
}

class Addresses {
public:
  explicit Addresses(Function &kernel)
      : layout(kernel.getDataLayout()), word(Type::getInt64Ty(kernel.getContext())) {}

  void rewrite(Instruction &instruction) {
    IRBuilder<> builder(&instruction);
    if (auto *test = dyn_cast<ICmpInst>(&instruction);
        test && test->getOperand(0)->getType()->isPointerTy()) {
      for (Use &side : test->operands())
        side.set(offsetOf(side));
    } else if (auto *number = dyn_cast<PtrToIntInst>(&instruction)) {
      number->replaceAllUsesWith(builder.CreateTrunc(offsetOf(number->getOperand(0)), number->getType()));
    } else if (auto *store = dyn_cast<StoreInst>(&instruction)) {
      if (store->getValueOperand()->getType()->isPointerTy())
        store->setOperand(0, offsetOf(store->getValueOperand()));
      repoint(store->getOperandUse(1));
    } else if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
      repoint(instruction.getOperandUse(0));
    }
  }

private:
  void repoint(Use &address) {
    Value *const root = rootOf(address), *const offset = offsetOf(address);
    auto *access = cast<Instruction>(address.getUser());
    // What is folded would be shared by accesses of several types.
    address.set(root ? static_cast<Value *>(GetElementPtrInst::Create(
                           Type::getInt8Ty(word->getContext()), root, offset, "", access->getIterator()))
                     : new IntToPtrInst(offset, PointerType::get(word->getContext(), kGlobalSpace), "",
                                        access->getIterator()));
  }

  /// From its root, or for global memory from 0.
  Value *offsetOf(Value *pointer) {
    if (Value *known = offsets.lookup(pointer))
      return known;
    IRBuilder<> builder(word->getContext());
    if (auto *instruction = dyn_cast<Instruction>(pointer))
      builder.SetInsertPoint(instruction);
    Value *offset = builder.getInt64(0);
    if (auto *merge = dyn_cast<PHINode>(pointer)) {
      PHINode *merged = builder.CreatePHI(word, merge->getNumIncomingValues());
      offsets[pointer] = offset = merged;
      for (auto [value, block] : zip(merge->incoming_values(), merge->blocks()))
        merged->addIncoming(offsetOf(value), block);
    } else if (auto *step = dyn_cast<GEPOperator>(pointer)) {
      Value *const start = offsetOf(step->getPointerOperand());
      offset = builder.CreateAdd(start, emitGEPOffset(&builder, layout, step, /*NoAssumptions=*/true));
    } else if (auto *choice = dyn_cast<SelectInst>(pointer)) {
      Value *const chosen = offsetOf(choice->getTrueValue());
      offset = builder.CreateSelect(choice->getCondition(), chosen, offsetOf(choice->getFalseValue()));
    } else if (auto *load = dyn_cast<LoadInst>(pointer)) {
      LoadInst *number = builder.CreateAlignedLoad(word, load->getPointerOperand(), load->getAlign());
      offsets[pointer] = offset = number;
      repoint(number->getOperandUse(0));
    } else if (Operator::getOpcode(pointer) == Instruction::IntToPtr) {
      offset = builder.CreateZExt(cast<Operator>(pointer)->getOperand(0), word);
    } else if (isa<AddrSpaceCastOperator, FreezeInst>(pointer)) {
      offset = offsetOf(cast<User>(pointer)->getOperand(0));
    }
    return offsets[pointer] = offset;
  }

  const DataLayout &layout;
  Type *word;
  DenseMap<Value *, Value *> offsets;
};

void expandBulkMoves(Function &kernel) {
  const TargetTransformInfo costs(kernel.getDataLayout());
  for (Instruction *instruction : to_vector(make_pointer_range(instructions(kernel)))) {
    if (auto *copy = dyn_cast<MemCpyInst>(instruction))
      expandMemCpyAsLoop(copy, costs);
    else if (auto *fill = dyn_cast<MemSetInst>(instruction))
      expandMemSetAsLoop(fill);
    else if (auto *hint = dyn_cast<IntrinsicInst>(instruction);
             !hint || !hint->isAssumeLikeIntrinsic() || !hint->use_empty())
      continue;
    instruction->eraseFromParent();
  }
}

} // namespace

void nameMemories(Module &module) {
  for (Function &kernel : module) {
    if (kernel.isDeclaration())
      continue;
    expandBulkMoves(kernel);
    Addresses addresses(kernel);
    const auto all = to_vector(make_pointer_range(instructions(kernel)));
    for (Instruction *instruction : all)
      addresses.rewrite(*instruction);
  }
}

} // namespace mote::spirv
