// In a loop over a sparse block, reads of the cells at a constant offset. The blocks around it are looked up
// once, and a batch reads a run of cells from each block that it reaches into.
#include "compiler/codegen/cpu/Addresses.h"
#include "compiler/codegen/cpu/CpuFunction.h"

using namespace mlir;

namespace mote::codegen {

static std::optional<SmallVector<int64_t>> constantOffsets(CpuFunction &f, ValueRange indices, int64_t side) {
  SmallVector<int64_t> offsets;
  if (indices.size() != f.batch->inBlock.size())
    return std::nullopt;
  for (auto [axis, index] : llvm::enumerate(indices)) {
    const std::optional<int64_t> offset = offsetFromElement(f, axis, index);
    if (!offset || std::abs(*offset) > side)
      return std::nullopt;
    offsets.push_back(*offset);
  }
  return offsets;
}

Value blockMayFail(CpuFunction &f, CheckIndexOp op) {
  GridOp grid = f.schema.grid(op.getOwnerAttr());
  const int64_t side = f.batch ? f.batch->blockSide : 0;
  const auto offsets =
      grid && !grid.getExtent() && side ? constantOffsets(f, op.getIndices(), side) : std::nullopt;
  if (!offsets)
    return nullptr;
  return f.atEntry([&] {
    Value passes;
    for (auto [axis, low, offset] : llvm::enumerate(f.batch->blockLow, *offsets))
      for (const auto [first, last] = grid.getLegalRange(axis).value();
           const int64_t corner : {offset, offset + side - 1})
        passes = f.both(passes, f.inRange(f.add(low, corner), first, last));
    return f.negate(passes);
  });
}

/// The block that lies `steps` from the task's, or the block of zeros.
static Value nearbyBlock(CpuFunction &f, abi::OwnerId owner, const SmallVector<int64_t> &steps) {
  Value &block = f.nearbyBlocks[{owner.number, steps}];
  if (block)
    return block;
  const abi::Grid &grid = f.memory.grid(owner);
  const int64_t side = grid.levelSides.back();
  return block = f.atEntry([&] {
    // A block may start before the grid does, so it is found by its first cell that exists.
    Cell cell;
    for (auto [axis, step] : llvm::enumerate(steps)) {
      const Value low = f.add(f.batch->blockLow[axis], step * side);
      cell.indices.push_back(grid.shape.empty() ? low
                                                : f.binary<arith::MaxSIOp>(low, originOf(f, grid, axis, 32)));
      cell.valid = f.both(cell.valid, f.compare(IntTest::slt, f.subtract(cell.indices.back(), low), side));
    }
    cell.valid = f.both(cell.valid, isInside(f, grid, cell.indices));
    return f.select(cell.valid, findBlock(f, owner, cell, nullptr),
                    f.gridPointer(owner, MOTE_MEMBER(GridView, zeroBlock)));
  });
}

Value loadNearbyCell(CpuFunction &f, LoadOp op, const ColumnPlace &place) {
  const abi::Grid &grid = f.memory.grid(place.owner);
  const int64_t side = grid.levelSides.back();

  if (!f.batch || f.batch->blockSide != side || f.batch->lanes == 1 || op.getOwn() || grid.foldsAnyAxis())
    return nullptr;
  const auto offsets = constantOffsets(f, op.getIndices(), side);
  if (!offsets)
    return nullptr;

  // Bit k of `crossed` says that the cell lies past the block's face on axis k.
  Value result = f.zero(op.getType());
  for (unsigned crossed = 0; crossed < 1U << offsets->size(); ++crossed) {
    if (llvm::any_of(llvm::seq(offsets->size()),
                     [&](size_t axis) { return (crossed >> axis & 1) && (*offsets)[axis] == 0; }))
      continue;
    SmallVector<int64_t> steps;
    Value lanes = op.getMask();
    int64_t shift = 0;
    for (auto [axis, offset] : llvm::enumerate(*offsets)) {
      steps.push_back((crossed >> axis & 1) == 0 ? 0 : offset < 0 ? -1 : 1);
      const int64_t within = offset - steps.back() * side;
      if (offset != 0)
        lanes = f.both(lanes, f.inRange(f.add(f.batch->inBlock[axis], within), 0, side - 1));
      shift = shift * side + within;
    }
    const Value column = f.at(nearbyBlock(f, place.owner, steps), place.offset * grid.planeCells);
    const Address run{f.at(column, f.multiply(f.add(f.batch->first, shift), place.bytes)), nullptr,
                      /*contiguous=*/true};
    result = f.select(lanes, loadFrom(f, run, op.getType(), lanes), result);
  }
  return result;
}

} // namespace mote::codegen
