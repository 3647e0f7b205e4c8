// Turns values with a particle per lane into rows of tile nodes for one particle at a time, and back.
//
// A row is cut into segments that each fill at most a hardware vector. With 16 lanes, a row of 3 nodes is one
// segment of 4, the last of them idle; with 8 lanes it is segments of 2 and 1.
#pragma once

#include "compiler/lowering/cpu/Function.h"

namespace mote::lowering {

struct Segment {
  int64_t firstNode = 0, nodes = 0, usedNodes = 0;
};

/// The columns of one node, for all lanes. Null stands for zero.
using Node = std::array<Value, abi::kNodeColumns>;

/// Stack memory for some rows per lane of the batch.
class RowBuffer {
public:
  RowBuffer(Function &f, Type element, int64_t rowNodes, int64_t rows);

  void put(int64_t row, llvm::ArrayRef<Node> nodes);
  llvm::SmallVector<Node> get(int64_t row);

  Type typeOf(const Segment &segment) const { return withLanes(element, segment.nodes * abi::kNodeColumns); }
  Value address(int64_t row, const Segment &segment, Value lane);

  llvm::SmallVector<Segment, 2> segments;
  int64_t nodeBytes;

private:
  Node transposeColumns(const Node &vectors);
  Node transposeQuads(const Node &vectors);
  Value pickQuads(Value first, Value second, llvm::ArrayRef<int32_t> quads);

  Function &f;
  Type element;
  int64_t lanes, paddedNodes = 0;
  Value storage;
};

/// Stack memory of the batch's own among those of its strip.
Value allocateForBatch(Function &f, int64_t bytes);

} // namespace mote::lowering
