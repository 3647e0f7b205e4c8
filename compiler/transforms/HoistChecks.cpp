#include "compiler/analysis/Indices.h"
#include "compiler/analysis/Slices.h"
#include "compiler/dialect/Schema.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_HOISTCHECKS
#include "compiler/transforms/Passes.h.inc"

namespace {

/// The checks of one axis pass if `anchor + low` and `anchor + high` are both legal.
struct RangeTest {
  SplitIndex index;
  GridOp grid;
  size_t axis;
};

/// Gives nothing unless the nest's only effects that could show their order are checks that tests can cover.
std::optional<SmallVector<RangeTest>> planTests(scf::ForOp nest, const Schema &schema) {
  Indices indices;
  SmallVector<RangeTest> tests;
  const auto cover = [&](CheckIndexOp check) {
    GridOp grid = schema.grid(check.getOwnerAttr());
    for (auto [axis, value] : llvm::enumerate(check.getIndices())) {
      SplitIndex index = indices.split(value);
      if (!grid ||
          llvm::any_of(index.anchor, [&](const Term &term) { return isDefinedIn(term.value, nest); }))
        return false;
      tests.push_back({std::move(index), grid, axis});
    }
    return true;
  };
  const WalkResult result = nest.walk([&](Operation *op) {
    auto check = dyn_cast<CheckIndexOp>(op);
    const bool harmless = check ? cover(check)
                                : isa<LoadOp, AccumulateOp, ReduceOp, scf::IfOp>(op) ||
                                      (isa<scf::ForOp>(op) && constantTrips(cast<scf::ForOp>(op))) ||
                                      (op->getNumRegions() == 0 && isMemoryEffectFree(op));
    return harmless ? WalkResult::advance() : WalkResult::interrupt();
  });
  return result.wasInterrupted() || tests.empty() ? std::nullopt : std::optional(std::move(tests));
}

/// Whether a check or a branch may depend on a value that a loop carries.
bool isSteeredByCarried(Operation *nest) {
  llvm::SetVector<Value> steering;
  nest->walk([&](Operation *op) {
    if (isa<CheckIndexOp, scf::IfOp>(op))
      steering.insert_range(op->getOperands());
  });
  for (size_t next = 0; next < steering.size(); ++next) {
    Operation *op = steering[next].getDefiningOp();
    if (!isDefinedIn(steering[next], nest) || constantLoopOf(steering[next]))
      continue;
    if (!op || op->getNumRegions() > 0)
      return true;
    steering.insert_range(op->getOperands());
  }
  return false;
}

/// Leaves a nest only what finds its first failure. What it need not read, no rank has to fetch for it.
void stripToChecks(Operation *nest) {
  const bool needsCarried = isSteeredByCarried(nest);
  nest->walk([&](Operation *op) {
    if (isa<AccumulateOp, ReduceOp>(op))
      op->erase();
    else if (auto loop = dyn_cast<scf::ForOp>(op); loop && !needsCarried)
      loop.getBody()->getTerminator()->setOperands(loop.getRegionIterArgs());
  });
}

void applyTests(scf::ForOp nest, ArrayRef<RangeTest> tests) {
  OpBuilder builder(nest);
  const Location loc = nest.getLoc();
  Value outside = arith::ConstantIntOp::create(builder, loc, 0, 1);
  for (auto [index, grid, axis] : tests) {
    // One unsigned comparison tests both ends.
    Value fromFirst, places;
    if (const auto legal = grid.getLegalRange(axis)) {
      fromFirst = buildSum(builder, loc, index.anchor, index.low - legal->first);
      places = buildSum(builder, loc, {},
                        std::max<int64_t>(legal->second - legal->first + 1 - (index.high - index.low), 0));
    } else {
      const auto narrow = [&](Value wide) -> Value {
        return arith::TruncIOp::create(builder, loc, builder.getI32Type(), wide);
      };
      const auto [origin, size] = buildAxis(builder, loc, grid, axis);
      fromFirst = arith::SubIOp::create(builder, loc, buildSum(builder, loc, index.anchor, index.low),
                                        narrow(origin));
      places = arith::MaxSIOp::create(builder, loc,
                                      buildSum(builder, loc, {{narrow(size)}}, index.low - index.high),
                                      buildSum(builder, loc, {}, 0));
    }
    const Value fails = arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::uge, fromFirst, places);
    outside = builder.createOrFold<arith::OrIOp>(loc, fails, outside);
  }
  auto cold = scf::IfOp::create(builder, loc, outside);
  cold->setAttr(kColdAttribute, builder.getUnitAttr());
  stripToChecks(cold.getThenBodyBuilder().clone(*nest));
  nest.walk([](CheckIndexOp check) { check.erase(); });
}

struct HoistChecks : impl::HoistChecksBase<HoistChecks> {
  void runOnOperation() override {
    const Schema schema(getOperation());
    // Outer loops come first; once one is done, those inside it have no checks left.
    const auto loops = collect<scf::ForOp>(getOperation());
    for (const scf::ForOp nest : llvm::reverse(loops))
      if (nest->getParentOfType<ForParticlesOp>() && !isCold(nest))
        if (const auto tests = planTests(nest, schema))
          applyTests(nest, *tests);
  }
};

} // namespace
} // namespace mote::transforms
