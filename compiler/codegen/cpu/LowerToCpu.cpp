#include "compiler/analysis/Effects.h"
#include "compiler/codegen/common/Passes.h"
#include "compiler/codegen/cpu/Addresses.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mote::codegen {

#define GEN_PASS_DEF_LOWERTOCPU
#include "compiler/codegen/common/Passes.h.inc"

static Values lower(CpuFunction &f, AliveOp op) {
  const Value failed =
      f.compare(IntTest::ne, f.load(f.getI64Type(), f.at(f.worker, MOTE_MEMBER(Worker, failed))), 0);
  const auto ask = [&] {
    const Value element = f.packRows(f.elementRows(), f.batch->lanes);
    return Values{f.fromBits(
        f.callService(MOTE_SERVICE(alive), {f.i32(phaseOf(op)), element}, f.getI32Type()), f.batch->lanes)};
  };
  return f.choose(f.unlikely(failed), ask, [&] { return Values{f.integer(op.getType(), 1)}; });
}

static Values lower(CpuFunction &f, ReduceOp op) {
  const Value partial = f.partials[op.getTotal()];
  addToTotal(f, partial, f.row(partial, 1), op.getCombiner(), op.getValue(), op.getMask());
  return {};
}

static Values swap(CpuFunction &f, CopyOp op) {
  const ColumnPlace source = f.memory.placeOf(op.getSourceAttr(), 0);
  f.callService(MOTE_SERVICE(swap), {f.i32(source.owner.number), f.i32(source.column),
                                     f.i32(f.memory.placeOf(op.getTargetAttr(), 0).column),
                                     f.i32(f.schema.field(op.getSourceAttr()).getEntryCount())});
  return {};
}

/// `fmod` is a call for each lane. A value that has just left its period needs one exact subtraction at most.
static Values lower(CpuFunction &f, arith::RemFOp op) {
  const Value size = math::AbsFOp::create(f, op.getLhs()), period = math::AbsFOp::create(f, op.getRhs());
  const Value rest =
      f.select(f.compare(FloatTest::OLT, size, period), size, f.binary<arith::SubFOp>(size, period));
  const Value isFar = f.compare(FloatTest::UGE, size, f.binary<arith::AddFOp>(period, period));
  return f.choose(
      f.unlikely(f.any(isFar)), [&] { return Values{arith::RemFOp::create(f, op.getLhs(), op.getRhs())}; },
      [&] { return Values{math::CopySignOp::create(f, rest, op.getLhs())}; });
}

std::optional<Values> CpuFunction::lowerOp(Operation *op) {
  if (auto copy = dyn_cast<CopyOp>(op); copy && copy.getSwap())
    return swap(*this, copy);
  if (auto check = dyn_cast<CheckIndexOp>(op))
    if (const Value mayFail = blockMayFail(*this, check)) {
      rarely(mayFail, [&] { lower(*this, check); });
      return Values{};
    }
  if (auto access = dyn_cast<FieldAccess>(op);
      access && (access.getIndices().empty() || (isa<LoadOp>(op) && searchThatFinds(access, schema))))
    return HostFunction::lowerOp(op);
  if (auto access = dyn_cast<FieldAccess>(op); access && isForRanks)
    return accessThroughRuntime(*this, access);
  if (auto nth = dyn_cast<NthOp>(op); nth && batch && schema.set(nth.getOwnerAttr()))
    return lowerNthParticle(*this, nth);
  return llvm::TypeSwitch<Operation *, std::optional<Values>>(op)
      .Case<AccumulateOp, AliveOp, GatherOp, LoadOp, LocateOp, PickOp, ReduceOp, ScatterOp, StoreOp,
            TileAddOp, TileLoadOp, arith::RemFOp>([&](auto known) { return lower(*this, known); })
      .Default([&](Operation *other) { return HostFunction::lowerOp(other); });
}

/// The batch's ids are read here, so that a loop that only needs them to fail never touches them.
Values CpuFunction::elementRows() {
  if (!batch)
    return {};
  Values element = batch->indices;
  if (auto particles = dyn_cast<ForParticlesOp>(*loop.op))
    element = {loadFrom(*this, ownParticle(*this, memory.idPlace(memory.ownerOf(particles.getSetAttr()))),
                        withLanes(schema.set(particles.getSetAttr()).getIdType(), batch->lanes),
                        batch->mask)};
  return llvm::map_to_vector(element, [&](Value index) { return resize(index, 64); });
}

std::pair<Value, int64_t> CpuFunction::placeInView(abi::OwnerId grid, int64_t member) {
  return {workerMember(pointerType(), MOTE_MEMBER(Worker, grids)),
          grid.number * static_cast<int64_t>(sizeof(abi::GridView)) + member};
}

Value CpuFunction::gridPointer(abi::OwnerId grid, int64_t member) {
  const auto [views, offset] = placeInView(grid, member);
  // Resizing a grid moves it.
  return memory.description.grids[grid.number].isResizable() ? loadSteady(pointerType(), views, offset)
                                                             : loadAtEntry(pointerType(), views, offset);
}

namespace {

struct LowerToCpu : impl::LowerToCpuBase<LowerToCpu> {
  using Base::Base;

  void runOnOperation() override {
    const auto lowerKernel = [&](func::FuncOp kernel, ProgramState &program) {
      CpuFunction serial(kernel, program);
      serial.isForRanks = forRanks;
      codegen::findFixedTargets(serial, kernel);
      if (chainSweeps)
        codegen::chainSweeps(serial, kernel.front());
      serial.lowerBlock(kernel.front());
    };
    if (failed(lowerProgram(getOperation(), lanes, strictMath, lowerKernel)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mote::codegen
