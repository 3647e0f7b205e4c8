#include "runtime/formats/Names.h"

#include "runtime/formats/Text.h"

#include <algorithm>

namespace mote::io {
namespace {

constexpr std::string_view kSeparators = "_:.,[]() ";
constexpr size_t kMaxNameBytes = 1024, kMaxSuffixBytes = 12;

/// Reads what follows a field's name in a column's name.
std::optional<Subscripts> parseSubscripts(std::string_view suffix) {
  Subscripts subscripts;
  bool inNumber = false;
  for (const char c : lowercase(suffix)) {
    if (isDigit(c) && inNumber)
      subscripts.back() += c;
    else if (isDigit(c) || kAxes.find(c) != kAxes.npos)
      subscripts.emplace_back(1, c);
    else if (kSeparators.find(c) == kSeparators.npos)
      return std::nullopt;
    inNumber = isDigit(c);
  }
  return subscripts.empty() && !suffix.empty() ? std::nullopt : std::optional(subscripts);
}

std::string withPlainSpaces(std::string_view name) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  std::string plain(name);
  for (size_t at = 0; (at = plain.find(kNoBreakSpace, at)) != plain.npos;)
    plain.replace(at, kNoBreakSpace.size(), " ");
  return plain;
}

/// `v_0 (m/s)` names `v_0`, but VTK's `v (Magnitude)` does not name `v`.
std::string_view withoutUnit(std::string_view name) {
  const size_t open = name.find_last_of("([");
  const bool hasUnit = open != name.npos && (name.ends_with(')') || name.ends_with(']')) &&
                       !lowercase(name).ends_with("(magnitude)");
  return hasUnit && !parseSubscripts(name.substr(open)) ? trim(name.substr(0, open)) : name;
}

std::string fold(std::string_view name) {
  std::string result = lowercase(name);
  std::ranges::replace_if(result, [](char c) { return c == ' ' || c == '-'; }, '_');
  return result;
}

} // namespace

Name::Name(std::string_view written)
    : withUnit(trim(withPlainSpaces(written.substr(0, kMaxNameBytes)))), bare(withoutUnit(withUnit)),
      folded(fold(bare)) {}

std::optional<Name::Fit> Name::spells(std::string_view whole, size_t axes) const {
  if (whole == withUnit)
    return Fit{Spelling::Whole};
  if (whole.empty() || !folded.starts_with(fold(whole)))
    return std::nullopt;
  const bool sameCase = bare.starts_with(whole);
  const auto subscripts = parseSubscripts(std::string_view(folded).substr(whole.size()));
  if (!subscripts || subscripts->size() > axes)
    return std::nullopt;
  if (subscripts->empty())
    return Fit{sameCase ? Spelling::Whole : Spelling::WholeInOtherCase};
  return Fit{sameCase ? Spelling::Entry : Spelling::EntryInOtherCase, *subscripts};
}

std::vector<Name::Split> Name::splits() const {
  std::vector<Split> found;
  const std::string_view text = folded;
  for (size_t suffix = 0; suffix < text.size() && suffix <= kMaxSuffixBytes; ++suffix) {
    const std::string_view stem = text.substr(0, text.size() - suffix);
    if (const auto subscripts = parseSubscripts(text.substr(stem.size())))
      if (kSeparators.find(stem.back()) == kSeparators.npos)
        found.push_back({stem, *subscripts});
  }
  return found;
}

} // namespace mote::io
