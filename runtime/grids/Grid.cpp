#include "runtime/grids/Grid.h"

#include "runtime/base/Scalars.h"
#include "runtime/grids/DenseGrid.h"
#include "runtime/grids/SparseGrid.h"

namespace mote::runtime {

std::unique_ptr<Grid> Grid::create(const abi::Grid &description, abi::GridView &view, Team &team,
                                   Ranks &ranks) {
  if (!description.isSparse())
    return std::make_unique<DenseGrid>(description, view, team, ranks);
  return std::make_unique<SparseGrid>(description, view, team, ranks);
}

Grid::Grid(const abi::Grid &description, abi::GridView &view, Team &team, Ranks &ranks)
    : info(description), view(view), team(team), ranks(ranks),
      purpose{"grid `" + info.name + "`", info.trace}, shape(boundsOf(info)) {
  for (const abi::Column &column : info.record.columns)
    planeOffsets.push_back(column.offset * info.planeCells);
  // What a short axis leaves unused goes to those before it.
  int64_t spare = 1;
  for (int axis = rank(); axis-- > 0;) {
    const int64_t wanted = brickSide(rank(), axis) * spare;
    brickLattice.origin[axis] = info.isSparse() ? 0 : shape.low[axis];
    brickLattice.sides[axis] =
        info.isSparse() ? wanted : std::min(wanted, int64_t(std::bit_ceil(uint64_t(shape.size(axis)))));
    spare = wanted / brickLattice.sides[axis];
  }
}

DenseGrid *Grid::asDense() { return blockSide ? nullptr : static_cast<DenseGrid *>(this); }
SparseGrid *Grid::asSparse() { return blockSide ? static_cast<SparseGrid *>(this) : nullptr; }

void Grid::zeroCell(Cell cell) const {
  for (int column = 0; column < std::ssize(info.record.columns); ++column)
    storeBits(address(cell, column), columnSize(column), 0);
}

} // namespace mote::runtime
