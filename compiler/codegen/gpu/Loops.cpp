// Makes a parallel loop into kernels. Threads stride over the elements, or blocks over the pieces of bins.
#include "compiler/codegen/gpu/Lowerings.h"
#include "compiler/transforms/Utilities.h"

#include "compiler/codegen/common/Inspector.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "runtime/abi/Sharing.h"

using namespace mlir;

namespace mote::codegen {

Values unflatten(Function &f, Value position, ValueRange sizes) {
  Values point(sizes.size());
  for (size_t axis = sizes.size(); --axis > 0;) {
    point[axis] = f.binary<arith::RemUIOp>(position, sizes[axis]);
    position = f.binary<arith::DivUIOp>(position, sizes[axis]);
  }
  point[0] = position;
  return point;
}

namespace {

/// Builds the kernel that runs one region of a loop.
class KernelBuilder {
public:
  KernelBuilder(Block &entry, ProgramState &program, KernelPlan &plan, Block &body, int blockThreads)
      : k(entry, program, plan), loop(plan.loop.op), body(body) {
    k.bindCaptures(body, k.at(k.launch, static_cast<int64_t>(sizeof(abi::gpu::Launch))));
    k.thread = coordinate<gpu::ThreadIdOp>();
    block = coordinate<gpu::BlockIdOp>();
    blocks = coordinate<gpu::GridDimOp>();
    k.threadOfLaunch = firstItem =
        k.add(k.multiply(k.resize(block, 64), blockThreads), k.resize(k.thread, 64));
    threads = k.multiply(k.resize(blocks, 64), blockThreads);
  }

  void buildInspector(const Inspector &given) {
    inspector = &given;
    overElements();
    gpu::ReturnOp::create(k);
  }

  void buildBody() {
    // No barrier or shuffle of a total is behind a branch, which drivers for CPUs could not compile.
    const Value mayRun = k.compare(IntTest::ne, k.callHelper("moteMayRun", k.launch, k.getI32Type()), 0);
    startTotals();
    k.plan.tiles.windows.empty() ? k.when(mayRun, [&] { overElements(); }) : overPieces(mayRun);
    storeTotals();
    gpu::ReturnOp::create(k);
  }

  void buildKey() {
    k.stride(firstItem, number(MOTE_GPU_MEMBER(Launch, count)), threads, [&](Value slot) {
      k.slot = slot;
      const Values key = placeBody();
      const Value row = k.at(pointer(MOTE_GPU_MEMBER(Launch, keys)), k.multiply(slot, 4 * std::ssize(key)));
      for (auto [axis, index] : llvm::enumerate(key))
        k.store(index, k.at(row, 4 * static_cast<int64_t>(axis)));
    });
    gpu::ReturnOp::create(k);
  }

private:
  template <class Op>
  Value coordinate() {
    return arith::IndexCastOp::create(k, k.getI32Type(), Op::create(k, gpu::Dimension::x));
  }
  Value number(int64_t offset) { return k.member(k.launch, k.getI64Type(), offset); }
  Value pointer(int64_t offset) { return k.member(k.launch, k.pointerType(), offset); }
  Value entry(Value array, Value position) {
    return k.member(k.at(array, k.multiply(position, 4)), k.getI32Type(), 0);
  }

  Values placeBody() {
    return k.placeBody(body, [&] { return k.slot ? Values{ownId(k)} : k.indices; });
  }

  void runElement(Value item) {
    inspector ? inspect(item) : watchForFailure(k, [&] { placeBody(); });
  }

  void inspect(Value item) {
    abi::GpuLoop &plan = k.plan.description;
    const auto findings = inspector->findingsOf(k, placeBody());
    for (const Inspector::Finding &finding : findings) {
      (finding.isSearch ? plan.queryWords : plan.anchorWords)[finding.number] = plan.inspectedWords;
      plan.inspectedWords += llvm::divideCeilSigned(std::ssize(finding.values), finding.isSearch ? 1 : 2);
    }
    const Value row =
        k.at(pointer(MOTE_GPU_MEMBER(Launch, keys)),
             k.multiply(k.subtract(item, number(MOTE_GPU_MEMBER(Launch, first))), 8 * plan.inspectedWords));
    for (const Inspector::Finding &finding : findings) {
      int64_t offset = 8 * (finding.isSearch ? plan.queryWords : plan.anchorWords)[finding.number];
      for (const Value value : finding.values) {
        k.storeAligned(value.getType().isF32() ? arith::ExtFOp::create(k, k.getF64Type(), value) : value,
                       k.at(row, offset));
        offset += finding.isSearch ? 8 : 4;
      }
    }
  }

  /// This thread's first item.
  Value start() {
    return k.plan.isForRanks ? k.add(number(MOTE_GPU_MEMBER(Launch, first)), firstItem) : firstItem;
  }

