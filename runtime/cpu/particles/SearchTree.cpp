#include "runtime/cpu/particles/SearchTree.h"

#include "runtime/base/Box.h"

#include <numeric>

namespace mote::runtime {

/// A step with leaves twice too long wastes about an eighth of what sorting, and listing again, cost.
static constexpr double kWasteWorthSorting = 8;
/// Beyond this, as after a teleport, one step could waste any amount.
static constexpr double kMostGrowth = 2;

/// No two trees share one.
static uint64_t newEpoch() {
  static std::atomic<uint64_t> epochs;
  return ++epochs;
}

double typicalRadius(const SearchQuery &query, int realBytes) {
  const auto inRow = [&](int row) {
    const int lane = std::countr_zero(query.mask);
    return realBytes == sizeof(float) ? getLane<float>(query.rows[row], lane)
                                      : getLane<double>(query.rows[row], lane);
  };
  const double radius = inRow(query.search.rank);
  return query.search.extentColumn < 0 ? radius
                                       : std::min(radius, 2 * std::abs(inRow(query.search.rank + 1)));
}

SearchTree::SearchTree(const Key &key, Team &team)
    : source(key), team(team), ghosts(*key.set, team), columns(key.rank) {
  std::iota(columns.begin(), columns.end(), key.positionColumn);
}

bool SearchTree::mustRebuild() const {
  const ParticleSet &set = *source.set;
  return set.hasOneOrder ? seenMembership != set.lastMembershipChange() || seenMove != set.lastMove()
                         : !set.hasOnlyGrownSince(seenMembership);
}

bool SearchTree::hasGrown() const {
  return seenMembership != source.set->lastMembershipChange() ||
         std::ssize(isWaiting ? *kept.ids : ids) != source.set->held();
}

void SearchTree::update() {
  ParticleSet &set = *source.set;
  const uint64_t lastWrite = set.lastWrite(columns);
  const bool written = std::exchange(seenWrite, lastWrite) != lastWrite;
  const bool isLost = mustRebuild(), moved = set.hasMovedSince(std::exchange(seenMove, set.lastMove()));
  seenMembership = set.lastMembershipChange();
  if (isLost)
    return rebuild();
  if (std::exchange(isWaiting, false))
    adoptKept();
  else if (moved)
    findMovedSlots();
  ghosts.refresh(columns);
  if (std::exchange(needsFit, false) && !written)
    fit();
  if (set.held() > std::ssize(ids))
    append();
  if (written) {
    const double growth = fit();
    waste += std::max(growth - 1, 0.0);
    if (!(waste <= kWasteWorthSorting && growth <= kMostGrowth))
      rebuild();
  }
}

void SearchTree::forgetGrowth() {
  if (hasGrown())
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

void SearchTree::listStoredSlots() {
  const ParticleSet::Listing &all = source.set->listing();
  std::vector<int64_t> starts{0};
  for (const ParticleSet::Piece &piece : all.pieces)
    starts.push_back(starts.back() + piece.count);
  slotList.resize(starts.back());
  team.forEach(std::ssize(all.pieces), team.isWorthSharing(double(starts.back())), [&](int, int64_t number) {
    const ParticleSet::Piece &piece = all.pieces[number];
    for (int64_t done = 0; done < piece.count; ++done)
      slotList[starts[number] + done] = piece.bin->slotAt(piece.firstInBin + done);
  });
}

void SearchTree::rebuild() {
  listStoredSlots();
  if (source.set->isSplit()) {
    sortAcrossRanks();
    listStoredSlots();
  } else {
    sort(0);
    // Loops in tree order then stream through memory, however well the particles have mixed.
    if (!source.set->isBinned())
      source.set->reorder(slotList);
  }
  seenMove = source.set->lastMove();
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
  std::ranges::copy(source.set->slotIndex().slots().last(after - before), std::back_inserter(slotList));
  if (filled > abi::kChunkLanes)
    sort(first);
  adoptOrder(first);
}

void SearchTree::adoptOrder(int64_t first) {
  ids.resize(slotList.size());
  team.forRanges(std::ssize(ids) - first, kSearchParticlesPerTask, 4, [&](int64_t begin, int64_t end) {
    for (int64_t position = first + begin; position < first + end; ++position)
      ids[position] = source.set->storage().idAt(slotList[position]);
  });
  slotList.resize(ids.size() + size_t{abi::kChunkLanes} * (1 + abi::kPrefetchChunks),
                  ids.empty() ? 0 : slotList.front());
  ghosts.clear();
  makeBoxes(first, /*justSorted=*/true);
  reorderedFrom = first;
  ++orders;
  travel = {newEpoch(), 0};
}

void SearchTree::sendLeaves(Ghosts::Lists changed) {
  const bool hasOthers = ghosts.send(std::move(changed));
  ghosts.refresh(columns);
  if (!hasOthers)
    return;
  makeBoxes(0, /*justSorted=*/false);
  reorderedFrom = 0;
  ++travel.numbering;
  ++ghostChanges;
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
    travel = {newEpoch(), 0};
}

} // namespace mote::runtime
