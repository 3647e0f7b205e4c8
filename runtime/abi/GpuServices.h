// What serial code calls, besides the Services, when the sets and grids are on a GPU.
#pragma once

#include "runtime/abi/Abi.h"

namespace mote::abi {

struct GpuServices {
  /// Those that only loops call are null.
  Services common;
  /// `rows` has the id, or the indices with the boundary applied, and then the value. Where there is no such
  /// element, a read leaves the value alone and a write is dropped.
  void (*readEntry)(Worker *, int32_t isGrid, int32_t owner, int32_t column, Row *rows);
  void (*writeEntry)(Worker *, int32_t isGrid, int32_t owner, int32_t column, const Row *rows);
};

} // namespace mote::abi
