// A result of the optimized build that rounding cannot explain.
#pragma once

#include <string>

namespace mote::tool {

/// A result may be this many times as far from the plain build's as the farthest perturbed build's is.
inline constexpr double kNoiseMargin = 4;

struct Difference {
  /// Such as "`fluid.v[1]` of particle 7".
  std::string subject;
  std::string optimized, plain;
  /// How much rounding could explain, if anything.
  double bound = 0;
  /// As in a LoopReport: the column, or else the set or grid whose elements differ.
  std::string column, owner;
};

} // namespace mote::tool
