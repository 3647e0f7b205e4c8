#include "runtime/capi/Arrays.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

namespace mote::capi {
namespace {

static_assert(MOTE_BOOL == int(abi::Scalar::Bool) && MOTE_I32 == int(abi::Scalar::I32) &&
              MOTE_I64 == int(abi::Scalar::I64) && MOTE_F32 == int(abi::Scalar::F32) &&
              MOTE_F64 == int(abi::Scalar::F64));

/// A bool is the first byte of its slot.
size_t sizeInC(MoteType type) { return type == MOTE_BOOL ? sizeof(bool) : abi::sizeOf(abi::Scalar(type)); }

void copyNumbers(MoteType type, size_t count, const std::byte *from, size_t fromStride, std::byte *to,
                 size_t toStride) {
  if (type == MOTE_BOOL) {
    for (size_t i = 0; i < count; ++i)
      to[i * toStride] = std::byte(from[i * fromStride] != std::byte{0});
  } else if (fromStride == toStride) {
    std::copy_n(from, count * fromStride, to);
  } else {
    for (size_t i = 0; i < count; ++i)
      std::memcpy(to + i * toStride, from + i * fromStride, sizeInC(type));
  }
}

} // namespace

void checkType(const std::string &what, MoteType given, abi::Scalar type) {
  constexpr std::array kNames{"MOTE_BOOL", "MOTE_I32", "MOTE_I64", "MOTE_F32", "MOTE_F64"};
  if (given != int(type))
    throw std::invalid_argument(fmt::format("{} needs an array of {}", what, kNames[int(type)]));
}

void checkLength(const std::string &what, const void *data, size_t given, size_t length) {
  if (given != length)
    throw std::invalid_argument(
        fmt::format("{} has {} numbers, but the array's length is {}", what, length, given));
  if (!data && length > 0)
    throw std::invalid_argument(fmt::format("the array for {} is null", what));
}

void unpack(const MoteInput &input, std::span<std::byte> slots, size_t slotBytes) {
  copyNumbers(input.type, input.length, static_cast<const std::byte *>(input.data), sizeInC(input.type),
              slots.data(), slotBytes);
}

void pack(std::span<const std::byte> slots, size_t slotBytes, const MoteOutput &output) {
  copyNumbers(output.type, output.length, slots.data(), slotBytes, static_cast<std::byte *>(output.data),
              sizeInC(output.type));
}

} // namespace mote::capi
