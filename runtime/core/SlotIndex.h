// Finds particles by id.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace mote::runtime {

/// A list in id order, so its size follows the live particles. New ids go at the end, and a removed one
/// leaves a gap until half are gaps.
class SlotIndex {
public:
  struct Entry {
    int32_t id, slot;
  };
  static constexpr int32_t kAbsent = -1;

  explicit SlotIndex(std::vector<Entry> sorted) : entries(std::move(sorted)) {}

  int32_t find(int32_t id) const {
    int64_t position = positionOf(id);
    return position < 0 ? kAbsent : entries[position].slot;
  }

  /// Needs the gaps to be closed.
  std::span<const Entry> inIdOrder() const { return entries; }

  void add(int32_t id, int32_t slot) { entries.push_back({id, slot}); }
  /// Threads may move different particles at once.
  void move(int32_t id, int32_t slot) { entries[positionOf(id)].slot = slot; }

  void remove(int32_t id) {
    move(id, kAbsent);
    if (2 * ++gaps > entries.size())
      closeGaps();
  }

  void closeGaps() {
    if (gaps)
      std::erase_if(entries, [](Entry entry) { return entry.slot == kAbsent; });
    gaps = 0;
  }

private:
  int64_t positionOf(int32_t id) const {
    if (entries.empty() || id < entries.front().id || id > entries.back().id)
      return -1;
    // Ids rise by at least one per entry, which leaves a single candidate if none is missing.
    int64_t last = std::ssize(entries) - 1;
    auto from = entries.begin() + std::max<int64_t>(0, last - (entries.back().id - id));
    auto to = entries.begin() + std::min<int64_t>(last, id - entries.front().id);
    auto found = std::ranges::lower_bound(from, to, id, {}, &Entry::id);
    return found->id == id ? found - entries.begin() : -1;
  }

  std::vector<Entry> entries;
  size_t gaps = 0;
};

} // namespace mote::runtime
