#include "compiler/codegen/common/Passes.h"
#include "compiler/codegen/gpu/KeptTotals.h"
#include "compiler/codegen/gpu/Lowerings.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace mote::codegen {

#define GEN_PASS_DEF_LOWERTOGPU
#include "compiler/codegen/common/Passes.h.inc"

namespace {

/// Globals and counts are the host's. No loop changes them before it ends, so a kernel gets them as captures.
void hoistHostReads(ParallelLoop loop) {
  DenseMap<Attribute, Operation *> hoisted;
  loop.walk([&](Operation *op) {
    auto load = dyn_cast<LoadOp>(op);
    if (load ? !load.getIndices().empty() : !isa<CountOp>(op))
      return;
    const Attribute key = load ? Attribute(columnOf(load)) : cast<CountOp>(op).getOwnerAttr();
    if (const auto [first, isNew] = hoisted.try_emplace(key, op); isNew) {
      op->moveBefore(loop);
    } else {
      op->replaceAllUsesWith(first->second);
      op->erase();
    }
  });
}

/// The CPU adds its tiles once all reads are over. Here they are added bin by bin, while other bins still
/// read.
Columns findReadsBefore(ParallelLoop loop, const Schema &schema) {
  auto particles = dyn_cast<ForParticlesOp>(*loop);
  const ArrayAttr clears = particles ? particles.getClearsAttr() : nullptr;
  const Effects effects = effectsOf(loop, schema);
  Columns columns;
  for (const ColumnAttr column : effects.accesses())
    if (effects.tileAdds.contains(column) ||
        (clears && llvm::is_contained(clears, schema.ownerOf(column.getField()))))
      columns.insert(column);
  return columns;
}

/// Threads that are close in space walk the same part of a tree, so they follow a search of their own set.
void chooseOrder(Function &f, ParallelLoop loop, abi::Loop &description) {
  auto particles = dyn_cast<ForParticlesOp>(*loop);
  for (NearOp near : collect<NearOp>(loop))
    if (particles && f.schema.ownerOf(near.getFieldAttr()) == particles.getSetAttr()) {
      description.orderSearch = f.program.searches[near].number;
      description.remarks.push_back("runs in the spatial order of " + near.getField().str());
      return;
    }
}

/// What the serial code of all kernels adds to.
struct DeviceCode {
  Operation *kernels;
  DenseMap<Operation *, TilePlan> tiles;
  KeptTotals totals;
  int64_t sharedBytes;
  bool isForRanks;
  abi::GpuLoops loops;
  bool hasFailed = false;
};

class SerialCode final : public HostFunction {
public:
  SerialCode(func::FuncOp kernel, ProgramState &program, DeviceCode &device)
      : HostFunction(kernel, program), device(device) {}

  void outline(const OutlinedLoop &outlined) override {
    ParallelLoop op = outlined.op;
    KernelPlan plan{outlined,
                    device.loops.emplace_back(),
                    device.kernels,
                    device.tiles.lookup(op),
                    findReadsBefore(op, schema),
                    device.isForRanks};
    // A later op may be given this one's address.
    device.tiles.erase(op);
    planBlocks(plan.tiles, schema, memory, device.sharedBytes);
    plan.description.captures = std::ssize(outlined.captures);
    for (auto [place, global] : device.totals.byLoop.lookup(op)) {
      place.global = global ? memory.placeOf(global).column : -1;
      plan.description.totals.push_back(place);
    }
    plan.description.threads = plan.tiles.threads;
    plan.description.sumsInWarps = plan.tiles.sumsInWarps;
    plan.description.sharedBytes = plan.tiles.sharedBytes;
    plan.description.binSide = plan.tiles.binSide;
    if (!plan.tiles.windows.empty())
      plan.description.keyRank = static_cast<int>(plan.tiles.windows.front().size.size());

    abi::Loop &description = memory.description.loops[outlined.number];
    llvm::append_range(description.remarks, describe(plan.tiles));
    chooseOrder(*this, op, description);

    buildKernels(*this, plan);
    if (const int64_t bytes = plan.viewOffset(plan.description.views.size());
        bytes > abi::gpu::kMaxArgumentBytes) {
      mlir::emitError(op.getLoc()) << "this loop uses too many values from outside it for a GPU: they take "
                                   << bytes << " bytes, and a kernel can be given "
                                   << abi::gpu::kMaxArgumentBytes << "; keep a large table in a grid";
      device.hasFailed = true;
    }
  }

private:
  std::optional<Values> lowerOp(Operation *op) override {
    const auto globals = [&] { return i32(abi::OwnerId().pack()); };
    if (auto total = dyn_cast<KeptTotalOp>(op)) {
      const Value rows = packRows({}, 1, /*spare=*/1);
      callService(MOTE_SERVICE(readEntry), {globals(), i32(total.getSlot()), rows});
      return Values{load(total.getType(), rows)};
    }
    auto access = dyn_cast<FieldAccess>(op);
    if (access && device.totals.globals.contains(columnOf(access))) {
      if (isa<LoadOp>(op))
        callService(MOTE_SERVICE(wait), {});
      else
        callService(MOTE_SERVICE(writeEntry),
                    {globals(), i32(memory.placeOf(columnOf(access)).column), packRows({}, 1)});
    }
    return access && !access.getIndices().empty() ? accessThroughRuntime(*this, access)
                                                  : HostFunction::lowerOp(op);
  }

  DeviceCode &device;
};

struct LowerToGpu : impl::LowerToGpuBase<LowerToGpu> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    for (ParallelLoop loop : collect<ParallelLoop>(module)) {
      if (loop.lanes() > 1) {
        loop.emitOpError("is vectorized, but each GPU thread runs a scalar body");
        return signalPassFailure();
      }
      hoistHostReads(loop);
    }

    OpBuilder builder = OpBuilder::atBlockEnd(module.getBody());
    auto kernels = gpu::GPUModuleOp::create(builder, module.getLoc(), kKernelsModule);
    builder.setInsertionPointToStart(kernels.getBody());
    LLVM::GlobalOp::create(builder, module.getLoc(), LLVM::LLVMArrayType::get(builder.getI8Type(), 0),
                           /*isConstant=*/false, LLVM::Linkage::External, abi::gpu::kSharedSymbol,
                           Attribute(),
                           /*alignment=*/sizeof(uint64_t), kSharedAddressSpace);

    const Schema schema(module);
    DeviceCode device{kernels, planTiles(module, schema, {sharedBytes, sumsInWarps, threads, binDoublings}),
                      keepTotals(module, schema, /*areNeededAtOnce=*/forRanks), sharedBytes, forRanks};
    const auto lowerKernel = [&](func::FuncOp kernel, ProgramState &program) {
      SerialCode(kernel, program, device).lowerBlock(kernel.front());
    };
    if (failed(lowerProgram(module, /*lanes=*/1, strictMath, lowerKernel)) || device.hasFailed)
      return signalPassFailure();
    embedText(module, abi::kGpuDescriptionSymbol, abi::toJson(device.loops));
  }
};

} // namespace
} // namespace mote::codegen
