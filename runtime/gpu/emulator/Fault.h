#pragma once

#include <stdexcept>

namespace mote::emulator {

/// Something that a real device or driver might not survive.
class Fault : public std::runtime_error {
public:
  using runtime_error::runtime_error;
};

} // namespace mote::emulator
