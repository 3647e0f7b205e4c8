// Finds particles by id.
#pragma once

#include "runtime/base/Scalars.h"

#include <algorithm>
#include <span>
#include <vector>

namespace mote::runtime {

/// A list in id order, so its size follows the live particles. New ids go at the end, and a removed one
/// leaves a gap until half are gaps.
class SlotIndex {
public:
  struct Entry {
    Id id;
    int32_t slot;
  };
  static constexpr int32_t kAbsent = -1;

  /// The ids must rise. An absent slot drops its id.
  SlotIndex(std::vector<Id> ids, std::vector<int32_t> slots)
      : idList(std::move(ids)), slotList(std::move(slots)), gaps(std::ranges::count(slotList, kAbsent)) {
    closeGaps();
  }

  int32_t find(Id id) const {
    const int64_t position = positionOf(id);
    return position < 0 ? kAbsent : slotList[position];
  }

  /// These need the gaps to be closed.
  std::span<const Id> ids() const { return idList; }
  std::span<const int32_t> slots() const { return slotList; }
  std::vector<Id> releaseIds() && { return std::move(idList); }

  void add(Id id, int32_t slot) {
    idList.push_back(id);
    slotList.push_back(slot);
  }
  /// Threads may move different particles at once.
  void move(Id id, int32_t slot) { slotList[positionOf(id)] = slot; }

  void remove(Id id) {
    move(id, kAbsent);
    if (2 * ++gaps > idList.size())
      closeGaps();
  }

  void closeGaps() {
    if (std::exchange(gaps, 0) == 0)
      return;
    size_t kept = 0;
    for (size_t position = 0; position < idList.size(); ++position)
      if (slotList[position] != kAbsent) {
        idList[kept] = idList[position];
        slotList[kept++] = slotList[position];
      }
    idList.resize(kept);
    slotList.resize(kept);
  }

private:
  int64_t positionOf(Id id) const {
    if (idList.empty() || id < idList.front() || id > idList.back())
      return -1;
    // Ids rise by at least one per entry, which leaves a single candidate if none is missing.
    const int64_t last = std::ssize(idList) - 1;
    const auto found = std::lower_bound(idList.begin() + std::max<int64_t>(0, last - (idList.back() - id)),
                                        idList.begin() + std::min(last, id - idList.front()), id);
    return *found == id ? found - idList.begin() : -1;
  }

  std::vector<Id> idList;
  std::vector<int32_t> slotList;
  size_t gaps;
};

} // namespace mote::runtime
