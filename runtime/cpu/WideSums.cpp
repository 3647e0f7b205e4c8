#include "runtime/cpu/WideSums.h"

namespace mote::runtime {

size_t WideSums::findPage(int64_t number) {
  const auto [position, isNew] = positions.try_emplace(number, pages.size());
  if (isNew) {
    pages.push_back({number, 0});
    std::fill_n(sums.extend(kPageElements * columns), kPageElements * columns, 0);
  }
  recent[number & (kRecentPages - 1)] = {number, position->second};
  return position->second;
}

} // namespace mote::runtime
