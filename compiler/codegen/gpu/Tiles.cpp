// Block-local storage in shared memory. A particle whose corner lies outside its bin's tiles goes to global
// memory instead, in a rolled loop, so meaning never depends on fresh bins.
//
// There are two ways to scatter. As in Wang et al. 2020, the lanes of a warp are dealt particles of different
// cells, and add to a tile. As in Fei et al. 2021, lanes of one cell sum their values, and add to the grid.
#include "compiler/codegen/common/StencilAlgebra.h"
#include "compiler/codegen/gpu/Lowerings.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace mote::codegen {
namespace {

Values originOf(DeviceFunction &k, const SharedWindow &window) {
  Values origin;
  for (auto [low, shift] : llvm::zip(k.binLow, window.window.getShiftLow()))
    origin.push_back(k.add(low, shift - kTileMarginCells));
  return origin;
}

Values moved(DeviceFunction &k, ValueRange indices, ValueRange offsets) {
  Values sums;
  for (auto [index, offset] : llvm::zip(indices, offsets))
    sums.push_back(k.add(index, offset));
  return sums;
}

Values constants(DeviceFunction &k, ArrayRef<int64_t> numbers) {
  return llvm::map_to_vector<6>(numbers, [&](int64_t number) { return k.i32(number); });
}

Value sharedEntry(DeviceFunction &k, const SharedWindow &window, const SharedTile &tile, Value node,
                  size_t column) {
  const int64_t bytes = abi::sizeOf(scalarOf(tile.type));
  return k.at(k.sharedMemory(tile.byteOffset + static_cast<int64_t>(column) * window.nodes * bytes),
              k.multiply(node, bytes));
}

/// What a tile that is added to starts as. No sum of the values that `add` passes on is -0.
Value untouched(DeviceFunction &k, Type type) {
  return isa<FloatType>(type) ? k.real(type, -0.0) : k.zero(type);
}

Values withZeros(DeviceFunction &k, Values values, Type type) {
  for (Value &value : values)
    value = value ? value : k.zero(type);
  return values;
}

/// Whether warps add to a column without its boundary, as long as the whole stencil lies in the grid.
bool addsWithin(DeviceFunction &k, ColumnAttr column) {
  return k.plan.tiles.sumsInWarps && !k.plan.isForRanks && !k.schema.gridOf(column.getField()).isSparse();
}

/// One op's view of a tile, from its particle's corner.
class TileView {
public:
  TileView(DeviceFunction &k, Value node, unsigned number)
      : k(k), locate(node.getDefiningOp<LocateOp>()), window(k.plan.tiles.windows[locate.getWindow()]),
        tile(window.tiles[number]), columns(tile.tile.getColumns()), place(k.located[locate]), node(node) {}

  Values either(llvm::function_ref<Values()> shared, llvm::function_ref<Values()> global) {
    return window.refusal ? global() : k.choose(k.unlikely(k.negate(place.inside)), global, shared);
  }

  Values readShared(ValueRange offsets) {
    Values values;
    for (size_t column = 0; column < columns.size(); ++column)
      values.push_back(k.loadAligned(tile.type, sharedEntry(k, window, tile, nodeAt(offsets), column)));
    return values;
  }
  Values readGlobal(ValueRange offsets) {
    return readNode(k, columns, tile.type, moved(k, place.corner, offsets));
  }

  /// Groups the lanes whose offsets give the same node. Particles are sorted by cell, so those are
  /// neighbours.
  void findRuns(ValueRange offsets) {
    if (!k.plan.tiles.sumsInWarps)
      return;
    run = k.allocate(sizeof(abi::gpu::Run));
    k.callHelper("moteFindRun", {nodeAt(offsets), run});
  }

  void addShared(ValueRange offsets, ArrayRef<int32_t> chosen, ValueRange values) {
    if (k.plan.tiles.sumsInWarps)
      return addRuns(offsets, chosen, values);
    for (auto [column, value] : llvm::zip(chosen, values)) {
      const bool activates = k.schema.gridOf(columns[column].getField()).isSparse();
      k.combineAtomically(Combiner::Add, activates ? plus(k, value, k.zero(tile.type)) : Value(value),
                          sharedEntry(k, window, tile, nodeAt(offsets), column));
    }
  }
  void addGlobal(ValueRange offsets, ArrayRef<int32_t> chosen, ValueRange values) {
    addToNode(k, llvm::map_to_vector(chosen, [&](int32_t column) { return columns[column]; }), values,
              moved(k, place.corner, offsets));
  }

