#include "runtime/cpu/particles/SearchTree.h"

#include "runtime/base/Simd.h"
#include "runtime/cpu/particles/MedianSort.h"

#include <cmath>
#include <numeric>

namespace mote::runtime {
namespace {

constexpr int kFanOut = abi::kChunkLanes;
constexpr int64_t kParticlesPerTask = 4096;
constexpr int32_t kNoId = std::numeric_limits<int32_t>::max();
/// A step with leaves 10% too long wastes about a tenth of what sorting costs.
constexpr double kWasteWorthSorting = 1;
/// Keeps a few torn leaves from deciding the average.
constexpr double kMaxLeafGrowth = 4;

using Hit = QueryScratch::Hit;

/// For each byte, the positions of its set bits.
constexpr auto kBitPositions = [] {
  std::array<std::array<uint8_t, 8>, 256> table{};
  for (int byte = 0; byte < 256; ++byte)
    for (int bit = 0, count = 0; bit < 8; ++bit)
      if (byte >> bit & 1)
        table[byte][count++] = bit;
  return table;
}();

template <class Item>
Item *roomFor(std::vector<Item> &items, size_t count) {
  if (items.size() < count)
    items.resize(2 * count);
  return items.data();
}

template <class T, int Rank>
class BoxTree final : public SearchTree {
public:
  BoxTree(const Key &key, Team &team) : SearchTree(key, team) {
    for (int axis = 0; axis < Rank; ++axis)
      period[axis] = T(key.period[axis]);
  }

  std::span<const int32_t> find(uint32_t mask, const abi::Row *rows, QueryScratch &scratch) const override {
    size_t count = withWidestVectors([&] { return listPositions(mask, rows, scratch); });
    return std::span(scratch.positions).first(count);
  }

private:
  using Values = Lanes<T>;
  /// Missing particles and children are NaN, which no comparison accepts and minima ignore.
  static constexpr T kMissing = std::numeric_limits<T>::quiet_NaN();
  static constexpr T kEpsilon = std::numeric_limits<T>::epsilon();

  using Leaf = std::array<Values, Rank>;
  struct Node {
    std::array<Values, Rank> low, high;
  };

  struct Query {
    std::array<Values, Rank> centre;
    Values reach, reachSquared;
    std::array<T, Rank> low, high; ///< Around all lanes' spheres.
    uint32_t lanes;
  };

  /// A query as arrays, from which one lane is cheaper to read than from vectors.
  struct Spheres {
    std::array<std::array<T, kFanOut>, Rank> centre;
    std::array<T, kFanOut> negatedReachSquared;
  };

  struct FitResult {
    double growth = 0;
    T largest = 0;
    int32_t nonFiniteId = kNoId;
  };

  T wrap(T value, int axis) const {
    T length = period[axis];
    if (length == 0 || (value >= 0 && value < length))
      return value;
    T rest = std::fmod(value, length);
    return rest < 0 ? rest + length : rest;
  }

  T coordinate(int32_t slot, int axis, FitResult &result) const {
    const ChunkPool &storage = source.set->storage();
    T value = load<T>(storage.column(source.positionColumn + axis)[slot]);
    if (!std::isfinite(value)) {
      result.nonFiniteId = std::min(result.nonFiniteId, storage.idAt(slot));
      return 0;
    }
    if (period[axis] != 0)
      result.largest = std::max(result.largest, std::abs(value));
    return wrap(value, axis);
  }

  void sort() override {
    std::vector<SortPoint<T, Rank>> points(slotList.size());
    team.forRanges(std::ssize(points), kParticlesPerTask, 16, [&](int64_t begin, int64_t end) {
      FitResult ignored;
      for (int64_t index = begin; index < end; ++index) {
        points[index].slot = slotList[index];
        for (int axis = 0; axis < Rank; ++axis)
          points[index].position[axis] = coordinate(slotList[index], axis, ignored);
      }
    });
    sortByMedians(std::span(points), team);
    std::ranges::transform(points, slotList.begin(), &SortPoint<T, Rank>::slot);
  }

  void makeBoxes() override {
    Node vacant;
    vacant.low.fill(kMissing);
    vacant.high.fill(kMissing);
    leaves.resize(ceilDiv(std::ssize(ids), kFanOut));
    sortedLengths.resize(leaves.size());
    levels.clear();
    for (auto children = std::ssize(leaves); children > 1 || levels.empty();
         children = std::ssize(levels.back()))
      levels.emplace_back(std::max<int64_t>(1, ceilDiv(children, kFanOut)), vacant);
  }

