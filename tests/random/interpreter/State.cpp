#include "tests/random/interpreter/State.h"
#include "llvm/ADT/Sequence.h"

namespace mote::oracle {

static constexpr int64_t kIndexLimit = 1 << 30;

Constant firstValue(Slot slot) {
  const auto [variable, entry] = slot;
  return variable->initial.empty() ? Constant{variable->type.scalar} : variable->initial[entry];
}

bool State::isInside(const Owner &grid, const Index &index, size_t axis) const {
  const auto &[origin, shape] = extentOf(grid);
  return shape.empty() || (index[axis] >= origin[axis] && index[axis] < origin[axis] + shape[axis]);
}

bool State::isLegal(const Owner &grid, const Index &index) const {
  return llvm::all_of(llvm::seq(grid.rank()), [&](size_t axis) {
    return std::abs(index[axis]) <= kIndexLimit &&
           (grid.boundaries[axis] != Owner::Boundary::Error || isInside(grid, index, axis));
  });
}

void State::resize(const Owner &grid, Extent extent) {
  extents[&grid] = std::move(extent);
  clear(grid, nullptr);
}

std::vector<Index> pointsOf(llvm::ArrayRef<int64_t> low, llvm::ArrayRef<int64_t> high) {
  std::vector<Index> points(1);
  for (size_t axis = 0; axis < low.size(); ++axis)
    for (Index point : std::exchange(points, {}))
      for (point[axis] = low[axis]; point[axis] < high[axis]; ++point[axis])
        points.push_back(point);
  return points;
}

State::State(const CheckedProgram &program) {
  for (const Owner &owner : program.owners) {
    auto &elements = records[&owner];
    extents[&owner] = {owner.origin, owner.shape};
    for (int64_t &id = nextIds[&owner]; id < owner.count; ++id)
      elements[{id}];
  }
}

std::optional<Index> State::find(const Owner &owner, Index index) const {
  if (!owner.isGrid())
    return records.at(&owner).contains(index) ? std::optional(index) : std::nullopt;
  for (size_t axis = 0; axis < owner.shape.size(); ++axis) {
    const int64_t first = extentOf(owner).origin[axis], size = extentOf(owner).shape[axis];
    if (owner.boundaries[axis] == Owner::Boundary::Periodic)
      index[axis] = ((index[axis] - first) % size + size) % size + first;
    else if (owner.boundaries[axis] == Owner::Boundary::Clamp)
      index[axis] = std::clamp(index[axis], first, first + size - 1);
    else if (!isInside(owner, index, axis))
      return std::nullopt;
  }
  return index;
}

static bool isDenseGrid(const Owner &owner) { return owner.isGrid() && !owner.isSparse(); }

std::vector<Index> State::elements(const Owner &owner) const {
  if (!isDenseGrid(owner)) {
    const auto keys = llvm::make_first_range(records.at(&owner));
    return {keys.begin(), keys.end()};
  }
  Shape ends;
  for (const auto [first, size] : llvm::zip(extentOf(owner).origin, extentOf(owner).shape))
    ends.push_back(first + size);
  return pointsOf(extentOf(owner).origin, ends);
}

bool State::exists(const Owner &owner, const Index &index) const {
  const std::optional<Index> element = find(owner, index);
  return element && (isDenseGrid(owner) || records.at(&owner).contains(*element));
}

Dual State::read(Slot slot, const Index &element) const {
  const auto &elements = records.at(slot.first->owner);
  const auto record = elements.find(element);
  if (record == elements.end())
    return firstValue(slot);
  const auto value = record->second.find(slot);
  return value == record->second.end() ? Dual(firstValue(slot)) : value->second;
}

void State::write(Slot slot, const Index &element, const Dual &value) {
  records[slot.first->owner][element][slot] = value;
}

void State::remove(const Owner &owner, const Index &element) {
  records[&owner].erase(element);
  deactivated.insert(&owner);
}

std::optional<size_t> State::countBlocks(const Owner &grid) const {
  if (!grid.isSparse() || (grid.levels.back().kind == Level::Kind::Dense && !deactivated.contains(&grid)))
    return std::nullopt;
  int64_t side = grid.levels.back().side;
  for (auto above = grid.levels.rbegin() + 1;
       above != grid.levels.rend() && above->kind == Level::Kind::Dense; ++above)
    side *= above->side;
  std::set<Index> blocks;
  for (Index index : elements(grid)) {
    for (int64_t &along : index)
      along -= (along % side + side) % side;
    blocks.insert(index);
  }
  return blocks.size();
}

int64_t State::emit(const Owner &set, llvm::ArrayRef<Dual> values) {
  const int64_t id = nextIds[&set]++;
  Record &record = records[&set][{id}];
  for (const Variable *field : set.fields)
    for (unsigned entry = 0; entry < entryCount(field->type.shape) && !values.empty(); ++entry)
      record[{field, entry}] = values.consume_front();
  return id;
}

void State::clear(const Owner &grid, const Variable *field) {
  if (!field)
    return records[&grid].clear();
  for (auto &[index, record] : records[&grid])
    std::erase_if(record, [&](const auto &entry) { return entry.first.first == field; });
}

void State::dropSlopes() {
  for (auto &[owner, elements] : records)
    for (auto &[index, record] : elements)
      for (auto &[slot, value] : record)
        value.slopes.clear();
}

} // namespace mote::oracle
