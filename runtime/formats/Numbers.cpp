#include "runtime/formats/Numbers.h"

#include "runtime/formats/Text.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include <strings.h>

namespace mote::io {
namespace {

using abi::Scalar;
using Kind = NumberType::Kind;

static_assert(std::endian::native == std::endian::little && std::numeric_limits<long double>::digits >= 64);

/// Fortran writes `1.0D-01`, and leaves out the letter before three digits, as in `0.1-100`.
std::optional<std::string> withExponentLetterE(std::string_view mantissa, std::string_view rest) {
  const bool hasLetter = rest[0] == 'D' || rest[0] == 'd';
  const bool lacksLetter = rest.size() == 4 && (rest[0] == '-' || rest[0] == '+') && rest[1] != '0' &&
                           mantissa.find('.') != mantissa.npos;
  if ((!hasLetter && !lacksLetter) || mantissa.find_first_of("eE") != mantissa.npos)
    return std::nullopt;
  return fmt::format("{}e{}", mantissa, rest.substr(hasLetter));
}

template <typename T>
std::optional<T> parse(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-"))
    text.remove_prefix(1);
  T value;
  const char *last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc())
    return std::nullopt;
  if (end == last)
    return value;
  if constexpr (std::is_floating_point_v<T>)
    if (const auto respelled = withExponentLetterE({text.data(), end}, {end, last}))
      return parse<T>(*respelled);
  return std::nullopt;
}

std::optional<bool> parseBool(std::string_view text) {
  const auto spells = [&](std::string_view word) {
    return text.size() == word.size() && strncasecmp(text.data(), word.data(), word.size()) == 0;
  };
  return spells("true") ? std::optional(true) : spells("false") ? std::optional(false) : std::nullopt;
}

template <typename T>
bool put(std::optional<T> value, std::byte *result) {
  if (value)
    std::memcpy(result, &*value, sizeof(T));
  return value.has_value();
}

std::string toText(long double value) {
  return std::abs(value) < 0x1p64L && value == std::trunc(value)
             ? fmt::format("{:.0f}", value)
             : fmt::format("{}", static_cast<double>(value));
}

template <typename T>
void putExactly(long double value, const char *typeName, std::byte *result) {
  if constexpr (std::is_integral_v<T>) {
    if (!(value >= std::numeric_limits<T>::min() && value <= std::numeric_limits<T>::max()))
      refuse("{} is out of range for {}", toText(value), typeName);
    if (static_cast<T>(value) != value)
      refuse("{} is not a whole number, as {} must be", toText(value), typeName);
  } else if (std::isinf(static_cast<T>(value)) && std::isfinite(value)) {
    refuse("{:g} is out of range for {}", value, typeName);
  }
  put<T>(static_cast<T>(value), result);
}

void convert(long double value, Scalar to, std::byte *result) {
  switch (to) {
  case Scalar::Bool:
    if (value != 0 && value != 1)
      refuse("{} is neither 0 nor 1, as a `bool` must be", toText(value));
    [[fallthrough]];
  case Scalar::I32:
    return putExactly<int32_t>(value, "an `i32`", result);
  case Scalar::I64:
    return putExactly<int64_t>(value, "an `i64`", result);
  case Scalar::F32:
    return putExactly<float>(value, "an `f32`", result);
  case Scalar::F64:
    return putExactly<double>(value, "an `f64`", result);
  }
}

double decodeHalf(uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                      : exponent == 0 ? std::ldexp(fraction, -24)
                                      : std::ldexp(fraction + 1024, exponent - 25);
  return bits >> 15 ? -size : size;
}

} // namespace

long double decodeNumber(const char *bytes, NumberType type) {
  char little[16] = {};
  std::memcpy(little, bytes, type.bytes);
  if (type.bigEndian)
    std::reverse(little, little + type.bytes);
  const auto bits = runtime::load<uint64_t>(little);
  switch (type.kind) {
  case Kind::Bool:
    return bits != 0;
  case Kind::Unsigned:
    return bits;
  case Kind::Signed: {
    const int spareBits = 64 - 8 * type.bytes;
    return static_cast<int64_t>(bits << spareBits) >> spareBits;
  }
  case Kind::Float:
    break;
  }
  return type.bytes == 2   ? decodeHalf(bits)
         : type.bytes == 4 ? runtime::load<float>(little)
         : type.bytes == 8 ? runtime::load<double>(little)
                           : runtime::load<long double>(little);
}

std::optional<double> parseDouble(std::string_view text) { return parse<double>(text); }

std::optional<int64_t> parseCount(std::string_view text) {
  const auto count = parse<int64_t>(text);
  return count >= 0 ? count : std::nullopt;
}

bool isValue(std::string_view text) { return parse<double>(text) || parseBool(text).has_value(); }

void convertBinary(const char *bytes, NumberType from, Scalar to, std::byte *result) {
  if (from != storageOf(to) || to == Scalar::Bool)
    convert(decodeNumber(bytes, from), to, result);
  else if (from.bytes == 4)
    std::memcpy(result, bytes, 4);
  else
    std::memcpy(result, bytes, 8);
}

void convertText(std::string_view text, Scalar to, std::byte *result) {
  // Going through a wider type would round twice.
  if ((to == Scalar::F32 && put(parse<float>(text), result)) ||
      (to == Scalar::F64 && put(parse<double>(text), result)))
    return;
  if (const auto integer = parse<int64_t>(text))
    return convert(*integer, to, result);
  // Small whole numbers such as 1.000e+00 are exact as doubles, which are much faster to parse.
  if (const auto real = parse<double>(text); real && std::abs(*real) < 0x1p31)
    return convert(*real, to, result);
  if (const auto real = parse<long double>(text))
    return convert(*real, to, result);
  if (const auto truth = parseBool(text))
    return convert(*truth, to, result);
  if (text.empty())
    refuse("the value is missing");
  // A typeset minus sign or a no-break space looks like the plain one.
  const bool isAscii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
  refuse("{} is not a number{}", excerpt(text), isAscii ? "" : ": it has characters outside ASCII");
}

} // namespace mote::io
