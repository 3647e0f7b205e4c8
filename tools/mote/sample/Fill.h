// The points of a lattice that lie inside a closed mesh.
#pragma once

#include "tools/mote/sample/Shells.h"

namespace mote::tool {

struct Filling {
  std::vector<Point> points;
  size_t cavities = 0;
};

/// The points are the centres of cubes stacked from the low corner of the mesh's box. Shells that overlap are
/// united, and one that lies wholly inside another is a cavity in it. Throws an io::FormatError if the
/// spacing gives no points or too many.
Filling fill(const Shells &shells, double spacing);

} // namespace mote::tool
