#include "compiler/codegen/cpu/RowShuffles.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace mote::codegen {

/// A quad is four consecutive lanes of a vector: one node, or one column of four particles.
static constexpr int kQuad = abi::kNodeColumns;

RowShuffles::RowShuffles(CpuFunction &f, Type element, int64_t rowNodes, int64_t columns)
    : nodeBytes(kQuad * element.getIntOrFloatBitWidth() / 8), f(f), element(element), lanes(f.batch->lanes),
      columns(columns) {
  const int64_t inHardware = std::max<int64_t>(4 * f.program.vectorLanes / nodeBytes, 1);
  const int64_t most = lanes > 1 ? std::min(lanes / kQuad, inHardware) : inHardware;
  while (paddedNodes < rowNodes) {
    const int64_t used = std::min(most, rowNodes - paddedNodes);
    segments.push_back({paddedNodes, static_cast<int64_t>(llvm::PowerOf2Ceil(used)), used});
    paddedNodes += segments.back().nodes;
  }
}

Value RowShuffles::pickQuads(Value first, Value second, ArrayRef<int32_t> quads) {
  SmallVector<int32_t> picks;
  for (const int32_t quad : quads)
    llvm::append_range(picks, llvm::seq(kQuad * quad, kQuad * (quad + 1)));
  return f.shuffle(first, second, picks);
}

