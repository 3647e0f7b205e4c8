#include "runtime/core/Bookmark.h"

#include "runtime/core/Checkpoint.h"

namespace mote::runtime {

/// A grid's hidden fields mark its active cells, and hidden globals count random draws.
static bool isState(const abi::Field &field, const abi::OwnerView &owner,
                    const abi::Description &description) {
  return owner.id.isSet() ? !field.hidden : owner.grid || !isExtent(field, description);
}

Bookmark::Bookmark(const std::shared_ptr<Life> &life) : origin(life), tape(*life) {
  const abi::Description &description = life->setting.description;
  for (const abi::OwnerView &owner : description.owners()) {
    std::vector<int> &columns = parts.emplace_back(abi::Part{owner.id, {}}).columns;
    for (const abi::Field &field : owner.record->fields)
      if (isState(field, owner, description))
        for (int entry = 0; entry < entryCount(field); ++entry)
          columns.push_back(field.firstColumn + entry);
    std::ranges::sort(columns);
  }
  tape.push(parts);
}

void Bookmark::bringBack() const {
  tape.read({}, parts, [](const abi::Part &) { return Return::Everything; });
}

} // namespace mote::runtime
