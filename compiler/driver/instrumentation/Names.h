// The names that instrumented code shares with its host, and those that messages give to a field's entries.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>
#include <vector>

namespace mote::instrumentation {

/// The globals of a perturbed build: an i32, and an f32 that is 1 or -1.
inline constexpr const char *kNoiseSeed = "(noise seed)", *kNoiseSign = "(noise sign)";
/// Ends the name of a scattered field's companion, which has two f64 per entry: how many terms were added to
/// it, and the sum of their sizes.
inline constexpr const char *kTermsSuffix = ".(terms)";
/// Starts the names of the globals that hold a loop's totals.
inline constexpr const char *kTotalPrefix = "(total ";

/// Such as `fluid.C[1, 0]`, or just `g.m` for a scalar.
inline std::string nameColumn(std::string_view field, std::span<const int64_t> shape, int64_t entry) {
  std::vector<int64_t> indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; entry /= shape[axis])
    indices[axis] = entry % shape[axis];
  return shape.empty() ? std::string(field) : fmt::format("{}[{}]", field, fmt::join(indices, ", "));
}

} // namespace mote::instrumentation
