// From a grid's indices to its cells.
#include "compiler/analysis/Indices.h"
#include "compiler/codegen/common/Lowerings.h"

using namespace mlir;

namespace mote::codegen {

static std::pair<int64_t, int64_t> cellRange(const abi::Grid &grid, size_t axis) {
  return grid.shape.empty() ? std::pair(-kIndexLimit, kIndexLimit)
                            : std::pair(grid.origin[axis], grid.origin[axis] + grid.shape[axis] - 1);
}

bool staysInside(const abi::Grid &grid, size_t axis, Value index) {
  const auto [first, last] = cellRange(grid, axis);
  return Indices::staysWithin(index, first, last);
}

Value isInside(Emitter &f, const abi::Grid &grid, ValueRange indices) {
  Value inside;
  for (auto [axis, index] : llvm::enumerate(indices))
    if (const auto [first, last] = cellRange(grid, axis); !staysInside(grid, axis, index))
      inside = f.both(inside, f.inRange(index, first, last));
  return inside;
}

Cell applyBoundary(Emitter &f, const abi::Grid &grid, ValueRange indices) {
  if (grid.shape.empty() || grid.boundary == abi::Boundary::Error || grid.boundary == abi::Boundary::Zero)
    return {indices, isInside(f, grid, indices)};
  Cell cell;
  for (auto [axis, index, origin, size] : llvm::enumerate(indices, grid.origin, grid.shape)) {
    if (staysInside(grid, axis, index)) {
      cell.indices.push_back(index);
    } else if (grid.boundary == abi::Boundary::Clamp) {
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

Value densePosition(Emitter &f, const abi::Grid &grid, ValueRange indices, unsigned bits) {
  Value position = f.zero(f.getIntegerType(bits));
  for (auto [index, origin, stride] : llvm::zip(indices, grid.origin, grid.strides))
    position = f.add(position, f.multiply(f.subtract(f.resize(index, bits), origin), stride));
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
