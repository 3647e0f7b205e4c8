// Turns values with a particle per lane into rows of tile nodes, one for each particle, and back.
//
// A row is cut into segments that each fill at most a hardware vector. With 16 lanes, a row of 3 nodes is one
// segment of 4, the last of them idle; with 8 lanes it is segments of 2 and 1.
#pragma once

#include "compiler/codegen/cpu/CpuFunction.h"

namespace mote::codegen {

struct Segment {
  int64_t firstNode = 0, nodes = 0, usedNodes = 0;
};

/// The columns of one node, for all lanes. Null stands for zero.
using Node = std::array<Value, abi::kNodeColumns>;
using Row = llvm::SmallVector<Node, 4>;

class RowShuffles {
public:
  RowShuffles(CpuFunction &f, Type element, int64_t rowNodes, int64_t columns);

  /// Hands over each segment of each lane's row, with zeros in idle nodes.
  void split(const Row &row, llvm::function_ref<void(const Segment &, int64_t lane, Value)> take);
  /// Loads each lane's row.
  using Addresses = llvm::function_ref<Value(const Segment &, int64_t lane)>;
  Row join(Addresses addressOf);

  Type typeOf(const Segment &segment) const { return withLanes(element, segment.nodes * abi::kNodeColumns); }

  llvm::SmallVector<Segment, 2> segments;
  int64_t nodeBytes, paddedNodes = 0;

private:
  Node transposeColumns(const Node &vectors);
  Node transposeQuads(const Node &vectors);
  Value pickQuads(Value first, Value second, llvm::ArrayRef<int32_t> quads);
  Row joinByQuads(const Segment &segment, Addresses addressOf);
  Row joinByPairs(const Segment &segment, Addresses addressOf);
  Row joinByTransposes(const Segment &segment, Addresses addressOf);
  Row joinByPermutes(const Segment &segment, Addresses addressOf);
  Values interleave(llvm::ArrayRef<Value> parts, llvm::ArrayRef<int32_t> entries);

  CpuFunction &f;
  Type element;
  int64_t lanes, columns;
};

} // namespace mote::codegen
