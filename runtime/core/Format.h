// Formats values as Python does.
#pragma once

#include "runtime/base/Scalars.h"

#include <span>

namespace mote::runtime {

/// `spec` is `[[fill]align][sign][z][#][0][width][grouping][.precision][type]`. A bool is `true` or `false`,
/// and a float with no precision has the fewest digits that identify it among those of its own width.
std::string formatValue(std::string_view spec, abi::Scalar type, uint64_t bits);

/// Takes an event's values from one lane of their rows.
inline void readEventValues(const abi::Event &event, const abi::Row *rows, int lane, uint64_t *values) {
  for (abi::Scalar type : event.values)
    *values++ = laneBits(*rows++, lane, abi::sizeOf(type));
}

/// Fills in the event's format.
std::string formatEvent(const abi::Event &event, std::span<const uint64_t> values);

} // namespace mote::runtime
