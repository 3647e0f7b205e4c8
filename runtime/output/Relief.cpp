#include "runtime/output/Relief.h"

#include <algorithm>
#include <cmath>

namespace mote::io {

float Relief::distanceAt(const Point &point) const {
  int64_t first = 0;
  std::array<int64_t, 3> next{};
  Point share;
  for (int64_t axis = 3, stride = 1; axis-- > 0; stride *= counts[axis]) {
    const float along =
        std::fmin(std::fmax((point[axis] - origin[axis]) / spacing[axis], 0.0F), float(counts[axis] - 1));
    const auto low = int64_t(along);
    share[axis] = along - float(low);
    first += low * stride;
    next[axis] = low + 1 < counts[axis] ? stride : 0;
  }
  const auto between = [](float from, float to, float part) { return from + part * (to - from); };
  const auto row = [&](int64_t at) { return between(distances[at], distances[at + next[2]], share[2]); };
  const auto plane = [&](int64_t at) { return between(row(at), row(at + next[1]), share[1]); };
  return between(plane(first), plane(first + next[0]), share[0]);
}

Point Relief::normalAt(const Point &point) const {
  Point slope;
  for (int axis = 0; axis < 3; ++axis) {
    Point ahead = point, behind = point;
    ahead[axis] += spacing[axis] / 2;
    behind[axis] -= spacing[axis] / 2;
    slope[axis] = (distanceAt(ahead) - distanceAt(behind)) / spacing[axis];
  }
  const float length = std::hypot(slope[0], slope[1], slope[2]);
  for (float &entry : slope)
    entry = length > 0 ? entry / length : 0;
  return slope;
}

bool Relief::covers(const Point &point) const {
  for (int axis = 0; axis < 2; ++axis)
    if (const float along = (point[axis] - origin[axis]) / spacing[axis];
        !(along >= -0.5F && along <= float(counts[axis]) - 0.5F))
      return false;
  return true;
}

std::optional<float> Relief::firstEntry(const Point &start, const Point &direction) const {
  constexpr int kMostSteps = 2000;
  float from = -INFINITY, to = INFINITY;
  for (int axis = 0; axis < 3; ++axis) {
    const float low = (origin[axis] - start[axis]) / direction[axis],
                high =
                    (origin[axis] + spacing[axis] * float(counts[axis] - 1) - start[axis]) / direction[axis];
    from = std::fmax(from, std::fmin(low, high));
    to = std::fmin(to, std::fmax(low, high));
  }
  const float leastStep = std::ranges::min(spacing) / 2;
  float last = -1, step = 0;
  for (int steps = 0; steps < kMostSteps && from <= to; ++steps) {
    const float distance = distanceAt(
        {start[0] + from * direction[0], start[1] + from * direction[1], start[2] + from * direction[2]});
    if (last > 0 && distance <= 0)
      return from - step * distance / (distance - last);
    last = distance;
    // The cap is for a field that only looks like a distance.
    step = std::clamp(std::abs(distance), leastStep, 16 * leastStep);
    from += step;
  }
  return std::nullopt;
}

std::optional<std::array<Point, 2>> Relief::surfaceBox() const {
  std::optional<std::array<Point, 2>> box;
  const std::array<int64_t, 3> strides{counts[1] * counts[2], counts[2], 1};
  for (int64_t sample = 0; sample < std::ssize(distances); ++sample)
    for (int across = 0; across < 3; ++across) {
      if (sample / strides[across] % counts[across] + 1 == counts[across])
        continue;
      const float here = distances[sample], there = distances[sample + strides[across]];
      if ((here < 0) == (there < 0))
        continue;
      Point point;
      for (int axis = 0; axis < 3; ++axis)
        point[axis] = origin[axis] + spacing[axis] * (float(sample / strides[axis] % counts[axis]) +
                                                      (axis == across ? here / (here - there) : 0));
      auto &[low, high] = box ? *box : box.emplace(std::array{point, point});
      for (int axis = 0; axis < 3; ++axis) {
        low[axis] = std::min(low[axis], point[axis]);
        high[axis] = std::max(high[axis], point[axis]);
      }
    }
  return box;
}

} // namespace mote::io
