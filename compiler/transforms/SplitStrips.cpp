#include "compiler/analysis/Slices.h"
#include "compiler/dialect/Dialect.h"
#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Utilities.h"

using namespace mlir;

namespace mote::transforms {

#define GEN_PASS_DEF_SPLITSTRIPS
#include "compiler/transforms/Passes.h.inc"

namespace {

/// Addresses and masks are this short; anything longer is cheaper to keep than to compute again.
constexpr size_t kMaxRecomputedOps = 12;

class StripSplitter {
public:
  StripSplitter(scf::ForOp strip, int64_t batches) : strip(strip), batches(batches), builder(strip) {}

  /// Moves what follows `stage` into a loop of its own.
  void splitAt(StageOp stage) {
    builder.setInsertionPointAfter(strip);
    auto rest = scf::ForOp::create(builder, strip.getLoc(), strip.getLowerBound(), strip.getUpperBound(),
                                   strip.getStep());
    Block &body = *strip.getBody();
    rest.getBody()->getOperations().splice(rest.getBody()->begin(), body.getOperations(),
                                           std::next(stage->getIterator()), std::prev(body.end()));
    stage.erase();
    mapping.map(strip.getInductionVar(), rest.getInductionVar());
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(rest.getBody()->without_terminator()))) {
      builder.setInsertionPoint(op);
      op->walk([&](Operation *user) {
        for (OpOperand &operand : user->getOpOperands())
          if (isDefinedIn(operand.get(), strip))
            operand.set(bringOver(operand.get(), rest));
      });
    }
  }

private:
  Value bringOver(Value value, scf::ForOp rest) {
    const auto slice = sliceOf(value, strip, [](Value) { return false; });
    const auto isRepeatable = [](Operation *op) {
      return op->getNumRegions() == 0 && isMemoryEffectFree(op);
    };
    if (mapping.contains(value) || (slice.size() <= kMaxRecomputedOps && llvm::all_of(slice, isRepeatable)))
      return cloneSlice(builder, value, strip, mapping);

    const Location loc = value.getLoc();
    const Type pointer = LLVM::LLVMPointerType::get(value.getContext());
    OpBuilder entry = OpBuilder::atBlockBegin(&strip->getParentOfType<FunctionOpInterface>().front());
    const Value kept = LLVM::AllocaOp::create(entry, loc, pointer, value.getType(),
                                              arith::ConstantIntOp::create(entry, loc, batches, 32));
    const auto slot = [&](OpBuilder &at, scf::ForOp loop) {
      return LLVM::GEPOp::create(at, loc, pointer, value.getType(), kept, ValueRange{loop.getInductionVar()});
    };
    OpBuilder producer(value.getContext());
    producer.setInsertionPointAfterValue(value);
    LLVM::StoreOp::create(producer, loc, value, slot(producer, strip));
    mapping.map(value, LLVM::LoadOp::create(builder, loc, value.getType(), slot(builder, rest)));
    return mapping.lookup(value);
  }

  scf::ForOp strip;
  int64_t batches;
  OpBuilder builder;
  IRMapping mapping;
};

struct SplitStrips : impl::SplitStripsBase<SplitStrips> {
  void runOnOperation() override {
    for (const scf::ForOp strip : collect<scf::ForOp>(getOperation())) {
      const auto batches = strip->getAttrOfType<IntegerAttr>(kStripAttribute);
      if (!batches || strip->getNumResults() > 0)
        continue;
      // Last first, so that each value is kept by the stage that makes it.
      const auto stages = llvm::to_vector(scf::ForOp(strip).getOps<StageOp>());
      for (const StageOp stage : llvm::reverse(stages))
        StripSplitter(strip, batches.getInt()).splitAt(stage);
    }
    getOperation().walk([](StageOp stage) { stage.erase(); });
  }
};

} // namespace
} // namespace mote::transforms
