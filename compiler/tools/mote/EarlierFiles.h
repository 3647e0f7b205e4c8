// Keeps a program's `save` from destroying an earlier run's results.
#pragma once

#include <filesystem>

namespace mote::tool {

/// One spelling for all the paths that lead to a file, as far as they can be followed.
std::filesystem::path identityOf(const std::filesystem::path &path);

/// Renames a file that this process has not written, `end.npz` to `end.old1.npz`, and says so. Refusing to
/// save instead would lose the results of this run.
void moveEarlierFileAside(const std::filesystem::path &path);

} // namespace mote::tool
