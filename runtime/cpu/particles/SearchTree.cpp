#include "runtime/cpu/particles/SearchTree.h"

#include "runtime/base/Box.h"

#include <numeric>

namespace mote::runtime {

/// A step with leaves twice too long wastes about an eighth of what sorting, and listing again, cost.
static constexpr double kWasteWorthSorting = 8;
/// Beyond this, as after a teleport, one step could waste any amount.
static constexpr double kMostGrowth = 2;

SearchTree::SearchTree(const Key &key, Team &team) : source(key), team(team), columns(key.rank) {
  std::iota(columns.begin(), columns.end(), key.positionColumn);
}

void SearchTree::update() {
  ParticleSet &set = *source.set;
  const uint64_t lastWrite = set.lastWrite(columns);
  const bool written = std::exchange(seenWrite, lastWrite) != lastWrite;
  const bool moved = set.hasMovedSince(std::exchange(seenMove, set.lastMove()));
  if (!set.hasOnlyGrownSince(std::exchange(seenMembership, set.lastMembershipChange())))
    return rebuild();
  if (std::exchange(isWaiting, false))
    adoptKept();
  else if (moved)
    findMovedSlots();
  if (std::exchange(needsFit, false) && !written)
    fit();
  if (set.count() > std::ssize(ids))
    append();
  if (written) {
    const double growth = fit();
    waste += std::max(growth - 1, 0.0);
    if (!(waste <= kWasteWorthSorting && growth <= kMostGrowth))
      rebuild();
  }
}

void SearchTree::forgetGrowth() {
  if (seenMembership != source.set->lastMembershipChange() ||
      std::ssize(isWaiting ? *kept.ids : ids) != source.set->count())
    seenMembership = 0;
}

void SearchTree::findMovedSlots() {
  const SlotIndex &index = source.set->slotIndex();
  team.forRanges(std::ssize(ids), kSearchParticlesPerTask, 8, [&](int64_t begin, int64_t end) {
    for (int64_t position = begin; position < end; ++position)
      slotList[position] = index.find(ids[position]);
  });
  std::fill(slotList.begin() + std::ssize(ids), slotList.end(), ids.empty() ? 0 : slotList.front());
}

void SearchTree::rebuild() {
  slotList.clear();
  source.set->forEachSlot([&](int32_t slot) { slotList.push_back(slot); });
  sort(0);
  // Loops in tree order then stream through memory, however well the particles have mixed.
  if (!source.set->isBinned()) {
    source.set->reorder(slotList);
    seenMove = source.set->lastMove();
  }
  adoptOrder(0);
  waste = 0;
  isWaiting = needsFit = false;
}

void SearchTree::append() {
  const int64_t before = std::ssize(ids), after = source.set->count();
  const int64_t filled = int64_t{1} << ((std::bit_width(uint64_t(before ^ after)) - 1) & ~1);
  const int64_t first = roundDown(before, filled);
  if (first == 0)
    return rebuild();
  slotList.resize(before);
  for (const SlotIndex::Entry entry : source.set->slotIndex().inIdOrder().last(after - before))
    slotList.push_back(entry.slot);
  if (filled > abi::kChunkLanes)
    sort(first);
  adoptOrder(first);
}

void SearchTree::adoptOrder(int64_t first) {
  ids.resize(slotList.size());
  for (size_t position = first; position < ids.size(); ++position)
    ids[position] = source.set->storage().idAt(slotList[position]);
  slotList.resize(ids.size() + size_t{abi::kChunkLanes} * (1 + abi::kPrefetchChunks),
                  ids.empty() ? 0 : slotList.front());
  makeBoxes(first);
  reorderedFrom = first;
  ++orders;
  travel = {travel.epoch + 1, 0};
}

void SearchTree::addTravel(double distance) {
  // Past this, rounding could swallow a part of the distance.
  constexpr double kLargestRatio = 0x1p30;
  // A write that moves nothing, between two that do, must not cost every list.
  constexpr double kFastestFall = 0x1p-10;
  distance =
      std::max(distance, std::exchange(lastStep, std::isfinite(distance) ? distance : 0) * kFastestFall);
  if (std::isfinite(distance) && (distance == 0 || travel.distance <= kLargestRatio * distance))
    travel.distance += distance;
  else
    travel = {travel.epoch + 1, 0};
}

} // namespace mote::runtime