  DeviceFunction &k;
  LocateOp locate;
  const SharedWindow &window;
  const SharedTile &tile;
  ArrayRef<ColumnAttr> columns;

private:
  void addRuns(ValueRange offsets, ArrayRef<int32_t> chosen, ValueRange values) {
    const auto ofRun = [&](int64_t offset) { return k.member(run, k.getI32Type(), offset); };
    const auto step = [&](OpBuilder &, Location, Value doublings, ValueRange sums) {
      const Value distance = k.binary<arith::ShLIOp>(k.i32(1), doublings);
      const Value joins = k.compare(IntTest::sle, distance, ofRun(MOTE_GPU_MEMBER(Run, followers)));
      Values next;
      for (const Value sum : sums)
        next.push_back(k.select(
            joins, plus(k, sum, k.shuffleDown(ofRun(MOTE_GPU_MEMBER(Run, lanes)), sum, distance)), sum));
      scf::YieldOp::create(k, next);
    };
    auto sums = scf::ForOp::create(k, k.i32(0), ofRun(MOTE_GPU_MEMBER(Run, steps)), k.i32(1), values, step);
    k.when(k.compare(IntTest::ne, ofRun(MOTE_GPU_MEMBER(Run, leads)), 0), [&] {
      const Values cell = moved(k, place.corner, offsets);
      for (auto [column, sum] : llvm::zip(chosen, sums.getResults()))
        addsWithin(k, columns[column]) ? addWithin(k, columns[column], sum, place.corner, offsets)
                                       : addToNode(k, columns[column], sum, cell);
    });
  }

  Value nodeAt(ValueRange offsets) {
    Value sum = node;
    for (auto [offset, stride] : llvm::zip(offsets, window.strides))
      sum = k.add(sum, k.multiply(offset, stride));
    return sum;
  }

  DeviceFunction::Located place;
  Value node, run;
};

class StencilView : public TileView {
public:
  template <class Op>
  StencilView(DeviceFunction &k, Op op)
      : TileView(k, op.getNode(), op.getTile()), stencil(op.getStencil()), weights(op.getWeights()),
        everyColumn(llvm::to_vector(llvm::seq<int32_t>(std::ssize(columns)))) {}

  Values gatherShared() {
    const auto weight = std::bind_front(&StencilView::weightAt, this);
    StencilAlgebra::ByTables sums = StencilAlgebra{k, stencil, stencil.getRank(), weight}.gather(
        [&](const Choice &position) { return readShared(offsetsOf(position)); });
    Values results;
    for (unsigned term = 0; term < stencil.getTermCount(); ++term)
      llvm::append_range(results, withZeros(k, sums[Choice(stencil.getTerm(term))], tile.type));
    return results;
  }

  void scatterShared(ValueRange values) {
    StencilAlgebra::ByTables byTerm;
    for (unsigned term = 0; term < stencil.getTermCount(); ++term)
      addProducts(k, byTerm[Choice(stencil.getTerm(term))], k.real(tile.type, 1), ofTerm(values, term));
    findRuns({});
    const auto weight = std::bind_front(&StencilView::weightAt, this);
    StencilAlgebra{k, stencil, stencil.getRank(), weight}.scatter(
        byTerm, [](const Choice &) { return Values{}; },
        [&](const Choice &position, const Values &sums) {
          addShared(offsetsOf(position), everyColumn, withZeros(k, sums, tile.type));
        });
  }

  Values gatherGlobal() {
    const Values zeros(stencil.getTermCount() * columns.size(), k.zero(tile.type));
    return forEachNode(zeros, [&](ValueRange offsets, ValueRange termWeights, ValueRange before) {
      const Values node = readGlobal(offsets);
      Values after;
      for (auto [term, weight] : llvm::enumerate(termWeights)) {
        Values sums = ofTerm(before, term);
        addProducts(k, sums, weight, node);
        llvm::append_range(after, sums);
      }
      return after;
    });
  }

