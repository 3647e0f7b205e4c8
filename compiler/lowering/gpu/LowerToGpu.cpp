#include "compiler/driver/Pipeline.h"
#include "compiler/lowering/Passes.h"
#include "compiler/lowering/gpu/Lowerings.h"
#include "compiler/transforms/Utilities.h"
#include "runtime/abi/GpuServices.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mote::lowering {

#define GEN_PASS_DEF_LOWERTOGPU
#include "compiler/lowering/Passes.h.inc"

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

/// Serial code cannot follow a device address, so it has the runtime copy each entry.
Values accessFromHost(Function &f, FieldAccess access) {
  const ColumnPlace place = f.layout.placeOf(columnOf(access));
  const bool isGrid = place.owner.kind == Owner::Kind::Grid;
  Cell cell = isGrid ? applyBoundary(f, f.layout.grid(place.owner), access.getIndices())
                     : Cell{access.getIndices(), nullptr};
  auto store = dyn_cast<StoreOp>(*access);
  cell.indices.push_back(store ? Value(store.getValue()) : f.zero(access->getResult(0).getType()));
  const Value rows = f.packRows(cell.indices, 1);
  f.when(cell.valid, [&] {
    f.callService(store ? offsetof(abi::GpuServices, writeEntry) : offsetof(abi::GpuServices, readEntry),
                  {f.i32(isGrid), f.i32(place.owner.number), f.i32(place.column), rows});
  });
  if (!store)
    return {f.load(cell.indices.back().getType(), f.row(rows, std::ssize(cell.indices) - 1))};
  noteWritten(f, place);
  return {};
}

/// Threads that are close in space walk the same part of a tree, so they follow a search of their own set.
void chooseOrder(Function &f, ParallelLoop loop, abi::Loop &description) {
  description.orderSearch = -1;
  auto particles = dyn_cast<ForParticlesOp>(*loop);
  for (NearOp near : collect<NearOp>(loop))
    if (particles && f.schema.ownerOf(near.getFieldAttr()) == particles.getSetAttr()) {
      description.orderSearch = f.target.searches[near].number;
      description.remarks.push_back("runs in the spatial order of " + near.getField().str());
      return;
    }
}

class GpuOffloader : public Offloader {
public:
  GpuOffloader(Operation *kernels, DenseMap<Operation *, TilePlan> tiles)
      : kernels(kernels), tiles(std::move(tiles)) {}

  std::optional<Values> lower(Function &f, Operation *op) override {
    if (!f.batch) {
      auto access = dyn_cast<FieldAccess>(op);
      return access && !access.getIndices().empty() ? std::optional(accessFromHost(f, access)) : std::nullopt;
    }
    return llvm::TypeSwitch<Operation *, std::optional<Values>>(op)
        .Case<AccumulateOp, AliveOp, ExistsOp, GatherOp, LoadOp, LocateOp, NearOp, NthOp, ScatterOp, StoreOp,
              TileAddOp, TileLoadOp>([&](auto known) { return lowerOnGpu(static_cast<Kernel &>(f), known); })
        .Default([](Operation *) { return std::nullopt; });
  }

  void raise(Function &f, int event, ValueRange values) override {
    raiseOnGpu(static_cast<Kernel &>(f), event, values);
  }

  Value findSlot(Function &f, Owner set, Value id) override {
    return lowering::findSlot(static_cast<Kernel &>(f), set, id);
  }

  void outline(Function &f, ParallelLoop loop, int number, ArrayRef<Value> captures) override {
    KernelPlan plan{
        loop, number, loops.emplace_back(), kernels, tiles.lookup(loop), findReadsBefore(loop, f.schema)};
    // A later op may be given this one's address.
    tiles.erase(loop);
    plan.description.captures = std::ssize(captures);
    plan.description.sharedBytes = plan.tiles.sharedBytes;
    plan.description.binSide = plan.tiles.binSide;
    if (!plan.tiles.windows.empty())
      plan.description.keyRank = static_cast<int>(plan.tiles.windows.front().size.size());

    abi::Loop &description = f.layout.description.loops[number];
    description.remarks.clear();
    for (const StringRef remark : getRemarks(loop))
      description.remarks.push_back(remark.str());
    llvm::append_range(description.remarks, describe(plan.tiles));
    chooseOrder(f, loop, description);

    buildKernels(f, plan, captures);
    if (const int64_t bytes = plan.viewOffset(plan.description.views.size());
        bytes > abi::gpu::kMaxArgumentBytes) {
      mlir::emitError(loop.getLoc()) << "this loop uses too many values from outside it for a GPU: they take "
                                     << bytes << " bytes, and a kernel can be given "
                                     << abi::gpu::kMaxArgumentBytes << "; keep a large table in a grid";
      hasFailed = true;
    }
  }

  abi::GpuLoops loops;
  bool hasFailed = false;

private:
  Operation *kernels;
  DenseMap<Operation *, TilePlan> tiles;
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

    GpuOffloader offloader(kernels, planTiles(module, Schema(module)));
    if (failed(lowerProgram(module, /*lanes=*/1, strictMath, &offloader)) || offloader.hasFailed)
      return signalPassFailure();
    embedText(module, abi::kGpuDescriptionSymbol, abi::toJson(offloader.loops));
  }
};

} // namespace
} // namespace mote::lowering
