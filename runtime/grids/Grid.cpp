#include "runtime/grids/Grid.h"

#include "runtime/base/Scalars.h"
#include "runtime/grids/DenseGrid.h"
#include "runtime/grids/SparseGrid.h"

namespace mote::runtime {

std::unique_ptr<Grid> Grid::create(const abi::Grid &description, abi::GridView &view, Team &team) {
  if (!description.isSparse())
    return std::make_unique<DenseGrid>(description, view, team);
  return std::make_unique<SparseGrid>(description, view, team);
}

Grid::Grid(const abi::Grid &description, abi::GridView &view, Team &team)
    : info(description), view(view), team(team), purpose{"grid `" + info.name + "`", info.trace},
      shape(boundsOf(info)) {
  for (const abi::Column &column : info.record.columns)
    planeOffsets.push_back(column.offset * info.planeCells);
}

DenseGrid *Grid::asDense() { return blockSide ? nullptr : static_cast<DenseGrid *>(this); }
SparseGrid *Grid::asSparse() { return blockSide ? static_cast<SparseGrid *>(this) : nullptr; }

void Grid::zeroCell(Cell cell) const {
  for (int column = 0; column < std::ssize(info.record.columns); ++column)
    storeBits(address(cell, column), columnSize(column), 0);
}

} // namespace mote::runtime
