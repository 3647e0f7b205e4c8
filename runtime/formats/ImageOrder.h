// A snapshot lists a dense grid's cells with the last axis fastest, and an image with the first.
#pragma once

#include "runtime/base/Snapshot.h"

namespace mote::io {

/// Where the cell at a position in an image is in a snapshot.
inline int64_t fromImageOrder(std::span<const int64_t> shape, int64_t position) {
  int64_t cell = 0;
  for (const int64_t side : shape) {
    cell = cell * side + position % side;
    position /= side;
  }
  return cell;
}

/// Takes this rank's slice of a snapshot, and gives it an even slice of the image.
runtime::Snapshot toImageOrder(runtime::Ranks &ranks, std::span<const int64_t> shape,
                               const runtime::Snapshot &slice);

} // namespace mote::io
