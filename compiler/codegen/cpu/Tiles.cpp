// The ops on block-local tiles. None uses a hardware gather: a particle's row of nodes is one vector.
#include "compiler/codegen/cpu/CpuFunction.h"
#include "compiler/codegen/cpu/TileAccess.h"

using namespace mlir;

namespace mote::codegen {
namespace {

/// Up to four rows, transposing each is faster than a loop over the particles.
bool hasFewRows(StencilAttr stencil) { return llvm::product_of(stencil.getSize().drop_back()) <= 4; }

const abi::Window &windowDescription(CpuFunction &f, Value node) {
  return f.loopDescription().windows[node.getDefiningOp<LocateOp>().getWindow()];
}

Value windowState(CpuFunction &f, LocateOp op, int64_t member) {
  const Value states = f.workerMember(f.pointerType(), MOTE_MEMBER(Worker, windows));
  return f.load(f.getI32Type(),
                f.at(states, op.getWindow() * static_cast<int64_t>(sizeof(abi::WindowState)) + member));
}

/// Where an op's located node lies in its tile, in nodes.
template <class TileOp>
Value startOf(CpuFunction &f, TileOp op) {
  const abi::Window &window = windowDescription(f, op.getNode());
  const int64_t line = window.tiles[op.getTile()].lineNodes();
  if (line == 1)
    return op.getNode();
  const Value packs =
      windowState(f, op.getNode().template getDefiningOp<LocateOp>(), MOTE_MEMBER(WindowState, packsRows));
  const Value inRow = f.remainder(op.getNode(), window.size.back());
  return f.subtract(f.multiply(op.getNode(), line),
                    f.select(f.compare(IntTest::ne, packs, 0), f.multiply(inRow, line - 1), f.i32(0)));
}

template <class TileOp>
TileAccess singleNode(CpuFunction &f, TileOp op) {
  const abi::Window &window = windowDescription(f, op.getNode());
  const abi::Tile &tile = window.tiles[op.getTile()];
  Value node = f.add(startOf(f, op), op.getOffsets().back());
  for (auto [offset, stride] : llvm::zip(op.getOffsets().drop_back(), window.strides))
    node = f.add(node, f.multiply(offset, stride * tile.lineNodes()));
  return {f, op, window, tile, node, StencilAttr::get(f.getContext(), {0}, {1}, {0}, {0}), {}};
}

template <class StencilOp>
TileAccess wholeStencil(CpuFunction &f, StencilOp op) {
  const abi::Window &window = windowDescription(f, op.getNode());
  return {f, op, window, window.tiles[op.getTile()], startOf(f, op), op.getStencil(), op.getWeights()};
}

} // namespace

int64_t stripParticlesOf(Block &body) {
  // A longer strip gives each stage more independent work, but many rows need the cache for their tiles.
  constexpr int64_t kLongStrip = 32, kShortStrip = 16;
  static_assert(kLongStrip <= abi::kSparePatches);
  // An iteration's arrays have room for one batch.
  if (body.walk([](ArrayStoreOp) { return WalkResult::interrupt(); }).wasInterrupted())
    return 1;
  int64_t particles = 1;
  for (Operation &op : body)
    if (const auto stencil = op.getAttrOfType<StencilAttr>("stencil"))
      particles = hasFewRows(stencil) && particles != kShortStrip ? kLongStrip : kShortStrip;
  return particles;
}

Values lower(CpuFunction &f, LocateOp op) {
  const abi::Window &window = f.loopDescription().windows[op.getWindow()];
  Value inside, node = f.zero(op.getType());
  for (auto [axis, index] : llvm::enumerate(op.getCorner())) {
    const auto member = [&](int64_t offset) {
      return windowState(f, op, offset + 4 * static_cast<int64_t>(axis));
    };
    inside = f.both(inside, f.compare(IntTest::ule, f.subtract(index, member(MOTE_MEMBER(WindowState, low))),
                                      member(MOTE_MEMBER(WindowState, span))));
    node = f.add(
        node, f.multiply(f.subtract(index, member(MOTE_MEMBER(WindowState, origin))), window.strides[axis]));
  }
  const Value strays = f.both(op.getMask(), f.negate(inside));
  const auto ask = [&] {
    Values values = op.getCorner();
    values.push_back(node);
    const Value rows = f.packRows(values, f.batch->lanes), nodes = f.row(rows, std::ssize(op.getCorner()));
    f.callService(MOTE_SERVICE(locate), {f.i32(op.getWindow()), f.toBits(strays), rows, nodes});
    return Values{f.load(op.getType(), nodes)};
  };
  return f.choose(f.unlikely(f.any(strays)), ask, [&] { return Values{node}; });
}

Values lower(CpuFunction &f, TileLoadOp op) {
  TileAccess access = singleNode(f, op);
  return gatherAcrossParticles(access);
}

Values lower(CpuFunction &f, TileAddOp op) {
  TileAccess access = singleNode(f, op);
  Values values(access.tile.columns.size());
  for (auto [column, value] : llvm::zip(op.getColumns(), op.getValues()))
    values[column] = plus(f, values[column], value);
  scatterAcrossParticles(access, values);
  return {};
}

Values lower(CpuFunction &f, GatherOp op) {
  TileAccess access = wholeStencil(f, op);
  Values sums = hasFewRows(op.getStencil()) ? gatherAcrossParticles(access) : gatherByParticle(access);
  for (Value &sum : sums)
    sum = sum ? sum : f.zero(op.getType(0));
  return sums;
}

Values lower(CpuFunction &f, ScatterOp op) {
  TileAccess access = wholeStencil(f, op);
  if (hasFewRows(op.getStencil()))
    scatterAcrossParticles(access, op.getValues());
  else
    scatterByParticle(access, op.getValues());
  return {};
}

void addWindow(const MemoryPlan &memory, WindowAttr attribute, abi::Loop &loop) {

  // Longer lines would push a tile out of the first-level cache.
  constexpr int64_t kMaxLineCells = 4;
  abi::Window window{attribute.getExtent().vec(), attribute.getShiftLow().vec(),
                     attribute.getShiftHigh().vec()};
  const auto rank = static_cast<int>(window.extent.size());
  for (int axis = 0; axis < rank; ++axis)
    window.size.push_back(abi::binSide(rank) + 2 * abi::kBinMargin + window.shiftHigh[axis] -
                          window.shiftLow[axis] + window.extent[axis] - 1);
  // Up to 3 nodes before a row align it, and up to 3 after it pad a vector.
  constexpr int64_t kRowSlack = 6;
  window.size.back() = roundUp(window.size.back() + kRowSlack, 4);
  window.strides.resize(rank);
  int64_t nodes = 1;
  for (int axis = rank; axis-- > 0;) {
    window.strides[axis] = nodes;
    nodes *= window.size[axis];
  }
  window.firstSpare = nodes;
  window.spareStride =
      rank == 1 ? roundUp(window.extent[0] + kRowSlack, 4) : window.extent[0] * window.strides[0];
  nodes += abi::kSparePatches * window.spareStride;

  for (const TileAttr tile : attribute.getTiles()) {
    const ColumnPlace first = memory.placeOf(tile.getColumns().front());
    abi::Tile &placed = window.tiles.emplace_back(abi::Tile{
        tile.getAdds(), memory.grid(first.owner).record.columns[first.column].type, {}, loop.tileBytes});
    for (const ColumnAttr column : tile.getColumns())
      placed.columns.push_back({memory.placeOf(column).owner.number, memory.placeOf(column).column});
    const bool isFloat = placed.type == abi::Scalar::F32 || placed.type == abi::Scalar::F64;
    if (placed.adds && isFloat && rank > 1 && rank < abi::kMaxRank && window.extent.back() <= kMaxLineCells)
      placed.lineCells = static_cast<int>(window.extent.back());
    loop.tileBytes += roundUp(nodes * placed.lineNodes() * abi::kNodeColumns * first.bytes, 64);
  }
  loop.windows.push_back(std::move(window));
}

} // namespace mote::codegen
