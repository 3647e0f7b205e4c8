#include "compiler/codegen/common/Function.h"

#include "compiler/analysis/Effects.h"
#include "compiler/codegen/common/Lowerings.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mote::codegen {

Function::Function(Block &entry, ProgramState &program, const OutlinedLoop &loop)
    : Emitter(entry.getParentOp()->getLoc(), &entry, entry.begin()), program(program), schema(program.schema),
      memory(program.memory), loop(loop), entryEnd(mark()) {}

std::optional<Values> Function::lowerOp(Operation *op) {
  if (auto read = dyn_cast<LoadOp>(op))
    if (NearOp near = searchThatFinds(read, schema))
      return Values{neighbourRecords[near](program.searches[near].offsets[columnOf(read)],
                                           schema.field(read.getFieldAttr()).getElementType())};
  return llvm::TypeSwitch<Operation *, std::optional<Values>>(op)
      .Case<AbsentOp, ArrayLoadOp, ArrayStoreOp, CheckIndexOp, CheckOp, EmitOp, ExistsOp, LoadDistanceOp,
            LoadFileOp, PickOp, PrintOp, RandomOp, RecordOp, RemoveOp, ResizeOp, SaveFileOp, ToIntOp>(
          [&](auto known) { return lower(*this, known); })
      .Default(std::nullopt);
}

void Function::lowerBlock(Block &block) {
  // A located node tells its users their window, so it is replaced after them.
  SmallVector<std::pair<Operation *, Values>> lowered;
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    setInsertionPoint(op);
    setLoc(op->getLoc());
    if (const std::optional<Values> results = lowerOp(op)) {
      lowered.emplace_back(op, *results);
      if (!isa<LocateOp>(op))
        op->replaceAllUsesWith(*results);
      continue;
    }
    if (op->hasAttr(kColdAttribute))
      op->setOperand(0, unlikely(op->getOperand(0)));
    for (Region &region : op->getRegions())
      for (Block &inner : region)
        lowerBlock(inner);
    if (isa<scf::ForOp, scf::WhileOp>(op))
      finishSerialLoop(op);
  }
  for (auto &[op, results] : lowered) {
    op->replaceAllUsesWith(results);
    op->erase();
  }
}

void Function::bindCaptures(Block &body, Value slots) {
  const auto inBody = [&](OpOperand &use) {
    return body.getParent()->isAncestor(use.getOwner()->getParentRegion());
  };
  for (auto [number, value] : llvm::enumerate(loop.captures))
    Value(value).replaceUsesWithIf(load(value.getType(), slotAt(slots, number)), inBody);
  llvm::SetVector<Value> constants;
  getUsedValuesDefinedAbove(*body.getParent(), constants);
  for (Value value : constants)
    if (matchPattern(value, m_Constant()))
      value.replaceUsesWithIf(clone(*value.getDefiningOp())->getResult(0), inBody);
}

Values Function::placeBody(Block &body, llvm::function_ref<Values()> arguments) {
  Operation *const here = mark();
  lowerBlock(body);
  setInsertionPoint(here);
  for (auto [argument, value] : llvm::zip(body.getArguments(), arguments()))
    argument.replaceAllUsesWith(value);
  const Values yielded = moveBodyBefore(body, here);
  body.getTerminator()->setOperands({});
  setInsertionPointAfter(here);
  return yielded;
}

Value Function::atEntry(llvm::function_ref<Value()> build) {
  const InsertionGuard guard(*this);
  setInsertionPoint(entryEnd);
  return build();
}

Value Function::allocate(int64_t bytes) {
  return atEntry([&]() -> Value {
    return LLVM::AllocaOp::create(*this, pointerType(), getI8Type(), i64(bytes), alignof(abi::Row));
  });
}

Value Function::remember(LookUp kind, int owner, ValueRange operands, Value mask,
                         llvm::function_ref<Value()> build) {
  if (!loop.op)
    return build();
  // A read that was looked up before may have missed the block that a write activates.
  if (kind == LookUp::ActivatedBlock)
    std::erase_if(lookUps, [&](const auto &entry) {
      return std::get<LookUp>(entry.first) == LookUp::Block && std::get<int>(entry.first) == owner;
    });
  std::vector<const void *> values{mask.getAsOpaquePointer()};
  for (const Value operand : operands)
    values.push_back(operand.getAsOpaquePointer());
  Value &found = lookUps[{kind, owner, getInsertionBlock(), values}];
  if (!found)
    found = build();
  return found;
}

} // namespace mote::codegen
