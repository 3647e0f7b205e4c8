// The signals that ask a simulation to stop: SIGINT, SIGTERM and SIGHUP.
#pragma once

namespace mote::tool {

/// From now on the first is only noted, and answered on standard error. A second ends the process at once.
void deferStopSignals();
bool isStopRequested();
/// Dies of the signal, if one has come, which tells a shell script to stop too.
void raiseDeferredSignal();

} // namespace mote::tool
