// How a film is looked at. It can be chosen after the film has been taken.
#pragma once

#include <algorithm>
#include <optional>

namespace mote::io {

struct Range {
  double size() const { return high - low; }
  double middle() const { return (low + high) / 2; }
  bool holds(double number) const { return low <= number && number <= high; }
  Range with(Range other) const { return {std::min(low, other.low), std::max(high, other.high)}; }

  double low = 0, high = 0;
};

/// Makes a range hold another too.
inline void widen(std::optional<Range> &range, Range other) { range = range ? range->with(other) : other; }

struct View {
  static constexpr int kLeastPixels = 64, kMostPixels = 8192;

  /// Throws std::invalid_argument if a picture cannot have it.
  void check() const;

  /// In pixels, with the legend. A height of zero follows from the width and the scene.
  int width = 588, height = 0;
  /// In degrees: about the up axis, and above the horizon.
  double azimuth = 30, elevation = 25;
  double zoom = 1;
  /// What the colours span. Unset, nearly all the film's values.
  std::optional<Range> values;
};

} // namespace mote::io
