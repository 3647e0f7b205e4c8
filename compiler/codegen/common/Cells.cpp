// From a grid's indices to its cells.
#include "compiler/analysis/Indices.h"
#include "compiler/codegen/common/Lowerings.h"

using namespace mlir;

namespace mote::codegen {

static Value measure(Function &f, const abi::Grid &grid, int64_t declared, int64_t member, size_t axis,
                     unsigned bits) {
  if (!grid.isResizable())
    return f.integer(f.getIntegerType(bits), declared);
  return f.resize(f.loadExtent(grid, member + static_cast<int64_t>(axis * sizeof(int64_t))), bits);
}

Value originOf(Function &f, const abi::Grid &grid, size_t axis, unsigned bits) {
  return measure(f, grid, grid.origin[axis], MOTE_MEMBER(Extent, origin), axis, bits);
}

Value sizeOf(Function &f, const abi::Grid &grid, size_t axis, unsigned bits) {
  return measure(f, grid, grid.shape[axis], MOTE_MEMBER(Extent, shape), axis, bits);
}

Value lastIndexOf(Function &f, const abi::Grid &grid, size_t axis, unsigned bits) {
  return f.add(originOf(f, grid, axis, bits), f.subtract(sizeOf(f, grid, axis, bits), 1));
}

Value strideOf(Function &f, const abi::Grid &grid, size_t axis, unsigned bits) {
  if (axis + 1 == grid.strides.size())
    return f.integer(f.getIntegerType(bits), 1);
  return measure(f, grid, grid.strides[axis], MOTE_MEMBER(Extent, strides), axis, bits);
}

Value planeBytes(Function &f, const abi::Grid &grid, int64_t entryBytes) {
  if (grid.isSparse() || !grid.isResizable())
    return f.i64(grid.planeCells * entryBytes);
  return f.multiply(f.loadExtent(grid, MOTE_MEMBER(Extent, planeCells)), entryBytes);
}

bool staysInside(const abi::Grid &grid, size_t axis, Value index) {
  if (grid.isResizable())
    return isOwnIndex(index, grid.name, axis);
  return grid.shape.empty()
             ? Indices::staysWithin(index, -kIndexLimit, kIndexLimit)
             : Indices::staysWithin(index, grid.origin[axis], grid.origin[axis] + grid.shape[axis] - 1);
}

Value isInside(Function &f, const abi::Grid &grid, size_t axis, Value index) {
  if (staysInside(grid, axis, index))
    return nullptr;
  if (grid.shape.empty())
    return f.inRange(index, -kIndexLimit, kIndexLimit);
  return f.compare(IntTest::ult, f.subtract(index, originOf(f, grid, axis, 32)), sizeOf(f, grid, axis, 32));
}

Value isInside(Function &f, const abi::Grid &grid, ValueRange indices) {
  Value inside;
  for (auto [axis, index] : llvm::enumerate(indices))
    inside = f.both(inside, isInside(f, grid, axis, index));
  return inside;
}

static Value wrap(Function &f, const abi::Grid &grid, size_t axis, Value index) {
  if (!grid.isResizable()) {
    // Whole periods lift every legal index to zero or more, where it still fits 32 bits unsigned.
    const int64_t origin = grid.origin[axis], size = grid.shape[axis];
    const int64_t lift = llvm::divideCeilSigned(kIndexLimit + origin, size) * size - origin;
    return f.add(f.remainder(f.add(index, lift), size), origin);
  }
  // Dividing by a variable is slow, and most indices are within one period of the grid.
  const Value origin = originOf(f, grid, axis, 32), size = sizeOf(f, grid, axis, 32);
  const Value turned = f.select(f.compare(IntTest::slt, index, origin), f.add(index, size),
                                f.select(f.compare(IntTest::sgt, index, lastIndexOf(f, grid, axis, 32)),
                                         f.subtract(index, size), index));
  const auto divide = [&] {
    const Value period = sizeOf(f, grid, axis, 64);
    const Value rest = f.resize(
        f.binary<arith::RemSIOp>(f.subtract(f.resize(index, 64), originOf(f, grid, axis, 64)), period), 32);
    return Values{f.add(f.select(f.compare(IntTest::slt, rest, 0), f.add(rest, size), rest), origin)};
  };
  return f.choose(f.unlikely(f.any(f.compare(IntTest::uge, f.subtract(turned, origin), size))), divide,
                  [&] { return Values{turned}; })[0];
}

Cell applyBoundary(Function &f, const abi::Grid &grid, ValueRange indices) {
  Cell cell{indices};
  for (auto [axis, index] : llvm::enumerate(cell.indices)) {
    if (grid.shape.empty() || !grid.folds(axis))
      cell.valid = f.both(cell.valid, isInside(f, grid, axis, index));
    else if (staysInside(grid, axis, index))
      continue;
    else if (grid.boundary(axis) == abi::Boundary::Periodic)
      index = wrap(f, grid, axis, index);
    else
      index = f.binary<arith::MinSIOp>(f.binary<arith::MaxSIOp>(index, originOf(f, grid, axis, 32)),
                                       lastIndexOf(f, grid, axis, 32));
  }
  return cell;
}

Value densePosition(Function &f, const abi::Grid &grid, ValueRange indices, unsigned bits) {
  Value position = f.zero(f.getIntegerType(bits));
  for (auto [axis, index] : llvm::enumerate(indices))
    position = f.add(position, f.multiply(f.subtract(f.resize(index, bits), originOf(f, grid, axis, bits)),
                                          strideOf(f, grid, axis, bits)));
  return position;
}

Value entryOfCell(Function &f, const ColumnPlace &place, Value storage, Value position) {
  const Value column = f.at(storage, planeBytes(f, f.memory.grid(place.owner), place.offset));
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
