// The `mote` command.
#pragma once

namespace mote::tool {

/// Does all that `main` does, and gives the exit status. It sets the process's signal handlers.
int runCommandLine(int argc, const char *const *argv);

} // namespace mote::tool