  [[gnu::always_inline]] FitResult fitLeaves(int64_t begin, int64_t end, bool justSorted) {
    FitResult result;
    for (int64_t index = begin; index < end; ++index) {
      std::span<const int32_t> members = slots().subspan(index * kFanOut);
      int count = int(std::min<size_t>(members.size(), kFanOut));
      Node &parent = levels.front()[index / kFanOut];
      double length = 0;
      for (int axis = 0; axis < Rank; ++axis) {
        const ColumnView column = source.set->storage().column(source.positionColumn + axis);
        Values values;
#pragma unroll
        for (int lane = 0; lane < kFanOut; ++lane)
          values[lane] = load<T>(column[members.data()[lane]]);
        bool plain = period[axis] == 0 ? maskOf(values * 0 == 0) == 0xffff
                                       : maskOf((values >= 0) & (values < period[axis])) == 0xffff;
        if (!plain || count < kFanOut)
          for (int lane = 0; lane < kFanOut; ++lane)
            values[lane] = lane < count ? coordinate(members[lane], axis, result) : kMissing;
        leaves[index][axis] = values;
        T low = leastOf<T>(values), high = greatestOf<T>(values);
        parent.low[axis][index % kFanOut] = low;
        parent.high[axis][index % kFanOut] = high;
        length += double(high) - double(low);
      }
      if (justSorted)
        sortedLengths[index] = length;
      result.growth +=
          length == sortedLengths[index] ? 1 : std::min(length / sortedLengths[index], kMaxLeafGrowth);
    }
    return result;
  }

  double fit(bool justSorted) override {
    constexpr int64_t kLeavesPerTask = kParticlesPerTask / kFanOut;
    fitResults.resize(ceilDiv(std::ssize(leaves), kLeavesPerTask));
    team.forRanges(std::ssize(leaves), kLeavesPerTask, 128, [&](int64_t begin, int64_t end) {
      fitResults[begin / kLeavesPerTask] =
          withWidestVectors([&] { return fitLeaves(begin, end, justSorted); });
    });
    for (size_t depth = 1; depth < levels.size(); ++depth)
      for (size_t index = 0; index < levels[depth - 1].size(); ++index)
        for (int axis = 0; axis < Rank; ++axis) {
          const Node &child = levels[depth - 1][index];
          Node &parent = levels[depth][index / kFanOut];
          parent.low[axis][index % kFanOut] = leastOf<T>(child.low[axis]);
          parent.high[axis][index % kFanOut] = greatestOf<T>(child.high[axis]);
        }

    FitResult all;
    for (const FitResult &part : fitResults)
      all = {all.growth + part.growth, std::max(all.largest, part.largest),
             std::min(all.nonFiniteId, part.nonFiniteId)};
    largest = all.largest;
    nonFiniteId = all.nonFiniteId == kNoId ? std::nullopt : std::optional(all.nonFiniteId);
    return leaves.empty() ? 1 : all.growth / double(leaves.size());
  }

  /// Widens each radius by more than generated code can lose to rounding or underflow in its own test.
  [[gnu::always_inline]] Query makeQuery(uint32_t mask, const abi::Row *rows) const {
    Query query;
    query.lanes = mask;
    query.reach =
        load<Values>(&rows[Rank]) * (1 + 16 * kEpsilon) + 2 * std::sqrt(std::numeric_limits<T>::min());
    for (int axis = 0; axis < Rank; ++axis) {
      query.centre[axis] = load<Values>(&rows[axis]);
      if (period[axis] == 0)
        continue;
      query.reach +=
          4 * kEpsilon * (__builtin_elementwise_abs(query.centre[axis]) + largest + 2 * period[axis]);
      forEachBit(mask, [&](int lane) { query.centre[axis][lane] = wrap(query.centre[axis][lane], axis); });
    }
    forEachBit(~mask & 0xffff, [&](int lane) { query.reach[lane] = kMissing; });
    // Below the least normal number, squares have too few digits to compare.
    query.reachSquared = query.reach * query.reach + std::numeric_limits<T>::min();
    for (int axis = 0; axis < Rank; ++axis) {
      query.low[axis] = leastOf<T>(query.centre[axis] - query.reach);
      query.high[axis] = greatestOf<T>(query.centre[axis] + query.reach);
    }
    return query;
  }

