#include "runtime/core/Format.h"

#include "runtime/base/Scalars.h"

#include <charconv>
#include <cmath>
#include <fmt/format.h>
#include <optional>

namespace mote::runtime {
namespace {

/// {fmt} writes the digits. Its own specs lack grouping, `=`, `z` and `%`, so the rest is done here.
struct Spec {
  std::string_view fill = " ";
  char align = 0, sign = 0, grouping = 0, type = 0;
  bool dropsNegativeZero = false, alternate = false;
  size_t width = 0;
  std::optional<size_t> precision;
};

Spec parseSpec(std::string_view text) {
  auto take = [&](std::string_view choices) -> char {
    if (text.empty() || choices.find(text.front()) == std::string_view::npos)
      return 0;
    return std::exchange(text, text.substr(1)).front();
  };
  auto takeNumber = [&] {
    size_t number = 0;
    text.remove_prefix(std::from_chars(text.begin(), text.end(), number).ptr - text.begin());
    return number;
  };

  constexpr std::string_view kAlignments = "<>^=";
  Spec spec;
  size_t fillBytes = text.empty() ? 0 : std::max(1, std::countl_one(uint8_t(text.front())));
  bool hasFill = fillBytes < text.size() && kAlignments.find(text[fillBytes]) != std::string_view::npos;
  if (hasFill)
    spec.fill = std::exchange(text, text.substr(fillBytes)).substr(0, fillBytes);
  spec.align = take(kAlignments);
  spec.sign = take("+- ");
  spec.dropsNegativeZero = take("z");
  spec.alternate = take("#");
  if (take("0") && !hasFill) {
    spec.fill = "0";
    spec.align = spec.align ? spec.align : '=';
  }
  spec.width = takeNumber();
  spec.grouping = take(",_");
  if (take("."))
    spec.precision = takeNumber();
  spec.type = take("bdoxXeEfFgG%");
  return spec;
}

bool isOneOf(char letter, std::string_view choices) { return choices.find(letter) != std::string_view::npos; }

/// A number's text: `-`, `0x`, `1234` and `.5e+06`.
struct Parts {
  bool negative = false;
  std::string prefix, whole, rest;
};

Parts integerParts(const Spec &spec, int64_t value) {
  char type = spec.type ? spec.type : 'd';
  uint64_t magnitude = value < 0 ? -uint64_t(value) : value;
  return {value < 0, spec.alternate && type != 'd' ? std::string{'0', type} : "",
          fmt::format(fmt::runtime(std::string{'{', ':', type, '}'}), magnitude), ""};
}

/// Python's `g`, and its format with a precision but no type, which turns to an exponent one digit sooner.
std::string generalDigits(const Spec &spec, double magnitude) {
  auto digits = int(std::max<size_t>(1, spec.precision.value_or(6)));
  std::string text = fmt::format("{:.{}e}", magnitude, digits - 1);
  int exponent = std::stoi(text.substr(text.find('e') + 1));
  if (exponent >= -4 && exponent < digits - !spec.type)
    text = fmt::format("{:.{}f}", magnitude, digits - 1 - exponent);
  if (!spec.alternate && text.find('.') != std::string::npos) {
    size_t end = std::min(text.find('e'), text.size()), last = text.find_last_not_of('0', end - 1);
    size_t kept = text[last] == '.' ? last : last + 1;
    text.erase(kept, end - kept);
  }
  return text;
}

template <class T>
std::string finiteDigits(const Spec &spec, T magnitude) {
  if (isOneOf(spec.type, "eE"))
    return fmt::format("{:.{}e}", double(magnitude), spec.precision.value_or(6));
  if (isOneOf(spec.type, "fF%"))
    return fmt::format("{:.{}f}", double(magnitude), spec.precision.value_or(6));
  std::string text = spec.type || spec.precision ? generalDigits(spec, magnitude) : fmt::to_string(magnitude);
  return !spec.type && text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

template <class T>
Parts floatParts(const Spec &spec, T value) {
  double scaled = spec.type == '%' ? 100.0 * value : value;
  std::string text = std::isnan(scaled)   ? "nan"
                     : std::isinf(scaled) ? "inf"
                     : spec.type == '%'   ? finiteDigits(spec, std::abs(scaled))
                                          : finiteDigits(spec, std::abs(value));
  bool isZero = text.find_first_not_of("0.") >= text.find('e');
  if (isOneOf(spec.type, "EFG"))
    std::ranges::transform(text, text.begin(), [](char letter) { return char(std::toupper(letter)); });

  size_t wholeDigits = std::min(text.find_first_not_of("0123456789"), text.size());
  Parts parts{std::signbit(value) && !std::isnan(value) && !(isZero && spec.dropsNegativeZero), "",
              text.substr(0, wholeDigits), text.substr(wholeDigits)};
  if (spec.alternate && wholeDigits && !parts.rest.starts_with('.'))
    parts.rest.insert(0, ".");
  if (spec.type == '%')
    parts.rest += '%';
  return parts;
}

/// Separates groups of digits, after adding zeros until the result is `width` long.
std::string groupDigits(const Spec &spec, std::string digits, size_t width) {
  size_t group = isOneOf(spec.type, "boxX") ? 4 : 3;
  std::string reversed;
  for (size_t count = 0; count < digits.size() || reversed.size() < width; ++count) {
    if (count && count % group == 0)
      reversed += spec.grouping;
    reversed += count < digits.size() ? digits[digits.size() - 1 - count] : '0';
  }
  return {reversed.rbegin(), reversed.rend()};
}

std::string pad(const Spec &spec, const std::string &head, const std::string &body) {
  size_t missing = spec.width - std::min(spec.width, head.size() + body.size());
  auto fill = [&](size_t count) {
    std::string text;
    while (count--)
      text += spec.fill;
    return text;
  };
  if (spec.align == '=')
    return head + fill(missing) + body;
  size_t after = spec.align == '<' ? missing : spec.align == '^' ? (missing + 1) / 2 : 0;
  return fill(missing - after) + head + body + fill(after);
}

} // namespace

std::string formatValue(std::string_view text, abi::Scalar type, uint64_t bits) {
  Spec spec = parseSpec(text);
  if (type == abi::Scalar::Bool && !spec.type) {
    spec.align = spec.align ? spec.align : '<';
    return pad(spec, "", fromBits<int32_t>(bits) ? "true" : "false");
  }

  Parts parts = withType(type, [&]<class T>(T) {
    T value = fromBits<T>(bits);
    if constexpr (std::is_floating_point_v<T>)
      return floatParts(spec, value);
    else
      return isOneOf(spec.type, "eEfFgG%") ? floatParts(spec, double(value)) : integerParts(spec, value);
  });
  std::string head = (parts.negative     ? "-"
                      : spec.sign == '+' ? "+"
                      : spec.sign == ' ' ? " "
                                         : "") +
                     parts.prefix;
  if (spec.grouping && !parts.whole.empty()) {
    size_t room = spec.width - std::min(spec.width, head.size() + parts.rest.size());
    parts.whole = groupDigits(spec, parts.whole, spec.align == '=' && spec.fill == "0" ? room : 0);
  }
  return pad(spec, head, parts.whole + parts.rest);
}

std::string formatEvent(const abi::Event &event, std::span<const uint64_t> values) {
  std::string text;
  size_t next = 0;
  for (std::string_view format = event.format; !format.empty();) {
    size_t used = 1;
    if (format.starts_with("{{") || format.starts_with("}}")) {
      text += format[used++];
    } else if (format.front() == '{') {
      used = format.find('}') + 1;
      text += formatValue(used > 2 ? format.substr(2, used - 3) : "", event.values[next], values[next]);
      ++next;
    } else {
      text += format.front();
    }
    format.remove_prefix(used);
  }
  return text;
}

} // namespace mote::runtime
