// Finds runs of serial code that only sweep dense grids. abi::Loop::isChained says what such a sweep may do.
#include "compiler/analysis/Accesses.h"
#include "compiler/codegen/cpu/CpuFunction.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::codegen {

static bool mayChain(ForCellsOp loop, const Schema &schema) {
  GridOp own = schema.grid(loop.getGridAttr());
  const auto isPlain = [&](Operation *op) {
    // A record lies in other cells' memory.
    if (auto access = dyn_cast<FieldAccess>(op);
        access && schema.field(access.getFieldAttr())->hasAttr(kRecordsAttribute))
      return false;
    return isa<LoadOp, StoreOp, ArrayLoadOp, ArrayStoreOp, scf::IfOp, scf::ForOp, scf::WhileOp, ForCellsOp>(
               op) ||
           (op->getNumRegions() == 0 && isMemoryEffectFree(op));
  };
  const auto staysNear = [&](const LoopAccess &access) {
    if (!access.owner)
      return true;
    GridOp grid = schema.grid(access.owner);
    const auto isZero = [](int64_t offset) { return offset == 0; };
    const bool isInPlace = llvm::all_of(access.low, isZero) && llvm::all_of(access.high, isZero);
    return grid && !grid.isSparse() && grid.hasSameCells(own) &&
           (access.reach == abi::Reach::Kind::Own || access.reach == abi::Reach::Kind::Offsets) &&
           (access.mode == abi::Mode::Read || (access.mode == abi::Mode::Store && isInPlace));
  };
  return !own.isSparse() && loop.getNumResults() == 0 && llvm::all_of(collect<Operation *>(loop), isPlain) &&
         llvm::all_of(accessesOf(loop, schema), staysNear);
}

/// Whether an op of serial code may run while earlier sweeps have yet to.
static bool mayPassSweeps(Operation *op, const Schema &schema) {
  if (auto loop = dyn_cast<ForCellsOp>(op))
    return mayChain(loop, schema);
  if (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op))
    return llvm::all_of(op->getRegions(), [&](Region &region) {
      return llvm::all_of(region.getOps(), [&](Operation &inner) { return mayPassSweeps(&inner, schema); });
    });
  auto copy = dyn_cast<CopyOp>(op);
  return copy ? copy.getSwap() : isGlobalAccess(op) || (op->getNumRegions() == 0 && isMemoryEffectFree(op));
}

void chainSweeps(CpuFunction &f, Block &block) {
  SmallVector<ForCellsOp> sweeps;
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (!op.hasTrait<OpTrait::IsTerminator>() && mayPassSweeps(&op, f.schema)) {
      llvm::append_range(sweeps, collect<ForCellsOp>(&op));
      continue;
    }
    if (sweeps.size() > 1 || (sweeps.size() == 1 && sweeps.front()->getBlock() != &block)) {
      for (ForCellsOp sweep : sweeps) {
        hoistGlobalLoads(sweep);
        f.chained.insert(sweep);
      }
      f.setInsertionPoint(&op);
      f.callService(MOTE_SERVICE(wait), {});
    }
    sweeps.clear();
    if (isa<scf::ForOp, scf::IfOp, scf::WhileOp>(op))
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          chainSweeps(f, inner);
  }
}

} // namespace mote::codegen
