#include "runtime/cpu/EventLog.h"

#include "runtime/core/Format.h"

namespace mote::runtime {

void EventLog::record(const abi::Event &event, int rank, uint32_t mask, const abi::Row *rows) {
  forEachBit(mask, [&](int lane) {
    Entry entry{{event.phase, indexInLane<int64_t>(rows, rank, lane)}, &event, values.size()};
    if (failure && entry.moment >= failure->moment)
      return;
    readEventValues(event, rows + rank, lane, values.extend(event.values.size()));
    if (event.kind == abi::Event::Kind::Fail)
      failure = entry;
    else
      *entries.extend(1) = entry;
  });
}

uint32_t EventLog::alive(int phase, int rank, const abi::Row *rows) const {
  uint32_t mask = 0;
  for (int lane = 0; lane < abi::kChunkLanes; ++lane)
    if (!failure || Moment{phase, indexInLane<int64_t>(rows, rank, lane)} < failure->moment)
      mask |= 1U << lane;
  return mask;
}

void EventLog::report(Buffer<LoggedEvent> &events) const {
  const auto resolve = [&](const Entry &entry) {
    return LoggedEvent{entry.moment, entry.event, values.data() + entry.firstValue};
  };
  std::ranges::transform(entries, events.extend(entries.size()), resolve);
  if (failure)
    *events.extend(1) = resolve(*failure);
}

void EventLog::clear() {
  entries.clear();
  values.clear();
}

} // namespace mote::runtime
