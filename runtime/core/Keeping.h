// How a back end sets a part of the state aside, and brings it back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace mote::runtime {

/// What a back end needs, beside the bytes that it has written, to bring a part back.
using Note = std::shared_ptr<const void>;

/// It follows from the state alone, whatever notes may share.
struct KeptSize {
  size_t bytes = 0, noteBytes = 0;
};

enum class Return : uint8_t {
  /// As `mote.pop` says.
  Columns,
  /// Besides, a grid loses the cells that it has gained, and all that decides the order of sums is as it was.
  Everything,
};

} // namespace mote::runtime
