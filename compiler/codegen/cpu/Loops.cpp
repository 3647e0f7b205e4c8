// Makes a parallel loop into a function over one abi::Task.
#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Slices.h"
#include "compiler/analysis/ZeroCells.h"
#include "compiler/codegen/cpu/Addresses.h"
#include "compiler/codegen/cpu/CpuFunction.h"
#include "compiler/transforms/Utilities.h"

#include "compiler/codegen/common/Inspector.h"
#include "mlir/IR/TypeUtilities.h"
#include "runtime/abi/Sharing.h"

using namespace mlir;

namespace mote::codegen {
namespace {

constexpr int64_t kPrefetchDistance = 3;
static_assert(kPrefetchDistance <= abi::kPrefetchChunks);

/// Builds the function that runs one region of a loop over a task.
class TaskBuilder {
public:
  TaskBuilder(func::FuncOp function, ProgramState &program, const OutlinedLoop &outlined, Block &body,
              const Inspector *inspector = nullptr)
      : f(function, program, outlined), loop(outlined.op), body(body), task(function.getArgument(1)),
        lanes(loop.lanes()), inspector(inspector) {
    f.batch = Batch{.lanes = lanes};
    f.bindCaptures(body, function.getArgument(2));
    findEntryPicks(f, body);
  }

  void build() {
    const bool hasTotals = !inspector && body.getParent() == &loop->getRegion(0);
    for (size_t total = 0; hasTotals && total < loop->getNumResults(); ++total)
      f.partials.push_back(f.allocate(2 * sizeof(abi::Row)));
    copyPartials(/*toWorker=*/false);
    auto cells = dyn_cast<ForCellsOp>(*loop);
    if (auto particles = dyn_cast<ForParticlesOp>(*loop))
      overParticles(particles);
    else if (cells && f.schema.grid(cells.getGridAttr()).isSparse())
      overBlock(f.memory.grid(f.memory.ownerOf(cells.getGridAttr())));
    else
      overRows();
    copyPartials(/*toWorker=*/true);
    func::ReturnOp::create(f);
  }

private:
  void copyPartials(bool toWorker) {
    for (auto [number, own, total] :
         llvm::enumerate(f.partials, ArrayRef(f.loopDescription().totals).take_front(f.partials.size()))) {
      const bool isFloatSum = total.combiner == abi::Combiner::Add && abi::isFloat(total.type);
      const Type type = withLanes(isFloatSum ? f.getF64Type() : loop->getResult(number).getType(), lanes);
      const Value shared = f.row(f.workerMember(f.pointerType(), MOTE_MEMBER(Worker, partials)),
                                 2 * static_cast<int64_t>(number));
      for (int64_t row = 0; row < (isFloatSum ? 2 : 1); ++row)
        f.store(f.load(type, f.row(toWorker ? own : shared, row)), f.row(toWorker ? shared : own, row));
    }
  }

  llvm::SetVector<ColumnAttr> ownColumns() {
    llvm::SetVector<ColumnAttr> columns;
    body.walk([&](FieldAccess access) {
      if (isThroughElement(access, f.schema))
        columns.insert(columnOf(access));
    });
    return columns;
  }

  Value member(Type type, int64_t offset) {
    return f.atEntry([&] { return f.load(type, f.at(task, offset)); });
  }
  Value bound(int64_t which, size_t axis) {
    return member(f.getI64Type(), which + 8 * static_cast<int64_t>(axis));
  }

  /// The lanes below `count`, which is at least 1.
  Value firstLanes(Value count) {
    if (lanes == 1)
      return nullptr;
    return f.compare(IntTest::slt, f.laneNumbers(f.getI32Type(), lanes),
                     f.resize(f.binary<arith::MinSIOp>(count, lanes), 32));
  }

  Values placeBody(llvm::function_ref<Values()> element) {
    const Values yielded = f.placeBody(body, [&] {
      Values arguments = element();
      arguments.push_back(f.batch->mask);
      return arguments;
    });
    if (!inspector)
      return yielded;
    for (const Inspector::Finding &finding : inspector->findingsOf(f, yielded))
      report(finding);
    return {};
  }

