#include "compiler/lowering/cpu/RowBuffer.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace mote::lowering {

/// A quad is four consecutive lanes of a vector: one node, or one column of four particles.
static constexpr int kQuad = abi::kNodeColumns;

Value allocateForBatch(Function &f, int64_t bytes) {
  bytes = static_cast<int64_t>(llvm::alignTo(bytes, alignof(abi::Row)));
  return f.at(f.allocate(bytes * f.batch->stripBatches), f.multiply(f.batch->inStrip, bytes));
}

RowBuffer::RowBuffer(Function &f, Type element, int64_t rowNodes, int64_t rows)
    : nodeBytes(kQuad * element.getIntOrFloatBitWidth() / 8), f(f), element(element), lanes(f.batch->lanes) {
  const int64_t vectorBytes =
      4 * (lanes > 1 ? std::min(lanes * nodeBytes / 16, f.target.vectorLanes) : f.target.vectorLanes);
  const int64_t most = std::max<int64_t>(vectorBytes / nodeBytes, 1);
  while (paddedNodes < rowNodes) {
    const int64_t used = std::min(most, rowNodes - paddedNodes);
    segments.push_back({paddedNodes, static_cast<int64_t>(llvm::PowerOf2Ceil(used)), used});
    paddedNodes += segments.back().nodes;
  }
  storage = allocateForBatch(f, rows * paddedNodes * lanes * nodeBytes);
}

Value RowBuffer::address(int64_t row, const Segment &segment, Value lane) {
  return f.at(f.at(storage, f.multiply(lane, segment.nodes * nodeBytes)),
              (row * paddedNodes + segment.firstNode) * lanes * nodeBytes);
}

Value RowBuffer::pickQuads(Value first, Value second, ArrayRef<int32_t> quads) {
  SmallVector<int32_t> picks;
  for (const int32_t quad : quads)
    llvm::append_range(picks, llvm::seq(kQuad * quad, kQuad * (quad + 1)));
  return f.shuffle(first, second, picks);
}

/// A 4x4 transpose within each quad, in the two rounds of shuffles that every SIMD unit has.
Node RowBuffer::transposeColumns(const Node &vectors) {
  const auto mix = [&](Value first, Value second, std::array<int32_t, kQuad> pattern) {
    SmallVector<int32_t> picks;
    for (int32_t start = 0; start < lanes; start += kQuad)
      for (const int32_t pick : pattern)
        picks.push_back(start + pick % kQuad + pick / kQuad * static_cast<int32_t>(lanes));
    return f.shuffle(first, second, picks);
  };
  const Value a = mix(vectors[0], vectors[1], {0, 4, 1, 5}), b = mix(vectors[0], vectors[1], {2, 6, 3, 7});
  const Value c = mix(vectors[2], vectors[3], {0, 4, 1, 5}), d = mix(vectors[2], vectors[3], {2, 6, 3, 7});
  return {mix(a, c, {0, 1, 4, 5}), mix(a, c, {2, 3, 6, 7}), mix(b, d, {0, 1, 4, 5}), mix(b, d, {2, 3, 6, 7})};
}

/// A 4x4 transpose of whole quads, in vectors of 16 lanes.
Node RowBuffer::transposeQuads(const Node &vectors) {
  const Value a = pickQuads(vectors[0], vectors[1], {0, 1, 4, 5}),
              b = pickQuads(vectors[0], vectors[1], {2, 3, 6, 7});
  const Value c = pickQuads(vectors[2], vectors[3], {0, 1, 4, 5}),
              d = pickQuads(vectors[2], vectors[3], {2, 3, 6, 7});
  return {pickQuads(a, c, {0, 2, 4, 6}), pickQuads(a, c, {1, 3, 5, 7}), pickQuads(b, d, {0, 2, 4, 6}),
          pickQuads(b, d, {1, 3, 5, 7})};
}

void RowBuffer::put(int64_t row, ArrayRef<Node> nodes) {
  const Value zero = f.zero(withLanes(element, lanes));
  for (const Segment &segment : segments) {
    SmallVector<Node, kQuad> columns(segment.nodes);
    llvm::copy(nodes.slice(segment.firstNode, segment.usedNodes), columns.begin());
    for (Node &node : columns)
      for (Value &column : node)
        column = column ? f.spread(column, lanes) : zero;
    if (lanes == 1) {
      Values entries;
      for (const Node &node : columns)
        llvm::append_range(entries, node);
      f.store(vector::FromElementsOp::create(f, typeOf(segment), entries), address(row, segment, f.i64(0)));
      continue;
    }
    // Now quad g of vector j is the node of lane 4g + j.
    for (Node &node : columns)
      node = transposeColumns(node);
    const auto quads = static_cast<int32_t>(lanes / kQuad);
    for (int j = 0; j < kQuad; ++j) {
      Node rows;
      if (segment.nodes == kQuad)
        rows = transposeQuads({columns[0][j], columns[1][j], columns[2][j], columns[3][j]});
      for (int32_t g = 0; g < quads; ++g) {
        if (segment.nodes < kQuad)
          rows[g] = pickQuads(columns.front()[j], columns.back()[j],
                              ArrayRef({g, quads + g}).take_front(segment.nodes));
        f.store(rows[g], address(row, segment, f.i64(kQuad * g + j)));
      }
    }
  }
}

SmallVector<Node> RowBuffer::get(int64_t row) {
  SmallVector<Node> nodes;
  for (const Segment &segment : segments) {
    const auto read = [&](Type type, int64_t lane, int64_t byte) {
      return f.load(type, f.at(address(row, segment, f.i64(lane)), byte));
    };
    SmallVector<Node, kQuad> columns(segment.nodes);
    for (int j = 0; j < kQuad; ++j) {
      if (lanes > 1 && segment.nodes == kQuad) {
        Node rows;
        for (int g = 0; g < kQuad; ++g)
          rows[g] = read(typeOf(segment), kQuad * g + j, 0);
        for (auto [node, vector] : llvm::zip(columns, transposeQuads(rows)))
          node[j] = vector;
        continue;
      }
      for (int64_t node = 0; node < segment.usedNodes; ++node) {
        if (lanes == 1) {
          columns[node][j] = read(element, 0, node * nodeBytes + j * nodeBytes / kQuad);
          continue;
        }
        Values parts;
        for (int64_t lane = j; lane < lanes; lane += kQuad)
          parts.push_back(read(withLanes(element, kQuad), lane, node * nodeBytes));
        for (size_t next = 0; next + 1 < parts.size(); next += 2)
          parts.push_back(
              f.shuffle(parts[next], parts[next + 1],
                        llvm::to_vector(llvm::seq(2 * static_cast<int32_t>(lanesOf(parts[next]))))));
        columns[node][j] = parts.back();
      }
    }
    for (const Node &node : ArrayRef(columns).take_front(segment.usedNodes))
      nodes.push_back(lanes == 1 ? node : transposeColumns(node));
  }
  return nodes;
}

} // namespace mote::lowering
