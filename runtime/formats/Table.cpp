#include "runtime/formats/Table.h"

#include "runtime/formats/ColumnMap.h"

#include <fmt/format.h>

#include <algorithm>

namespace mote::io {
namespace {

std::vector<std::string> columnNames(const ColumnMap &columnMap, const abi::Field &field, bool asAxes) {
  if (field.shape.empty())
    return {field.name};
  std::vector<std::string> usual, bracketed;
  for (int64_t entry = 0; entry < entryCount(field); ++entry) {
    const std::vector<int64_t> index = abi::unflatten(entry, field.shape);
    usual.push_back(asAxes ? std::string(1, "xyz"[entry])
                           : fmt::format("{}_{}", field.name, fmt::join(index, "_")));
    bracketed.push_back(fmt::format("{}[{}]", field.name, fmt::join(index, "][")));
  }
  // Another field may be called `v_0` or `y`, but none `v[0]`.
  const bool readsBack = std::ranges::all_of(usual, [&](const std::string &name) {
    const auto match = columnMap.match({name});
    return match && !match->rival && columnMap.targets[match->target].name == field.name;
  });
  return readsBack ? usual : bracketed;
}

} // namespace

void Table::add(const ColumnMap &columnMap, const abi::Field &field, const void *values, int64_t size,
                bool asAxes) {
  const auto *first = static_cast<const std::byte *>(values);
  for (std::string &name : columnNames(columnMap, field, asAxes)) {
    columns.push_back({std::move(name), field.type, first, entryCount(field) * size});
    first += first ? size : 0;
  }
}

Table::Table(const runtime::Snapshot &rows) {
  abi::Record record{.position = ""};
  for (const runtime::FieldData &data : rows.fields)
    record.fields.push_back(data.field);
  const ColumnMap columnMap({.name = "table", .record = &record});
  for (const runtime::FieldData &data : rows.fields)
    add(columnMap, data);
}

Table::Table(const abi::OwnerView &owner, const runtime::Snapshot &snapshot) {
  const ColumnMap columnMap(owner);
  const runtime::FieldData *position =
      columnMap.position ? findField(snapshot, owner.record->position) : nullptr;
  if (position)
    add(columnMap, *position, /*asAxes=*/true);
  coordinates = owner.grid ? owner.grid->origin.size() : columns.size();
  if (owner.grid && snapshot.indices.empty())
    for (int64_t cell = 0; cell < snapshot.count; ++cell)
      for (size_t axis = 0; axis < coordinates; ++axis)
        denseIndices.push_back(static_cast<int32_t>(cellIndex(*owner.grid, snapshot, cell, axis)));
  const abi::Field &key = columnMap.targets[ColumnMap::kKey];
  denseIndices.empty() ? add(columnMap, key, snapshot.indices.data(), sizeof(int64_t))
                       : add(columnMap, key, denseIndices.data(), sizeof(int32_t));
  for (const runtime::FieldData &data : snapshot.fields)
    if (&data != position)
      add(columnMap, data);
}

} // namespace mote::io
