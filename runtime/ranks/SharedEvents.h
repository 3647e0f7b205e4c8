// Gives every rank the events of all, so that each commits them as one process would. Emits into a split set
// are carried out here instead, since they may be as many as the particles.
#pragma once

#include "runtime/core/Life.h"

namespace mote::runtime {

class SharedEvents {
public:
  /// Adds `total` particles to a split set. This rank brings the values of those with the given `numbers`.
  using Emitter = std::function<void(int set, int64_t total, std::span<const int64_t> numbers,
                                     FunctionRef<std::span<const uint64_t>(size_t)> valuesOf)>;
  SharedEvents(Life &life, Emitter emitAll) : life(life), emitAll(std::move(emitAll)) {}

  /// Replaces this rank's events. Their values last until the next call.
  void share(Buffer<LoggedEvent> &events, bool hasFailure);

private:
  void emit(int set, std::span<const LoggedEvent> events);

  Life &life;
  Emitter emitAll;
  std::vector<Message> received;
};

} // namespace mote::runtime