  void scatterGlobal(ValueRange values) {
    forEachNode({}, [&](ValueRange offsets, ValueRange termWeights, ValueRange) {
      Values sums;
      for (auto [term, weight] : llvm::enumerate(termWeights))
        addProducts(k, sums, weight, ofTerm(values, term));
      addGlobal(offsets, everyColumn, withZeros(k, sums, tile.type));
      return Values{};
    });
  }

private:
  Values ofTerm(ValueRange values, size_t term) const {
    return values.slice(term * columns.size(), columns.size());
  }
  Value weightAt(size_t axis, int64_t table, int64_t along) const {
    return weights[stencil.getTableStart(axis, table) + along];
  }
  Values offsetsOf(const Choice &position) {
    return moved(k, constants(k, position), constants(k, stencil.getStart()));
  }

  /// `body` takes a node's offsets, each term's weight there, and the carried values.
  Values forEachNode(ValueRange carried,
                     llvm::function_ref<Values(ValueRange, ValueRange, ValueRange)> body) {
    const auto step = [&](OpBuilder &, Location, Value position, ValueRange before) {
      const Values along = unflatten(k, position, constants(k, stencil.getSize()));
      Values termWeights(stencil.getTermCount(), k.real(tile.type, 1));
      for (auto [term, product] : llvm::enumerate(termWeights))
        for (auto [axis, table] : llvm::enumerate(stencil.getTerm(term))) {
          Value weight = weightAt(axis, table, 0);
          for (int64_t other = 1; other < stencil.getSize()[axis]; ++other)
            weight =
                k.select(k.compare(IntTest::eq, along[axis], other), weightAt(axis, table, other), weight);
          product = k.binary<arith::MulFOp>(product, weight);
        }
      scf::YieldOp::create(k, body(moved(k, along, constants(k, stencil.getStart())), termWeights, before));
    };
    return scf::ForOp::create(k, k.i32(0), k.i32(llvm::product_of(stencil.getSize())), k.i32(1), carried,
                              step)
        .getResults();
  }

  StencilAttr stencil;
  Values weights;
  SmallVector<int32_t> everyColumn;
};

/// Shares out the nodes of each window among the block's threads. `visit` also gets a node's cell.
void forEachTileNode(
    DeviceFunction &k,
    llvm::function_ref<void(const SharedWindow &, const SharedTile &, Value, ValueRange)> visit) {
  for (const SharedWindow &window : k.plan.tiles.windows)
    if (!window.refusal)
      k.stride(k.thread, k.i32(window.nodes), k.i32(k.plan.tiles.threads), [&](Value node) {
        const Values cell = moved(k, originOf(k, window), unflatten(k, node, constants(k, window.size)));
        for (const SharedTile &tile : window.tiles)
          if (k.plan.tiles.isStored(tile))
            visit(window, tile, node, cell);
      });
}

void fillTiles(DeviceFunction &k) {
  forEachTileNode(k, [&](const SharedWindow &window, const SharedTile &tile, Value node, ValueRange cell) {
    const ArrayRef<ColumnAttr> columns = tile.tile.getColumns();
    const Values values = tile.tile.getAdds() ? Values(columns.size(), untouched(k, tile.type))
                                              : readNode(k, columns, tile.type, cell);
    for (auto [column, value] : llvm::enumerate(values))
      k.storeAligned(value, sharedEntry(k, window, tile, node, column));
  });
}

void flushTiles(DeviceFunction &k) {
  forEachTileNode(k, [&](const SharedWindow &window, const SharedTile &tile, Value node, ValueRange cell) {
    if (!tile.tile.getAdds())
      return;
    const auto bitsOf = [&](Value value) {
      return k.createOrFold<arith::BitcastOp>(k.getIntegerType(tile.type.getIntOrFloatBitWidth()), value);
    };
    // Grids are flushed one by one, so that adding to one activates no block of another.
    llvm::MapVector<Attribute, std::pair<SmallVector<ColumnAttr>, Values>> byGrid;
    for (auto [number, column] : llvm::enumerate(tile.tile.getColumns())) {
      auto &[columns, values] = byGrid[k.schema.ownerOf(column.getField())];
      columns.push_back(column);
      values.push_back(k.loadAligned(tile.type, sharedEntry(k, window, tile, node, number)));
    }
    for (const auto &[columns, values] : llvm::make_second_range(byGrid)) {
      Value idle;
      for (const Value value : values)
        idle = k.both(idle, k.compare(IntTest::eq, bitsOf(value), bitsOf(untouched(k, tile.type))));
      k.when(k.negate(idle), [&] { addToNode(k, columns, values, cell); });
    }
  });
}

} // namespace

