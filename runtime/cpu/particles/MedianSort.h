// The order of a SearchTree.
#pragma once

#include "runtime/base/Box.h"
#include "runtime/base/Team.h"

namespace mote::runtime {

template <class T, int Rank>
struct SortPoint {
  std::array<T, Rank> position;
  int32_t slot;
};

/// Splits points across their longest axis, as near the middle as keeps subtrees aligned, and returns the
/// size of the first part.
template <class T, int Rank>
size_t splitAtMedian(std::span<SortPoint<T, Rank>> points) {
  // The halves of a leaf matter too: they are the batches of 8-lane code.
  auto size = std::ssize(points);
  int64_t subtree = abi::kChunkLanes / 2;
  for (int64_t larger = abi::kChunkLanes; larger < size; larger *= abi::kChunkLanes)
    subtree = larger;
  int64_t first = ceilDiv(size, subtree) / 2 * subtree;

  std::array<T, Rank> low = points.front().position, high = low;
  for (const auto &point : points)
    for (int axis = 0; axis < Rank; ++axis) {
      low[axis] = std::min(low[axis], point.position[axis]);
      high[axis] = std::max(high[axis], point.position[axis]);
    }
  int longest = 0;
  for (int axis = 1; axis < Rank; ++axis)
    if (high[axis] - low[axis] > high[longest] - low[longest])
      longest = axis;
  std::ranges::nth_element(points, points.begin() + first, {},
                           [longest](const auto &point) { return point.position[longest]; });
  return first;
}

template <class T, int Rank>
void sortByMedians(std::span<SortPoint<T, Rank>> points) {
  if (points.size() <= abi::kChunkLanes / 2)
    return;
  size_t first = splitAtMedian(points);
  sortByMedians(points.first(first));
  sortByMedians(points.subspan(first));
}

/// Gives the same order as the serial sort.
template <class T, int Rank>
void sortByMedians(std::span<SortPoint<T, Rank>> points, Team &team) {
  constexpr size_t kSerialPoints = 2048;
  using Part = std::span<SortPoint<T, Rank>>;
  for (std::vector<Part> parts{points}; !parts.empty();) {
    std::vector<Part> halves(2 * parts.size());
    team.forEach(std::ssize(parts), /*shared=*/true, [&](int, int64_t index) {
      Part part = parts[index];
      if (part.size() <= kSerialPoints)
        return sortByMedians(part);
      size_t first = splitAtMedian(part);
      halves[2 * index] = part.first(first);
      halves[2 * index + 1] = part.subspan(first);
    });
    std::erase_if(halves, [](Part half) { return half.empty(); });
    parts = std::move(halves);
  }
}

} // namespace mote::runtime
