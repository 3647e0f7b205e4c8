#include "tools/mote/Excerpts.h"

#include "compiler/frontend/support/Diagnostics.h"

#include <fmt/format.h>

namespace mote::tool {
namespace {

/// None if the file is not on disk, or no longer has that line.
std::optional<frontend::Source> sourceOf(const abi::Place &place) {
  try {
    frontend::Source source = frontend::readSource(place.file, {});
    if (place.line < 1 || place.line > std::ssize(source.lineStarts))
      return std::nullopt;
    return source;
  } catch (const frontend::Problem &) {
    return std::nullopt;
  }
}

std::string excerpt(const abi::Place &place, std::string_view severity, std::string_view message) {
  std::string text = fmt::format("{}: {}: {}\n", spell(place), severity, message);
  if (const std::optional<frontend::Source> source = sourceOf(place)) {
    const uint32_t at =
        source->lineStarts[place.line - 1] + source->line(place.line).take_front(place.column - 1).size();
    llvm::raw_string_ostream out(text);
    frontend::printExcerpt(out, {&*source, at, at});
  }
  return text;
}

} // namespace

std::string spell(const abi::Place &place) {
  return fmt::format("{}:{}:{}", place.file, place.line, place.column);
}

std::string sourceLine(const abi::Place &place) {
  const std::optional<frontend::Source> source = sourceOf(place);
  return source ? source->line(place.line).trim().str() : "";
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
