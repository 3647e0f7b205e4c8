#include "runtime/output/Framing.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace mote::io {
namespace {

/// The range of some numbers without a share of them at each end. Reorders them.
Range trimmed(std::vector<float> &numbers, double share) {
  const auto skipped = static_cast<int64_t>(share * static_cast<double>(numbers.size()));
  const auto nth = [&](int64_t position) {
    std::nth_element(numbers.begin(), numbers.begin() + position, numbers.end());
    return numbers[position];
  };
  return {nth(skipped), nth(std::ssize(numbers) - 1 - skipped)};
}

void widen(std::optional<Range> &range, Range other) {
  range = range ? Range{std::min(range->low, other.low), std::max(range->high, other.high)} : other;
}

/// The range of all dots along an axis, and that of their bulk.
std::pair<Range, Range> rangesAlong(const Film &film, int axis) {
  std::optional<Range> all, bulk;
  std::vector<float> positions;
  for (const Shot &shot : film.shots()) {
    for (const std::vector<Dot> &layer : shot.layers) {
      if (layer.empty())
        continue;
      positions.resize(layer.size());
      std::ranges::transform(layer, positions.begin(), [&](const Dot &dot) { return dot.at[axis]; });
      const auto [low, high] = std::ranges::minmax(positions);
      const double halfCell = static_cast<double>(shot.cellsPerDot) / 2;
      widen(all, {low - halfCell, high + halfCell});
      widen(bulk, trimmed(positions, 0.005));
    }
  }
  return {all.value_or(Range()), bulk.value_or(Range())};
}

} // namespace

std::array<Range, 3> chooseBox(const Film &film) {
  const int axes = film.dimensions();
  std::array<Range, 3> box, bulk;
  double longest = 0;
  for (int axis = 0; axis < axes; ++axis) {
    std::tie(box[axis], bulk[axis]) = rangesAlong(film, axis);
    longest = std::max(longest, bulk[axis].size());
  }
  const bool particles = film.shots().front().cellsPerDot == 0;
  bool fillsUnitBox = particles && longest > 0.5;
  for (int axis = 0; axis < axes; ++axis) {
    const double reach = longest > 0 ? longest / 2 : 1;
    box[axis] = {std::max(box[axis].low, bulk[axis].low - reach),
                 std::min(box[axis].high, bulk[axis].high + reach)};
    fillsUnitBox = fillsUnitBox && box[axis].low >= 0 && box[axis].high <= 1;
  }
  for (int axis = 0; axis < axes; ++axis) {
    const double least = longest > 0 ? longest / 5 : std::max(1.0, std::abs(box[axis].low));
    const double missing = std::max(0.0, least - box[axis].size()) / 2;
    box[axis] = fillsUnitBox ? Range{0, 1} : Range{box[axis].low - missing, box[axis].high + missing};
  }
  return box;
}

std::optional<Range> chooseValues(const Film &film) {
  std::vector<float> values;
  std::optional<Range> all;
  for (const Shot &shot : film.shots()) {
    for (const std::vector<Dot> &layer : shot.layers) {
      const size_t stride = layer.size() / 4096 | 1;
      for (size_t index = 0; index < layer.size(); ++index) {
        const float value = layer[index].value;
        if (!std::isfinite(value))
          continue;
        widen(all, {value, value});
        if (index % stride == 0)
          values.push_back(value);
      }
    }
  }
  // In 1-D the values are also heights, and a graph should not lose its peaks.
  if (values.empty() || film.dimensions() == 1)
    return all;
  const Range bulk = trimmed(values, 0.01);
  return bulk.size() > 0 ? bulk : all;
}

double spacingOf(const Film &film, size_t layer) {
  // In a square or cubic lattice, the fourth nearest neighbour is still one spacing away.
  constexpr size_t kProbes = 65, kNeighbour = 4;
  const auto count = [&](const Shot &shot) { return shot.layers[layer].size(); };
  const std::vector<Dot> &dots = std::ranges::max_element(film.shots(), {}, count)->layers[layer];
  std::vector<float> spacings, distances;
  for (size_t probe = 0; probe < dots.size(); probe += dots.size() / kProbes + 1) {
    const Point &from = dots[probe].at;
    distances.clear();
    for (const Dot &dot : dots)
      if (dot.at != from)
        distances.push_back(static_cast<float>(std::hypot(
            double{dot.at[0]} - from[0], double{dot.at[1]} - from[1], double{dot.at[2]} - from[2])));
    if (distances.empty())
      return 0;
    const auto neighbour =
        distances.begin() + static_cast<int64_t>(std::min(kNeighbour, distances.size()) - 1);
    std::nth_element(distances.begin(), neighbour, distances.end());
    spacings.push_back(*neighbour);
  }
  return spacings.empty() ? 0 : trimmed(spacings, 0.49).low;
}

} // namespace mote::io
