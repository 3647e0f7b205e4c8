// Describes a parallel loop to the runtime, and calls for it to be run.
#include "compiler/analysis/Accesses.h"
#include "compiler/codegen/common/Lowerings.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

#include <fmt/format.h>

using namespace mlir;

namespace mote::codegen {
namespace {

/// Roughly the scalar ops per element.
int64_t costOf(ParallelLoop loop) {
  constexpr int64_t kGuessedTrips = 30;
  int64_t cost = 0;
  loop.body().walk([&](Operation *op) {
    if (!isCold(op))
      cost += isa<NearOp, scf::ForOp, scf::WhileOp>(op) ? kGuessedTrips * countOps(op)
                                                        : op->getNumOperands() / 2 + 1;
  });
  return cost;
}

abi::Access describe(Function &f, const LoopAccess &access) {
  const auto numbersOf = [&](const Columns &columns) {
    std::vector<int> numbers;
    for (const ColumnAttr column : columns)
      numbers.push_back(f.memory.placeOf(column).column);
    return numbers;
  };
  return {f.memory.ownerOf(access.owner),
          access.mode,
          numbersOf(access.columns),
          {access.reach, ArrayRef(access.low).vec(), ArrayRef(access.high).vec(),
           numbersOf(access.anchorColumns), access.search ? f.program.searches[access.search].number : -1},
          access.inTiles,
          access.op && access.owner && access.reach != abi::Reach::Kind::Own ? traceOf(access.op->getLoc())
                                                                             : abi::Trace()};
}

abi::Loop describe(Function &f, ParallelLoop loop) {
  abi::Loop description{.kind = abi::Loop::Kind::Box, .rank = static_cast<int>(loop.element().size())};
  description.trace = traceOf(loop.getLoc());
  description.kernel = loop->getParentOfType<func::FuncOp>().getName();
  description.function = fmt::format("mote_loop{}_line{}", f.memory.description.loops.size(),
                                     description.trace.empty() ? 0 : description.trace.front().line);
  description.cost = costOf(loop);
  for (const LoopAccess &access : accessesOf(loop, f.schema))
    description.accesses.push_back(describe(f, access));
  for (const StringRef remark : getRemarks(loop))
    description.remarks.push_back(remark.str());
  for (auto [type, combiner] : llvm::zip(loop->getResultTypes(), getCombiners(loop)))
    description.totals.push_back({scalarOf(type), static_cast<abi::Combiner>(combiner)});
  if (auto cells = dyn_cast<ForCellsOp>(*loop)) {
    description.kind = abi::Loop::Kind::Cells;
    description.owner = f.memory.ownerOf(cells.getGridAttr()).number;
  } else if (auto particles = dyn_cast<ForParticlesOp>(*loop)) {
    description.kind = abi::Loop::Kind::Particles;
    description.owner = f.memory.ownerOf(particles.getSetAttr()).number;
    if (particles.getFamily()) {
      description.family = static_cast<int>(*particles.getFamily());
      description.keyFunction = description.function + "_key";
    }
  }
  return description;
}

Value packSlots(Function &f, ValueRange values) {
  const Value slots = f.allocate(abi::kSlotBytes * std::ssize(values));
  for (auto [number, value] : llvm::enumerate(values))
    f.store(value, f.slotAt(slots, number));
  return slots;
}

Value packBox(Function &f, ParallelLoop loop) {
  Values bounds(size_t{2} * abi::kMaxRank, f.i64(0));
  if (auto box = dyn_cast<ForBoxOp>(*loop))
    for (auto [axis, low, high] : llvm::enumerate(box.getLow(), box.getHigh())) {
      bounds[axis] = f.resize(low, 64);
      bounds[abi::kMaxRank + axis] = f.resize(high, 64);
    }
  return packSlots(f, bounds);
}

} // namespace

Values lower(HostFunction &f, ParallelLoop loop) {
  const auto number = static_cast<int>(f.memory.description.loops.size());
  for (const NearOp near : collect<NearOp>(loop))
    prepareSearch(f, near, number);
  f.memory.description.loops.push_back(describe(f, loop));

  llvm::SetVector<Value> captures;
  getUsedValuesDefinedAbove(loop->getRegions(), captures);
  captures.remove_if([](Value value) { return matchPattern(value, m_Constant()); });
  f.outline({loop, number, captures.getArrayRef()});

  const Value totals = f.allocate(abi::kSlotBytes * loop->getNumResults());
  f.callService(MOTE_SERVICE(runLoop),
                {f.i32(number), packSlots(f, captures.getArrayRef()), packBox(f, loop), totals});
  return llvm::map_to_vector(loop->getResults(), [&](OpResult total) {
    return f.load(total.getType(), f.slotAt(totals, total.getResultNumber()));
  });
}

} // namespace mote::codegen
