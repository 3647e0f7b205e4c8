#include "compiler/driver/spirv/Spirv.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace mote::spirv {
namespace {

bool isOdd(Type *type) {
  return type->isIntegerTy() && !is_contained({1U, 8U, 16U, 32U, 64U}, type->getIntegerBitWidth());
}

/// SPIR-V's bool is no integer, and has only logic.
bool needsWidening(Instruction &instruction) {
  const auto isBool = [](Value *value) { return value->getType()->isIntegerTy(1); };
  if (isOdd(instruction.getType()) ||
      any_of(instruction.operands(), [](Value *value) { return isOdd(value->getType()); }))
    return true;
  if (isa<CastInst>(instruction) && isBool(&instruction))
    return true;
  return isa<CastInst, ICmpInst, BinaryOperator>(instruction) && !instruction.isBitwiseLogicOp() &&
         isBool(instruction.getOperand(0));
}

/// Works in 64 bits, and keeps each odd integer extended with zeros.
class Widener : IRBuilder<> {
public:
  using IRBuilder::IRBuilder;

  void run(Function &kernel) {
    SmallVector<Instruction *> all;
    for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&kernel))
      append_range(all, make_pointer_range(make_filter_range(*block, needsWidening)));
    for (Instruction *instruction : all) {
      SetInsertPoint(instruction);
      Value *const result = compute(*instruction);
      if (isOdd(instruction->getType()))
        widened[instruction] = result;
      else
        instruction->replaceAllUsesWith(result);
    }
    for (Instruction *instruction : all)
      if (auto *merge = dyn_cast<PHINode>(instruction))
        for (auto [value, block] : zip(merge->incoming_values(), merge->blocks()))
          cast<PHINode>(widened[merge])->addIncoming(extend(value, /*isSigned=*/false), block);
  }

private:
  Value *extend(Value *value, bool isSigned) {
    const unsigned width = value->getType()->getIntegerBitWidth();
    if (width == 1)
      return CreateSelect(value, getInt64(isSigned ? -1 : 1), getInt64(0));
    Value *const known = widened.lookup(value);
    if (!known)
      return CreateIntCast(value, getInt64Ty(), isSigned);
    return isSigned ? CreateAShr(CreateShl(known, 64 - width), 64 - width) : known;
  }

  Value *narrow(Value *wide, Type *type) {
    if (!isOdd(type) && !type->isIntegerTy(1))
      return CreateTrunc(wide, type);
    Value *const kept = CreateAnd(wide, maxUIntN(type->getIntegerBitWidth()));
    return isOdd(type) ? kept : CreateICmpNE(kept, getInt64(0));
  }

  Value *compute(Instruction &instruction) {
    using Op = Instruction;
    Type *const type = instruction.getType();
    const unsigned opcode = instruction.getOpcode();
    auto *test = dyn_cast<ICmpInst>(&instruction);
    const bool isSigned = test ? test->isSigned()
                               : is_contained({Op::SExt, Op::SIToFP}, opcode) ||
                                     is_contained({Op::SDiv, Op::SRem, Op::AShr}, opcode);
    const auto operand = [&](unsigned number) { return extend(instruction.getOperand(number), isSigned); };
    if (type->getScalarSizeInBits() <= 64) {
      if (isa<PHINode>(instruction))
        return CreatePHI(getInt64Ty(), instruction.getNumOperands());
      if (isa<TruncInst, ZExtInst, SExtInst, FreezeInst>(instruction))
        return narrow(operand(0), type);
      if (isa<SIToFPInst, UIToFPInst>(instruction))
        return CreateCast(Op::CastOps(opcode), operand(0), type);
      if (isa<SelectInst>(instruction)) {
        Value *const chosen = operand(1);
        return CreateSelect(instruction.getOperand(0), chosen, operand(2));
      }
      if (test || isa<BinaryOperator>(instruction)) {
        Value *const left = operand(0), *const right = operand(1);
        return test ? CreateICmp(test->getPredicate(), left, right)
                    : narrow(CreateBinOp(Op::BinaryOps(opcode), left, right), type);
      }
    }
    throw std::runtime_error(std::string("SPIR-V has no integers of the width of a `") +
                             instruction.getOpcodeName() + "` in this program");
  }

  DenseMap<Value *, Value *> widened;
};

} // namespace

void widenIntegers(Function &kernel) { Widener(kernel.getContext()).run(kernel); }

} // namespace mote::spirv
