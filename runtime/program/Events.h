// Failures, prints, emits and removals: at once in serial code, and in element order at the end of a loop.
#pragma once

#include "runtime/program/World.h"

#include <functional>

namespace mote::runtime {

/// Such as "particle 7 of `fluid`".
std::string nameElement(const abi::Description &description, const abi::Loop &loop, const Index &element);

/// One thread's events in the current loop.
class EventLog {
public:
  /// When something happens, in the order of the program as written.
  struct Moment {
    int phase;
    Index element;

    auto operator<=>(const Moment &) const = default;
  };

  /// See abi::Services::event and abi::Services::alive.
  void record(const abi::Event &event, int rank, uint32_t mask, const abi::Row *rows);
  uint32_t alive(int phase, int rank, const abi::Row *rows) const;

  bool hasFailed() const { return failure.has_value(); }
  /// Whether no later element can fail before this log's failure.
  bool hasFailedInFirstPhase() const { return failure && failure->moment.phase == 0; }
  bool empty() const { return !failure && !entries.size(); }

private:
  friend class EventRunner;

  struct Entry {
    Moment moment;
    const abi::Event *event;
    size_t firstValue;
  };

  Buffer<Entry> entries;
  Buffer<uint64_t> values;
  std::optional<Entry> failure;
};

class EventRunner {
public:
  using Printer = std::function<void(std::string_view)>;

  EventRunner(World &world, const Printer &print) : world(world), print(print) {}

  /// Carries out the event in lane 0, and returns the id if it emits.
  int32_t runSerial(const abi::Event &event, const abi::Row *rows);

  /// Carries out and forgets what a loop has logged, or throws its first failure.
  void finishLoop(const abi::Loop &loop, std::span<EventLog *const> logs);

private:
  struct Pending {
    EventLog::Moment moment;
    const EventLog::Entry *entry; ///< Its address orders the events of one element, which share a log.
    const abi::Event *event;
    const uint64_t *values;
  };

  int32_t run(const abi::Event &event, const uint64_t *values);

  World &world;
  const Printer &print;
  std::vector<uint64_t> serialValues;
  Buffer<Pending> pending;
};

} // namespace mote::runtime
