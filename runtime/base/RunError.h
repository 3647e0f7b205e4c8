#pragma once

#include "runtime/abi/Description.h"

#include <stdexcept>

namespace mote::runtime {

/// A failed check, or a lack of memory. The message names the particle or cell, but not the place.
class RunError : public std::runtime_error {
public:
  RunError(const std::string &message, abi::Trace trace) : runtime_error(message), trace(std::move(trace)) {}
  abi::Trace trace;
};

} // namespace mote::runtime
