// Compares what builds print, and the errors with which they stop.
#pragma once

#include "tools/mote/verify/Difference.h"

#include <optional>
#include <span>
#include <vector>

namespace mote::tool {

using Lines = std::vector<std::string>;

/// The first line that differs by more than the perturbed builds' lines do.
std::optional<Difference> compareOutput(const Lines &optimized, const Lines &plain,
                                        std::span<const Lines *const> perturbed);

/// Whether two messages are the same but for the floats in them.
bool sayTheSame(std::string_view first, std::string_view second);

} // namespace mote::tool