  void overElements() {
    if (auto cells = dyn_cast<ForCellsOp>(*loop))
      return overCells(k.memory.ownerOf(cells.getGridAttr()));
    isa<ForBoxOp>(*loop) ? overBox() : overParticles();
  }

  void overParticles() {
    k.stride(start(), number(MOTE_GPU_MEMBER(Launch, count)), threads, [&](Value item) {
      const auto order = [&] { return pointer(MOTE_GPU_MEMBER(Launch, order)); };
      const auto inOrder = [&] { return Values{k.resize(entry(order(), item), 64)}; };
      const bool ordered = k.loopDescription().orderSearch >= 0, mayHaveGhosts = ordered && k.plan.isForRanks;
      if (mayHaveGhosts)
        k.slot = k.choose(k.compare(IntTest::ne, number(MOTE_GPU_MEMBER(Launch, order)), 0), inOrder,
                          [&] { return Values{item}; })[0];
      else
        k.slot = ordered ? inOrder()[0] : item;
      k.when(mayHaveGhosts ? k.compare(IntTest::slt, k.slot, number(MOTE_GPU_MEMBER(Launch, slots)))
                           : Value(),
             [&] { runElement(item); });
    });
  }

  /// A block without a piece goes through the barriers once, with nothing to do.
  void overPieces(Value mayRun) {
    const Value count =
        k.select(mayRun, entry(pointer(MOTE_GPU_MEMBER(Launch, pieceCount)), k.i64(0)), k.i32(0));
    const auto nothing = [&](OpBuilder &, Location, ValueRange next) { scf::YieldOp::create(k, next); };
    auto walk = scf::WhileOp::create(k, k.getI32Type(), block, nullptr, nothing);
    k.setInsertionPointToEnd(walk.getBeforeBody());
    const Value which = walk.getBeforeArguments()[0], exists = k.compare(IntTest::slt, which, count);
    runPiece(k.select(exists, which, k.i32(0)), exists);
    const Value next = k.add(which, blocks);
    scf::ConditionOp::create(k, k.compare(IntTest::slt, next, count), next);
    k.setInsertionPointAfter(walk);
  }

  void runPiece(Value which, Value exists) {
    constexpr auto kPieceBytes = static_cast<int64_t>(sizeof(abi::gpu::Piece));
    const Value piece =
        k.at(pointer(MOTE_GPU_MEMBER(Launch, pieces)), k.multiply(k.resize(which, 64), kPieceBytes));
    for (int axis = 0; axis < k.plan.description.keyRank; ++axis)
      k.binLow.push_back(entry(k.at(piece, MOTE_GPU_MEMBER(Piece, low)), k.i64(axis)));
    const auto firstOf = [&](Value of) {
      const Value first = k.resize(k.member(of, k.getI32Type(), MOTE_GPU_MEMBER(Piece, first)), 64);
      if (!k.plan.isForRanks)
        return first;
      return k.binary<arith::MinSIOp>(k.binary<arith::MaxSIOp>(first, number(MOTE_GPU_MEMBER(Launch, first))),
                                      number(MOTE_GPU_MEMBER(Launch, count)));
    };
    withTiles(k, exists, [&] {
      // Counting in 32 bits saves registers.
      const Value first = firstOf(piece),
                  size = k.resize(k.subtract(firstOf(k.at(piece, kPieceBytes)), first), 32);
      k.stride(k.thread, size, k.i32(k.plan.tiles.threads), [&](Value nth) {
        k.slot = k.resize(k.add(k.resize(first, 32), nth), 64);
        runElement(k.slot);
      });
    });
  }

  Values perAxis(int64_t offset) {
    Values numbers;
    for (int64_t axis = 0; axis < std::ssize(loop.element()); ++axis)
      numbers.push_back(number(offset + 8 * axis));
    return numbers;
  }

  void setIndices(Value item, ValueRange low, ValueRange sizes) {
    k.order = item;
    for (auto [first, step, argument] : llvm::zip(low, unflatten(k, item, sizes), loop.element()))
      k.indices.push_back(k.resize(k.add(first, step), argument.getType().getIntOrFloatBitWidth()));
  }

  /// A box may be too large ever to finish, so its threads stop at a failure.
  void overBox() {
    const Values low = perAxis(MOTE_GPU_MEMBER(Launch, low)), sizes = perAxis(MOTE_GPU_MEMBER(Launch, size));
    const auto test = [&](OpBuilder &, Location, ValueRange item) {
      k.order = item[0];
      scf::ConditionOp::create(
          k,
          k.both(k.compare(IntTest::ult, item[0], number(MOTE_GPU_MEMBER(Launch, count))),
                 effectsOf(loop, k.schema).mayFail ? precedesFailures(k, 0) : Value()),
          item);
    };
    auto walk = scf::WhileOp::create(k, k.getI64Type(), start(), test, nullptr);
    k.setInsertionPointToEnd(walk.getAfterBody());
    setIndices(walk.getAfterArguments()[0], low, sizes);
    runElement(k.order);
    scf::YieldOp::create(k, k.add(k.order, threads));
    k.setInsertionPointAfter(walk);
  }

