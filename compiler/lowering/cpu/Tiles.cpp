// Gathers from and scatters to block-local tiles.
//
// A stencil's last axis is summed with a particle in each lane. Its other axes are summed for one particle at
// a time, with a row of nodes in the lanes: a 3x3x3 stencil is then 9 vector loads, and no hardware gather.
#include "compiler/lowering/cpu/Lowerings.h"
#include "compiler/lowering/cpu/RowBuffer.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace mote::lowering {
namespace {

/// A table, or a position, for each of some axes.
using Choice = SmallVector<int64_t, 3>;

const abi::Window &windowDescription(Function &f, Value node) {
  return f.loopDescription().windows[node.getDefiningOp<LocateOp>().getWindow()];
}

int64_t lineNodes(const abi::Tile &tile) { return static_cast<int64_t>(llvm::PowerOf2Ceil(tile.lineCells)); }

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

/// Lets the batches of a strip catch up with each other, if `op` runs once for each.
void endStage(Function &f, Operation *op) {
  if (f.batch->stripBatches > 1 && isa<ParallelLoop>(op->getParentOp()))
    StageOp::create(f);
}

Value plus(Function &f, Value left, Value right) {
  if (!left || !right)
    return left ? left : right;
  return isa<FloatType>(getElementTypeOrSelf(left)) ? f.fusing<arith::AddFOp>(left, right)
                                                    : f.add(left, right);
}

/// `sum + weight * value`, where null stands for zero.
Value addProduct(Function &f, Value sum, Value weight, Value value) {
  if (!value || matchPattern(weight, m_AnyZeroFloat()) || matchPattern(value, m_AnyZeroFloat()))
    return sum;
  if (auto negated = weight.getDefiningOp<arith::NegFOp>(); negated && sum)
    return f.fusing<arith::SubFOp>(sum, addProduct(f, nullptr, negated.getOperand(), value));
  return plus(f, sum, matchPattern(weight, m_OneFloat()) ? value : f.fusing<arith::MulFOp>(weight, value));
}

/// The part of a stencil that runs for one particle at a time.
class RowLoop {
public:
  RowLoop(Function &f, Operation *op, Value node, unsigned tileNumber, StencilAttr stencil,
          ValueRange weights, Type element)
      : f(f), op(op), window(windowDescription(f, op->getOperand(0))), tile(window.tiles[tileNumber]),
        stencil(stencil), weights(weights), outerAxes(stencil.getRank() - 1),
        outerTerms(findOuterTerms(stencil)),
        rows(f, element, stencil.getSize().back(), std::ssize(outerTerms)), node(node) {}

  /// Which buffered row holds a term's sum over the outer axes.
  int64_t rowOf(unsigned term) const {
    return llvm::find(outerTerms, Choice(stencil.getTerm(term).drop_back())) - outerTerms.begin();
  }
  Value lastWeight(unsigned term, int64_t position) const {
    return weights[stencil.getTableStart(outerAxes, stencil.getTerm(term).back()) + position];
  }

  void gather() {
    run([&] {
      for (auto [row, term] : llvm::enumerate(outerTerms)) {
        const Value sum = gathered(term, {});
        f.store(sum ? sum : f.zero(rows.typeOf(segment)),
                rows.address(static_cast<int64_t>(row), segment, lane));
      }
    });
  }

  void scatter() {
    run([&] { scatterFrom({}); });
  }

  Function &f;
  Operation *op;
  const abi::Window &window;
  const abi::Tile &tile;
  StencilAttr stencil;
  Values weights;
  unsigned outerAxes;
  SmallVector<Choice> outerTerms;
  RowBuffer rows;

private:
  static SmallVector<Choice> findOuterTerms(StencilAttr stencil) {
    SmallVector<Choice> terms;
    for (unsigned term = 0; term < stencil.getTermCount(); ++term)
      if (const Choice outer(stencil.getTerm(term).drop_back()); !llvm::is_contained(terms, outer))
        terms.push_back(outer);
    return terms;
  }

  /// Tables such as w * (o - 1) repeat a weight with the other sign, which needs no second load.
  static Value withoutSign(Value weight) {
    if (auto negated = weight.getDefiningOp<arith::NegFOp>())
      return negated.getOperand();
    return weight;
  }

