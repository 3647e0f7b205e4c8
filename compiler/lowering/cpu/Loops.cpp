// Makes a parallel loop into a function over one abi::Task, and a call of the runtime that shares out tasks.
#include "compiler/analysis/Effects.h"
#include "compiler/analysis/Slices.h"
#include "compiler/analysis/ZeroCells.h"
#include "compiler/lowering/cpu/Addresses.h"
#include "compiler/lowering/cpu/Lowerings.h"
#include "compiler/transforms/Utilities.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/RegionUtils.h"

#include <fmt/format.h>

using namespace mlir;

namespace mote::lowering {
namespace {

constexpr int64_t kSlotBytes = 8;
constexpr int64_t kPrefetchDistance = 3;
static_assert(kPrefetchDistance <= abi::kPrefetchChunks);

/// Builds the function that runs one region of a loop over a task.
class TaskBuilder {
public:
  TaskBuilder(func::FuncOp function, Target &target, ParallelLoop loop, int number, Block &body)
      : f(function, target), loop(loop), body(body), task(function.getArgument(1)), lanes(loop.lanes()) {
    f.batch = Batch{.loop = loop, .loopNumber = number, .lanes = lanes};
  }

  void build(func::FuncOp function, ArrayRef<Value> captures) {
    bindCaptures(f, body, captures, function.getArgument(2));
    auto cells = dyn_cast<ForCellsOp>(*loop);
    if (auto particles = dyn_cast<ForParticlesOp>(*loop))
      overParticles(particles);
    else if (cells && f.schema.grid(cells.getGridAttr()).isSparse())
      overBlock(f.layout.grid(f.layout.ownerOf(cells.getGridAttr())));
    else
      overBox(0);
    func::ReturnOp::create(f);
  }

private:
  Value member(Type type, int64_t offset) {
    return f.atEntry([&] { return f.load(type, f.at(task, offset)); });
  }
  Value bound(int64_t which, size_t axis) {
    return member(f.getI64Type(), which + kSlotBytes * static_cast<int64_t>(axis));
  }

  /// The lanes below `count`, which is at least 1.
  Value firstLanes(Value count) {
    if (lanes == 1)
      return nullptr;
    return f.compare(IntTest::slt, f.laneNumbers(f.getI32Type(), lanes),
                     f.resize(f.binary<arith::MinSIOp>(count, lanes), 32));
  }

  /// Lowers the body and moves it here. Gives what it yields.
  Values placeBody(llvm::function_ref<Values()> element) {
    Operation *const end = f.i32(0).getDefiningOp();
    lowerBlock(f, body);
    f.setInsertionPoint(end);
    Values arguments = element();
    arguments.push_back(f.batch->mask);
    for (auto [argument, value] : llvm::zip(body.getArguments(), arguments))
      argument.replaceAllUsesWith(value);
    const Values yielded = moveBodyBefore(body, end);
    body.getTerminator()->setOperands({});
    f.setInsertionPointAfter(end);
    return yielded;
  }

