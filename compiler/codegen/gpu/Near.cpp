// Each thread walks the search's tree on its own, and tests the particles of every leaf that is in range.
#include "compiler/codegen/gpu/Lowerings.h"

using namespace mlir;

namespace mote::codegen {

/// Fills an abi::gpu::Query.
static Value packQuery(DeviceFunction &k, NearOp op) {
  const Value radius = op.getRadius();
  const int64_t bytes = abi::sizeOf(scalarOf(radius.getType()));
  Values entries = op.getAt();
  entries.resize(abi::gpu::kMaxAxes, k.zero(radius.getType()));
  llvm::append_range(entries, op.getPeriod());
  entries.resize(size_t{2} * abi::gpu::kMaxAxes, k.zero(radius.getType()));
  entries.push_back(radius);
  const Value query = k.allocate(bytes * std::ssize(entries));
  for (auto [number, entry] : llvm::enumerate(entries))
    k.storeAligned(entry, k.at(query, bytes * static_cast<int64_t>(number)));
  return query;
}

Values lower(DeviceFunction &k, NearOp op) {
  const int64_t recordBytes = k.searchDescription(op).recordBytes;
  const Value view = k.view({abi::GpuView::Kind::Search, k.program.searches[op].number});
  const Value searching = checkQuery(k, op), query = packQuery(k, op);

  // The loop carries the last leaf, then the body's values.
  Values start{k.i32(0)};
  llvm::append_range(start, op.getInits());
  const auto findLeaf = [&](OpBuilder &, Location, ValueRange state) {
    Values next = state;
    next[0] = k.callHelper(op.getRadius().getType().isF32() ? "moteNextLeafF32" : "moteNextLeafF64",
                           {view, k.i32(std::ssize(op.getAt())), state[0], query}, k.getI32Type());
    scf::ConditionOp::create(k, k.both(searching, k.compare(IntTest::ne, next[0], 0)), next);
  };
  auto walk = scf::WhileOp::create(k, ValueRange(start).getTypes(), start, findLeaf, nullptr);

  k.setInsertionPointToEnd(walk.getAfterBody());
  const ValueRange state = walk.getAfterArguments();
  const auto number = [&](int64_t offset) { return k.member(view, k.getI64Type(), offset); };
  const Value first =
      k.multiply(k.subtract(k.resize(state[0], 64), number(MOTE_GPU_MEMBER(SearchView, leaves))),
                 abi::gpu::kLeafParticles);
  const Value count = k.binary<arith::MinSIOp>(k.subtract(number(MOTE_GPU_MEMBER(SearchView, count)), first),
                                               abi::gpu::kLeafParticles);
  const Value records = k.member(view, k.pointerType(), MOTE_GPU_MEMBER(SearchView, records));
  Values next{state[0]};
  llvm::append_range(next, visitCandidates(k, op, searching, count, state.drop_front(), [&](Value candidate) {
                       return readRecord(k, k.at(records, k.multiply(k.add(first, candidate), recordBytes)));
                     }));
  scf::YieldOp::create(k, next);
  return Values(walk.getResults().drop_front());
}

} // namespace mote::codegen
