#include "compiler/codegen/gpu/Lowerings.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mote::codegen {

using ViewKind = abi::GpuView::Kind;

int64_t KernelPlan::viewOffset(size_t position) const {
  size_t offset = sizeof(abi::gpu::Launch) + sizeof(uint64_t) * description.captures;
  for (const abi::GpuView &view : ArrayRef(description.views).take_front(position))
    offset += view.kind == ViewKind::Set      ? sizeof(abi::gpu::SetView)
              : view.kind == ViewKind::Search ? sizeof(abi::gpu::SearchView)
              : view.kind == ViewKind::Extent ? sizeof(abi::Extent)
                                              : sizeof(abi::gpu::GridView);
  return static_cast<int64_t>(offset);
}

DeviceFunction::DeviceFunction(Block &entry, ProgramState &program, KernelPlan &plan)
    : Function(entry, program, plan.loop), plan(plan), launch(entry.getArgument(0)) {}

std::optional<Values> DeviceFunction::lowerOp(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op)) {
    addToTotal(reduce.getTotal(), reduce.getCombiner(), reduce.getValue());
    return Values{};
  }
  if (auto total = dyn_cast<KeptTotalOp>(op))
    return Values{atEntry([&] {
      return loadAligned(total.getType(), at(member(launch, pointerType(), MOTE_GPU_MEMBER(Launch, status)),
                                             int64_t(sizeof(abi::gpu::Status) +
                                                     total.getSlot() * sizeof(abi::gpu::KeptTotal))));
    })};
  auto read = dyn_cast<LoadOp>(op);
  auto exists = dyn_cast<ExistsOp>(op);
  if ((read && searchThatFinds(read, schema)) ||
      (exists && !memory.isSparse(memory.ownerOf(exists.getOwnerAttr()))))
    return Function::lowerOp(op);
  return llvm::TypeSwitch<Operation *, std::optional<Values>>(op)
      .Case<AccumulateOp, AliveOp, ExistsOp, GatherOp, LoadOp, LocateOp, NearOp, NthOp, ScatterOp, StoreOp,
            TileAddOp, TileLoadOp>([&](auto known) { return lower(*this, known); })
      .Default([&](Operation *other) { return Function::lowerOp(other); });
}

Value DeviceFunction::seed() {
  return atEntry([&] { return member(launch, getI64Type(), MOTE_GPU_MEMBER(Launch, seed)); });
}

Value DeviceFunction::loadExtent(const abi::Grid &grid, int64_t offset) {
  return member(view({ViewKind::Extent, int(&grid - memory.description.grids.data())}), getI64Type(), offset);
}

void DeviceFunction::addToTotal(size_t total, Combiner combiner, Value value) {
  codegen::addToTotal(*this, totals[total], at(totals[total], MOTE_GPU_MEMBER(PartialTotal, error)), combiner,
                      value, nullptr);
}

Value DeviceFunction::callHelper(StringRef name, ValueRange arguments, Type result) {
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

Value DeviceFunction::view(abi::GpuView wanted) {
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

Value DeviceFunction::loadAligned(Type type, Value pointer) {
  return fromStored(LLVM::LoadOp::create(*this, storedType(type), pointer, abi::sizeOf(scalarOf(type))),
                    type);
}

void DeviceFunction::storeAligned(Value value, Value pointer) {
  LLVM::StoreOp::create(*this, toStored(value), pointer, abi::sizeOf(scalarOf(value.getType())));
}

void DeviceFunction::combineAtomically(Combiner combiner, Value value, Value pointer) {
  using Op = LLVM::AtomicBinOp;
  static constexpr std::array kForFloats{Op::fadd, Op::fminimum, Op::fmaximum};
  static constexpr std::array kForIntegers{Op::add, Op::min, Op::max, Op::_or, Op::_and};
  const auto number = static_cast<size_t>(combiner);
  LLVM::AtomicRMWOp::create(*this,
                            isa<FloatType>(value.getType()) ? kForFloats[number] : kForIntegers[number],
                            pointer, toStored(value), LLVM::AtomicOrdering::monotonic);
}

Value DeviceFunction::loadAtomically(Type type, Value pointer) {
  auto read = LLVM::LoadOp::create(*this, type, pointer, abi::sizeOf(scalarOf(type)));
  read.setOrdering(LLVM::AtomicOrdering::monotonic);
  return read;
}

void DeviceFunction::storeAtomically(Value value, Value pointer) {
  LLVM::StoreOp::create(*this, value, pointer, abi::sizeOf(scalarOf(value.getType())))
      .setOrdering(LLVM::AtomicOrdering::monotonic);
}

Value DeviceFunction::sharedMemory(int64_t byteOffset) {
  const Value start = LLVM::AddressOfOp::create(
      *this, LLVM::LLVMPointerType::get(getContext(), kSharedAddressSpace), abi::gpu::kSharedSymbol);
  return at(LLVM::AddrSpaceCastOp::create(*this, pointerType(), start), byteOffset);
}

Value DeviceFunction::shuffleDown(Value lanes, Value value, Value distance) {
  const unsigned width = value.getType().getIntOrFloatBitWidth();
  const Type bits = getIntegerType(width);
  const Value moved = callHelper("moteShuffleDown" + std::to_string(width),
                                 {lanes, createOrFold<arith::BitcastOp>(bits, value), distance}, bits);
  return createOrFold<arith::BitcastOp>(value.getType(), moved);
}

void DeviceFunction::stride(Value first, Value end, Value step, llvm::function_ref<void(Value)> body) {
  auto loop = scf::ForOp::create(*this, first, end, step);
  setInsertionPointToStart(loop.getBody());
  body(loop.getInductionVar());
  setInsertionPointAfter(loop);
}

} // namespace mote::codegen
