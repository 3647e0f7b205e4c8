// Each lane of a batch has a neighbour of its own. Their records are loaded four columns at a time, and
// transposed, which is several times as fast as a gather per column.
#include "compiler/codegen/cpu/Addresses.h"
#include "compiler/codegen/cpu/RowShuffles.h"

using namespace mlir;

namespace mote::codegen {

bool keepsLists(NearOp op) {
  // A list can be kept under the batch's position only if the batch asks once.
  Operation *outer = op->getParentOp();
  while (isa<scf::IfOp>(outer))
    outer = outer->getParentOp();
  // The order in which lanes scatter follows the rows, and those of a kept list depend on its age.
  const auto scatters = [](Operation *inner) {
    return isa<AccumulateOp, ScatterOp, TileAddOp>(inner) ? WalkResult::interrupt() : WalkResult::advance();
  };
  return isa<ParallelLoop>(outer) && !op.walk(scatters).wasInterrupted();
}

Value CpuFunction::batchOfSearch(NearOp op) {
  return keepsLists(op) && batch->slots && batch->lanes > 1 ? batch->position : i64(-1);
}

RecordReader CpuFunction::readCandidates(NearOp op, Value records, Value row) {
  if (!op.getMask())
    return HostFunction::readCandidates(op, records, row);
  const abi::Search &search = searchDescription(op);
  constexpr int64_t kBytesAhead = 1024;
  prefetch(*this, at(row, kBytesAhead));
  Values starts;
  for (int64_t lane = 0; lane < search.lanes; ++lane)
    starts.push_back(
        at(records, multiply(resize(load(getI32Type(), at(row, 4 * lane)), 64), search.recordBytes)));

  const abi::Record &record = memory.description.sets[search.set].record;
  const auto sizeAt = [&](size_t number) { return abi::sizeOf(record.columns[search.columns[number]].type); };
  llvm::DenseMap<int64_t, Value> byOffset;
  int64_t offset = 0;
  for (size_t first = 0, end = 0; first < search.columns.size(); first = end) {
    const int size = sizeAt(first);
    while (end < search.columns.size() && sizeAt(end) == size)
      ++end;
    // Three quads are cheaper as two and one than as four.
    constexpr size_t kQuad = abi::kNodeColumns;
    if (llvm::divideCeil(end - first, kQuad) % 4 == 3)
      end = first + (end - first - 1) / kQuad * kQuad;
    const auto count = static_cast<int64_t>(end - first);
    RowShuffles shuffles(*this, size == 4 ? Type(getF32Type()) : Type(getF64Type()),
                         llvm::divideCeilSigned(count, abi::kNodeColumns), abi::kNodeColumns);
    const Row nodes = shuffles.join([&](const Segment &segment, int64_t lane) {
      return at(starts[lane], offset + segment.firstNode * shuffles.nodeBytes);
    });
    for (int64_t column = 0; column < count; ++column, offset += size)
      byOffset[offset] = nodes[column / abi::kNodeColumns][column % abi::kNodeColumns];
  }
  return [this, byOffset](int64_t wanted, Type element) {
    const Value bits = byOffset.at(wanted);
    const Type type = withLanes(element, lanesOf(bits));
    return fromStored(createOrFold<arith::BitcastOp>(storedType(type), bits), type);
  };
}

} // namespace mote::codegen
