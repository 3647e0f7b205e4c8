#include "runtime/base/Snapshot.h"
#include "runtime/base/Slices.h"

#include <fmt/format.h>

#include <algorithm>

namespace mote::runtime {

const FieldData *findField(const Snapshot &snapshot, std::string_view name) {
  for (const FieldData &data : snapshot.fields)
    if (data.field.name == name)
      return &data;
  return nullptr;
}

double entryAt(const FieldData &data, int64_t position) {
  return withType(data.field.type,
                  [&]<class T>(T) { return double(load<T>(&data.bytes[position * sizeof(T)])); });
}

int64_t cellIndex(const abi::Grid &grid, const Snapshot &snapshot, int64_t cell, size_t axis) {
  const size_t rank = grid.origin.size();
  if (!snapshot.indices.empty())
    return snapshot.indices[cell * rank + axis];
  cell += snapshot.before;
  for (size_t later = axis + 1; later < rank; ++later)
    cell /= grid.shape[later];
  return grid.origin[axis] + cell % grid.shape[axis];
}

std::string nameElement(const abi::OwnerView &owner, const Snapshot &snapshot, int64_t element) {
  if (!owner.grid)
    return fmt::format("particle {}", snapshot.indices[element]);
  std::vector<int64_t> cell(owner.grid->origin.size());
  for (size_t axis = 0; axis < cell.size(); ++axis)
    cell[axis] = cellIndex(*owner.grid, snapshot, element, axis);
  return fmt::format("cell [{}]", fmt::join(cell, ", "));
}

Fields chooseFields(const abi::Record &record, std::span<const std::string> names) {
  Fields fields;
  std::ranges::copy_if(record.fields, std::back_inserter(fields), [&](const abi::Field &field) {
    return !field.hidden && (names.empty() || std::ranges::count(names, field.name) > 0);
  });
  for (const std::string &name : names)
    if (std::ranges::count(fields, name, &abi::Field::name) == 0)
      throw std::invalid_argument("there is no field `" + name + "`");
  return fields;
}

Snapshot blankSnapshot(const Fields &fields, int64_t count) {
  Snapshot snapshot{count, {}, {}};
  for (const abi::Field &field : fields)
    snapshot.fields.push_back(
        {field, std::vector<std::byte>(count * entryCount(field) * abi::sizeOf(field.type))});
  return snapshot;
}

Snapshot joinSlices(Ranks &ranks, Snapshot slice) {
  Snapshot whole{slice.wholeCount(), ranks.join(std::move(slice.indices)), std::move(slice.fields)};
  for (FieldData &data : whole.fields)
    data.bytes = ranks.join(std::move(data.bytes));
  return whole;
}

Snapshot sliceOf(const Ranks &ranks, Snapshot whole) {
  if (ranks.isAlone() || whole.count == 0)
    return whole;
  const Slices slices = Slices::even(whole.count, ranks.size());
  const int64_t begin = slices.begin(ranks.rank()), end = slices.end(ranks.rank());
  const auto cut = [&]<class T>(std::vector<T> &items) {
    const int64_t width = std::ssize(items) / whole.count;
    items = std::vector<T>(items.begin() + begin * width, items.begin() + end * width);
  };
  cut(whole.indices);
  for (FieldData &data : whole.fields)
    cut(data.bytes);
  return {end - begin, std::move(whole.indices), std::move(whole.fields), begin, whole.count - end};
}

} // namespace mote::runtime