  void report(const Inspector::Finding &finding) {
    Value mask = finding.guards.empty() ? f.toBits(f.batch->mask) : f.i32(0);
    for (const Value guard : finding.guards)
      mask = f.binary<arith::OrIOp>(mask, f.toBits(guard));
    const auto call = [&] {
      f.callService(finding.isSearch ? MOTE_SERVICE(noteQuery) : MOTE_SERVICE(noteReach),
                    {f.i32(finding.number), mask, f.packRows(finding.values, lanes)});
    };
    finding.guards.empty() ? call() : f.when(f.compare(IntTest::ne, mask, 0), call);
  }

  void overRows() {
    // A processor follows only so many streams by itself.
    constexpr size_t kFollowedStreams = 12;
    body.walk([&](FieldAccess access) {
      if (access->hasAttr(kConsecutiveAttribute))
        f.unfetched.insert(columnOf(access));
    });
    if (f.unfetched.size() <= kFollowedStreams)
      f.unfetched.clear();
    overBox(0);
  }

  void overBox(size_t axis) {
    const Value low = bound(MOTE_MEMBER(Task, low), axis),
                count = f.subtract(bound(MOTE_MEMBER(Task, high), axis), low);
    const Type type = getElementTypeOrSelf(loop.element()[axis]);
    const bool isLast = axis + 1 == loop.element().size();
    f.repeat(count, isLast ? lanes : 1, [&](Value step) {
      const Value index = f.resize(f.add(low, step), type.getIntOrFloatBitWidth());
      f.batch->indices.push_back(isLast ? f.add(index, f.laneNumbers(type, lanes)) : index);
      f.batch->firstIndices.push_back(f.add(low, step));
      if (!isLast)
        return overBox(axis + 1);
      // A cell's index is far from wrapping.
      f.batch->mask = isa<ForCellsOp>(*loop) && lanes > 1
                          ? f.compare(IntTest::slt, f.batch->indices.back(),
                                      f.resize(bound(MOTE_MEMBER(Task, high), axis), 32))
                          : firstLanes(f.subtract(count, step));
      placeBody([&] { return f.batch->indices; });
    });
  }

  void overBlock(const abi::Grid &grid) {
    const size_t rank = grid.origin.size();
    const int64_t side = grid.levelSides.back(), cells = std::llround(std::pow(side, rank));
    f.batch->block = member(f.pointerType(), MOTE_MEMBER(Task, data));
    f.batch->blockSide = side;
    for (size_t axis = 0; axis < rank; ++axis)
      f.batch->blockLow.push_back(
          f.atEntry([&] { return f.resize(bound(MOTE_MEMBER(Task, low), axis), 32); }));
    f.repeat(f.i64(cells), lanes, [&](Value first) {
      f.batch->first = first;
      for (const ColumnAttr column : lanes > 1 ? ownColumns() : llvm::SetVector<ColumnAttr>())
        prefetch(f, entryOfCell(f, f.memory.placeOf(column),
                                member(f.pointerType(), MOTE_MEMBER(Task, nextData)), first));
      const Value position = f.add(f.resize(first, 32), f.laneNumbers(f.getI32Type(), lanes));
      for (int64_t stride = cells / side; const Value low : f.batch->blockLow) {
        f.batch->inBlock.push_back(
            f.remainder(f.divide(position, std::exchange(stride, stride / side)), side));
        f.batch->indices.push_back(f.add(low, f.batch->inBlock.back()));
      }
      const Value exists =
          f.both(f.compare(IntTest::slt, position, cells), isInside(f, grid, f.batch->indices));
      f.batch->mask = lanes > 1 ? exists : Value();
      f.when(lanes > 1 ? Value() : exists, [&] { placeBody([&] { return f.batch->indices; }); });
    });
  }

  void prefetchChunk(abi::OwnerId set, Value chunkEntry) {
    if (f.memory.set(set).layout == abi::SetLayout::Aos || lanes == 1)
      return;
    const Value ahead = f.load(f.getI32Type(), f.at(chunkEntry, 4 * kPrefetchDistance));
    for (const ColumnAttr column : ownColumns())
      prefetch(f, chunkAddress(f, f.memory.placeOf(column), ahead));
  }

