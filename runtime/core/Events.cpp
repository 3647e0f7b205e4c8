#include "runtime/core/Events.h"

#include "runtime/core/Format.h"

#include <fmt/format.h>

namespace mote::runtime {

static std::string nameIteration(const abi::Description &description, const abi::Loop &loop,
                                 const Index &element) {
  std::string indices = fmt::format("[{}]", fmt::join(std::span(element).first(loop.rank), ", "));
  if (loop.kind == abi::Loop::Kind::Particles)
    return fmt::format("particle {} of `{}`", element[0], description.sets[loop.owner].name);
  if (loop.kind == abi::Loop::Kind::Cells)
    return fmt::format("cell {} of `{}`", indices, description.grids[loop.owner].name);
  return "iteration " + (loop.rank == 1 ? std::to_string(element[0]) : indices);
}

std::span<LoggedEvent> sortUpToFailure(std::span<LoggedEvent> events) {
  for (size_t place = 0; LoggedEvent &logged : events)
    logged.arrival = place++;
  std::ranges::sort(events, {},
                    [](const LoggedEvent &logged) { return std::tie(logged.moment, logged.arrival); });
  return {events.begin(), std::ranges::find_if(events, [](const LoggedEvent &logged) {
            return logged.event->kind == abi::Event::Kind::Fail;
          })};
}

RunError firstFailure(const abi::Description &description, const abi::Loop &loop,
                      std::span<LoggedEvent> events) {
  const LoggedEvent &first = events[sortUpToFailure(events).size()];
  return {fmt::format("{} ({})", formatEvent(*first.event, first.values()),
                      nameIteration(description, loop, first.moment.element)),
          first.event->trace};
}

RunError positionNotFinite(const abi::Description &description, const abi::Search &search, Id id) {
  return {fmt::format("a position that `near` searches is not finite (particle {} of `{}`)", id,
                      description.sets[search.set].name),
          search.trace};
}

} // namespace mote::runtime
