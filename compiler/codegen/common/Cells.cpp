// From a grid's indices to its cells.
#include "compiler/codegen/common/Lowerings.h"

using namespace mlir;

namespace mote::codegen {

Value isInside(Emitter &f, const abi::Grid &grid, ValueRange indices) {
  Value inside;
  for (auto [axis, index] : llvm::enumerate(indices))
    inside = f.both(inside, grid.shape.empty() ? f.inRange(index, -kIndexLimit, kIndexLimit)
                                               : f.inRange(index, grid.origin[axis],
                                                           grid.origin[axis] + grid.shape[axis] - 1));
  return inside;
}

Cell applyBoundary(Emitter &f, const abi::Grid &grid, ValueRange indices) {
  if (grid.shape.empty() || grid.boundary == abi::Boundary::Error || grid.boundary == abi::Boundary::Zero)
    return {indices, isInside(f, grid, indices)};
  Cell cell;
  for (auto [index, origin, size] : llvm::zip(indices, grid.origin, grid.shape)) {
    if (grid.boundary == abi::Boundary::Clamp) {
      cell.indices.push_back(
          f.binary<arith::MinSIOp>(f.binary<arith::MaxSIOp>(index, origin), origin + size - 1));
    } else {
      // Whole periods lift every legal index to zero or more, where it still fits 32 bits unsigned.
      const int64_t lift = llvm::divideCeilSigned(kIndexLimit + origin, size) * size - origin;
      cell.indices.push_back(f.add(f.remainder(f.add(index, lift), size), origin));
    }
  }
  return cell;
}

Value densePosition(Emitter &f, const abi::Grid &grid, ValueRange indices) {
  Value position = f.i64(0);
  for (auto [index, origin, stride] : llvm::zip(indices, grid.origin, grid.strides))
    position = f.add(position, f.multiply(f.subtract(f.resize(index, 64), origin), stride));
  return position;
}

Value entryOfCell(Function &f, const ColumnPlace &place, Value storage, Value position) {
  const Value column = f.at(storage, place.offset * f.memory.grid(place.owner).planeCells);
  return f.at(column, f.multiply(f.resize(position, 64), place.bytes));
}

Value existsIn(Emitter &f, const Cell &cell, int64_t lanes) {
  return f.spread(cell.valid ? cell.valid : f.integer(f.getI1Type(), 1), lanes);
}

Values lower(Function &f, ExistsOp op) {
  const abi::OwnerId owner = f.memory.ownerOf(op.getOwnerAttr());
  if (owner.isSet())
    return {f.compare(IntTest::sge, f.findSlots(owner, op.getIndices().front(), op.getMask()), 0)};
  return {existsIn(f, applyBoundary(f, f.memory.grid(owner), op.getIndices()), lanesOf(op.getType()))};
}

} // namespace mote::codegen
