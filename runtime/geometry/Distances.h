// The distance from each point of a lattice to a surface. It is exact near the surface. Farther out a point
// takes the nearest of the triangles that the points near the surface have found.
#pragma once

#include "runtime/geometry/Scene.h"
#include "runtime/geometry/Work.h"

namespace mote::geometry {

struct DistanceJob {
  const Scene &surface;
  Lattice lattice;
  /// Distances up to this are exact.
  double band;
  /// Per point. Empty if the surface is a sheet, which has no inside.
  std::vector<bool> isInside;
  /// Tells whether a point is inside. Empty if no part of the surface lies inside.
  std::function<bool(const Point &)> contains;
};

/// Negative inside. Empty if no part of the surface is within `reach` of the lattice's box.
std::vector<double> measureDistances(const DistanceJob &job, double reach, const Work &work);

} // namespace mote::geometry
