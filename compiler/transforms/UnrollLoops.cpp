#include "compiler/analysis/Indices.h"
#include "compiler/dialect/Schema.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_UNROLLLOOPS
#include "compiler/transforms/Passes.h.inc"

namespace {

constexpr int64_t kMaxTrips = 32;
/// The ops that a loop may grow to. A cubic stencil in 3-D has 64 nodes of some 50 ops.
constexpr int64_t kParallelBudget = 4000;
/// Serial code takes little of a run's time, so it gets little of the compiler's.
constexpr int64_t kSerialBudget = 200;
/// The ops that one run may add to the whole program, where each of many short nests could grow a
/// hundredfold. A cubic stencil in 3-D with four materials takes under 5000.
constexpr int64_t kProgramBudget = 16'000;
/// Past that budget, loops over a tensor's axes are still unrolled, so that a large solver has no cliff.
constexpr int64_t kAlwaysAffordable = 200;
/// Loops over the axes may hold parallel loops, whose tensor indices unrolling makes constant.
constexpr int64_t kMaxTripsAroundParallelLoop = 4;

/// An op on a tile becomes code for each lane.
int64_t sizeOf(scf::ForOp loop) {
  constexpr int64_t kOpsPerTileOp = 60;
  return countOps(loop) +
         kOpsPerTileOp * (std::ssize(collect<TileLoadOp>(loop)) + std::ssize(collect<TileAddOp>(loop)));
}

bool isWorthUnrolling(scf::ForOp loop, int64_t trips) {
  if (trips > kMaxTrips || isCold(loop))
    return false;
  const int64_t size = trips * sizeOf(loop);
  if (loop->getParentOfType<ParallelLoop>())
    return size <= kParallelBudget;
  if (collect<ParallelLoop>(loop).empty())
    return size <= kSerialBudget;
  const auto picks = [](Operation *user) {
    return isa<PickOp, arith::CmpIOp>(user) && user->getParentOfType<ParallelLoop>();
  };
  return trips <= kMaxTripsAroundParallelLoop && size <= kParallelBudget &&
         llvm::any_of(loop.getInductionVar().getUsers(), picks);
}

void unroll(scf::ForOp loop, const Trips &trips) {
  OpBuilder builder(loop);
  SmallVector<Value> carried = loop.getInitArgs();
  for (int64_t trip = 0; trip < trips.count; ++trip) {
    IRMapping mapping;
    const Value variable = loop.getInductionVar();
    mapping.map(variable,
                arith::ConstantIntOp::create(builder, loop.getLoc(), variable.getType(), trips.at(trip)));
    mapping.map(loop.getRegionIterArgs(), carried);
    for (Operation &op : loop.getBody()->without_terminator()) {
      // Folding at once keeps the enclosing loop within its budget.
      Operation *copy = builder.clone(op, mapping);
      SmallVector<Value> folded;
      if (copy->getNumRegions() == 0 && succeeded(builder.tryFold(copy, folded)) && !folded.empty()) {
        mapping.map(op.getResults(), folded);
        copy->erase();
      }
    }
    for (auto [value, yielded] : llvm::zip(carried, loop.getYieldedValues()))
      value = mapping.lookupOrDefault(yielded);
  }
  loop.replaceAllUsesWith(carried);
  loop.erase();
}

struct UnrollLoops : impl::UnrollLoopsBase<UnrollLoops> {
  using Base::Base;

  void runOnOperation() override {
    const auto kept = keepStencils ? findStencilLoops(getOperation()) : llvm::DenseSet<Operation *>();
    int64_t added = 0;
    for (const scf::ForOp loop : collect<scf::ForOp>(getOperation())) {
      const auto trips = constantTrips(loop);
      if (!trips || kept.contains(loop) || !isWorthUnrolling(loop, trips->count))
        continue;
      const int64_t growth = (trips->count - 1) * sizeOf(loop);
      if (added + growth > kProgramBudget && growth > kAlwaysAffordable)
        continue;
      added += growth;
      unroll(loop, *trips);
    }
  }
};

} // namespace
} // namespace mote::transforms
