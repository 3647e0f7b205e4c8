// The ops on block-local tiles. None uses a hardware gather: a particle's row of nodes is one vector.
#include "compiler/lowering/cpu/Lowerings.h"
#include "compiler/lowering/cpu/TileAccess.h"

using namespace mlir;

namespace mote::lowering {
namespace {

/// Up to four rows, transposing each is faster than a loop over the particles.
bool hasFewRows(StencilAttr stencil) { return llvm::product_of(stencil.getSize().drop_back()) <= 4; }

const abi::Window &windowDescription(Function &f, Value node) {
  return f.loopDescription().windows[node.getDefiningOp<LocateOp>().getWindow()];
}

Value windowState(Function &f, LocateOp op, int64_t member) {
  const Value states = f.workerMember(f.pointerType(), MOTE_MEMBER(Worker, windows));
  return f.load(f.getI32Type(),
                f.at(states, op.getWindow() * static_cast<int64_t>(sizeof(abi::WindowState)) + member));
}

/// Where an op's located node lies in its tile, in nodes.
template <class TileOp>
Value startOf(Function &f, TileOp op) {
  const abi::Window &window = windowDescription(f, op.getNode());
  const int64_t line = lineNodes(window.tiles[op.getTile()]);
  if (line == 1)
    return op.getNode();
  const Value packs =
      windowState(f, op.getNode().template getDefiningOp<LocateOp>(), MOTE_MEMBER(WindowState, packsRows));
  const Value inRow = f.remainder(op.getNode(), window.size.back());
  return f.subtract(f.multiply(op.getNode(), line),
                    f.select(f.compare(IntTest::ne, packs, 0), f.multiply(inRow, line - 1), f.i32(0)));
}

template <class TileOp>
TileAccess singleNode(Function &f, TileOp op) {
  const abi::Window &window = windowDescription(f, op.getNode());
  const abi::Tile &tile = window.tiles[op.getTile()];
  Value node = f.add(startOf(f, op), op.getOffsets().back());
  for (auto [offset, stride] : llvm::zip(op.getOffsets().drop_back(), window.strides))
    node = f.add(node, f.multiply(offset, stride * lineNodes(tile)));
  return {f, op, window, tile, node, StencilAttr::get(f.getContext(), {0}, {1}, {0}, {0}), {}};
}

template <class StencilOp>
TileAccess wholeStencil(Function &f, StencilOp op) {
  const abi::Window &window = windowDescription(f, op.getNode());
  return {f, op, window, window.tiles[op.getTile()], startOf(f, op), op.getStencil(), op.getWeights()};
}

} // namespace

int64_t stripParticlesOf(Block &body) {
  // A longer strip gives each stage more independent work, but many rows need the cache for their tiles.
  constexpr int64_t kLongStrip = 32, kShortStrip = 16;
  static_assert(kLongStrip <= abi::kSparePatches);
  int64_t particles = 1;
  for (Operation &op : body)
    if (const auto stencil = op.getAttrOfType<StencilAttr>("stencil"))
      particles = hasFewRows(stencil) && particles != kShortStrip ? kLongStrip : kShortStrip;
  return particles;
}

Values lower(Function &f, LocateOp op) {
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

Values lower(Function &f, TileLoadOp op) {
  TileAccess access = singleNode(f, op);
  return gatherAcrossParticles(access);
}

Values lower(Function &f, TileAddOp op) {
  TileAccess access = singleNode(f, op);
  Values values(access.tile.columns.size());
  for (auto [column, value] : llvm::zip(op.getColumns(), op.getValues()))
    values[column] = plus(f, values[column], value);
  scatterAcrossParticles(access, values);
  return {};
}

Values lower(Function &f, GatherOp op) {
  TileAccess access = wholeStencil(f, op);
  Values sums = hasFewRows(op.getStencil()) ? gatherAcrossParticles(access) : gatherByParticle(access);
  for (Value &sum : sums)
    sum = sum ? sum : f.zero(op.getType(0));
  return sums;
}

Values lower(Function &f, ScatterOp op) {
  TileAccess access = wholeStencil(f, op);
  if (hasFewRows(op.getStencil()))
    scatterAcrossParticles(access, op.getValues());
  else
    scatterByParticle(access, op.getValues());
  return {};
}

} // namespace mote::lowering
