// One thread's events in the current loop.
#pragma once

#include "runtime/core/Backend.h"

namespace mote::runtime {

class EventLog {
public:
  /// See abi::Services::event and abi::Services::alive.
  void record(const abi::Event &event, int rank, uint32_t mask, const abi::Row *rows);
  uint32_t alive(int phase, int rank, const abi::Row *rows) const;

  bool hasFailed() const { return failure.has_value(); }
  /// Whether no later element can fail before this log's failure.
  bool hasFailedInFirstPhase() const { return failure && failure->moment.phase == 0; }

  /// The values stay here until `clear`.
  void report(Buffer<LoggedEvent> &events) const;
  void clear();

private:
  struct Entry {
    Moment moment;
    const abi::Event *event;
    size_t firstValue;
  };

  Buffer<Entry> entries;
  Buffer<uint64_t> values;
  std::optional<Entry> failure;
};

} // namespace mote::runtime
