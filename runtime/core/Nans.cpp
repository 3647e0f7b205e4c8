#include "runtime/core/Nans.h"

#include <fmt/format.h>

namespace mote::runtime {
namespace {

bool isVisibleFloat(const abi::Field &field) { return !field.hidden && isFloat(field.type); }

std::vector<int> floatColumns(const abi::Record &record) {
  std::vector<int> columns;
  for (const abi::Field &field : record.fields)
    for (int entry = 0; isVisibleFloat(field) && entry < entryCount(field); ++entry)
      columns.push_back(field.firstColumn + entry);
  return columns;
}

/// Copies one field at a time, which bounds the memory.
std::optional<Nan> nameNan(Life &life, const abi::OwnerView &owner) {
  for (const abi::Field &field : owner.record->fields) {
    if (!isVisibleFloat(field))
      continue;
    const Snapshot snapshot = life.read(owner.id, {field}).get();
    const int64_t entries = entryCount(field);
    for (int64_t position = 0; position < snapshot.count * entries; ++position) {
      if (!std::isnan(entryAt(snapshot.fields.front(), position)))
        continue;
      const std::string entry = abi::nameEntry(field.name, field.shape, position % entries);
      return Nan{owner.name.empty() ? fmt::format("the global `{}` is NaN", entry)
                                    : fmt::format("`{}.{}` is NaN in {}", owner.name, entry,
                                                  nameElement(owner, snapshot, position / entries)),
                 owner.trace};
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<Nan> findNan(Life &life) {
  for (const abi::OwnerView &owner : life.description.owners())
    if (const std::vector<int> columns = floatColumns(*owner.record);
        !columns.empty() && (owner.id == abi::OwnerId() || life.storage(owner.id).mayHoldNan(columns)))
      if (std::optional<Nan> nan = nameNan(life, owner))
        return nan;
  return std::nullopt;
}

} // namespace mote::runtime
