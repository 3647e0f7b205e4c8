#include "tools/mote/verify/TextComparison.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Regex.h"

#include <algorithm>
#include <cmath>

namespace mote::tool {
namespace {

/// A line with its numbers taken out, along with the spaces that pad them.
struct Reading {
  explicit Reading(llvm::StringRef line) {
    static const llvm::Regex number(" *[-+]?([0-9]+(\\.[0-9]*)?([eE][-+]?[0-9]+)?|nan|inf) *");
    for (llvm::SmallVector<llvm::StringRef> groups; number.match(line, &groups);) {
      words.emplace_back(line.begin(), groups[0].begin());
      numbers.push_back(std::strtod(groups[0].str().c_str(), nullptr));
      isFloat.push_back(groups[1].find_first_not_of("0123456789") != llvm::StringRef::npos);
      line = line.drop_front(groups[0].end() - line.begin());
    }
    words.push_back(line.str());
  }

  std::vector<std::string> words;
  std::vector<double> numbers;
  std::vector<bool> isFloat;
};

/// Serial code prints the same in every build, so a line that no noise changes must be the same to the
/// letter.
bool isExplained(const std::string &optimized, const std::string &plain, const Lines &perturbed) {
  if (std::ranges::count(perturbed, plain) == std::ssize(perturbed))
    return false;
  const Reading given(optimized), expected(plain);
  std::vector<double> noise(expected.numbers.size());
  for (const std::string &line : perturbed) {
    const Reading reading(line);
    if (reading.words != expected.words)
      return true;
    for (size_t at = 0; at < noise.size(); ++at)
      noise[at] = std::max(std::abs(reading.numbers[at] - expected.numbers[at]), noise[at]);
  }
  if (given.words != expected.words)
    return false;
  for (size_t at = 0; at < noise.size(); ++at)
    if (std::abs(given.numbers[at] - expected.numbers[at]) > kNoiseMargin * noise[at] ||
        std::isnan(given.numbers[at]) != std::isnan(expected.numbers[at]))
      return false;
  return true;
}

} // namespace

std::optional<Difference> compareOutput(const Lines &optimized, const Lines &plain,
                                        std::span<const Lines *const> perturbed) {
  // Where rounding decides whether an element prints, the lines cannot be paired.
  if (std::ranges::any_of(perturbed, [&](const Lines *lines) { return lines->size() != plain.size(); }))
    return std::nullopt;
  for (size_t at = 0; at < std::max(optimized.size(), plain.size()); ++at) {
    if (at < std::min(optimized.size(), plain.size())) {
      Lines variants;
      for (const Lines *lines : perturbed)
        variants.push_back((*lines)[at]);
      if (optimized[at] == plain[at] || isExplained(optimized[at], plain[at], variants))
        continue;
    }
    const auto quote = [&](const Lines &lines) { return at < lines.size() ? '"' + lines[at] + '"' : "none"; };
    return Difference{"a printed line", quote(optimized), quote(plain)};
  }
  return std::nullopt;
}

bool sayTheSame(std::string_view first, std::string_view second) {
  const Reading left(first), right(second);
  if (left.words != right.words)
    return false;
  for (size_t at = 0; at < left.numbers.size(); ++at)
    if (!left.isFloat[at] && left.numbers[at] != right.numbers[at])
      return false;
  return true;
}

} // namespace mote::tool
