#include "runtime/formats/Text.h"

#include "runtime/base/Allowance.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

namespace mote::io {
namespace {

constexpr size_t kExcerptBytes = 40, kListedNames = 12;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool isBlank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/// A search for one character is the fastest. Short stretches keep it from running on when the other ends
/// lines.
size_t findLineEnd(std::string_view text) {
  constexpr size_t kStretchBytes = 256;
  for (size_t start = 0; start < text.size(); start += kStretchBytes) {
    const std::string_view stretch = text.substr(start, kStretchBytes);
    const size_t feed = stretch.find('\n'), end = std::min(feed, stretch.substr(0, feed).find('\r'));
    if (end != stretch.npos)
      return start + end;
  }
  return text.size();
}

} // namespace

std::string excerpt(std::string_view text) {
  // The debug format escapes control characters and broken UTF-8, between double quotes.
  const std::string escaped = fmt::format("{:?}", text.substr(0, kExcerptBytes));
  return fmt::format("`{}{}`", escaped.substr(1, escaped.size() - 2),
                     text.size() > kExcerptBytes ? "..." : "");
}

std::string listOf(std::span<const std::string> names) {
  std::string list;
  for (const std::string &name : names.first(std::min(names.size(), kListedNames)))
    list += (list.empty() ? "" : ", ") + excerpt(name);
  return names.empty() ? "nothing" : names.size() > kListedNames ? list + ", ..." : list;
}

std::string shapeText(std::span<const int64_t> shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::string readWholeFile(const std::filesystem::path &path) {
  std::error_code cause;
  const uintmax_t size = std::filesystem::file_size(path, cause);
  if (cause)
    throw std::system_error(cause, "cannot read " + path.string());
  try {
    checkFitsInMemory(static_cast<double>(size));
  } catch (const FormatError &error) {
    refuse("cannot read {}: {}", path.string(), error.what());
  }
  std::string bytes(size, '\0');
  errno = EIO;
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    throw std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  return bytes;
}

void checkFitsInMemory(double bytes) {
  const runtime::MemoryLimit &limit = runtime::allowedMemory();
  if (const double half = 0.5 * double(limit.bytes); bytes > half)
    refuse("the data needs {:.1f} GB, and the limit is half of {}, {:.1f} GB", bytes / 1e9, limit.setBy,
           half / 1e9);
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char &c : lower)
    if (c >= 'A' && c <= 'Z')
      c += 'a' - 'A';
  return lower;
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && isBlank(text.front()))
    text.remove_prefix(1);
  while (!text.empty() && isBlank(text.back()))
    text.remove_suffix(1);
  return text;
}

std::string_view takeWord(std::string_view &text) {
  const auto start = std::ranges::find_if_not(text, isBlank), end = std::find_if(start, text.end(), isBlank);
  text = {end, text.end()};
  return {start, end};
}

Lines::Lines(std::string_view text) : text(text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    refuse("the text is UTF-16; save it as UTF-8");
  if (text.starts_with(kByteOrderMark))
    this->text.remove_prefix(kByteOrderMark.size());
}

std::optional<std::string_view> Lines::next() {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, findLineEnd(text));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : !text.empty());
    ++count;
    if (!trim(line).empty())
      return line;
  }
  return std::nullopt;
}

} // namespace mote::io
