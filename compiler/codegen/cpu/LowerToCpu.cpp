#include "compiler/analysis/Effects.h"
#include "compiler/codegen/common/Passes.h"
#include "compiler/codegen/cpu/Addresses.h"
#include "compiler/transforms/Utilities.h"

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
  const Value partial =
      f.row(f.workerMember(f.pointerType(), MOTE_MEMBER(Worker, partials)), int64_t{2} * op.getTotal());
  addToTotal(f, partial, f.row(partial, 1), op.getCombiner(), op.getValue(), op.getMask());
  return {};
}

std::optional<Values> CpuFunction::lowerOp(Operation *op) {
  if (auto access = dyn_cast<FieldAccess>(op);
      access && (access.getIndices().empty() || (isa<LoadOp>(op) && searchThatFinds(access, schema))))
    return HostFunction::lowerOp(op);
  if (auto nth = dyn_cast<NthOp>(op); nth && batch && schema.set(nth.getOwnerAttr()))
    return lowerNthParticle(*this, nth);
  return llvm::TypeSwitch<Operation *, std::optional<Values>>(op)
      .Case<AccumulateOp, AliveOp, GatherOp, LoadOp, LocateOp, ReduceOp, ScatterOp, StoreOp, TileAddOp,
            TileLoadOp>([&](auto known) { return lower(*this, known); })
      .Default([&](Operation *other) { return HostFunction::lowerOp(other); });
}

/// The batch's ids are read here, so that a loop that only needs them to fail never touches them.
Values CpuFunction::elementRows() {
  if (!batch)
    return {};
  Values element = batch->indices;
  if (auto particles = dyn_cast<ForParticlesOp>(*loop.op))
    element = {loadFrom(*this, ownParticle(*this, memory.idPlace(memory.ownerOf(particles.getSetAttr()))),
                        withLanes(getI32Type(), batch->lanes), batch->mask)};
  return llvm::map_to_vector(element, [&](Value index) { return resize(index, 64); });
}

Value CpuFunction::batchOfSearch(NearOp op) {
  // A list can be kept under the batch's position only if the batch asks once.
  Operation *outer = op->getParentOp();
  while (isa<scf::IfOp>(outer))
    outer = outer->getParentOp();
  return isa<ParallelLoop>(outer) && batch->slots && batch->lanes > 1 ? batch->position : i64(-1);
}

Value CpuFunction::gridView(abi::OwnerId grid) {
  const Value grids = workerMember(pointerType(), MOTE_MEMBER(Worker, grids));
  return atEntry([&] { return at(grids, grid.number * static_cast<int64_t>(sizeof(abi::GridView))); });
}

namespace {

struct LowerToCpu : impl::LowerToCpuBase<LowerToCpu> {
  using Base::Base;

  void runOnOperation() override {
    const auto lowerKernel = [](func::FuncOp kernel, ProgramState &program) {
      CpuFunction(kernel, program).lowerBlock(kernel.front());
    };
    if (failed(lowerProgram(getOperation(), lanes, strictMath, lowerKernel)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mote::codegen
