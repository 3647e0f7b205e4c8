// The members of a set that remove particles. In each bin, and among the loose ones, the last of those that
// stay fill the gaps in order.
#include "runtime/cpu/particles/ParticleSet.h"

#include <bitset>

namespace mote::runtime {

/// Calls `move(from, to)` with positions in a sequence of `length`. `gaps` are in order.
static void closeGaps(int64_t length, std::span<const int64_t> gaps, auto move) {
  int64_t from = length - std::ssize(gaps);
  const auto beyond = std::ranges::lower_bound(gaps, from);
  for (auto passed = beyond; const int64_t gap : std::span(gaps.begin(), beyond)) {
    for (; passed != gaps.end() && *passed == from; ++passed)
      ++from;
    move(from++, gap);
  }
}

/// Gives each slot once, and takes its particle out of the index.
std::vector<int32_t> ParticleSet::slotsToRemove(std::span<const Index> elements) {
  std::vector<int32_t> slots;
  if (index || !isSplit()) {
    for (const Index &element : elements)
      if (const int32_t slot = slotIndex().find(element[0]); slot != SlotIndex::kAbsent) {
        slots.push_back(slot);
        index->remove(element[0]);
      }
    return slots;
  }
  // An index would last only until the next particle crosses to another rank.
  std::vector<int64_t> ids;
  std::bitset<1 << 16> mayBeListed;
  for (const Index &element : elements)
    mayBeListed.set(uint16_t(ids.emplace_back(element[0])));
  std::ranges::sort(ids);
  forEachSlot([&](int32_t slot) {
    if (const Id id = pool.idAt(slot); mayBeListed[uint16_t(id)] && std::ranges::binary_search(ids, id))
      slots.push_back(slot);
  });
  return slots;
}

void ParticleSet::removeAll(std::span<const Index> elements) {
  std::map<Index, std::vector<int64_t>> gapsOfBin;
  std::vector<int64_t> looseGaps;
  const std::vector<int32_t> slots = slotsToRemove(elements);
  for (const int32_t slot : slots) {
    const auto [bin, chunk] = homeOfChunk[slot / abi::kChunkLanes];
    const int64_t position = int64_t{chunk} * abi::kChunkLanes + slot % abi::kChunkLanes;
    isLoose(*bin) ? looseGaps.push_back(firstLoose() + position) : gapsOfBin[bin->low].push_back(position);
  }
  const int64_t removed = ranks.sum(std::ssize(slots));
  if (removed == 0)
    return;

  std::vector<int32_t> sources, targets;
  for (auto &[low, gaps] : gapsOfBin) {
    Bin &bin = bins.at(low);
    std::ranges::sort(gaps);
    closeGaps(bin.count, gaps, [&](int64_t from, int64_t to) {
      sources.push_back(bin.slotAt(from));
      targets.push_back(bin.slotAt(to));
    });
    resize(bin, bin.count - std::ssize(gaps));
    if (bin.count == 0)
      bins.erase(low);
  }
  if (isBinned())
    moveParticles(sources, targets);

  std::ranges::sort(looseGaps);
  looseGaps = ranks.join(std::move(looseGaps));
  if (!looseGaps.empty()) {
    std::vector<int64_t> places;
    sources.clear();
    closeGaps(looseSlices.length(), looseGaps, [&](int64_t from, int64_t to) {
      if (from >= firstLoose() && from < firstLoose() + loose.count) {
        sources.push_back(loose.slotAt(from - firstLoose()));
        places.push_back(to);
      }
    });
    Slices shorter = looseSlices;
    shorter.resize(looseSlices.length() - std::ssize(looseGaps));
    placeLoose(sources, places, shorter);
  }
  view.count -= removed;
  removalStamp = membershipStamp = moveStamp = ++clock;
}

} // namespace mote::runtime
