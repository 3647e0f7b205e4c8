// Times a program, and the machine's memory.
#pragma once

#include "runtime/core/Program.h"
#include "tools/mote/Options.h"

#include <nlohmann/json.hpp>

namespace mote::tool {

using Json = nlohmann::ordered_json;

/// The report that `mote bench --json` writes. A `main` program counts as one frame, with no warm-up.
Json measureProgram(const Options &options);
/// The same from one run, without the loops unless they are to be timed.
Json measureFrames(const Options &options, runtime::RunOptions runOptions);

/// Bytes per second that these threads read and write together, in an array that no cache holds.
double measureBandwidth(int threads);

} // namespace mote::tool
