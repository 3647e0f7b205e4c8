// Chooses, from a whole film, what its pictures show.
#pragma once

#include "runtime/output/Film.h"
#include "runtime/output/View.h"

namespace mote::io {

struct Framing {
  explicit Framing(const Film &film);

  /// Holds the action of every shot, though not a few strays that would shrink it to a speck, and the
  /// obstacles. Without those, particles that fill much of the unit box get that box. Each of the film's axes
  /// has a size above zero.
  std::array<Range, 3> box;
  /// What the colours span, extremes aside. None if no dot has a value.
  std::optional<Range> values;

  struct OfLayer {
    double spacing = 0;
    bool hasDots = false, hasValues = false;
  };
  std::vector<OfLayer> layers;
  bool hasObstacles = false;
};

} // namespace mote::io
