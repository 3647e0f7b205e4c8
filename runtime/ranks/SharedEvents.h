// Gives every rank the events of all, so that each commits them as one process would. Emits into a split set
// are carried out here instead, since they may be as many as the particles.
#pragma once

#include "runtime/core/Backend.h"
#include "runtime/cpu/World.h"

namespace mote::runtime {

class SharedEvents {
public:
  explicit SharedEvents(World &world) : world(world) {}

  /// Replaces this rank's events. Their values last until the next call.
  void share(Buffer<LoggedEvent> &events, bool hasFailure);

private:
  void emit(int set, std::span<const LoggedEvent> events);

  World &world;
  std::vector<Message> received;
};

} // namespace mote::runtime
