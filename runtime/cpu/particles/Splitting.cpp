// The members of a set that decide which rank holds a particle.
#include "runtime/cpu/particles/ParticleSet.h"

#include <numeric>

namespace mote::runtime {

void ParticleSet::placeLoose(std::span<const int32_t> slots, std::span<const int64_t> places,
                             const Slices &wanted) {
  looseSlices = wanted;
  resize(loose, wanted.size(ranks.rank()));
  std::vector<int32_t> sources, targets;
  std::map<int, std::vector<int32_t>> positions;
  Crossings crossings;
  for (size_t number = 0; number < slots.size(); ++number) {
    const int holder = wanted.holderOf(places[number]);
    const auto position = int32_t(places[number] - wanted.begin(holder));
    if (holder != ranks.rank()) {
      crossings.leaving[holder].push_back(slots[number]);
      positions[holder].push_back(position);
    } else if (loose.slotAt(position) != slots[number]) {
      sources.push_back(slots[number]);
      targets.push_back(loose.slotAt(position));
    }
  }
  for (auto &[from, message] : ranks.exchange(mailOf(std::move(positions))))
    std::ranges::transform(message.takeAll<int32_t>(), std::back_inserter(crossings.arriving[from]),
                           [&](int32_t position) { return loose.slotAt(position); });
  moveParticles(sources, targets, crossings);
}

void ParticleSet::balanceLoose(int64_t more) {
  constexpr double kMostExcess = 1.1;
  if (!isSplit())
    return;
  Slices grown = looseSlices;
  grown.resize(looseSlices.length() + more);
  const Slices even = evenSlices(grown.length());
  if (double(grown.largest()) <= kMostExcess * double(even.largest())) {
    looseSlices = grown;
    return resize(loose, grown.size(ranks.rank()));
  }
  std::vector<int32_t> slots(loose.count);
  std::vector<int64_t> places(loose.count);
  std::iota(places.begin(), places.end(), firstLoose());
  for (int64_t position = 0; position < loose.count; ++position)
    slots[position] = loose.slotAt(position);
  placeLoose(slots, places, even);
}

void ParticleSet::emitAll(int64_t total, std::span<const int64_t> numbers,
                          FunctionRef<std::span<const uint64_t>(size_t)> valuesOf) {
  const Id firstId = takeIds(total);
  const int64_t firstPlace = looseSlices.length();
  index.reset();
  balanceLoose(total);
  Mail mail;
  for (size_t own = 0; own < numbers.size(); ++own) {
    Message &message = mail[looseSlices.holderOf(firstPlace + numbers[own])];
    message.put(numbers[own]);
    message.putAll(valuesOf(own));
  }
  for (auto &[from, message] : ranks.exchange(std::move(mail)))
    while (message.hasMore()) {
      const auto number = message.take<int64_t>();
      fillSlot(loose.slotAt(firstPlace + number - firstLoose()), firstId + number,
               message.takeAll<uint64_t>());
    }
  noteEmits(total);
}

void ParticleSet::moveBins(const Partition::Pointer &wanted) {
  if (std::exchange(partition, wanted) == wanted)
    return;
  std::map<int, std::vector<SetArrangement::Bin>> moved;
  Crossings crossings;
  for (auto &[low, bin] : bins)
    if (const int owner = wanted->ownerOf(low); owner != ranks.rank()) {
      moved[owner].push_back({low, bin.count, bin.seen, bin.stale});
      std::vector<int32_t> &slots = crossings.leaving[owner];
      for (int64_t position = 0; position < bin.count; ++position)
        slots.push_back(bin.slotAt(position));
      resize(bin, 0);
    }
  std::erase_if(bins, [](const auto &entry) { return entry.second.count == 0; });

  for (auto &[from, message] : ranks.exchange(mailOf(std::move(moved))))
    for (const SetArrangement::Bin &sent : message.takeAll<SetArrangement::Bin>()) {
      requireArranged(!bins.contains(sent.low));
      Bin &bin = bins[sent.low] = {.low = sent.low, .seen = sent.seen, .stale = sent.stale != 0};
      hasStaleBins |= bin.stale;
      resize(bin, sent.count);
      std::vector<int32_t> &slots = crossings.arriving[from];
      for (int64_t position = 0; position < bin.count; ++position)
        slots.push_back(bin.slotAt(position));
    }
  moveParticles({}, {}, crossings);
}

/// The two sides of a particle meet on a rank that follows from its id.
ParticleSet::Crossings ParticleSet::findCrossings(std::vector<SlotIndex::Entry> &offered,
                                                  std::vector<SlotIndex::Entry> &wanted) {
  if (!isSplit())
    return {};
  struct Notice {
    auto operator<=>(const Notice &) const = default;
    Id id;
    int32_t isWanted, rank;
  };
  std::map<int, std::vector<Notice>> notices;
  for (const std::vector<SlotIndex::Entry> *list : {&offered, &wanted})
    for (const SlotIndex::Entry particle : *list)
      notices[int(uint64_t(particle.id) / abi::kChunkLanes % ranks.size())].push_back(
          {particle.id, list == &wanted, ranks.rank()});
  const auto deliver = [&] {
    std::vector<Notice> all;
    for (auto &[from, message] : ranks.exchange(mailOf(std::exchange(notices, {}))))
      std::ranges::copy(message.takeAll<Notice>(), std::back_inserter(all));
    std::ranges::sort(all);
    return all;
  };
  const std::vector<Notice> met = deliver();
  for (size_t next = 1; next < met.size(); ++next)
    if (const Notice offer = met[next - 1], want = met[next];
        offer.id == want.id && !offer.isWanted && want.isWanted) {
      notices[offer.rank].push_back({offer.id, false, want.rank});
      notices[want.rank].push_back({want.id, true, offer.rank});
    }

  Crossings crossings;
  for (const Notice &match : deliver()) {
    auto &particle =
        *std::ranges::lower_bound(match.isWanted ? wanted : offered, match.id, {}, &SlotIndex::Entry::id);
    (match.isWanted ? crossings.arriving : crossings.leaving)[match.rank].push_back(
        std::exchange(particle.slot, SlotIndex::kAbsent));
  }
  for (std::vector<SlotIndex::Entry> *list : {&offered, &wanted})
    std::erase_if(*list, [](SlotIndex::Entry particle) { return particle.slot == SlotIndex::kAbsent; });
  return crossings;
}

} // namespace mote::runtime
