// Failures, which wait in the thread until its element ends, and other events, which go to the loop's log.
#include "compiler/codegen/gpu/Lowerings.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::codegen {

static constexpr int64_t kWordBytes = sizeof(uint64_t);

static Value rankOf(DeviceFunction &k, int64_t phase) {
  const Value order = k.order ? k.order : k.resize(ownId(k), 64);
  return k.add(k.binary<arith::MinUIOp>(order, static_cast<int64_t>(llvm::maxUIntN(abi::gpu::kPositionBits))),
               phase << abi::gpu::kPositionBits);
}

static Value noFailure(DeviceFunction &k) { return k.i64(static_cast<int64_t>(abi::gpu::kNoFailure)); }

static Value hasNotFailed(DeviceFunction &k) {
  return k.compare(IntTest::eq, k.loadAligned(k.getI64Type(), k.failureRank), noFailure(k));
}

Value precedesFailures(DeviceFunction &k, int64_t phase) {
  return k.compare(IntTest::ule, rankOf(k, phase),
                   k.callHelper("moteFirstFailure", k.launch, k.getI64Type()));
}

Values lower(DeviceFunction &k, AliveOp op) {
  return {k.both(hasNotFailed(k), precedesFailures(k, phaseOf(op)))};
}

static void writeEvent(DeviceFunction &k, Value record, int event, ValueRange values) {
  Values words{k.i64(event)};
  for (const Value index : k.slot ? Values{ownId(k)} : k.indices)
    words.push_back(k.resize(index, 64));
  words.resize(abi::gpu::kEventHeaderWords, k.i64(0));
  for (const Value value : values) {
    const Value stored = k.toStored(value);
    const Value bits =
        k.createOrFold<arith::BitcastOp>(k.getIntegerType(stored.getType().getIntOrFloatBitWidth()), stored);
    words.push_back(bits.getType().isInteger(64) ? bits : arith::ExtUIOp::create(k, k.getI64Type(), bits));
  }
  // LLVM would otherwise carry a failure's record around the loop in registers.
  for (auto [number, word] : llvm::enumerate(words))
    LLVM::StoreOp::create(k, word, k.at(record, kWordBytes * static_cast<int64_t>(number)), kWordBytes,
                          /*isVolatile=*/true);
}

Value DeviceFunction::raise(int number, Value mask, ValueRange values) {
  DeviceFunction &k = *this;
  const abi::Event &event = k.memory.description.events[number];
  const int64_t words = abi::gpu::kEventHeaderWords + std::ssize(values);
  k.when(k.both(mask, hasNotFailed(k)), [&] {
    if (event.kind == abi::Event::Kind::Fail) {
      plan.description.failureWords = std::max(plan.description.failureWords, words);
      writeEvent(k, k.failure, number, values);
      return k.storeAligned(rankOf(k, event.phase), k.failureRank);
    }
    plan.description.logs = true;
    const Value first = k.callHelper("moteReserveLog", {k.launch, k.i64(words)}, k.getI64Type());
    k.when(k.compare(IntTest::sge, first, 0), [&] {
      const Value log = k.member(k.launch, k.pointerType(), MOTE_GPU_MEMBER(Launch, log));
      writeEvent(k, k.at(log, k.multiply(first, kWordBytes)), number, values);
    });
  });
  return nullptr;
}

void watchForFailure(DeviceFunction &k, llvm::function_ref<void()> body) {
  k.failure = k.allocate(0);
  k.failureRank = k.allocate(kWordBytes);
  k.storeAligned(noFailure(k), k.failureRank);
  body();
  k.rarely(k.negate(hasNotFailed(k)), [&] {
    k.callHelper("moteFail",
                 {k.launch, k.threadOfLaunch, k.loadAligned(k.getI64Type(), k.failureRank), k.failure});
  });

  // Only now is the largest failure known.
  auto record = k.failure.getDefiningOp<LLVM::AllocaOp>();
  const OpBuilder::InsertionGuard guard(k);
  k.setInsertionPoint(record);
  record.getArraySizeMutable().set(k.i64(kWordBytes * k.plan.description.failureWords));
}

} // namespace mote::codegen
