#include "runtime/fields/Grid.h"

#include "runtime/device/Scalars.h"
#include "runtime/fields/DenseGrid.h"
#include "runtime/fields/SparseGrid.h"

namespace mote::runtime {

std::unique_ptr<Grid> Grid::create(const abi::Grid &description, abi::GridView &view, Team &team) {
  if (description.levelSides.empty())
    return std::make_unique<DenseGrid>(description, view, team);
  return std::make_unique<SparseGrid>(description, view, team);
}

Box Grid::boundsOf(const abi::Grid &info) {
  Box cells;
  for (size_t axis = 0; axis < info.origin.size(); ++axis) {
    cells.low[axis] = info.shape.empty() ? -kIndexLimit : info.origin[axis];
    cells.high[axis] = info.shape.empty() ? kIndexLimit : info.origin[axis] + info.shape[axis];
  }
  return cells;
}

Grid::Grid(const abi::Grid &description, abi::GridView &view, Team &team)
    : info(description), view(view), team(team), purpose{"grid `" + info.name + "`", info.trace},
      shape(boundsOf(info)), boundary(info.shape.empty() ? abi::Boundary::Zero : info.boundary) {}

DenseGrid *Grid::asDense() { return blockSide ? nullptr : static_cast<DenseGrid *>(this); }
SparseGrid *Grid::asSparse() { return blockSide ? static_cast<SparseGrid *>(this) : nullptr; }

void Grid::zeroCell(Cell cell) const {
  for (int column = 0; column < std::ssize(info.record.columns); ++column)
    storeBits(address(cell, column), columnSize(column), 0);
}

} // namespace mote::runtime
