#include "compiler/lowering/gpu/Kernel.h"

using namespace mlir;

namespace mote::lowering {

using ViewKind = abi::GpuView::Kind;

int64_t KernelPlan::viewOffset(size_t position) const {
  size_t offset = sizeof(abi::gpu::Launch) + sizeof(uint64_t) * description.captures;
  for (const abi::GpuView &view : ArrayRef(description.views).take_front(position))
    offset += view.kind == ViewKind::Set      ? sizeof(abi::gpu::SetView)
              : view.kind == ViewKind::Search ? sizeof(abi::gpu::SearchView)
                                              : sizeof(abi::gpu::GridView);
  return static_cast<int64_t>(offset);
}

Kernel::Kernel(func::FuncOp function, Target &target, KernelPlan &plan)
    : Function(function, target), plan(plan), launch(function.getArgument(0)) {
  batch = Batch{.loop = plan.loop, .loopNumber = plan.number};
  // `random` and the totals are lowered as on the CPU, so each thread has a worker. It ends up in registers.
  worker = atEntry([&] {
    const Value own = allocate(sizeof(abi::Worker));
    store(member(launch, getI64Type(), MOTE_GPU_MEMBER(Launch, seed)), at(own, MOTE_MEMBER(Worker, seed)));
    store(allocate(int64_t{2} * plan.loop->getNumResults() * static_cast<int64_t>(sizeof(abi::Row))),
          at(own, MOTE_MEMBER(Worker, partials)));
    return own;
  });
}

Value Kernel::callHelper(StringRef name, ValueRange arguments, Type result) {
  auto helper = cast_or_null<LLVM::LLVMFuncOp>(SymbolTable::lookupSymbolIn(plan.module, name));
  if (!helper) {
    OpBuilder outside = OpBuilder::atBlockBegin(&plan.module->getRegion(0).front());
    helper = LLVM::LLVMFuncOp::create(
        outside, getLoc(), name,
        LLVM::LLVMFunctionType::get(result ? result : LLVM::LLVMVoidType::get(getContext()),
                                    llvm::to_vector(arguments.getTypes())));
  }
  auto call = LLVM::CallOp::create(*this, helper, arguments);
  return result ? call.getResult() : Value();
}

Value Kernel::view(abi::GpuView wanted) {
  std::vector<abi::GpuView> &views = plan.description.views;
  auto found = llvm::find_if(views, [&](const abi::GpuView &view) {
    return view.kind == wanted.kind && view.number == wanted.number;
  });
  if (found == views.end())
    found = views.insert(found, wanted);
  found->written |= wanted.written;
  found->indexed |= wanted.indexed;
  return at(launch, plan.viewOffset(found - views.begin()));
}

Value Kernel::loadAligned(Type type, Value pointer) {
  return fromStored(LLVM::LoadOp::create(*this, storedType(type), pointer, abi::sizeOf(scalarOf(type))),
                    type);
}

void Kernel::storeAligned(Value value, Value pointer) {
  LLVM::StoreOp::create(*this, toStored(value), pointer, abi::sizeOf(scalarOf(value.getType())));
}

void Kernel::combineAtomically(Combiner combiner, Value value, Value pointer) {
  using Op = LLVM::AtomicBinOp;
  static constexpr std::array kForFloats{Op::fadd, Op::fminimum, Op::fmaximum},
      kForIntegers{Op::add, Op::min, Op::max};
  const auto &ops = isa<FloatType>(value.getType()) ? kForFloats : kForIntegers;
  LLVM::AtomicRMWOp::create(*this, ops[static_cast<size_t>(combiner)], pointer, value,
                            LLVM::AtomicOrdering::monotonic);
}

Value Kernel::shuffleDown(Value lanes, Value value, Value distance) {
  const unsigned width = value.getType().getIntOrFloatBitWidth();
  const Type bits = getIntegerType(width);
  const Value moved = callHelper("moteShuffleDown" + std::to_string(width),
                                 {lanes, createOrFold<arith::BitcastOp>(bits, value), distance}, bits);
  return createOrFold<arith::BitcastOp>(value.getType(), moved);
}

void Kernel::stride(Value first, Value end, Value step, llvm::function_ref<void(Value)> body) {
  auto loop = scf::ForOp::create(*this, first, end, step);
  setInsertionPointToStart(loop.getBody());
  body(loop.getInductionVar());
  setInsertionPointAfter(loop);
}

} // namespace mote::lowering