  [[gnu::always_inline]] static uint32_t lanesReaching(const Query &query, const Node &node, int child) {
    Values distance = 0;
    for (int axis = 0; axis < Rank; ++axis) {
      Values centre = query.centre[axis], low = node.low[axis][child], high = node.high[axis][child];
      Values nearest = centre < low ? low : centre;
      Values gap = centre - (nearest > high ? high : nearest);
      distance += gap * gap;
    }
    return maskOf(distance <= query.reachSquared);
  }

  [[gnu::always_inline]] static uint32_t particlesInRange(const Spheres &spheres, const Leaf &leaf,
                                                          uint32_t lanes) {
    Values least = 1;
    for (; lanes; lanes &= lanes - 1) {
      int lane = std::countr_zero(lanes);
      Values excess = spheres.negatedReachSquared[lane];
      for (int axis = 0; axis < Rank; ++axis) {
        Values gap = leaf[axis] - spheres.centre[axis][lane];
        excess += gap * gap;
      }
      least = excess < least ? excess : least;
    }
    return maskOf(least <= 0);
  }

  /// Adds the leaves in range to the first `foundCount` of `scratch.found`, and returns the new count. The
  /// lanes' common box rejects most children at once; the test per lane keeps lanes that are far apart from
  /// finding all that lies between them.
  [[gnu::always_inline]] size_t walk(const Query &query, QueryScratch &scratch, size_t foundCount) const {
    *roomFor(scratch.frontier, 1) = {0, query.lanes};
    size_t count = 1;
    for (auto level = levels.rbegin(); level != levels.rend(); ++level) {
      Hit *next = roomFor(scratch.next, count * kFanOut);
      for (Hit hit : std::span(scratch.frontier).first(count)) {
        const Node &node = (*level)[hit.index];
        uint32_t children = 0xffff;
        for (int axis = 0; axis < Rank; ++axis)
          children &= maskOf((node.low[axis] <= query.high[axis]) & (node.high[axis] >= query.low[axis]));
        for (; children; children &= children - 1) {
          int child = std::countr_zero(children);
          *next = {hit.index * kFanOut + child, lanesReaching(query, node, child)};
          next += next->bits != 0;
        }
      }
      count = next - scratch.next.data();
      std::swap(scratch.frontier, scratch.next);
    }
    Spheres spheres;
    store(&spheres.centre, query.centre);
    store(&spheres.negatedReachSquared, -query.reachSquared);
    Hit *found = roomFor(scratch.found, foundCount + count) + foundCount;
    const uint32_t reachingAll = maskOf(query.reachSquared == std::numeric_limits<T>::infinity());
    for (Hit hit : std::span(scratch.frontier).first(count)) {
      const Leaf &leaf = leaves[hit.index];
      *found++ = {hit.index, hit.bits & reachingAll ? maskOf(leaf[0] <= std::numeric_limits<T>::infinity())
                                                    : particlesInRange(spheres, leaf, hit.bits)};
    }
    return foundCount + count;
  }

  /// Moves a query by -1, 0 or 1 periods per axis, as the base-3 digits of `image` say. Returns false if it
  /// then misses the period.
  [[gnu::always_inline]] bool shiftToImage(Query &query, int image) const {
    for (int axis = 0; axis < Rank; ++axis, image /= 3) {
      if (image % 3 == 0)
        continue;
      T shift = image % 3 == 1 ? period[axis] : -period[axis];
      query.centre[axis] += shift;
      query.low[axis] += shift;
      query.high[axis] += shift;
      if (period[axis] == 0 || query.high[axis] < 0 || query.low[axis] > period[axis])
        return false;
    }
    return true;
  }

