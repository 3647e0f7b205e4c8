// The members of sets, trees and searches that take and restore their arrangement.
#include "runtime/cpu/particles/Neighbours.h"
#include <numeric>
#include <set>

namespace mote::runtime {
namespace {

/// The slots of some ids, which must be each of the set's once.
std::vector<int32_t> slotsOf(ParticleSet &set, std::span<const Id> ids) {
  const SlotIndex &index = set.slotIndex();
  std::vector<int32_t> slots(ids.size());
  std::ranges::transform(ids, slots.begin(), [&](Id id) { return index.find(id); });
  std::vector<int32_t> sorted = slots;
  std::ranges::sort(sorted);
  requireArranged(std::ssize(ids) == set.count() && std::ranges::adjacent_find(sorted) == sorted.end() &&
                  (sorted.empty() || sorted.front() != SlotIndex::kAbsent));
  return slots;
}

/// Tiles have room only for keys within a bin's margin.
bool isValidBin(const SetArrangement::Bin &bin, int rank) {
  const int64_t side = abi::binSide(rank);
  for (int axis = 0; axis < abi::kMaxRank; ++axis) {
    const int64_t low = bin.low[axis], first = bin.seen.low[axis], end = bin.seen.high[axis];
    const bool fits = axis < rank
                          ? low > -8 * kIndexLimit && low < 8 * kIndexLimit &&
                                floorMod(low - abi::kBinShift, side) == 0 && low - abi::kBinMargin <= first &&
                                first < end && end <= low + side + abi::kBinMargin
                          : low == 0 && first == 0 && end == 1;
    if (!fits)
      return false;
  }
  return rank > 0 && bin.count > 0;
}

} // namespace

SetArrangement ParticleSet::arrangement(FunctionRef<int(int)> keyRank) {
  SetArrangement saved{.family = family,
                       .sampledColumns = sampledColumns,
                       .isSampled = sampledWrite == lastWrite(sampledColumns)};
  for (const auto &[low, bin] : bins)
    saved.bins.push_back({low, bin.count, bin.seen, bin.stale});
  std::ranges::sort(
      saved.bins,
      [axes = keyRank(family)](const Index &a, const Index &b) { return Partition::precedes(axes, a, b); },
      &SetArrangement::Bin::low);
  const auto listIds = [&](const Bin &bin, std::vector<Id> &ids) {
    for (int64_t position = 0; position < bin.count; ++position)
      ids.push_back(pool.idAt(bin.slotAt(position)));
  };
  saved.binnedIds.reserve(held() - loose.count);
  for (const SetArrangement::Bin &bin : saved.bins)
    listIds(bins.at(bin.low), saved.binnedIds);
  listIds(loose, saved.looseIds);
  return saved;
}

void ParticleSet::arrange(SetArrangement saved, int keyRank) {
  std::set<Index> lows;
  int64_t inBins = 0;
  for (const SetArrangement::Bin &bin : saved.bins) {
    requireArranged(isValidBin(bin, keyRank) && lows.insert(bin.low).second && bin.count <= count() - inBins);
    inBins += bin.count;
  }
  const auto isColumn = [&](int column) { return column >= 0 && std::cmp_less(column, pool.columnCount()); };
  const Slices binned(ranks.startsOf(inBins)), givenBinned(ranks.startsOf(std::ssize(saved.binnedIds))),
      givenLoose(ranks.startsOf(std::ssize(saved.looseIds)));
  requireArranged(binned.length() == givenBinned.length() &&
                  binned.length() + givenLoose.length() == count() &&
                  std::ranges::all_of(saved.sampledColumns, isColumn));

  const auto wanted =
      std::make_shared<Layout>(Layout{.count = count(), .looseSlices = evenSlices(givenLoose.length())});
  const auto addGroup = [&](const Index &low, std::span<const Id> ids) {
    wanted->groups.push_back({low, std::ssize(ids)});
    wanted->ids.insert(wanted->ids.end(), ids.begin(), ids.end());
    wanted->ids.resize(roundUp(std::ssize(wanted->ids), abi::kChunkLanes), SlotIndex::kAbsent);
  };
  const std::vector<Id> binnedIds = reslice(ranks, std::move(saved.binnedIds), givenBinned, binned);
  for (const Id *ids = binnedIds.data(); const SetArrangement::Bin &bin : saved.bins)
    addGroup(bin.low, {std::exchange(ids, ids + bin.count), size_t(bin.count)});
  addGroup({}, reslice(ranks, std::move(saved.looseIds), givenLoose, wanted->looseSlices));
  wanted->chunks.resize(wanted->ids.size() / abi::kChunkLanes);
  std::iota(wanted->chunks.begin(), wanted->chunks.end(), 0);
  pool.makeRoom(std::ssize(wanted->chunks));
  requireArranged(adoptLayout(wanted));
  knownLayout = nullptr;
  layoutMove = 0;

  for (const SetArrangement::Bin &given : saved.bins) {
    Bin &bin = bins.at(given.low);
    bin.seen = given.seen;
    bin.stale = given.stale;
    hasStaleBins |= bin.stale;
  }
  family = saved.family;
  sampledColumns = saved.sampledColumns;
  sampledWrite = saved.isSampled ? lastWrite(sampledColumns) : ~uint64_t{0};
}

TreeArrangement SearchTree::arrangement() const {
  TreeArrangement saved{
      .positionColumn = source.positionColumn, .rank = source.rank, .period = source.period};
  if (mustRebuild() || hasGrown())
    return saved;
  saved.isCurrent = true;
  if (!source.set->hasOneOrder)
    saved.ids = isWaiting ? *kept.ids : ids;
  saved.sortedLengths = isWaiting ? *kept.sortedLengths : sortedLengths;
  saved.hasSeenPositions = seenWrite == source.set->lastWrite(columns);
  saved.waste = waste;
  return saved;
}

void SearchTree::arrange(const TreeArrangement &saved) {
  if (!saved.isCurrent)
    return;
  ParticleSet &set = *source.set;
  if (set.hasOneOrder) {
    requireArranged(!set.isBinned());
    listStoredSlots();
  } else {
    slotList = slotsOf(set, saved.ids);
  }
  adoptOrder(0);
  const Slices given(set.ranks.startsOf(std::ssize(saved.sortedLengths))),
      wanted(set.ranks.startsOf(std::ssize(sortedLengths)));
  requireArranged(given.length() == wanted.length());
  sortedLengths = reslice(set.ranks, saved.sortedLengths, given, wanted);
  seenWrite = saved.hasSeenPositions ? set.lastWrite(columns) : ~uint64_t{0};
  seenMembership = set.lastMembershipChange();
  seenMove = set.lastMove();
  waste = saved.waste;
}

SearchArrangement Neighbours::arrangement() const {
  SearchArrangement saved;
  for (const std::shared_ptr<SearchTree> &tree : trees) {
    const auto set = std::ranges::find(sets, tree->key().set, &std::unique_ptr<ParticleSet>::get);
    saved.trees.emplace_back(tree->arrangement()).set = int(set - sets.begin());
  }
  const auto numberOf = [&](const std::shared_ptr<SearchTree> &tree) {
    return tree ? int(std::ranges::find(trees, tree) - trees.begin()) : -1;
  };
  for (const Search &search : searches)
    saved.treeOfSearch.push_back(numberOf(search.tree));
  std::ranges::transform(loopOrders, std::back_inserter(saved.treeOfLoop), numberOf);
  return saved;
}

void Neighbours::arrange(const SearchArrangement &saved) {
  requireArranged(saved.treeOfSearch.size() == searches.size() &&
                  saved.treeOfLoop.size() == loopOrders.size());
  trees.resize(saved.trees.size());
  const auto treeFor = [&](int number, int set, int positionColumn, int rank) {
    requireArranged(number < std::ssize(trees));
    const TreeArrangement &tree = saved.trees[number];
    requireArranged(tree.set == set && tree.positionColumn == positionColumn && tree.rank == rank &&
                    std::ranges::all_of(tree.period, [](double length) { return length >= 0; }));
    if (!trees[number]) {
      trees[number] = SearchTree::create({sets[set].get(), positionColumn, rank, tree.period}, team);
      trees[number]->arrange(tree);
    }
    return trees[number];
  };
  for (size_t index = 0; index < searches.size(); ++index)
    if (const abi::Search &info = description.searches[index]; saved.treeOfSearch[index] >= 0)
      searches[index] = {treeFor(saved.treeOfSearch[index], info.set, info.positionColumn, info.rank)};
  for (size_t index = 0; index < loopOrders.size(); ++index)
    if (const abi::Loop &loop = description.loops[index];
        saved.treeOfLoop[index] >= 0 && loop.orderColumn >= 0)
      loopOrders[index] = treeFor(saved.treeOfLoop[index], loop.owner, loop.orderColumn, rankOfOrder(loop));
  std::erase(trees, nullptr);
}

} // namespace mote::runtime
