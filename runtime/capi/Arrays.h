// A host's arrays: checks them, and copies between C's types and the runtime's.
#pragma once

#include "runtime/abi/Description.h"
#include "runtime/capi/Runtime.h"

#include <span>

namespace mote::capi {

/// These throw std::invalid_argument. `what` names the array for the message.
void checkType(const std::string &what, MoteType given, abi::Scalar type);
void checkLength(const std::string &what, const void *data, size_t given, size_t length);

/// In `slots` each number starts `slotBytes` after the last. `unpack` expects them to be zero.
void unpack(const MoteInput &input, std::span<std::byte> slots, size_t slotBytes);
void pack(std::span<const std::byte> slots, size_t slotBytes, const MoteOutput &output);

} // namespace mote::capi