  void overBox(size_t axis) {
    const Value low = bound(MOTE_MEMBER(Task, low), axis),
                count = f.subtract(bound(MOTE_MEMBER(Task, high), axis), low);
    const Type type = getElementTypeOrSelf(loop.element()[axis]);
    const bool isLast = axis + 1 == loop.element().size();
    f.repeat(count, isLast ? lanes : 1, [&](Value step) {
      const Value index = f.resize(f.add(low, step), type.getIntOrFloatBitWidth());
      f.batch->indices.push_back(isLast ? f.add(index, f.laneNumbers(type, lanes)) : index);
      if (!isLast)
        return overBox(axis + 1);
      f.batch->mask = firstLanes(f.subtract(count, step));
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

  void prefetch(Owner set, Value chunkEntry) {
    if (f.layout.set(set).layout == abi::SetLayout::Aos || lanes == 1)
      return;
    llvm::SetVector<ColumnAttr> columns;
    body.walk([&](FieldAccess access) {
      if (isThroughElement(access, f.schema))
        columns.insert(columnOf(access));
    });
    const Value ahead = f.load(f.getI32Type(), f.at(chunkEntry, 4 * kPrefetchDistance));
    for (const ColumnAttr column : columns)
      LLVM::Prefetch::create(f, chunkAddress(f, f.layout.placeOf(column), ahead), /*rw=*/0, /*hint=*/3,
                             /*cache=*/1);
  }

  void particleBatch(ForParticlesOp particles, Value first, Value count) {
    const Owner set = f.layout.ownerOf(particles.getSetAttr());
    const Value items = member(f.pointerType(), MOTE_MEMBER(Task, items));
    const Type idType = withLanes(f.getI32Type(), lanes);
    Batch &batch = *f.batch;
    batch.mask = firstLanes(f.subtract(count, first));
    batch.position = f.add(bound(MOTE_MEMBER(Task, low), 0), first);
    const Value chunkNumber = f.divide(first, abi::kChunkLanes);
    if (f.loopDescription().orderColumn >= 0) {
      batch.slots = f.load(idType, f.at(items, f.multiply(first, 4)));
      if (lanes > 1 && f.layout.set(set).layout != abi::SetLayout::Aos) {
        const Value run = f.add(f.binary<arith::AndIOp>(f.lane(batch.slots, 0), -lanes),
                                f.laneNumbers(f.getI32Type(), lanes));
        batch.slotsAreRun =
            f.negate(f.any(f.negate(f.both(batch.mask, f.compare(IntTest::eq, batch.slots, run)))));
      }
    } else {
      const Value entry = f.at(items, f.multiply(chunkNumber, 4));
      batch.chunk = f.load(f.getI32Type(), entry);
      batch.firstLane = lanes == abi::kChunkLanes ? f.i64(0) : f.remainder(first, abi::kChunkLanes);
      prefetch(set, entry);
    }
    const Values key = placeBody(
        [&] { return Values{loadFrom(f, ownParticle(f, f.layout.idPlace(set)), idType, batch.mask)}; });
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

  Function f;
  ParallelLoop loop;
  Block &body;
  Value task;
  int64_t lanes;
};

/// Batches that are close in space have few candidates between them, so a loop that searches around its own
/// particles runs in the order of a search over them.
void chooseOrder(Function &f, ForParticlesOp loop, abi::Loop &description) {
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
    description.orderColumn = f.layout.placeOf(position, 0).column;
    description.orderSearch = f.target.searches[near].number;
    description.remarks.push_back("runs in the spatial order of " + position.getValue().str() +
                                  ", testing one neighbour at a time against all lanes");
    return;
  }
}

void describeParticles(Function &f, ForParticlesOp loop, abi::Loop &description) {
  description.kind = abi::Loop::Kind::Particles;
  description.owner = f.layout.ownerOf(loop.getSetAttr()).number;
  chooseOrder(f, loop, description);
  if (!loop.getWindows())
    return;
  description.family = static_cast<int>(*loop.getFamily());
  description.keyFunction = description.function + "_key";
  loop.getKey().walk([&](LoadOp load) {
    if (!load.getIndices().empty())
      description.keyColumns.push_back(f.layout.placeOf(columnOf(load)).column);
  });
  for (const WindowAttr window : loop.getWindowsAttr().getAsRange<WindowAttr>())
    f.layout.addWindow(window, description);
  if (loop.getClears())
    for (const auto grid : loop.getClearsAttr().getAsRange<FlatSymbolRefAttr>())
      description.clears.push_back(f.layout.ownerOf(grid).number);
}

/// Whether the access is at a cell that a sweep of the touched cells visits.
bool staysInSweep(FieldAccess access, const Schema &schema) {
  auto cells = access->getParentOfType<ForCellsOp>();
  return cells && cells.getTouchedOnly() &&
         isSameCell(cells, schema.ownerOf(access.getFieldAttr()), access.getIndices(), schema);
}

void describeCells(Function &f, ForCellsOp loop, abi::Loop &description) {
  description.kind = abi::Loop::Kind::Cells;
  description.owner = f.layout.ownerOf(loop.getGridAttr()).number;
  description.touchedOnly = loop.getTouchedOnly();
  if (const auto others = loop->getAttrOfType<ArrayAttr>(kSweptWithAttribute))
    for (const auto other : others.getAsRange<FlatSymbolRefAttr>())
      description.sweptWith.push_back(f.layout.ownerOf(other).number);
  loop.walk([&](StoreOp store) {
    const int grid = f.layout.placeOf(columnOf(store)).owner.number;
    if (staysInSweep(store, f.schema) && grid != description.owner &&
        !llvm::is_contained(description.writtenWith, grid))
      description.writtenWith.push_back(grid);
  });
}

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

abi::Loop describe(Function &f, ParallelLoop loop) {
  abi::Loop description{.kind = abi::Loop::Kind::Box, .rank = static_cast<int>(loop.element().size())};
  description.trace = traceOf(loop.getLoc());
  description.kernel = loop->getParentOfType<func::FuncOp>().getName();
  description.function = fmt::format("mote_loop{}_line{}", f.layout.description.loops.size(),
                                     description.trace.empty() ? 0 : description.trace.front().line);
  description.cost = costOf(loop);
  const Effects effects = effectsOf(loop, f.schema);
  for (const ColumnAttr column : llvm::concat<const ColumnAttr>(effects.ownReads, effects.ownWrites))
    description.elementBytes += f.layout.placeOf(column).bytes;
  for (const StringRef remark : getRemarks(loop))
    description.remarks.push_back(remark.str());
  if (loop.lanes() == 1)
    description.remarks.emplace_back("not vectorized");
  for (auto [type, combiner] : llvm::zip(loop->getResultTypes(), getCombiners(loop)))
    description.totals.push_back({scalarOf(type), static_cast<abi::Combiner>(combiner)});
  if (auto particles = dyn_cast<ForParticlesOp>(*loop))
    describeParticles(f, particles, description);
  if (auto cells = dyn_cast<ForCellsOp>(*loop))
    describeCells(f, cells, description);
  return description;
}

/// The columns whose changes the runtime does not see for itself.
Columns unnoticedWrites(ParallelLoop loop, const Schema &schema) {
  Columns columns;
  loop.walk([&](FieldAccess access) {
    if (!isa<LoadOp>(*access) &&
        (!schema.gridOf(access.getFieldAttr()) || (access->hasAttr("own") && !staysInSweep(access, schema))))
      columns.insert(columnOf(access));
  });
  return columns;
}

void outline(Function &f, ParallelLoop loop, int number, ArrayRef<Value> captures) {
  const abi::Loop &description = f.layout.description.loops[number];
  const std::array names{description.function, description.keyFunction};
  for (auto [region, name] : llvm::zip(loop->getRegions(), names)) {
    if (region.empty())
      continue;
    OpBuilder outside(loop->getParentOfType<func::FuncOp>());
    auto function = func::FuncOp::create(outside, loop.getLoc(), name,
                                         f.getFunctionType(SmallVector<Type>(3, f.pointerType()), {}));
    function.addEntryBlock();
    TaskBuilder(function, f.target, loop, number, region.front()).build(function, captures);
  }
}

Value packSlots(Function &f, ValueRange values) {
  const Value slots = f.allocate(kSlotBytes * std::ssize(values));
  for (auto [number, value] : llvm::enumerate(values))
    f.store(value, f.at(slots, kSlotBytes * static_cast<int64_t>(number)));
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

void bindCaptures(Function &f, Block &body, ArrayRef<Value> captures, Value slots) {
  const auto inBody = [&](OpOperand &use) {
    return body.getParent()->isAncestor(use.getOwner()->getParentRegion());
  };
  for (auto [number, value] : llvm::enumerate(captures)) {
    const Value slot = f.at(slots, kSlotBytes * static_cast<int64_t>(number));
    Value(value).replaceUsesWithIf(f.load(value.getType(), slot), inBody);
  }
  llvm::SetVector<Value> constants;
  getUsedValuesDefinedAbove(*body.getParent(), constants);
  for (Value value : constants)
    if (matchPattern(value, m_Constant()))
      value.replaceUsesWithIf(f.clone(*value.getDefiningOp())->getResult(0), inBody);
}

Values lower(Function &f, ParallelLoop loop) {
  for (const NearOp near : collect<NearOp>(loop))
    prepareSearch(f, near);
  const auto number = static_cast<int>(f.layout.description.loops.size());
  const abi::Loop description = describe(f, loop);
  f.layout.description.loops.push_back(description);
  const Columns written = unnoticedWrites(loop, f.schema);

  llvm::SetVector<Value> captures;
  getUsedValuesDefinedAbove(loop->getRegions(), captures);
  captures.remove_if([](Value value) { return matchPattern(value, m_Constant()); });
  if (f.target.offloader)
    f.target.offloader->outline(f, loop, number, captures.getArrayRef());
  else
    outline(f, loop, number, captures.getArrayRef());

  const Value totals = f.allocate(kSlotBytes * loop->getNumResults());
  f.callService(MOTE_SERVICE(runLoop),
                {f.i32(number), packSlots(f, captures.getArrayRef()), packBox(f, loop), totals});
  for (const ColumnAttr column : written)
    noteWritten(f, f.layout.placeOf(column));
  return llvm::map_to_vector(loop->getResults(), [&](OpResult total) {
    return f.load(total.getType(), f.at(totals, kSlotBytes * total.getResultNumber()));
  });
}

} // namespace mote::lowering
