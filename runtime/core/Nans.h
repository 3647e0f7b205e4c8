// Looks for NaN in a program's state. Each storage scans itself in any order, and only once that has found
// something is a copy taken to name the element.
#pragma once

#include "runtime/core/Life.h"

namespace mote::runtime {

struct Nan {
  /// As in "`fluid.v[1]` is NaN in particle 7".
  std::string description;
  abi::Trace declaration;
};

/// The first in the order of sets, grids and globals, then of fields, then of elements.
std::optional<Nan> findNan(Life &life);

/// For storage on the host: floats of `size` bytes, `strideBytes` apart. It does not stop at the first, so
/// that it can be vectorized.
[[gnu::always_inline]] inline bool hasNan(const std::byte *first, int64_t count, int size,
                                          int64_t strideBytes) {
  int found = 0;
  const auto scan = [&]<class T>(T, int64_t stride) {
    for (int64_t index = 0; index < count; ++index)
      found |= std::isnan(load<T>(first + index * stride));
  };
  if (size == sizeof(float))
    strideBytes == size ? scan(float{}, sizeof(float)) : scan(float{}, strideBytes);
  else
    strideBytes == size ? scan(double{}, sizeof(double)) : scan(double{}, strideBytes);
  return found;
}

} // namespace mote::runtime