  void particleBatch(ForParticlesOp particles, Value first, Value count) {
    const abi::OwnerId set = f.memory.ownerOf(particles.getSetAttr());
    const Value items = member(f.pointerType(), MOTE_MEMBER(Task, items));
    const Type idType = withLanes(f.schema.set(particles.getSetAttr()).getIdType(), lanes);
    Batch &batch = *f.batch;
    batch.mask = firstLanes(f.subtract(count, first));
    batch.position = f.add(bound(MOTE_MEMBER(Task, low), 0), first);
    const Value chunkNumber = f.divide(first, abi::kChunkLanes);
    if (f.loopDescription().orderColumn >= 0) {
      batch.slots = f.load(withLanes(f.getI32Type(), lanes), f.at(items, f.multiply(first, 4)));
      if (lanes > 1 && f.memory.set(set).layout != abi::SetLayout::Aos) {
        const Value run = f.add(f.binary<arith::AndIOp>(f.lane(batch.slots, 0), -lanes),
                                f.laneNumbers(f.getI32Type(), lanes));
        batch.slotsAreRun =
            f.negate(f.any(f.negate(f.both(batch.mask, f.compare(IntTest::eq, batch.slots, run)))));
      }
    } else {
      const Value entry = f.at(items, f.multiply(chunkNumber, 4));
      batch.chunk = f.load(f.getI32Type(), entry);
      batch.firstLane = lanes == abi::kChunkLanes ? f.i64(0) : f.remainder(first, abi::kChunkLanes);
      prefetchChunk(set, entry);
    }
    const Values key = placeBody(
        [&] { return Values{loadFrom(f, ownParticle(f, f.memory.idPlace(set)), idType, batch.mask)}; });
    for (auto [axis, index] : llvm::enumerate(key)) {
      const Value row = f.add(f.multiply(chunkNumber, std::ssize(key)), static_cast<int64_t>(axis));
      const Value entry = f.add(f.multiply(row, abi::kChunkLanes), batch.firstLane);
      f.store(index, f.at(member(f.pointerType(), MOTE_MEMBER(Task, data)), f.multiply(entry, 4)));
    }
  }

  void overParticles(ForParticlesOp particles) {
    const Value count = member(f.getI64Type(), MOTE_MEMBER(Task, count));
    const int64_t batches = lanes > 1 ? std::max<int64_t>(stripParticlesOf(body) / lanes, 1) : 1;
    f.batch->stripBatches = batches;
    f.repeat(count, batches * lanes, [&](Value start) {
      f.batch->inStrip = f.i64(0);
      if (batches == 1)
        return particleBatch(particles, start, count);
      const Value left = f.divide(f.add(f.subtract(count, start), lanes - 1), lanes);
      f.repeat(f.binary<arith::MinSIOp>(left, batches), 1, [&](Value number) {
         f.batch->inStrip = number;
         particleBatch(particles, f.add(start, f.multiply(number, lanes)), count);
       })->setAttr(kStripAttribute, f.getI64IntegerAttr(batches));
    });
  }