/// A 4x4 transpose within each quad, in the two rounds of shuffles that every SIMD unit has.
Node RowShuffles::transposeColumns(const Node &vectors) {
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
Node RowShuffles::transposeQuads(const Node &vectors) {
  const Value a = pickQuads(vectors[0], vectors[1], {0, 1, 4, 5}),
              b = pickQuads(vectors[0], vectors[1], {2, 3, 6, 7});
  const Value c = pickQuads(vectors[2], vectors[3], {0, 1, 4, 5}),
              d = pickQuads(vectors[2], vectors[3], {2, 3, 6, 7});
  return {pickQuads(a, c, {0, 2, 4, 6}), pickQuads(a, c, {1, 3, 5, 7}), pickQuads(b, d, {0, 2, 4, 6}),
          pickQuads(b, d, {1, 3, 5, 7})};
}

void RowShuffles::split(const Row &row, llvm::function_ref<void(const Segment &, int64_t, Value)> take) {
  const Value zero = f.zero(withLanes(element, lanes));
  for (const Segment &segment : segments) {
    Row nodes(segment.nodes);
    llvm::copy(ArrayRef(row).slice(segment.firstNode, segment.usedNodes), nodes.begin());
    for (Node &node : nodes)
      for (Value &column : node)
        column = column ? f.spread(column, lanes) : zero;
    if (lanes == 1) {
      Values entries;
      for (const Node &node : nodes)
        llvm::append_range(entries, node);
      take(segment, 0, vector::FromElementsOp::create(f, typeOf(segment), entries));
      continue;
    }
    // Now quad g of vector j is the node of lane 4g + j.
    for (Node &node : nodes)
      node = transposeColumns(node);
    const auto quads = static_cast<int32_t>(lanes / kQuad);
    for (int j = 0; j < kQuad; ++j) {
      Node rows;
      if (segment.nodes == kQuad)
        rows = transposeQuads({nodes[0][j], nodes[1][j], nodes[2][j], nodes[3][j]});
      for (int32_t g = 0; g < quads; ++g) {
        if (segment.nodes < kQuad)
          rows[g] = pickQuads(nodes.front()[j], nodes.back()[j],
                              ArrayRef({g, quads + g}).take_front(segment.nodes));
        take(segment, kQuad * g + j, rows[g]);
      }
    }
  }
}

/// Loads node by node, which needs only the shuffles within a quad that every SIMD unit has.
Row RowShuffles::joinByQuads(const Segment &segment, Addresses addressOf) {
  Row row(segment.usedNodes);
  for (auto [number, node] : llvm::enumerate(row)) {
    const int64_t start = static_cast<int64_t>(number) * nodeBytes;
    for (int j = 0; j < kQuad; ++j) {
      Values parts;
      if (lanes == 1)
        parts.push_back(f.load(element, f.at(addressOf(segment, 0), start + j * nodeBytes / kQuad)));
      for (int64_t lane = j; lanes > 1 && lane < lanes; lane += kQuad)
        parts.push_back(f.load(withLanes(element, kQuad), f.at(addressOf(segment, lane), start)));
      for (size_t next = 0; next + 1 < parts.size(); next += 2)
        parts.push_back(
            f.shuffle(parts[next], parts[next + 1],
                      llvm::to_vector(llvm::seq(2 * static_cast<int32_t>(lanesOf(parts[next]))))));
      node[j] = parts.back();
    }
    if (lanes > 1)
      node = transposeColumns(node);
  }
  return row;
}

/// Each part holds some consecutive lanes' values of several entries, entry by entry. Gives all lanes of the
/// listed entries. Each round merges pairs of parts, first halving the entries if they would not fit.
Values RowShuffles::interleave(ArrayRef<Value> parts, ArrayRef<int32_t> entries) {
  if (parts.size() == 1)
    return Values(parts);
  const auto width = static_cast<int32_t>(lanes), held = width / static_cast<int32_t>(parts.size());
  Values all;
  for (ArrayRef<int32_t> left = entries; !left.empty();) {
    const ArrayRef<int32_t> some = left.take_front(parts.size() / 2);
    left = left.drop_front(some.size());
    SmallVector<int32_t> picks;
    for (const int32_t entry : some)
      for (const int32_t source : {0, width})
        llvm::append_range(picks, llvm::seq(source + entry * held, source + (entry + 1) * held));
    picks.resize(width, -1);
    Values merged;
    for (size_t pair = 0; pair < parts.size(); pair += 2)
      merged.push_back(f.shuffle(parts[pair], parts[pair + 1], picks));
    llvm::append_range(all,
                       interleave(merged, llvm::to_vector(llvm::seq(static_cast<int32_t>(some.size())))));
  }
  return all;
}

/// Loads whole segments. Hardware with 16 lanes permutes two vectors freely, so unused columns cost nothing.
Row RowShuffles::joinByPermutes(const Segment &segment, Addresses addressOf) {
  Values parts;
  for (int64_t lane = 0; lane < lanes; ++lane)
    parts.push_back(f.load(typeOf(segment), addressOf(segment, lane)));
  SmallVector<int32_t> entries;
  for (int32_t node = 0; node < segment.usedNodes; ++node)
    llvm::append_range(entries, llvm::seq(node * kQuad, node * kQuad + static_cast<int32_t>(columns)));
  Row row(segment.usedNodes);
  for (auto [entry, value] : llvm::zip(entries, interleave(parts, entries)))
    row[entry / kQuad][entry % kQuad] = value;
  return row;
}

/// Loads whole segments, and transposes them in rounds of shuffles that keep both their sources.
Row RowShuffles::joinByTransposes(const Segment &segment, Addresses addressOf) {
  Row row(kQuad);
  for (int j = 0; j < kQuad; ++j) {
    Node loaded;
    for (int g = 0; g < kQuad; ++g)
      loaded[g] = f.load(typeOf(segment), addressOf(segment, kQuad * g + j));
    for (auto [node, vector] : llvm::zip(row, transposeQuads(loaded)))
      node[j] = vector;
  }
  row.truncate(segment.usedNodes);
  for (Node &node : row)
    node = transposeColumns(node);
  return row;
}

/// Loads both nodes at once, and parts them with a shuffle of whole quads.
Row RowShuffles::joinByPairs(const Segment &segment, Addresses addressOf) {
  Row row(2);
  for (int j = 0; j < kQuad; ++j) {
    const auto twoLanes = [&](int lane) {
      const Value first = f.load(typeOf(segment), addressOf(segment, lane));
      return pickQuads(first, f.load(typeOf(segment), addressOf(segment, lane + kQuad)), {0, 1, 2, 3});
    };
    const Value low = twoLanes(j), high = twoLanes(j + 2 * kQuad);
    row[0][j] = pickQuads(low, high, {0, 2, 4, 6});
    row[1][j] = pickQuads(low, high, {1, 3, 5, 7});
  }
  for (Node &node : row)
    node = transposeColumns(node);
  return row;
}

Row RowShuffles::join(Addresses addressOf) {
  Row row;
  for (const Segment &segment : segments)
    if (segment.nodes == 2 && lanes == int64_t{kQuad} * kQuad)
      llvm::append_range(row, joinByPairs(segment, addressOf));
    else if (segment.nodes < kQuad || lanes == 1)
      llvm::append_range(row, joinByQuads(segment, addressOf));
    else
      llvm::append_range(row, 2 * columns <= kQuad ? joinByPermutes(segment, addressOf)
                                                   : joinByTransposes(segment, addressOf));
  return row;
}

} // namespace mote::codegen
