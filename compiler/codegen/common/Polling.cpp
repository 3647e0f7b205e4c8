// Lets the host interrupt a serial loop, in serial code or inside a parallel loop. One count serves all of a
// function's loops, so that nested short ones add up.
#include "compiler/analysis/Indices.h"
#include "compiler/codegen/common/Lowerings.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace mote::codegen {
namespace {

constexpr int64_t kTripsPerPoll = 4096;
/// A poll's worth of such steps still fits in 32 bits.
constexpr int64_t kLargestStep = 1 << 16;

int64_t knownTrips(Operation *op);

/// How often the innermost body runs per trip of this op, up to just past a poll's worth.
int64_t knownTripsInside(Operation *op) {
  int64_t trips = 1;
  for (Region &region : op->getRegions())
    for (Operation &child : region.getOps())
      trips = std::max(trips, knownTrips(&child));
  return trips;
}

/// A loop whose trips are not known counts as one, since it polls for itself.
int64_t knownTrips(Operation *op) {
  constexpr int64_t kMany = kTripsPerPoll + 1;
  auto counted = dyn_cast<scf::ForOp>(op);
  const std::optional<Trips> trips = counted ? constantTrips(counted) : std::nullopt;
  return std::min(knownTripsInside(op) * (trips ? std::min(trips->count, kMany) : 1), kMany);
}

void countTrips(HostFunction &f, Value trips) {
  if (!f.tripsUntilPoll)
    f.tripsUntilPoll = f.atEntry([&] {
      const Value count = f.allocate(sizeof(int64_t));
      f.store(f.i64(kTripsPerPoll), count);
      return count;
    });
  const Value left = f.subtract(f.load(f.getI64Type(), f.tripsUntilPoll), trips);
  f.store(left, f.tripsUntilPoll);
  f.rarely(f.compare(IntTest::sle, left, 0), [&] {
    f.callService(MOTE_SERVICE(poll), {});
    f.store(f.i64(kTripsPerPoll), f.tripsUntilPoll);
  });
}

/// Runs the loop a stretch at a time and counts in between. A call in its body would keep LLVM from unrolling
/// it, which costs a tight one 15%.
void pollBetweenStretches(HostFunction &f, scf::ForOp loop, int64_t step) {
  const int64_t tripsInside = knownTripsInside(loop);
  const int64_t longest = step * std::max<int64_t>(kTripsPerPoll / tripsInside, 1);
  const Value end = loop.getUpperBound();
  Values carried{loop.getLowerBound()};
  llvm::append_range(carried, loop.getInitArgs());
  f.setInsertionPoint(loop);
  auto stretches = scf::WhileOp::create(f, ValueRange(carried).getTypes(), carried, nullptr, nullptr);
  loop->replaceAllUsesWith(stretches.getResults().drop_front());

  f.setInsertionPointToEnd(stretches.getBeforeBody());
  scf::ConditionOp::create(f, f.compare(IntTest::slt, stretches.getBeforeArguments().front(), end),
                           stretches.getBeforeArguments());

  f.setInsertionPointToEnd(stretches.getAfterBody());
  const Value start = stretches.getAfterArguments().front();
  // The distance to the end may not fit a signed number.
  const Value length = f.binary<arith::MinUIOp>(f.subtract(end, start), longest);
  Values next{f.add(start, length)};
  loop->moveBefore(f.getInsertionBlock(), f.getInsertionPoint());
  loop.setLowerBound(start);
  loop.setUpperBound(next.front());
  loop.getInitArgsMutable().assign(stretches.getAfterArguments().drop_front());
  countTrips(f, f.multiply(f.divide(f.add(f.resize(length, 64), step - 1), step), tripsInside));
  llvm::append_range(next, loop.getResults());
  scf::YieldOp::create(f, next);
}

} // namespace

void pollIfLong(HostFunction &f, Operation *loop) {
  const OpBuilder::InsertionGuard guard(f);
  if (auto counted = dyn_cast<scf::ForOp>(loop)) {
    if (constantTrips(counted) && knownTrips(loop) <= kTripsPerPoll)
      return;
    const int64_t step = getConstantIntValue(counted.getStep()).value_or(0);
    const Type type = counted.getStep().getType();
    if (step >= 1 && step <= kLargestStep && !counted.getUnsignedCmp() &&
        (type.isInteger(32) || type.isInteger(64)))
      return pollBetweenStretches(f, counted, step);
  }
  f.setInsertionPointToStart(&loop->getRegion(0).front());
  countTrips(f, f.i64(knownTripsInside(loop)));
}

} // namespace mote::codegen