  CpuFunction f;
  ParallelLoop loop;
  Block &body;
  Value task;
  int64_t lanes;
  const Inspector *inspector;
};

/// Particles that are close in space find the same leaves and records, so a loop that searches around its own
/// particles runs in the order of a search over them.
void chooseOrder(CpuFunction &f, ForParticlesOp loop, abi::Loop &description) {
  for (NearOp near : collect<NearOp>(loop)) {
    FlatSymbolRefAttr position =
        f.schema.ownerOf(near.getFieldAttr()) == loop.getSetAttr() ? near.getFieldAttr() : nullptr;
    for (Operation *op : sliceOf(near.getAt().front(), loop, [](Value) { return false; }))
      if (auto load = dyn_cast<LoadOp>(op); load && isThroughElement(load, f.schema)) {
        FieldOp field = f.schema.field(load.getFieldAttr());
        if (isa<FloatType>(field.getElementType()) &&
            std::cmp_equal(field.getEntryCount(), near.getAt().size())) {
          position = load.getFieldAttr();
          break;
        }
      }
    if (!position)
      continue;
    description.orderColumn = f.memory.placeOf(position, 0).column;
    description.orderSearch = f.program.searches[near].number;
    description.remarks.push_back(
        "runs in the spatial order of " + position.getValue().str() +
        (keepsLists(near) ? ", and keeps each particle's list of neighbours while it holds" : ""));
    return;
  }
}

void describeParticles(CpuFunction &f, ForParticlesOp loop, abi::Loop &description) {
  if (const auto guide = loop->getAttrOfType<FlatSymbolRefAttr>(kOrderAttribute))
    description.orderColumn = f.memory.placeOf(guide, 0).column;
  chooseOrder(f, loop, description);
  if (!loop.getWindows())
    return;
  loop.getKey().walk([&](LoadOp load) {
    if (!load.getIndices().empty())
      description.keyColumns.push_back(f.memory.placeOf(columnOf(load)).column);
  });
  for (const WindowAttr window : loop.getWindowsAttr().getAsRange<WindowAttr>())
    addWindow(f.memory, window, description);
}

/// Whether the access is at a cell that a sweep of the touched cells visits.
bool staysInSweep(FieldAccess access, const Schema &schema) {
  auto cells = access->getParentOfType<ForCellsOp>();
  return cells && cells.getTouchedOnly() &&
         isSameCell(cells, schema.ownerOf(access.getFieldAttr()), access.getIndices(), schema);
}

void describeCells(CpuFunction &f, ForCellsOp loop, abi::Loop &description) {
  description.touchedOnly = loop.getTouchedOnly();
  if (const auto others = loop->getAttrOfType<ArrayAttr>(kSweptWithAttribute))
    for (const auto other : others.getAsRange<FlatSymbolRefAttr>())
      description.sweptWith.push_back(f.memory.ownerOf(other).number);
  loop.walk([&](StoreOp store) {
    const int grid = f.memory.placeOf(columnOf(store)).owner.number;
    if (staysInSweep(store, f.schema) && grid != description.owner &&
        !llvm::is_contained(description.writtenWith, grid))
      description.writtenWith.push_back(grid);
  });
}

} // namespace

void CpuFunction::outline(const OutlinedLoop &outlined) {
  ParallelLoop op = outlined.op;
  abi::Loop &description = memory.description.loops[outlined.number];
  if (op.lanes() == 1)
    description.remarks.emplace_back("not vectorized");
  if (auto particles = dyn_cast<ForParticlesOp>(*op))
    describeParticles(*this, particles, description);
  if (auto cells = dyn_cast<ForCellsOp>(*op))
    describeCells(*this, cells, description);
  description.captureBytes = abi::kSlotBytes * std::ssize(outlined.captures);
  description.isChained = chained.contains(op);
  if (description.isChained)
    description.remarks.emplace_back("goes through the cache together with the sweeps before and after it");
  // The runtime sees for itself where scatters land.
  op.walk([&](StoreOp store) {
    if (store.getOwn() && schema.gridOf(store.getFieldAttr()) && !staysInSweep(store, schema))
      description.writtenAnywhere.insert(memory.placeOf(columnOf(store)).owner.number);
  });

  const auto addFunction = [&](const std::string &name) {
    OpBuilder outside(op->getParentOfType<func::FuncOp>());
    auto function = func::FuncOp::create(outside, op.getLoc(), name,
                                         getFunctionType(SmallVector<Type>(3, pointerType()), {}));
    function.addEntryBlock();
    return function;
  };
  if (Inspector inspector(*this, outlined, abi::needsCells); isForRanks && inspector.isNeeded()) {
    ParallelLoop copy = inspector.buildLoop();
    TaskBuilder(addFunction(description.inspector), program, {copy, outlined.number, outlined.captures},
                copy.body(), &inspector)
        .build();
    copy->erase();
  }
  for (auto [region, name] :
       llvm::zip(op->getRegions(), std::array{description.function, description.keyFunction}))
    if (!region.empty())
      TaskBuilder(addFunction(name), program, outlined, region.front()).build();
  llvm::SetVector<StringRef> queued;
  for (const abi::Scatter &scatter : description.scatters)
    for (const abi::Field &field : memory.description.view(scatter.owner).record->fields)
      if (scatter.column >= field.firstColumn && scatter.column < field.firstColumn + abi::entryCount(field))
        queued.insert(getStringAttr(memory.description.view(scatter.owner).name + "." + field.name));
  description.hasFixedTargets = withFixedTargets.contains(op);
  if (!queued.empty())
    description.remarks.push_back(
        "queues its scatters to " + llvm::join(queued, " ") + ", and applies them when it ends" +
        (description.hasFixedTargets ? ", or at once if a run has shown that none meet" : ""));
}

} // namespace mote::codegen
