// Chooses, from a whole film, what its pictures show.
#pragma once

#include "runtime/output/Film.h"

#include <optional>

namespace mote::io {

struct Range {
  double low = 0, high = 0;
  double size() const { return high - low; }
};

/// A box that holds the action of every shot, though not a few strays that would shrink it to a speck.
/// Particles that fill much of the unit box get that box. Each of the film's axes has a size above zero.
std::array<Range, 3> chooseBox(const Film &film);

/// The values that the colours span, extremes aside. None if no dot has a value.
std::optional<Range> chooseValues(const Film &film);

/// The usual distance between neighbours in a layer, or zero if it never has two separate dots.
double spacingOf(const Film &film, size_t layer);

} // namespace mote::io
