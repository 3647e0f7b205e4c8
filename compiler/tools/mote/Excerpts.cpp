#include "compiler/tools/mote/Excerpts.h"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

namespace mote::tool {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Blanks as wide as the line up to a column, which counts characters from 1. Tabs stay tabs.
std::string indentTo(std::string_view line, int column) {
  std::string indent;
  for (const char byte : line) {
    const bool continuesCharacter = (byte & 0xC0) == 0x80;
    if (!continuesCharacter && std::ssize(indent) + 1 < column)
      indent += byte == '\t' ? '\t' : ' ';
  }
  return indent;
}

std::string excerpt(const abi::Place &place, std::string_view severity, std::string_view message) {
  std::string text = fmt::format("{}: {}: {}\n", spell(place), severity, message);
  if (const std::string line = sourceLine(place); !line.empty())
    text += fmt::format("{}\n{}^\n", line, indentTo(line, place.column));
  return text;
}

} // namespace

std::string spell(const abi::Place &place) {
  return fmt::format("{}:{}:{}", place.file, place.line, place.column);
}

std::string sourceLine(const abi::Place &place) {
  // A pipe cannot be read twice, and opening it again would wait for ever.
  if (std::error_code ignored; !std::filesystem::is_regular_file(place.file, ignored))
    return {};
  std::ifstream file(place.file, std::ios::binary);
  std::string line;
  for (int number = 0; number < place.line; ++number)
    if (!std::getline(file, line))
      return {};
  if (line.starts_with(kByteOrderMark))
    line.erase(0, kByteOrderMark.size());
  if (line.ends_with('\r'))
    line.pop_back();
  return line;
}

std::string describeError(std::string_view message, const abi::Trace &trace) {
  if (trace.empty())
    return fmt::format("mote: error: {}\n", message);
  std::string text = excerpt(trace.front(), "error", message);
  for (size_t call = 1; call < trace.size(); ++call)
    text += excerpt(trace[call], "note", "called from here");
  return text;
}

} // namespace mote::tool