void withTiles(DeviceFunction &k, Value exists, llvm::function_ref<void()> body) {
  const bool knowsBlocks = !k.plan.tiles.blocks.empty();
  for (const SharedBlocks &blocks : k.plan.tiles.blocks)
    findBlocksAround(k, blocks, originOf(k, k.plan.tiles.windows[blocks.window]), exists);
  if (knowsBlocks)
    gpu::BarrierOp::create(k);
  k.when(exists, [&] { fillTiles(k); });
  gpu::BarrierOp::create(k);
  k.when(exists, body);
  gpu::BarrierOp::create(k);
  k.when(exists, [&] { flushTiles(k); });
  // A thread fills the nodes that it has flushed, but all read the slots of the blocks.
  if (knowsBlocks)
    gpu::BarrierOp::create(k);
}

Values lower(DeviceFunction &k, LocateOp op) {
  const SharedWindow &window = k.plan.tiles.windows[op.getWindow()];
  Value inside, node = k.i32(0);
  for (auto [index, first, corners, stride] :
       llvm::zip(op.getCorner(), originOf(k, window), window.corners, window.strides)) {
    const Value relative = k.subtract(index, first);
    inside = k.both(inside, k.compare(IntTest::ult, relative, corners));
    node = k.add(node, k.multiply(relative, stride));
  }
  if (op.getWindow() == 0)
    k.rarely(k.negate(inside), [&] {
      k.combineAtomically(Combiner::Add, k.i64(1),
                          k.member(k.launch, k.pointerType(), MOTE_GPU_MEMBER(Launch, strays)));
    });
  Values last;
  for (auto [index, extent] : llvm::zip(op.getCorner(), window.window.getExtent()))
    last.push_back(k.add(index, extent - 1));
  for (const SharedTile &shared : window.tiles)
    for (const ColumnAttr column : shared.tile.getColumns())
      if (const abi::Grid &grid = k.memory.grid(k.memory.placeOf(column).owner);
          shared.tile.getAdds() && addsWithin(k, column))
        inside = k.both(inside, k.both(isInside(k, grid, op.getCorner()), isInside(k, grid, last)));
  k.located[op] = {op.getCorner(), inside};
  return {node};
}

Values lower(DeviceFunction &k, TileLoadOp op) {
  TileView access(k, op.getNode(), op.getTile());
  return access.either([&] { return access.readShared(op.getOffsets()); },
                       [&] { return access.readGlobal(op.getOffsets()); });
}

Values lower(DeviceFunction &k, TileAddOp op) {
  TileView access(k, op.getNode(), op.getTile());
  return access.either(
      [&] {
        access.findRuns(op.getOffsets());
        access.addShared(op.getOffsets(), op.getColumns(), op.getValues());
        return Values{};
      },
      [&] {
        access.addGlobal(op.getOffsets(), op.getColumns(), op.getValues());
        return Values{};
      });
}

Values lower(DeviceFunction &k, GatherOp op) {
  StencilView access(k, op);
  return access.either([&] { return access.gatherShared(); }, [&] { return access.gatherGlobal(); });
}

Values lower(DeviceFunction &k, ScatterOp op) {
  StencilView access(k, op);
  return access.either(
      [&] {
        access.scatterShared(op.getValues());
        return Values{};
      },
      [&] {
        access.scatterGlobal(op.getValues());
        return Values{};
      });
}

} // namespace mote::codegen
