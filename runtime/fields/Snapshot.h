// A set, a grid or the globals in element order, apart from any layout: what files and host programs
// exchange.
#pragma once

#include "runtime/abi/Description.h"

#include <cstddef>

namespace mote::runtime {

/// One field: for each element its row-major entries, each of abi::sizeOf(type) bytes. A bool is 0 or 1.
struct FieldData {
  abi::Field field;
  std::vector<std::byte> bytes;
};

/// A set in id order, or a grid in row-major order.
struct Snapshot {
  int64_t count = 0;
  /// A set's ids, or a sparse grid's active cells with an entry per axis. Empty for a whole dense grid.
  std::vector<int32_t> indices;
  std::vector<FieldData> fields;
};

} // namespace mote::runtime
