// Numbers as files hold them, and their conversion to a field's type. It rounds to a float, and otherwise
// refuses to change a value.
#pragma once

#include "runtime/base/Scalars.h"

#include <cstring>
#include <optional>

namespace mote::io {

struct NumberType {
  /// The letters are NumPy's.
  enum class Kind : char { Bool = 'b', Signed = 'i', Unsigned = 'u', Float = 'f' };
  Kind kind{};
  int bytes = 0;
  bool bigEndian = false;

  bool operator==(const NumberType &) const = default;
};

/// How a snapshot holds a scalar.
constexpr NumberType storageOf(abi::Scalar type) {
  const bool isFloat = type == abi::Scalar::F32 || type == abi::Scalar::F64;
  return {isFloat ? NumberType::Kind::Float : NumberType::Kind::Signed, abi::sizeOf(type)};
}

/// A long double holds every 64-bit integer exactly.
long double decodeNumber(const char *bytes, NumberType type);
/// Gives nothing unless all the text is a number, in C's or Fortran's notation whatever the locale.
std::optional<double> parseDouble(std::string_view text);
/// Gives nothing unless all the text is a whole number, not negative.
std::optional<int64_t> parseCount(std::string_view text);
/// Whether the text is a number, `true` or `false`.
bool isValue(std::string_view text);

void convertBinary(const char *bytes, NumberType from, abi::Scalar to, std::byte *result);
void convertText(std::string_view text, abi::Scalar to, std::byte *result);

} // namespace mote::io
