#include "runtime/ranks/Needs.h"

namespace mote::runtime {

Box widen(Box box, const abi::Reach &reach) {
  for (size_t axis = 0; axis < reach.low.size(); ++axis) {
    box.low[axis] += reach.low[axis];
    box.high[axis] += reach.high[axis];
  }
  return box;
}

void Needs::forEachForeign(const Grid &grid, const Box &indices, FunctionRef<void(const Box &)> visit) {
  if (grid.ownsAll(indices))
    return;
  grid.forEachPiece(indices, {}, [&](const Grid::Piece &piece) {
    if (piece.hasCells)
      grid.units().cut(piece.cells(), [&](const Box &part) { grid.owns(part.low) ? void() : visit(part); });
  });
}

void Needs::include(const Box &cells) {
  boxes.try_emplace(grid->units().lowAt(cells.low), cells).first.value().include(cells);
}

void Needs::add(Box indices) {
  constexpr double kMostBlocks = 1 << 16;
  const Box &bounds = grid->bounds();
  double units = 1;
  for (int axis = 0; axis < grid->rank(); ++axis) {
    int64_t &low = indices.low[axis], &high = indices.high[axis];
    if (grid->description().boundary(axis) != abi::Boundary::Periodic) {
      // One index beyond each end stands for all that are further out.
      low = std::clamp(low, bounds.low[axis] - 1, bounds.high[axis]);
      high = std::clamp(high, bounds.low[axis], bounds.high[axis] + 1);
    } else if (high - low >= bounds.size(axis)) {
      low = bounds.low[axis];
      high = bounds.high[axis];
    }
    units *= double(ceilDiv(high - low, grid->units().sides[axis]));
  }
  if (grid->description().isSparse() && units > kMostBlocks)
    isEverything = true;
  else
    forEachForeign(*grid, indices, [&](const Box &cells) { include(cells); });
}

void Needs::addEverything() {
  if (grid->description().isSparse())
    isEverything = true;
  else
    add(grid->bounds());
}

void Needs::add(const Needs &other) {
  isEverything |= other.isEverything;
  for (const auto &[unit, cells] : other.boxes)
    include(cells);
}

bool Needs::covers(const Box &cells) const {
  const auto found = boxes.find(grid->units().lowAt(cells.low));
  return found != boxes.end() && cells.within(found->second) == cells;
}

std::map<int, std::vector<Box>> Needs::byOwner() const {
  std::map<int, std::vector<Box>> lists;
  for (const auto &[unit, cells] : boxes)
    lists[grid->ownerOf(unit)].push_back(cells);
  for (auto &[owner, list] : lists)
    std::ranges::sort(list, {}, &Box::low);
  return lists;
}

} // namespace mote::runtime
