// The names that instrumented code shares with its host.
#pragma once

namespace mote::instrumentation {

/// The globals of a perturbed build: an i32, and an f32 that is 1 or -1.
inline constexpr const char *kNoiseSeed = "(noise seed)", *kNoiseSign = "(noise sign)";
/// Ends the name of a scattered field's companion, which has two f64 per entry: how many terms were added to
/// it, and the sum of their sizes.
inline constexpr const char *kTermsSuffix = ".(terms)";
/// Starts the names of the globals that hold a loop's totals.
inline constexpr const char *kTotalPrefix = "(total ";

} // namespace mote::instrumentation
