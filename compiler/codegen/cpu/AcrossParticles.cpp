// Stencils of a few rows. All sums are done with a particle in each lane, and every row is transposed.
#include "compiler/codegen/cpu/TileAccess.h"

using namespace mlir;

namespace mote::codegen {

static Values cornersOf(TileAccess &access) {
  const Value kept = access.keep(access.startBytes);
  access.endStage();
  Values corners;
  for (int64_t lane = 0; lane < access.f.batch->lanes; ++lane)
    corners.push_back(access.cornerOf(kept, access.f.i64(lane)));
  return corners;
}

/// The product of a term's weights on the axes before the last.
static Value rowWeight(TileAccess &access, ArrayRef<int64_t> term, const Choice &position) {
  Value product;
  for (auto [axis, along] : llvm::enumerate(position)) {
    const Value weight = access.weight(axis, term[axis], along);
    product = product ? access.f.binary<arith::MulFOp>(product, weight) : weight;
  }
  return product;
}

/// Without weights, as for a single node, adds the value itself.
static Value addWeighted(CpuFunction &f, Value sum, Value weight, Value value) {
  return weight ? addProduct(f, sum, weight, value) : plus(f, sum, value);
}

static Value lastWeight(TileAccess &access, ArrayRef<int64_t> term, size_t along) {
  return access.weights.empty() ? Value()
                                : access.weight(access.lastAxis, term.back(), static_cast<int64_t>(along));
}

Values gatherAcrossParticles(TileAccess &access) {
  CpuFunction &f = access.f;
  const Values corners = cornersOf(access);
  const size_t columns = access.tile.columns.size();
  Values sums(access.stencil.getTermCount() * columns);
  for (const Choice &position : access.rowPositions()) {
    const Row row = access.shuffles.join([&](const Segment &segment, int64_t lane) {
      return access.rowAddress(corners[lane], position, segment);
    });
    // Terms with the same last table compute the same row sums, which are merged later.
    for (auto [number, sum] : llvm::enumerate(sums)) {
      const ArrayRef<int64_t> term = access.stencil.getTerm(number / columns);
      Value rowSum;
      for (size_t along = row.size(); along-- > 0;)
        rowSum = addWeighted(f, rowSum, lastWeight(access, term, along), row[along][number % columns]);
      sum = addWeighted(f, sum, rowWeight(access, term, position), rowSum);
    }
  }
  access.endStage();
  return sums;
}

void scatterAcrossParticles(TileAccess &access, ValueRange values) {
  CpuFunction &f = access.f;
  const Values corners = cornersOf(access);
  const size_t columns = access.tile.columns.size();
  for (const Choice &position : access.rowPositions()) {
    std::map<int64_t, Node> byLastTable;
    for (auto [number, value] : llvm::enumerate(values)) {
      const ArrayRef<int64_t> term = access.stencil.getTerm(number / columns);
      Value &sum = byLastTable[term.back()][number % columns];
      sum = addWeighted(f, sum, rowWeight(access, term, position), value);
    }
    Row row(access.stencil.getSize().back());
    for (auto [along, node] : llvm::enumerate(row))
      for (auto [column, sum] : llvm::enumerate(node)) {
        for (const auto &[table, parts] : byLastTable)
          sum = addWeighted(f, sum, lastWeight(access, table, along), parts[column]);
        // An idle lane adds zero to the tile's first node.
        sum = sum ? f.select(access.mask, sum, f.zero(access.element)) : sum;
      }
    access.shuffles.split(row, [&](const Segment &segment, int64_t lane, Value part) {
      const Value address = access.rowAddress(corners[lane], position, segment);
      f.store(plus(f, f.load(part.getType(), address), part), address);
    });
  }
}

} // namespace mote::codegen