  void overCells(abi::OwnerId owner) {
    const abi::Grid &grid = k.memory.grid(owner);
    const Value view = k.view({abi::GpuView::Kind::Grid, owner.number});
    if (grid.isSparse())
      return overBlocks(owner, view);
    if (k.plan.isForRanks)
      return overBricks(grid, view);
    Values origin, shape;
    for (size_t axis = 0; axis < grid.shape.size(); ++axis) {
      origin.push_back(originOf(k, grid, axis, 64));
      shape.push_back(sizeOf(k, grid, axis, 64));
    }
    k.stride(firstItem, number(MOTE_GPU_MEMBER(Launch, count)), threads, [&](Value item) {
      setIndices(item, origin, shape);
      k.ownCell = {k.member(view, k.pointerType(), MOTE_GPU_MEMBER(GridView, data)),
                   densePosition(k, grid, k.indices), nullptr};
      runElement(item);
    });
  }

  void overBricks(const abi::Grid &grid, Value view) {
    const Values sides = perAxis(MOTE_GPU_MEMBER(Launch, size));
    Value cells = k.i64(1);
    for (const Value side : sides)
      cells = k.multiply(cells, side);
    k.stride(start(), number(MOTE_GPU_MEMBER(Launch, count)), threads, [&](Value item) {
      const Value brick =
          k.at(pointer(MOTE_GPU_MEMBER(Launch, pieces)),
               k.multiply(k.binary<arith::DivUIOp>(item, cells), int64_t{sizeof(abi::gpu::Piece)}));
      Values low;
      for (int64_t axis = 0; axis < std::ssize(sides); ++axis)
        low.push_back(k.resize(entry(k.at(brick, MOTE_GPU_MEMBER(Piece, low)), k.i64(axis)), 64));
      setIndices(k.binary<arith::RemUIOp>(item, cells), low, sides);
      k.order = densePosition(k, grid, k.indices);
      k.ownCell = {k.member(view, k.pointerType(), MOTE_GPU_MEMBER(GridView, data)), k.order, nullptr};
      k.when(isInside(k, grid, k.indices), [&] { runElement(item); });
    });
  }

  void overBlocks(abi::OwnerId owner, Value view) {
    const abi::Grid &grid = k.memory.grid(owner);
    const Value counts = k.member(view, k.pointerType(), MOTE_GPU_MEMBER(GridView, counts));
    const Value settled =
        k.resize(k.member(counts, k.getI32Type(), MOTE_GPU_MEMBER(BlockCounts, settled)), 64);
    const int64_t cells = std::llround(std::pow(grid.levelSides.back(), grid.origin.size()));
    const Value end = k.plan.isForRanks ? number(MOTE_GPU_MEMBER(Launch, count)) : k.multiply(settled, cells);
    k.stride(start(), end, threads, [&](Value item) {
      Value position = item;
      if (k.plan.isForRanks)
        position = k.add(
            k.multiply(k.resize(entry(pointer(MOTE_GPU_MEMBER(Launch, order)), k.divide(item, cells)), 64),
                       cells),
            k.remainder(item, cells));
      std::tie(k.ownCell, k.indices) = nthCell(k, owner, position);
      k.order = k.add(k.resize(k.indices.front(), 64), 2 * kIndexLimit);
      k.when(isInside(k, grid, k.indices), [&] { runElement(item); });
    });
  }

  Value errorOf(int64_t total) { return k.at(k.totals[total], MOTE_GPU_MEMBER(PartialTotal, error)); }
  Combiner combinerOf(int64_t total) {
    return static_cast<Combiner>(k.loopDescription().totals[total].combiner);
  }
  Type heldType(int64_t total) {
    const Type type = loop->getResult(total).getType();
    return type.isF32() && combinerOf(total) == Combiner::Add ? k.getF64Type() : type;
  }

  void startTotals() {
    using Kind = arith::AtomicRMWKind;
    static constexpr std::array kForFloats{Kind::addf, Kind::minimumf, Kind::maximumf};
    static constexpr std::array kForIntegers{Kind::addi, Kind::mins, Kind::maxs, Kind::ori, Kind::andi};
    for (int64_t total = 0; total < loop->getNumResults(); ++total) {
      const auto combiner = static_cast<size_t>(combinerOf(total));
      const Kind kind = isa<FloatType>(heldType(total)) ? kForFloats[combiner] : kForIntegers[combiner];
      k.totals.push_back(k.allocate(sizeof(abi::gpu::PartialTotal)));
      k.store(arith::getIdentityValue(kind, heldType(total), k, k.getLoc()), k.totals[total]);
      k.store(k.zero(k.getF64Type()), errorOf(total));
    }
  }