  Value keep(Value value) {
    if (lanesOf(value) == 1)
      return nullptr;
    const Value kept =
        allocateForBatch(f, lanesOf(value) * getElementTypeOrSelf(value).getIntOrFloatBitWidth() / 8);
    f.store(value, kept);
    return kept;
  }
  Value inLane(Value value, Value kept) {
    const Type type = getElementTypeOrSelf(value);
    return kept ? f.load(type, f.at(kept, f.multiply(lane, type.getIntOrFloatBitWidth() / 8))) : value;
  }

  void run(llvm::function_ref<void()> buildSegment) {
    const Value start = f.multiply(node, rows.nodeBytes), keptStart = keep(start);
    llvm::MapVector<Value, Value> kept;
    for (const Value weight : ArrayRef(weights).take_front(stencil.getTableStart(outerAxes, 0)))
      if (!kept.contains(withoutSign(weight)))
        kept[withoutSign(weight)] = keep(withoutSign(weight));
    const Value tiles = f.workerMember(f.pointerType(), MOTE_MEMBER(Worker, tiles));
    endStage(f, op);
    f.forLanes(cast<Masked>(op).getMask(), [&](Value current) {
      lane = current;
      corner = f.at(f.at(tiles, tile.byteOffset),
                    arith::ExtUIOp::create(f, f.getI64Type(), inLane(start, keptStart)));
      for (auto [weight, place] : kept)
        laneWeights[weight] = inLane(weight, place);
      for (const Segment &next : rows.segments) {
        segment = next;
        known.clear();
        buildSegment();
      }
    });
    endStage(f, op);
  }

  Value weightAt(unsigned axis, int64_t table, int64_t position) {
    const Value weight = weights[stencil.getTableStart(axis, table) + position];
    Value size = laneWeights[withoutSign(weight)];
    // An idle node must get exactly zero, even from a weight that is infinite.
    APFloat constant(0.0);
    const bool isFinite = matchPattern(size, m_ConstantFloat(&constant)) && constant.isFinite();
    if (tile.adds && segment.usedNodes < segment.nodes && !isFinite) {
      const Value entries = f.laneNumbers(f.getI32Type(), lanesOf(rows.typeOf(segment)));
      size = f.select(f.compare(IntTest::slt, entries, segment.usedNodes * abi::kNodeColumns), size,
                      f.zero(size.getType()));
    }
    return weight == withoutSign(weight) ? size : arith::NegFOp::create(f, size);
  }

  Value rowAddress(const Choice &position) {
    int64_t offset = stencil.getStart().back() + segment.firstNode;
    for (auto [axis, along] : llvm::enumerate(position))
      offset += (stencil.getStart()[axis] + along) * window.strides[axis] * lineNodes(tile);
    return f.at(corner, offset * rows.nodeBytes);
  }

  /// The sum over the first axes, with `tables` as their weights, at `position` on the other outer axes.
  Value gathered(const Choice &tables, const Choice &position) {
    if (const auto same = known.find({tables, position}); same != known.end())
      return same->second;
    Value sum = tables.empty() ? f.load(rows.typeOf(segment), rowAddress(position)) : Value();
    // From the far end, w and w * (o - 1) start with the same product.
    for (int64_t along = tables.empty() ? 0 : stencil.getSize()[tables.size() - 1]; along-- > 0;) {
      Choice inner = position;
      inner.insert(inner.begin(), along);
      sum = addProduct(f, sum, weightAt(tables.size() - 1, tables.back(), along),
                       gathered(Choice(ArrayRef(tables).drop_back()), inner));
    }
    return known[{tables, position}] = sum;
  }

  /// Adds to `sum` what the terms that start with `tables` give at `position` on the other outer axes.
  Value scattered(const Choice &tables, const Choice &position, Value sum) {
    if (position.empty()) {
      const int64_t row = llvm::find(outerTerms, tables) - outerTerms.begin();
      return plus(f, sum, f.load(rows.typeOf(segment), rows.address(row, segment, lane)));
    }
    llvm::SmallSetVector<int64_t, 4> next;
    for (const Choice &term : outerTerms)
      if (ArrayRef(term).take_front(tables.size()) == ArrayRef(tables))
        next.insert(term[tables.size()]);
    for (const int64_t table : next) {
      std::pair inner(tables, Choice(ArrayRef(position).drop_front()));
      inner.first.push_back(table);
      if (!known.contains(inner))
        known[inner] = scattered(inner.first, inner.second, nullptr);
      sum = addProduct(f, sum, weightAt(tables.size(), table, position.front()), known[inner]);
    }
    return sum;
  }

