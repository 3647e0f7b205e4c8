#include "runtime/cpu/WideSums.h"

#include <bit>

namespace mote::runtime {

size_t WideSums::findPage(float *first) {
  const auto [position, isNew] = positions.try_emplace(first, pages.size());
  if (isNew)
    pages.extend(1)->first = first;
  recent[recentSlot(first)] = {first, position->second};
  return position->second;
}

void WideSums::finish() {
  if (pages.size() == 0)
    return;
  for (Page &page : pages) {
    for (; page.usedGroups != 0; page.usedGroups &= page.usedGroups - 1) {
      const size_t start = std::countr_zero(page.usedGroups) * kGroupFloats;
      // The floats beside a target may be anything else, so only those with a sum are touched.
      for (size_t entry = start; entry < start + kGroupFloats; ++entry)
        if (const double sum = std::exchange(page.sums[entry], 0); sum != 0)
          page.first[entry] = float(page.first[entry] + sum);
    }
    recent[recentSlot(page.first)] = {};
    positions.erase(page.first);
  }
  pages.clear();
}

} // namespace mote::runtime
