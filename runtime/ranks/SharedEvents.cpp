#include "runtime/ranks/SharedEvents.h"
#include "runtime/base/Slices.h"

namespace mote::runtime {

static bool emitsInto(const LoggedEvent &logged, int set) {
  return logged.event->kind == abi::Event::Kind::Emit && logged.event->owner.number == set;
}

void SharedEvents::emit(int set, std::span<const LoggedEvent> events) {
  struct Ticket {
    Moment moment;
    int64_t own;
    int32_t rank;
    bool isCut;
  };
  Ranks &ranks = life.ranks;
  std::vector<Ticket> tickets;
  for (int64_t own = 0; own < std::ssize(events); ++own)
    if (emitsInto(events[own], set))
      tickets.push_back({events[own].moment, own, ranks.rank()});
  if (!ranks.any(!tickets.empty()))
    return;
  sortAcross(ranks, tickets, [](std::vector<Ticket> &some) {
    std::ranges::sort(some, {}, [](const Ticket &ticket) { return std::tie(ticket.moment, ticket.own); });
  });

  const Slices slices(ranks.startsOf(std::ssize(tickets)));
  std::map<int, std::vector<std::array<int64_t, 2>>> told;
  for (int64_t number = slices.begin(ranks.rank()); const Ticket &ticket : std::exchange(tickets, {}))
    told[ticket.rank].push_back({ticket.own, number++});
  std::vector<int64_t> owns, numbers;
  for (auto &[from, message] : ranks.exchange(mailOf(std::move(told))))
    for (const auto [own, number] : message.takeAll<std::array<int64_t, 2>>()) {
      owns.push_back(own);
      numbers.push_back(number);
    }
  emitAll(set, slices.length(), numbers, [&](size_t listed) { return events[owns[listed]].values(); });
}

void SharedEvents::share(Buffer<LoggedEvent> &events, bool hasFailure) {
  const std::vector<abi::Event> &all = life.description.events;
  for (int set = 0; set < std::ssize(life.description.sets) && !hasFailure; ++set)
    if (life.backend().set(set).isSplit())
      emit(set, events);

  Message own;
  for (const LoggedEvent &logged : events)
    if (logged.event->kind != abi::Event::Kind::Emit || !life.storage(logged.event->owner).isSplit()) {
      own.put(logged.moment);
      own.put(logged.event - all.data());
      own.putAll(logged.values());
    }
  events.clear();
  received = life.ranks.gatherAll(std::move(own));
  for (Message &message : received)
    while (message.hasMore())
      *events.extend(1) = {message.take<Moment>(), &all[message.take<ptrdiff_t>()],
                           message.takeAll<uint64_t>().data()};
}

} // namespace mote::runtime
