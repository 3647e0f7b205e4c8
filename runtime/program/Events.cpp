#include "runtime/program/Events.h"

#include "runtime/program/Format.h"

#include <cassert>
#include <fmt/format.h>

namespace mote::runtime {
namespace {

using Kind = abi::Event::Kind;

bool removes(const abi::Event &event) {
  return event.kind == Kind::RemoveParticle || event.kind == Kind::DeactivateCell;
}

} // namespace

void EventLog::record(const abi::Event &event, int rank, uint32_t mask, const abi::Row *rows) {
  forEachBit(mask, [&](int lane) {
    Entry entry{{event.phase, indexInLane<int64_t>(rows, rank, lane)}, &event, values.size()};
    if (failure && entry.moment >= failure->moment)
      return;
    readEventValues(event, rows + rank, lane, values.extend(event.values.size()));
    if (event.kind == Kind::Fail)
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

int32_t EventRunner::runSerial(const abi::Event &event, const abi::Row *rows) {
  serialValues.resize(event.values.size());
  readEventValues(event, rows, 0, serialValues.data());
  return run(event, serialValues.data());
}

int32_t EventRunner::run(const abi::Event &event, const uint64_t *first) {
  std::span values(first, event.values.size());
  switch (event.kind) {
  case Kind::Fail:
    throw RunError(formatEvent(event, values), event.trace);
  case Kind::Print:
    print(formatEvent(event, values));
    break;
  case Kind::Emit:
    return world.sets[event.owner]->emit(values);
  case Kind::RemoveParticle:
    if (int64_t id = integerFromBits(event.values[0], values[0]); std::in_range<int32_t>(id))
      world.sets[event.owner]->remove(int32_t(id));
    break;
  case Kind::DeactivateCell: {
    Index index{};
    std::ranges::transform(event.values, values, index.begin(), integerFromBits);
    if (Grid &grid = *world.grids[event.owner]; grid.bounds().contains(index))
      grid.deactivate(index);
    break;
  }
  default:
    assert(false && "files are the engine's business");
  }
  return 0;
}

void EventRunner::finishLoop(const abi::Loop &loop, std::span<EventLog *const> logs) {
  std::optional<Pending> failure;
  pending.clear();
  for (const EventLog *log : logs) {
    auto resolve = [&](const EventLog::Entry &entry) {
      return Pending{entry.moment, &entry, entry.event, log->values.data() + entry.firstValue};
    };
    std::ranges::transform(log->entries, pending.extend(log->entries.size()), resolve);
    if (log->failure && (!failure || log->failure->moment < failure->moment))
      failure = resolve(*log->failure);
  }
  std::ranges::sort(pending, {}, [](const Pending &item) { return std::tie(item.moment, item.entry); });

  if (failure) {
    for (const Pending &item : pending)
      if (item.event->kind == Kind::Print && item.moment <= failure->moment)
        run(*item.event, item.values);
    const abi::Event &event = *failure->event;
    throw RunError(fmt::format("{} ({})", formatEvent(event, {failure->values, event.values.size()}),
                               nameElement(world.description, loop, failure->moment.element)),
                   event.trace);
  }

  for (bool removals : {false, true})
    for (const Pending &item : pending)
      if (removes(*item.event) == removals)
        run(*item.event, item.values);
  for (EventLog *log : logs) {
    log->entries.clear();
    log->values.clear();
  }
}

std::string nameElement(const abi::Description &description, const abi::Loop &loop, const Index &element) {
  std::string indices = fmt::format("[{}]", fmt::join(std::span(element).first(loop.rank), ", "));
  if (loop.kind == abi::Loop::Kind::Particles)
    return fmt::format("particle {} of `{}`", element[0], description.sets[loop.owner].name);
  if (loop.kind == abi::Loop::Kind::Cells)
    return fmt::format("cell {} of `{}`", indices, description.grids[loop.owner].name);
  return "iteration " + (loop.rank == 1 ? std::to_string(element[0]) : indices);
}

} // namespace mote::runtime
