// What every reader needs: a file's bytes, its lines and words, and a way to refuse it.
#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

namespace mote::io {

/// A fault in a file. Callers that know more of its place put that in front.
struct FormatError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> format, Values &&...values) {
  throw FormatError(fmt::format(format, std::forward<Values>(values)...));
}

/// Text from a file, in backquotes, cut short and fit for a terminal.
std::string excerpt(std::string_view text);
/// The first few names, as excerpts.
std::string listOf(std::span<const std::string> names);
/// As Python prints a tuple.
std::string shapeText(std::span<const int64_t> shape);

std::string readWholeFile(const std::filesystem::path &path);
/// Refuses data that the machine could not hold, before the system would end the process over it.
void checkFitsInMemory(double bytes);

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);
/// Takes the next word off the text. It is empty if only blanks are left.
std::string_view takeWord(std::string_view &text);

/// The lines of UTF-8 text, whatever they end in, without a byte-order mark or blank lines.
class Lines {
public:
  explicit Lines(std::string_view text);

  std::optional<std::string_view> next();
  /// Of the line last given, from 1.
  int64_t number() const { return count; }
  std::string_view rest() const { return text; }

private:
  std::string_view text;
  int64_t count = 0;
};

} // namespace mote::io