  /// Folds each warp's totals into its first lane, which leaves them for the runtime's kernel.
  void storeTotals() {
    const int64_t count = loop->getNumResults();
    if (count == 0)
      return;
    const Value lanes = k.callHelper("moteWarpLanes", {}, k.getI32Type());
    const auto bits = [&](int64_t total) { return k.load(heldType(total), k.totals[total]); };
    const auto error = [&](int64_t total) { return k.load(k.getF64Type(), errorOf(total)); };
    k.repeat(math::CountTrailingZerosOp::create(k, lanes), 1, [&](Value doublings) {
      const Value distance = k.binary<arith::ShLIOp>(k.i32(1), doublings), all = k.i32(-1);
      for (int64_t total = 0; total < count; ++total) {
        if (heldType(total).isF64() && combinerOf(total) == Combiner::Add)
          k.store(k.binary<arith::AddFOp>(error(total), k.shuffleDown(all, error(total), distance)),
                  errorOf(total));
        k.addToTotal(total, combinerOf(total), k.shuffleDown(all, bits(total), distance));
      }
    });
    constexpr auto kBytes = static_cast<int64_t>(sizeof(abi::gpu::PartialTotal));
    const auto inWarps = [&](Value number) { return k.binary<arith::DivUIOp>(number, k.resize(lanes, 64)); };
    const Value shares = pointer(MOTE_GPU_MEMBER(Launch, totals));
    k.when(k.compare(IntTest::eq, firstItem, 0), [&] { k.storeAligned(inWarps(threads), shares); });
    k.when(k.compare(IntTest::eq, k.callHelper("moteLaneNumber", {}, k.getI32Type()), 0), [&] {
      const Value row = k.at(shares, k.multiply(inWarps(firstItem), count * kBytes));
      for (int64_t total = 0; total < count; ++total) {
        const Value target = k.at(row, (1 + total) * kBytes);
        k.storeAligned(bits(total), k.at(target, MOTE_GPU_MEMBER(PartialTotal, bits)));
        k.storeAligned(error(total), k.at(target, MOTE_GPU_MEMBER(PartialTotal, error)));
      }
    });
  }

  DeviceFunction k;
  ParallelLoop loop;
  Block &body;
  /// The i32 number of this block and of all, and the i64 number of this thread in the launch and of all.
  Value block, blocks, firstItem, threads;
  const Inspector *inspector = nullptr;
};

} // namespace

void buildKernels(Function &serial, KernelPlan &plan) {
  ProgramState &program = serial.program;
  const abi::Loop &description = program.memory.description.loops[plan.loop.number];
  OpBuilder outside = OpBuilder::atBlockEnd(&plan.module->getRegion(0).front());
  const Location loc = plan.loop.op.getLoc();
  SmallVector<gpu::GPUFuncOp> kernels;
  const auto addKernel = [&](const std::string &name, Block &body, int threads = abi::gpu::kBlockThreads) {
    const FunctionType type = outside.getFunctionType(LLVM::LLVMPointerType::get(loc.getContext()), {});
    gpu::GPUFuncOp kernel = kernels.emplace_back(gpu::GPUFuncOp::create(outside, loc, name, type));
    kernel.setKnownBlockSizeAttr(outside.getDenseI32ArrayAttr({threads, 1, 1}));
    return KernelBuilder(kernel.front(), program, plan, body, threads);
  };
  if (Inspector inspector(serial, plan.loop, abi::needsCellsOnGpu); plan.isForRanks && inspector.isNeeded()) {
    ParallelLoop copy = inspector.buildLoop();
    addKernel(description.inspector, copy.body()).buildInspector(inspector);
    copy->erase();
  }
  addKernel(description.function, plan.loop.op.body(), plan.tiles.threads).buildBody();
  if (!description.keyFunction.empty())
    addKernel(description.keyFunction, plan.loop.op->getRegion(1).front()).buildKey();
  const Type argument = LLVM::LLVMArrayType::get(
      outside.getI64Type(), plan.viewOffset(plan.description.views.size()) / sizeof(uint64_t));
  for (gpu::GPUFuncOp kernel : kernels) {
    kernel->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), outside.getUnitAttr());
    kernel.setArgAttr(0, LLVM::LLVMDialect::getByValAttrName(), TypeAttr::get(argument));
    kernel.setArgAttr(0, LLVM::LLVMDialect::getAlignAttrName(),
                      outside.getI64IntegerAttr(alignof(abi::gpu::Launch)));
  }
}

} // namespace mote::codegen
