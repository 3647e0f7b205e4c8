// The language's `load_distance`.
#pragma once

#include "runtime/abi/Description.h"
#include "runtime/geometry/Work.h"

#include <filesystem>

namespace mote::geometry {

/// Gives each cell's signed distance to the surface in a file, in row-major order. The grid is dense, with 2
/// or 3 axes. Every failure is an exception that names the file.
std::vector<double> loadDistances(const std::filesystem::path &path, const abi::Placement &placement,
                                  const abi::Grid &grid, const Work &work);

/// The same for a file's bytes and its ending, in lower case. An io::FormatError does not name the file.
std::vector<double> decodeDistances(std::string_view bytes, std::string_view ending,
                                    const abi::Placement &placement, const abi::Grid &grid, const Work &work);

} // namespace mote::geometry
