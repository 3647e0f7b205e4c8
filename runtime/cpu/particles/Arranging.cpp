// The members of sets, trees and searches that take and restore their arrangement.
#include "runtime/cpu/particles/Neighbours.h"

namespace mote::runtime {
namespace {

/// The slots of some ids, which must be each of the set's once.
std::vector<int32_t> slotsOf(ParticleSet &set, std::span<const int32_t> ids) {
  const SlotIndex &index = set.slotIndex();
  std::vector<int32_t> slots(ids.size());
  std::ranges::transform(ids, slots.begin(), [&](int32_t id) { return index.find(id); });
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

SetArrangement ParticleSet::arrangement() {
  SetArrangement saved{.family = family,
                       .written = written,
                       .writeStamps = writeStamps,
                       .clock = clock,
                       .membershipStamp = membershipStamp,
                       .sampledWrite = sampledWrite};
  saved.ids.reserve(count());
  forEachSlot([&](int32_t slot) { saved.ids.push_back(pool.idAt(slot)); });
  for (const auto &[low, bin] : bins)
    saved.bins.push_back({low, bin.count, bin.seen, bin.stale});
  return saved;
}

void ParticleSet::arrange(const SetArrangement &saved, int keyRank) {
  requireArranged(saved.written.size() == written.size() && saved.writeStamps.size() == written.size() &&
                  saved.membershipStamp > 0 && saved.clock >= saved.membershipStamp &&
                  std::in_range<int64_t>(saved.clock));
  std::vector<int32_t> sources = slotsOf(*this, saved.ids), targets;
  releaseSlots();
  const auto fill = [&](Bin &bin, int64_t particles) {
    while (bin.count < particles)
      targets.push_back(appendSlot(bin));
  };
  for (const SetArrangement::Bin &bin : saved.bins) {
    requireArranged(isValidBin(bin, keyRank) && !bins.contains(bin.low) &&
                    bin.count <= count() - std::ssize(targets));
    fill(bins[bin.low] = {.low = bin.low, .seen = bin.seen, .stale = bin.stale}, bin.count);
    hasStaleBins |= bin.stale;
  }
  fill(loose, count() - std::ssize(targets));
  moveParticles(sources, targets);

  family = saved.family;
  std::ranges::copy(saved.written, written.begin());
  writeStamps = saved.writeStamps;
  removalStamp = membershipStamp = saved.membershipStamp;
  sampledWrite = saved.sampledWrite;
  moveStamp = clock = saved.clock;
  listedMove = sharedMove = emitStamp = layoutMove = 0;
}

TreeArrangement SearchTree::arrangement() const {
  TreeArrangement saved{
      .positionColumn = source.positionColumn, .rank = source.rank, .period = source.period};
  if (seenMembership == source.set->lastMembershipChange() &&
      std::ssize(isWaiting ? *kept.ids : ids) == source.set->count()) {
    saved.isCurrent = true;
    saved.ids = isWaiting ? *kept.ids : ids;
    saved.sortedLengths = isWaiting ? *kept.sortedLengths : sortedLengths;
    saved.seenWrite = seenWrite;
    saved.waste = waste;
  }
  return saved;
}

void SearchTree::arrange(const TreeArrangement &saved) {
  if (!saved.isCurrent)
    return;
  slotList = slotsOf(*source.set, saved.ids);
  adoptOrder(0);
  requireArranged(saved.sortedLengths.size() == sortedLengths.size());
  sortedLengths = saved.sortedLengths;
  seenWrite = saved.seenWrite;
  seenMembership = source.set->lastMembershipChange();
  seenMove = source.set->lastMove();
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