  void scatterFrom(const Choice &position) {
    for (int64_t along = 0;
         position.size() < outerAxes && along < stencil.getSize()[outerAxes - 1 - position.size()]; ++along) {
      Choice inner = position;
      inner.insert(inner.begin(), along);
      scatterFrom(inner);
    }
    if (position.size() < outerAxes)
      return;
    const Value address = rowAddress(position), before = f.load(rows.typeOf(segment), address);
    f.store(scattered({}, position, before), address);
  }

  Value node, lane, corner;
  Segment segment;
  llvm::DenseMap<Value, Value> laneWeights;
  std::map<std::pair<Choice, Choice>, Value> known;
};

/// A loop over the one node at `offsets`.
template <class TileOp>
RowLoop singleNode(Function &f, TileOp op, Type type) {
  const abi::Window &window = windowDescription(f, op.getNode());
  Value node = f.add(startOf(f, op), op.getOffsets().back());
  for (auto [offset, stride] : llvm::zip(op.getOffsets().drop_back(), window.strides))
    node = f.add(node, f.multiply(offset, stride * lineNodes(window.tiles[op.getTile()])));
  return {f,
          op,
          node,
          op.getTile(),
          StencilAttr::get(f.getContext(), {0}, {1}, {0}, {0}),
          {},
          getElementTypeOrSelf(type)};
}

template <class StencilOp>
RowLoop wholeStencil(Function &f, StencilOp op, Type element) {
  return {f, op, startOf(f, op), op.getTile(), op.getStencil(), op.getWeights(), element};
}

} // namespace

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
  RowLoop loop = singleNode(f, op, op.getResult(0).getType());
  loop.gather();
  return Values(ArrayRef(loop.rows.get(0).front()).take_front(op.getNumResults()));
}

Values lower(Function &f, TileAddOp op) {
  RowLoop loop = singleNode(f, op, op.getValues().front().getType());
  Node node;
  for (auto [column, value] : llvm::zip(op.getColumns(), op.getValues()))
    node[column] = plus(f, node[column], value);
  loop.rows.put(0, node);
  loop.scatter();
  return {};
}

Values lower(Function &f, GatherOp op) {
  const Type type = op.getResult(0).getType();
  RowLoop loop = wholeStencil(f, op, getElementTypeOrSelf(type));
  loop.gather();
  std::vector<SmallVector<Node>> rows;
  rows.reserve(loop.outerTerms.size());
  for (int64_t row = 0; row < std::ssize(loop.outerTerms); ++row)
    rows.push_back(loop.rows.get(row));
  Values sums;
  for (unsigned term = 0; term < loop.stencil.getTermCount(); ++term)
    for (size_t column = 0; column < loop.tile.columns.size(); ++column) {
      Value sum;
      for (auto [position, node] : llvm::enumerate(rows[loop.rowOf(term)]))
        sum = addProduct(f, sum, loop.lastWeight(term, static_cast<int64_t>(position)), node[column]);
      sums.push_back(sum ? sum : f.zero(type));
    }
  return sums;
}

Values lower(Function &f, ScatterOp op) {
  RowLoop loop = wholeStencil(f, op, getElementTypeOrSelf(op.getValues().front()));
  const size_t columns = loop.tile.columns.size();
  for (int64_t row = 0; row < std::ssize(loop.outerTerms); ++row) {
    SmallVector<Node> nodes(loop.stencil.getSize().back());
    for (unsigned term = 0; term < loop.stencil.getTermCount(); ++term)
      for (auto [position, node] : llvm::enumerate(nodes))
        for (size_t column = 0; column < columns && loop.rowOf(term) == row; ++column)
          node[column] = addProduct(f, node[column], loop.lastWeight(term, static_cast<int64_t>(position)),
                                    op.getValues()[term * columns + column]);
    loop.rows.put(row, nodes);
  }
  loop.scatter();
  return {};
}

} // namespace mote::lowering
