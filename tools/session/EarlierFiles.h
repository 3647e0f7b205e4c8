// Keeps a program's `save` from destroying an earlier run's results.
#pragma once

#include "compiler/frontend/support/Source.h"

#include <filesystem>

namespace mote::tool {

using frontend::identityOf;

/// Renames a file that this process has not written, `end.npz` to `end.old1.npz`, and says so. Refusing to
/// save instead would lose the results of this run.
void moveEarlierFileAside(const std::filesystem::path &path);

} // namespace mote::tool
