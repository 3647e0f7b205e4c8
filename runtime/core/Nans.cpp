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

bool mayHoldNan(Life &life, abi::OwnerId owner, std::span<const int> columns) {
  if (owner != abi::OwnerId())
    return life.storage(owner).mayHoldNan(columns);
  return std::ranges::any_of(columns, [&](int column) {
    const uint64_t bits = life.readGlobal(column);
    return hasNan(std::as_bytes(std::span(&bits, 1)).data(), 1,
                  abi::sizeOf(life.description.globals.columns[column].type), 0);
  });
}

/// Copies one field at a time, which bounds the memory.
std::optional<Nan> nameNan(Life &life, const abi::OwnerView &owner) {
  for (const abi::Field &field : owner.record->fields) {
    if (!isVisibleFloat(field))
      continue;
    const Snapshot snapshot = life.requestSlice(owner.id, {field}).get();
    const int64_t entries = entryCount(field);
    std::string own;
    for (int64_t position = 0; position < snapshot.count * entries && own.empty(); ++position) {
      if (!std::isnan(entryAt(snapshot.fields.front(), position)))
        continue;
      const std::string entry = abi::nameEntry(field.name, field.shape, position % entries);
      own = owner.name.empty() ? fmt::format("the global `{}` is NaN", entry)
                               : fmt::format("`{}.{}` is NaN in {}", owner.name, entry,
                                             nameElement(owner, snapshot, position / entries));
    }
    Message message;
    if (!own.empty())
      message.putAll(own);
    for (Message &found : life.ranks.gatherAll(std::move(message)))
      if (found.hasMore())
        return Nan{std::string(found.takeText()), owner.trace};
  }
  return std::nullopt;
}

} // namespace

std::optional<Nan> findNan(Life &life) {
  for (const abi::OwnerView &owner : life.description.owners())
    if (const std::vector<int> columns = floatColumns(*owner.record);
        !columns.empty() && life.ranks.any(mayHoldNan(life, owner.id, columns)))
      if (std::optional<Nan> nan = nameNan(life, owner))
        return nan;
  return std::nullopt;
}

} // namespace mote::runtime