  [[gnu::always_inline]] size_t listPositions(uint32_t mask, const abi::Row *rows,
                                              QueryScratch &scratch) const {
    const Query query = makeQuery(mask, rows);
    bool crossesEdge = false;
    for (int axis = 0; axis < Rank; ++axis)
      crossesEdge |= period[axis] != 0 && (query.low[axis] <= 0 || query.high[axis] >= period[axis]);
    size_t count = 0;
    for (int image = 0, images = !crossesEdge ? 1
                                 : Rank == 1  ? 3
                                 : Rank == 2  ? 9
                                              : 27;
         image < images; ++image)
      if (Query shifted = query; shiftToImage(shifted, image))
        count = walk(shifted, scratch, count);
    std::span<Hit> found = std::span(scratch.found).first(count);
    if (crossesEdge)
      mergeDuplicates(found);

    int32_t *first = roomFor(scratch.positions, (count + 1) * kFanOut), *next = first;
    for (Hit hit : found)
      for (uint32_t half : {0, 8}) {
        uint32_t byte = hit.bits >> half & 0xff;
        auto offsets =
            __builtin_convertvector(load<Vector<uint8_t, 8>>(&kBitPositions[byte]), Vector<uint32_t, 8>);
        store(next, offsets + (hit.index * kFanOut + half));
        next += std::popcount(byte);
      }
    return next - first;
  }

  static void mergeDuplicates(std::span<Hit> hits) {
    std::ranges::sort(hits, {}, &Hit::index);
    for (size_t at = 1; at < hits.size(); ++at)
      if (hits[at].index == hits[at - 1].index)
        hits[at].bits |= std::exchange(hits[at - 1].bits, 0);
  }

  std::array<T, Rank> period;
  T largest = 0; ///< The greatest magnitude of a coordinate that had to be wrapped.
  std::vector<Leaf> leaves;
  std::vector<std::vector<Node>> levels; ///< From the leaves' parents up to the root.
  std::vector<FitResult> fitResults;
};

template <class T>
std::unique_ptr<SearchTree> createTree(const SearchTree::Key &key, Team &team) {
  if (key.rank == 1)
    return std::make_unique<BoxTree<T, 1>>(key, team);
  if (key.rank == 2)
    return std::make_unique<BoxTree<T, 2>>(key, team);
  return std::make_unique<BoxTree<T, 3>>(key, team);
}

} // namespace

std::unique_ptr<SearchTree> SearchTree::create(const Key &key, Team &team) {
  bool wide = key.set->storage().column(key.positionColumn).size == sizeof(double);
  return wide ? createTree<double>(key, team) : createTree<float>(key, team);
}

SearchTree::SearchTree(const Key &key, Team &team) : source(key), team(team), columns(key.rank) {
  std::iota(columns.begin(), columns.end(), key.positionColumn);
}

void SearchTree::update() {
  ParticleSet &set = *source.set;
  auto changed = [](uint64_t &seen, uint64_t now) { return std::exchange(seen, now) != now; };
  bool written = changed(seenWrite, set.lastWrite(columns)), moved = changed(seenMove, set.lastMove());
  if (changed(seenMembership, set.lastMembershipChange()))
    return rebuild();
  if (moved) {
    const SlotIndex &index = set.slotIndex();
    team.forRanges(std::ssize(ids), kParticlesPerTask, 8, [&](int64_t begin, int64_t end) {
      for (int64_t position = begin; position < end; ++position)
        slotList[position] = index.find(ids[position]);
    });
    std::fill(slotList.begin() + std::ssize(ids), slotList.end(), ids.empty() ? 0 : slotList.front());
  }
  if (written) {
    ++fits;
    waste += std::max(fit(/*justSorted=*/false) - 1, 0.0);
    if (!(waste <= kWasteWorthSorting))
      rebuild();
  }
}

void SearchTree::rebuild() {
  slotList.clear();
  source.set->forEachSlot([&](int32_t slot) { slotList.push_back(slot); });
  sort();
  // Loops in tree order then stream through memory, however well the particles have mixed.
  if (!source.set->isBinned()) {
    source.set->reorder(slotList);
    seenMove = source.set->lastMove();
  }
  adoptOrder();
  fit(/*justSorted=*/true);
  waste = 0;
}

void SearchTree::adoptOrder() {
  ids.resize(slotList.size());
  std::ranges::transform(slotList, ids.begin(),
                         [&](int32_t slot) { return source.set->storage().idAt(slot); });
  slotList.resize(ids.size() + size_t{kFanOut} * (1 + abi::kPrefetchChunks),
                  ids.empty() ? 0 : slotList.front());
  makeBoxes();
  ++orders;
  ++fits;
}

} // namespace mote::runtime
