// Shows places in the source the way the compiler's diagnostics do.
#pragma once

#include "runtime/abi/Description.h"

namespace mote::tool {

inline abi::Place placeOf(const abi::Loop &loop) { return loop.trace.empty() ? abi::Place() : loop.trace[0]; }

/// `file:line:column`
std::string spell(const abi::Place &place);

/// The line at a place, trimmed. Empty if the file is not on disk, as a standard module is not.
std::string sourceLine(const abi::Place &place);

/// The message at the trace's first place, then a note for each call that leads there.
std::string describeError(std::string_view message, const abi::Trace &trace = {});

} // namespace mote::tool
