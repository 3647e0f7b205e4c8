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

/// The range of all dots along an axis, and that of their bulk.
std::pair<Range, Range> rangesAlong(const Film &film, int axis,
                                    std::span<const std::array<Point, 2>> obstacles) {
  std::optional<Range> all, bulk;
  for (const auto &[low, high] : obstacles) {
    widen(all, {low[axis], high[axis]});
    bulk = all;
  }
  std::vector<float> positions;
  for (const Shot &shot : film.shots()) {
    for (const auto &[layer, radii] : shot.layers) {
      if (layer.empty())
        continue;
      positions.resize(layer.size());
      std::ranges::transform(layer, positions.begin(), [&](const Dot &dot) { return dot.at[axis]; });
      const auto [low, high] = std::ranges::minmax(positions);
      double margin = shot.cellSides[axis] / 2;
      for (const float radius : radii)
        margin = std::isfinite(radius) ? std::max<double>(margin, radius) : margin;
      widen(all, {low - margin, high + margin});
      const Range most = trimmed(positions, 0.005);
      widen(bulk, radii.empty() ? most : Range{most.low - margin, most.high + margin});
    }
  }
  return {all.value_or(Range()), bulk.value_or(Range())};
}

std::array<Range, 3> chooseBox(const Film &film, std::span<const std::array<Point, 2>> obstacles) {
  const int axes = film.dimensions();
  std::array<Range, 3> box, bulk;
  double longest = 0;
  for (int axis = 0; axis < axes; ++axis) {
    std::tie(box[axis], bulk[axis]) = rangesAlong(film, axis, obstacles);
    longest = std::max(longest, bulk[axis].size());
  }
  bool fillsUnitBox = !film.isOfGrid() && obstacles.empty() && longest > 0.5;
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
    for (const auto &[layer, radii] : shot.layers) {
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

} // namespace

Framing::Framing(const Film &film) : values(chooseValues(film)) {
  std::set<const Relief *> seen;
  std::vector<std::array<Point, 2>> surfaces;
  for (const Shot &shot : film.shots())
    for (const std::shared_ptr<const Relief> &obstacle : shot.obstacles)
      if (const auto surface = seen.insert(obstacle.get()).second ? obstacle->surfaceBox() : std::nullopt)
        surfaces.push_back(*surface);
  hasObstacles = !surfaces.empty();
  box = chooseBox(film, surfaces);

  for (size_t layer = 0; layer < film.layerNames().size(); ++layer) {
    const auto count = [&](const Shot &shot) { return shot.layers[layer].dots.size(); };
    const std::vector<Dot> &dots = std::ranges::max_element(film.shots(), {}, count)->layers[layer].dots;
    layers.push_back({spacingOf(dots), !dots.empty(),
                      std::ranges::any_of(dots, [](const Dot &dot) { return !std::isnan(dot.value); })});
  }
}

} // namespace mote::io
