// Stencils of many rows. The last axis is summed with a particle in each lane. The others are summed for one
// particle at a time, with a row of nodes in the lanes, so that only their sums need transposing.
#include "compiler/codegen/cpu/TileAccess.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace mote::codegen {
namespace {

/// The part of a stencil that runs for one particle at a time. It hands over a buffered row per lane for each
/// choice of tables on the outer axes.
class RowLoop {
public:
  explicit RowLoop(TileAccess &access) : access(access), f(access.f) {
    for (unsigned term = 0; term < access.stencil.getTermCount(); ++term)
      if (const Choice outer(access.stencil.getTerm(term).drop_back());
          !llvm::is_contained(outerTerms, outer))
        outerTerms.push_back(outer);
    buffer = access.allocate(rowCount() * access.shuffles.paddedNodes * f.batch->lanes *
                             access.shuffles.nodeBytes);
  }

  int64_t rowCount() const { return std::ssize(outerTerms); }
  int64_t rowOf(ArrayRef<int64_t> term) const {
    return llvm::find(outerTerms, Choice(term.drop_back())) - outerTerms.begin();
  }

  Value buffered(int64_t row, const Segment &part, Value inLane) {
    const int64_t nodeBytes = access.shuffles.nodeBytes;
    return f.at(f.at(buffer, f.multiply(inLane, part.nodes * nodeBytes)),
                (row * access.shuffles.paddedNodes + part.firstNode) * f.batch->lanes * nodeBytes);
  }

  void gather() {
    run([&](const StencilAlgebra &algebra) {
      StencilAlgebra::ByTables sums =
          algebra.gather([&](const Choice &position) { return readRow(position); });
      for (auto [row, term] : llvm::enumerate(outerTerms))
        f.store(sums[term][0] ? sums[term][0] : f.zero(type()),
                buffered(static_cast<int64_t>(row), segment, lane));
    });
  }

  void scatter() {
    run([&](const StencilAlgebra &algebra) {
      StencilAlgebra::ByTables rows;
      for (auto [row, term] : llvm::enumerate(outerTerms))
        rows[term] = {f.load(type(), buffered(static_cast<int64_t>(row), segment, lane))};
      algebra.scatter(
          rows, [&](const Choice &position) { return readRow(position); },
          [&](const Choice &position, const Values &sums) {
            f.store(sums[0], access.rowAddress(corner, position, segment));
          });
    });
  }

private:
  Type type() const { return access.shuffles.typeOf(segment); }
  Values readRow(const Choice &position) {
    return {f.load(type(), access.rowAddress(corner, position, segment))};
  }

  /// Tables such as w * (o - 1) repeat a weight with the other sign, which needs no second load.
  static Value withoutSign(Value weight) {
    auto negated = weight.getDefiningOp<arith::NegFOp>();
    return negated ? negated.getOperand() : weight;
  }

  void run(llvm::function_ref<void(const StencilAlgebra &)> buildSegment) {
    const Value keptStart = access.keep(access.startBytes);
    llvm::MapVector<Value, Value> kept;
    for (const Value weight :
         ArrayRef(access.weights).take_front(access.stencil.getTableStart(access.lastAxis, 0)))
      if (!kept.contains(withoutSign(weight)))
        kept[withoutSign(weight)] = access.keep(withoutSign(weight));
    access.endStage();
    f.forLanes(access.mask, [&](Value current) {
      lane = current;
      corner = access.cornerOf(keptStart, lane);
      for (auto [weight, place] : kept)
        laneWeights[weight] = access.inLane(weight, place, lane);
      for (const Segment &next : access.shuffles.segments) {
        segment = next;
        buildSegment({f, access.stencil, access.lastAxis, [&](size_t axis, int64_t table, int64_t along) {
                        return weightAt(axis, table, along);
                      }});
      }
    });
    access.endStage();
  }

  /// All ones in the nodes of the last segment that are in use. If LLVM could see that this is a constant, it
  /// would replace a cheap `and` with a slow shuffle.
  Value usedBits() {
    if (!usedMask)
      usedMask = f.atEntry([&] {
        const Value entries = f.laneNumbers(f.getI32Type(), lanesOf(type()));
        const Value bits = f.resize(f.compare(IntTest::slt, entries, segment.usedNodes * abi::kNodeColumns),
                                    access.element.getIntOrFloatBitWidth());
        const Value hidden = f.allocate(segment.nodes * access.shuffles.nodeBytes);
        f.store(bits, hidden);
        return LLVM::LoadOp::create(f, bits.getType(), hidden, /*alignment=*/0, /*isVolatile=*/true);
      });
    return usedMask;
  }

  Value weightAt(unsigned axis, int64_t table, int64_t position) {
    const Value weight = access.weight(axis, table, position);
    Value size = laneWeights[withoutSign(weight)];
    // An idle node must get exactly zero, even from a weight that is infinite.
    APFloat constant(0.0);
    const bool isFinite = matchPattern(size, m_ConstantFloat(&constant)) && constant.isFinite();
    if (access.tile.adds && segment.usedNodes < segment.nodes && !isFinite) {
      const Value used = usedBits();
      const Value bits = arith::BitcastOp::create(f, used.getType(), f.spread(size, lanesOf(used)));
      size = arith::BitcastOp::create(f, type(), f.both(bits, used));
    }
    return weight == withoutSign(weight) ? size : arith::NegFOp::create(f, size);
  }

  TileAccess &access;
  CpuFunction &f;
  SmallVector<Choice> outerTerms;
  Value buffer, lane, corner, usedMask;
  Segment segment;
  llvm::DenseMap<Value, Value> laneWeights;
};

} // namespace

Values gatherByParticle(TileAccess &access) {
  CpuFunction &f = access.f;
  RowLoop loop(access);
  loop.gather();
  const size_t columns = access.tile.columns.size();
  Values sums(access.stencil.getTermCount() * columns);
  for (int64_t buffered = 0; buffered < loop.rowCount(); ++buffered) {
    const Row row = access.shuffles.join(
        [&](const Segment &segment, int64_t lane) { return loop.buffered(buffered, segment, f.i64(lane)); });
    for (auto [number, sum] : llvm::enumerate(sums)) {
      const ArrayRef<int64_t> term = access.stencil.getTerm(number / columns);
      for (int64_t along = std::ssize(row); loop.rowOf(term) == buffered && along-- > 0;)
        sum = addProduct(f, sum, access.weight(access.lastAxis, term.back(), along),
                         row[along][number % columns]);
    }
  }
  return sums;
}

void scatterByParticle(TileAccess &access, ValueRange values) {
  CpuFunction &f = access.f;
  RowLoop loop(access);
  const size_t columns = access.tile.columns.size();
  for (int64_t buffered = 0; buffered < loop.rowCount(); ++buffered) {
    Row row(access.stencil.getSize().back());
    for (auto [number, value] : llvm::enumerate(values)) {
      const ArrayRef<int64_t> term = access.stencil.getTerm(number / columns);
      for (int64_t along = std::ssize(row); loop.rowOf(term) == buffered && along-- > 0;) {
        Value &sum = row[along][number % columns];
        sum = addProduct(f, sum, access.weight(access.lastAxis, term.back(), along), value);
      }
    }
    access.shuffles.split(row, [&](const Segment &segment, int64_t lane, Value part) {
      f.store(part, loop.buffered(buffered, segment, f.i64(lane)));
    });
  }
  loop.scatter();
}

} // namespace mote::codegen
