#include "runtime/core/Incoming.h"

#include "runtime/base/Memory.h"

#include <fmt/format.h>
#include <numeric>

namespace mote::runtime {
namespace {

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments &&...arguments) {
  throw std::invalid_argument(fmt::format(format, std::forward<Arguments>(arguments)...));
}

void checkValues(const FieldData &data, const abi::Field &field, int64_t count, const std::string &owner) {
  if (data.field.type != field.type || data.field.shape != field.shape)
    refuse("field `{}` of {} is {}, not {}", field.name, owner, abi::spellType(field),
           abi::spellType(data.field));
  if (count < 0 || data.bytes.size() != ByteCount(count) * entryCount(field) * abi::sizeOf(field.type))
    refuse("the values for field `{}` of {} are not those of {} elements", field.name, owner, count);
  for (size_t at = 0; field.type == abi::Scalar::Bool && at < data.bytes.size(); at += sizeof(uint32_t))
    if (load<uint32_t>(&data.bytes[at]) > 1)
      refuse("field `{}` of {} is a bool, which must be 0 or 1", field.name, owner);
}

} // namespace

Incoming::Incoming(const abi::OwnerView &view, const Snapshot &snapshot)
    : snapshot(snapshot), byColumn(view.record->columns.size()) {
  const abi::Record &record = *view.record;
  const std::string owner = view.title();
  if (snapshot.count < 0)
    refuse("{} cannot have {} elements", owner, snapshot.count);
  for (const FieldData &data : snapshot.fields) {
    const auto field = std::ranges::find(record.fields, data.field.name, &abi::Field::name);
    if (field == record.fields.end())
      refuse("{} has no field `{}`", owner, data.field.name);
    checkValues(data, *field, snapshot.count, owner);
    const int size = abi::sizeOf(field->type);
    const int64_t entries = entryCount(*field);
    for (int entry = 0; entry < entries; ++entry)
      byColumn[given.emplace_back(field->firstColumn + entry)] = {
          snapshot.count > 0 ? &data.bytes[size_t(entry) * size] : nullptr, entries * size, size};
  }
}

Incoming Incoming::withElements(const abi::OwnerView &owner, const Snapshot &snapshot,
                                std::optional<Box> legal) {
  Incoming values(owner, snapshot);
  if (owner.grid)
    values.takeCells(*owner.grid, legal.value_or(nameableCells(*owner.grid)));
  else if (owner.id.isSet())
    values.takeIds(owner);
  return values;
}

void Incoming::takeIds(const abi::OwnerView &set) {
  const std::vector<Id> &ids = snapshot.indices;
  const Id limit = abi::idLimitOf(set.record->idType());
  if (snapshot.wholeCount() >= limit || (!ids.empty() && std::ssize(ids) != snapshot.count))
    refuse("set `{}` cannot be given {} particles with {} ids", set.name, snapshot.count, ids.size());
  if (!std::ranges::is_sorted(ids)) {
    order.resize(ids.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int64_t element) { return ids[element]; });
  }
  for (int64_t element = 0, last = -1; element < std::ssize(ids); last = id(element++))
    if (const Id next = id(element); next <= last || next >= limit)
      refuse("set `{}` cannot be given the id {}{}", set.name, next,
             next < 0       ? ""
             : next < limit ? " twice"
                            : fmt::format(", since its ids are below {}", limit));
}

void Incoming::takeCells(const abi::Grid &grid, const Box &legal) {
  cells = legal;
  rank = int(grid.origin.size());
  if (!listsCells()) {
    const double all = std::reduce(grid.shape.begin(), grid.shape.end(), 1.0, std::multiplies());
    if (snapshot.count > 0 && (grid.shape.empty() || double(snapshot.wholeCount()) != all))
      refuse("{} values are not one per cell of grid `{}`, and have no indices", snapshot.count, grid.name);
    return;
  }
  if (snapshot.indices.size() != ByteCount(snapshot.count) * rank)
    refuse("grid `{}` needs {} indices for each of {} cells", grid.name, rank, snapshot.count);
  for (int64_t element = 0; element < snapshot.count; ++element)
    if (const Index index = cell(element); !cells.contains(index))
      refuse("grid `{}` has no cell [{}]{}", grid.name, fmt::join(std::span(index).first(rank), ", "),
             grid.shape.empty() ? ", which is beyond 2^30" : "");
}

void Incoming::fillRow(int64_t element, std::span<uint64_t> row) const {
  for (const int column : given)
    row[column] = bits(element, column);
}

Id Incoming::id(int64_t element) const {
  return snapshot.indices.empty() ? snapshot.before + element
                                  : snapshot.indices[order.empty() ? element : order[element]];
}

Index Incoming::cell(int64_t element) const {
  if (!listsCells())
    return cells.at(snapshot.before + element);
  Index index{};
  std::copy_n(&snapshot.indices[element * rank], rank, index.begin());
  return index;
}

Box boundsOf(const abi::Grid &grid) {
  Box cells;
  for (size_t axis = 0; axis < grid.origin.size(); ++axis) {
    cells.low[axis] = grid.shape.empty() ? -kIndexLimit : grid.origin[axis];
    cells.high[axis] = grid.shape.empty() ? kIndexLimit : grid.origin[axis] + grid.shape[axis];
  }
  return cells;
}

Box nameableCells(const abi::Grid &grid) {
  Box cells = boundsOf(grid);
  for (size_t axis = 0; axis < grid.origin.size(); ++axis) {
    cells.low[axis] = std::max(cells.low[axis], -kLargestIndex);
    cells.high[axis] = std::min(cells.high[axis], kLargestIndex + 1);
  }
  return cells;
}

std::vector<uint64_t> initialRow(const abi::Record &record) {
  std::vector<uint64_t> row(record.columns.size());
  std::ranges::transform(record.columns, row.begin(), &abi::Column::initialBits);
  return row;
}

} // namespace mote::runtime
