// The boxes of a SearchTree, for one type of position.
#include "runtime/base/Simd.h"
#include "runtime/cpu/particles/HilbertSort.h"
#include "runtime/cpu/particles/SearchTree.h"

#include <cmath>
#include <numeric>

namespace mote::runtime {
namespace {

constexpr int kFanOut = abi::kChunkLanes;
constexpr int64_t kLeavesPerTask = kSearchParticlesPerTask / kFanOut;
constexpr Id kNoId = std::numeric_limits<Id>::max();
/// Keeps a few torn leaves from deciding the average.
constexpr double kMaxLeafGrowth = 4;
/// Growth is summed in whole units, so that the sum has no order.
constexpr double kGrowthUnits = 1 << 16;
/// A list for a radius this many times too large is not worth keeping.
constexpr float kMaxOversize = 1.25;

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

template <class Values>
[[gnu::always_inline]] inline Values lesser(Values left, Values right) {
  return left < right ? left : right;
}
template <class Values>
[[gnu::always_inline]] inline Values greater(Values left, Values right) {
  return left > right ? left : right;
}

template <class T, int Rank>
class BoxTree final : public SearchTree {
public:
  BoxTree(const Key &key, Team &team) : SearchTree(key, team) {
    for (int axis = 0; axis < Rank; ++axis) {
      period[axis] = T(key.period[axis]);
      wayRound[axis] = period[axis] == 0 ? kInfinity : period[axis];
    }
  }

  void find(const SearchQuery &asked, double skin, QueryScratch &scratch,
            std::vector<int32_t> &rows) const override {
    withWidestVectors([&] {
      const Query query = makeQuery(asked, T(skin));
      if (query.extents)
        query.wraps ? list<true, true>(query, scratch, rows) : list<false, true>(query, scratch, rows);
      else
        query.wraps ? list<true, false>(query, scratch, rows) : list<false, false>(query, scratch, rows);
    });
  }

  Bounds boundsOfOwn() const override {
    Bounds bounds{{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (int64_t leaf = firstOwnLeaf(); leaf < firstOwnLeaf() + std::ssize(sortedLengths); ++leaf)
      for (int axis = 0; axis < Rank; ++axis) {
        const Node &parent = levels.front()[leaf / kFanOut];
        bounds.low[axis] = std::min<double>(bounds.low[axis], parent.low[axis][leaf % kFanOut]);
        bounds.high[axis] = std::max<double>(bounds.high[axis], parent.high[axis][leaf % kFanOut]);
      }
    return bounds;
  }

  Bounds boundsOf(const SearchQuery &asked, double skin) const override {
    return withWidestVectors([&] {
      const Query query = makeQuery(asked, T(skin));
      Bounds bounds{};
      std::ranges::copy(query.low, bounds.low.begin());
      std::ranges::copy(query.high, bounds.high.begin());
      return bounds;
    });
  }

  void forEachLeafNear(const SearchQuery &asked, double skin, QueryScratch &scratch,
                       FunctionRef<void(int32_t)> visit) const override {
    const std::span<const Hit> hits = withWidestVectors([&] {
      const Query query = makeQuery(asked, T(skin));
      return query.wraps ? walk<true, false>(query, scratch) : walk<false, false>(query, scratch);
    });
    for (const Hit hit : hits)
      if (const int64_t own = hit.index - firstOwnLeaf(); own >= 0 && own < std::ssize(sortedLengths))
        visit(int32_t(own));
  }

  size_t keptBytes() const override { return (Rank + 2) * sizeof(T); }

  void keep(const SearchQuery &query, std::byte *kept) const override {
    const size_t rowBytes = query.search.lanes * sizeof(T);
    for (int row = 0; row < Rank + 1 + (query.search.extentColumn >= 0); ++row)
      std::memcpy(kept + row * rowBytes, &query.rows[row], rowBytes);
  }

  double overreach(const SearchQuery &query, const std::byte *kept) const override {
    return withWidestVectors([&] { return measureOverreach(query, kept); });
  }

  void updateExtents(const abi::Search &search) override {
    Extents &extents = extentsByColumn[{search.extentColumn, search.extentScale}];
    const uint64_t lastWrite = source.set->lastWrite({&search.extentColumn, 1});
    const bool keepsOrder = std::exchange(extents.order, orderVersion()) == orderVersion();
    if (std::exchange(extents.write, lastWrite) == lastWrite && keepsOrder)
      return;
    extents.levels.resize(levels.size() + 1);
    extents.levels.front().resize(leaves.size());
    std::vector<T> growths(ceilDiv(std::ssize(leaves), kLeavesPerTask));
    for (size_t depth = 0; depth < levels.size(); ++depth)
      extents.levels[depth + 1].assign(levels[depth].size(), 0);
    team.forRanges(std::ssize(leaves), kLeavesPerTask, 64, [&](int64_t begin, int64_t end) {
      growths[begin / kLeavesPerTask] =
          withWidestVectors([&] { return fitExtents(search, extents, begin, end); });
    });
    for (size_t depth = 2; depth < extents.levels.size(); ++depth)
      for (size_t index = 0; const Values &child : extents.levels[depth - 1]) {
        extents.levels[depth][index / kFanOut][index % kFanOut] = greatestOf<T>(child);
        ++index;
      }
    if (keepsOrder && !growths.empty())
      addTravel(std::ranges::max(growths) * kRoundedUp);
  }

private:
  using Values = Lanes<T>;
  /// Missing particles and children are NaN, which no comparison accepts and minima ignore.
  static constexpr T kMissing = std::numeric_limits<T>::quiet_NaN();
  static constexpr T kEpsilon = std::numeric_limits<T>::epsilon(), kRoundedUp = 1 + 64 * kEpsilon;
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();
  /// The square of any less has too few digits to compare.
  static constexpr T kLeastLength = std::is_same_v<T, float> ? T(0x1p-62) : T(0x1p-510);

  using Leaf = std::array<Values, Rank>;
  struct Node {
    std::array<Values, Rank> low, high;
  };

  struct Extents {
    /// Those of each leaf's particles, and then the greatest under each node's children.
    std::vector<std::vector<Values>> levels;
    uint64_t order = 0, write = 0;
  };

  struct Query {
    std::array<Values, Rank> centre;
    Values radius, reach;
    std::array<T, Rank> low, high; ///< Around all lanes' spheres.
    uint32_t mask;
    int lanes;
    bool wraps;
    const Extents *extents;
  };

  /// Of this rank's leaves.
  struct FitResult {
    static FitResult join(const FitResult &a, const FitResult &b) {
      return {a.growth + b.growth, std::max(a.largest, b.largest), std::max(a.squaredStep, b.squaredStep),
              std::min(a.nonFiniteId, b.nonFiniteId)};
    }

    int64_t growth = 0;
    T largest = 0, squaredStep = 0;
    Id nonFiniteId = kNoId;
  };

  T wrap(T value, int axis) const {
    T length = period[axis];
    if (length == 0 || (value >= 0 && value < length))
      return value;
    T rest = std::fmod(value, length);
    return rest < 0 ? rest + length : rest;
  }

  T coordinate(const ChunkPool &storage, int32_t slot, int axis, FitResult &result) const {
    T value = load<T>(storage.column(source.positionColumn + axis)[slot]);
    if (!std::isfinite(value)) {
      result.nonFiniteId = std::min(result.nonFiniteId, storage.idAt(slot));
      return 0;
    }
    if (period[axis] != 0)
      result.largest = std::max(result.largest, std::abs(value));
    return wrap(value, axis);
  }

  void sort(int64_t first) override {
    const std::span<int32_t> unsorted = std::span(slotList).subspan(first);
    using Point = typename HilbertSort<T, Rank>::Point;
    std::vector<Point> points(unsorted.size());
    team.forRanges(std::ssize(points), kSearchParticlesPerTask, 16, [&](int64_t begin, int64_t end) {
      FitResult ignored;
      for (int64_t index = begin; index < end; ++index) {
        points[index].slot = unsorted[index];
        for (int axis = 0; axis < Rank; ++axis)
          points[index].position[axis] = coordinate(source.set->storage(), unsorted[index], axis, ignored);
      }
    });
    HilbertSort<T, Rank>([&](int32_t slot) { return source.set->storage().idAt(slot); }).sort(points, team);
    std::ranges::transform(points, unsorted.begin(), &Point::slot);
  }

  void sortAcrossRanks() override {
    using Sort = HilbertSort<T, Rank>;
    struct Point {
      Id id;
      typename Sort::Position position;
      int32_t slot, rank;
      bool isCut;
    };
    ParticleSet &set = *source.set;
    std::vector<Point> points(slotList.size());
    team.forRanges(std::ssize(points), kSearchParticlesPerTask, 16, [&](int64_t begin, int64_t end) {
      FitResult ignored;
      for (int64_t index = begin; index < end; ++index) {
        points[index] = {
            .id = set.storage().idAt(slotList[index]), .slot = slotList[index], .rank = set.ranks.rank()};
        for (int axis = 0; axis < Rank; ++axis)
          points[index].position[axis] = coordinate(set.storage(), slotList[index], axis, ignored);
      }
    });
    sortAcross(set.ranks, points, [&](std::vector<Point> &some) {
      std::vector<typename Sort::Point> order(some.size());
      for (size_t index = 0; index < some.size(); ++index)
        order[index] = {some[index].position, int32_t(index)};
      Sort([&](int32_t index) { return some[index].id; }).sort(order, team);
      std::vector<Point> sorted(some.size());
      std::ranges::transform(order, sorted.begin(), [&](const auto &point) { return some[point.slot]; });
      some = std::move(sorted);
    });

    std::map<int, std::vector<std::array<int64_t, 2>>> told;
    for (int64_t place = set.ranks.startsOf(std::ssize(points))[set.ranks.rank()];
         const Point &point : std::exchange(points, {}))
      told[point.rank].push_back({point.slot, place++});
    std::vector<int32_t> moved;
    std::vector<int64_t> places;
    for (auto &[from, message] : set.ranks.exchange(mailOf(std::move(told))))
      for (const auto [slot, place] : message.template takeAll<std::array<int64_t, 2>>()) {
        moved.push_back(int32_t(slot));
        places.push_back(place);
      }
    set.placeLoose(moved, places, set.evenSlices(set.count()));
  }

  void makeBoxes(int64_t first, bool justSorted) override {
    Node vacant;
    vacant.low.fill(kMissing);
    vacant.high.fill(kMissing);
    leaves.resize(ceilDiv(recordCount(), kFanOut));
    sortedLengths.resize(ceilDiv(std::ssize(ids), kFanOut));
    if (first == 0)
      levels.clear();
    const size_t oldDepth = levels.size();
    for (int64_t depth = 0, children = std::ssize(leaves); children > 1 || depth == 0; ++depth) {
      children = std::max<int64_t>(1, ceilDiv(children, kFanOut));
      levels.resize(std::max<size_t>(levels.size(), depth + 1));
      levels[depth].resize(children, vacant);
    }
    const FitResult fitted = fitLeaves(first / kFanOut, justSorted);
    fitNodes(levels.size() == oldDepth ? first / kFanOut : 0);
    if (justSorted)
      noteFit(source.set->ranks.reduce(fitted, FitResult::join), /*isWhole=*/first == 0);
  }

  double fit() override {
    const FitResult fitted = source.set->ranks.reduce(fitLeaves(0, /*justSorted=*/false), FitResult::join);
    fitNodes(0);
    noteFit(fitted, /*isWhole=*/true);
    addTravel((std::sqrt(fitted.squaredStep) + kLeastLength) * kRoundedUp + wrappingError(largest));
    const int64_t allLeaves = ceilDiv(source.set->count(), kFanOut);
    return allLeaves == 0 ? 1 : double(fitted.growth) / kGrowthUnits / double(allLeaves);
  }

  void noteFit(const FitResult &fitted, bool isWhole) {
    largest = std::max(fitted.largest, isWhole ? 0 : largest);
    const Id id = std::min(fitted.nonFiniteId, isWhole ? kNoId : nonFiniteId.value_or(kNoId));
    nonFiniteId = id == kNoId ? std::nullopt : std::optional(id);
  }

  /// More than wrapping, here or in generated code, can lose of a distance between coordinates of this size.
  T wrappingError(T magnitude) const {
    const T longest = std::ranges::max(period);
    return longest == 0 ? 0 : 4 * Rank * kEpsilon * (magnitude + 2 * longest);
  }

  int64_t firstOwnLeaf() const { return ceilDiv(std::ssize(ghosts.slotsBefore()), kFanOut); }

  /// The particles of a leaf, whose slots may be read to a whole one.
  struct Members {
    const ChunkPool &storage;
    std::span<const int32_t> slots;
    bool isOwn;
  };

  [[gnu::always_inline]] static Members membersOf(const std::array<Stretch, 3> &all, int64_t leaf) {
    const int64_t first = leaf * kFanOut;
    const size_t number = first >= all[2].first ? 2 : first >= all[1].first;
    const std::span<const int32_t> rest = all[number].slots.subspan(first - all[number].first);
    return {all[number].storage, rest.first(std::min<size_t>(rest.size(), kFanOut)), number == 1};
  }

  [[gnu::always_inline]] static Values loadLeaf(const Members &members, int number) {
    constexpr Lanes<int32_t> kLaneNumbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const ColumnView column = members.storage.column(number);
    const int32_t *first = members.slots.data();
    // They fill a chunk in order once a set is stored in its tree's order.
    if (column.laneBytes == sizeof(T) &&
        maskOf(load<Lanes<int32_t>>(first) == (*first & -kFanOut) + kLaneNumbers) == 0xffff)
      return load<Values>(column[*first]);
    Values values;
#pragma unroll
    for (int lane = 0; lane < kFanOut; ++lane)
      values[lane] = load<T>(column[first[lane]]);
    return values;
  }

  [[gnu::always_inline]] T fitExtents(const abi::Search &search, Extents &extents, int64_t begin,
                                      int64_t end) const {
    Values growth = 0;
    const std::array<Stretch, 3> all = stretches();
    for (int64_t index = begin; index < end; ++index) {
      const Values given = __builtin_elementwise_abs(loadLeaf(membersOf(all, index), search.extentColumn));
      const Values widened = lesser<Values>(given * T(search.extentScale) * kRoundedUp, kInfinity);
      growth = greater(widened - std::exchange(extents.levels[0][index], widened), growth);
      extents.levels[1][index / kFanOut][index % kFanOut] = greatestOf<T>(widened);
    }
    return greatestOf<T>(growth);
  }

  [[gnu::always_inline]] FitResult fitSomeLeaves(int64_t begin, int64_t end, bool justSorted) {
    FitResult result, ignored;
    Values squaredSteps = 0;
    const std::array<Stretch, 3> all = stretches();
    for (int64_t index = begin; index < end; ++index) {
      const Members members = membersOf(all, index);
      const auto count = int(members.slots.size());
      Node &parent = levels.front()[index / kFanOut];
      double length = 0;
      Values squaredStep = 0;
      for (int axis = 0; axis < Rank; ++axis) {
        Values values = loadLeaf(members, source.positionColumn + axis);
        const uint32_t plain =
            period[axis] == 0 ? maskOf(values * 0 == 0) : maskOf((values >= 0) & (values < period[axis]));
        forEachBit((~plain | 0xffffU << count) & 0xffff, [&](int lane) {
          values[lane] = lane < count ? coordinate(members.storage, members.slots[lane], axis,
                                                   members.isOwn ? result : ignored)
                                      : kMissing;
        });
        const Values step = gapAlong<true>(axis, values, std::exchange(leaves[index][axis], values));
        squaredStep += step * step;
        T low = leastOf<T>(values), high = greatestOf<T>(values);
        parent.low[axis][index % kFanOut] = low;
        parent.high[axis][index % kFanOut] = high;
        length += double(high) - double(low);
      }
      if (!members.isOwn)
        continue;
      squaredSteps = greater(squaredStep, squaredSteps);
      double &sorted = sortedLengths[index - all[1].first / kFanOut];
      if (justSorted)
        sorted = length;
      result.growth +=
          int64_t(kGrowthUnits * (length == sorted ? 1 : std::min(kMaxLeafGrowth, length / sorted)));
    }
    result.squaredStep = greatestOf<T>(squaredSteps);
    return result;
  }

  FitResult fitLeaves(int64_t first, bool justSorted) {
    fitResults.resize(ceilDiv(std::ssize(leaves) - first, kLeavesPerTask));
    team.forRanges(std::ssize(leaves) - first, kLeavesPerTask, 128, [&](int64_t begin, int64_t end) {
      fitResults[begin / kLeavesPerTask] =
          withWidestVectors([&] { return fitSomeLeaves(first + begin, first + end, justSorted); });
    });
    return std::accumulate(fitResults.begin(), fitResults.end(), FitResult(), FitResult::join);
  }

  void fitNodes(int64_t firstLeaf) {
    withWidestVectors([&] {
      for (size_t depth = 1, first = firstLeaf / kFanOut; depth < levels.size(); ++depth, first /= kFanOut)
        for (size_t index = first; index < levels[depth - 1].size(); ++index)
          for (int axis = 0; axis < Rank; ++axis) {
            const Node &child = levels[depth - 1][index];
            Node &parent = levels[depth][index / kFanOut];
            parent.low[axis][index % kFanOut] = leastOf<T>(child.low[axis]);
            parent.high[axis][index % kFanOut] = greatestOf<T>(child.high[axis]);
          }
    });
  }

  /// Takes coordinates that are at most a period apart, or else gives no less than their distance.
  template <bool Wraps>
  [[gnu::always_inline]] Values gapAlong(int axis, Values first, Values second) const {
    if (!Wraps)
      return first - second;
    const Values direct = __builtin_elementwise_abs(first - second);
    return lesser(wayRound[axis] - direct, direct);
  }

  [[gnu::always_inline]] double measureOverreach(const SearchQuery &query, const std::byte *kept) const {
    const auto now = [&](int row) { return load<Values>(&query.rows[row]); };
    const auto then = [&](int row) { return load<Values>(kept + row * query.search.lanes * sizeof(T)); };
    const auto lanesWhere = [&](auto holds) { return maskOf(holds) & query.mask; };
    uint32_t changed = lanesWhere(now(Rank) != then(Rank));
    if (lanesWhere(now(Rank) * kMaxOversize < then(Rank)))
      return INFINITY;
    Values squared = 0, magnitude = 0, growth = greater<Values>(now(Rank) - then(Rank), 0);
    for (int axis = 0; axis < Rank; ++axis) {
      const Values gap = gapAlong<true>(axis, now(axis), then(axis));
      squared += gap * gap;
      changed |= lanesWhere(now(axis) != then(axis));
      if (period[axis] != 0)
        magnitude = greater(__builtin_elementwise_abs(now(axis)), magnitude);
    }
    if (query.search.extentColumn >= 0) {
      const auto reach = [](Values given) {
        return lesser<Values>(__builtin_elementwise_abs(given), kInfinity);
      };
      growth = greater(reach(now(Rank + 1)) - reach(then(Rank + 1)), growth);
      changed |= lanesWhere(growth > 0);
    }
    if (!changed)
      return 0;
    const auto isAsked = __builtin_bit_cast(Lanes<bool>, uint16_t(query.mask));
    const auto greatestAsked = [&](Values values) { return greatestOf<T>(isAsked ? values : Values(0)); };
    return (std::sqrt(greatestAsked(squared)) + greatestAsked(growth) + kLeastLength) * kRoundedUp +
           wrappingError(greatestAsked(magnitude));
  }

  /// Widens each radius by more than generated code can lose to rounding or underflow in its own test.
  [[gnu::always_inline]] Query makeQuery(const SearchQuery &asked, T skin) const {
    Query query{.mask = asked.mask, .lanes = asked.search.lanes};
    const auto isAsked = __builtin_bit_cast(Lanes<bool>, uint16_t(asked.mask));
    T magnitude = 0;
    for (int axis = 0; axis < Rank; ++axis) {
      Values &centre = query.centre[axis] = isAsked ? load<Values>(&asked.rows[axis]) : Values(kMissing);
      if (period[axis] == 0)
        continue;
      magnitude = std::max(magnitude, greatestOf<T>(__builtin_elementwise_abs(centre)));
      forEachBit(maskOf((centre < 0) | (centre >= period[axis])),
                 [&](int lane) { centre[lane] = wrap(centre[lane], axis); });
    }
    const T margin = skin * kRoundedUp + 2 * kLeastLength + wrappingError(magnitude + largest);
    query.radius = isAsked ? load<Values>(&asked.rows[Rank]) * kRoundedUp + margin : Values(kMissing);
    if (asked.search.extentColumn >= 0) {
      query.extents = &extentsByColumn.at({asked.search.extentColumn, asked.search.extentScale});
      const Values reach = __builtin_elementwise_abs(load<Values>(&asked.rows[Rank + 1]));
      query.reach = lesser<Values>(reach * kRoundedUp + margin, kInfinity);
    }
    for (int axis = 0; axis < Rank; ++axis) {
      query.low[axis] = leastOf<T>(query.centre[axis] - query.radius);
      query.high[axis] = greatestOf<T>(query.centre[axis] + query.radius);
      query.wraps |= period[axis] != 0 && (query.low[axis] <= 0 || query.high[axis] >= period[axis]);
    }
    return query;
  }

  template <bool Wraps>
  [[gnu::always_inline]] uint32_t lanesReaching(const Query &query, Values radius, const Node &node,
                                                int child) const {
    Values distance = 0;
    for (int axis = 0; axis < Rank; ++axis) {
      const Values below = node.low[axis][child] - query.centre[axis];
      const Values above = query.centre[axis] - node.high[axis][child];
      Values gap = greater(below, above);
      if (Wraps)
        gap = lesser(wayRound[axis] + lesser(below, above), gap);
      gap = greater<Values>(gap, 0);
      distance += gap * gap;
    }
    return maskOf(distance <= radius * radius);
  }

  /// Gives the leaves in range. The lanes' common box rejects most children at once; the test per lane keeps
  /// lanes that are far apart from finding all that lies between them.
  template <bool Wraps, bool HasExtents>
  [[gnu::always_inline]] std::span<const Hit> walk(const Query &query, QueryScratch &scratch) const {
    *roomFor(scratch.frontier, 1) = {0, query.mask};
    size_t count = 1;
    for (size_t depth = levels.size(); depth-- > 0;) {
      Hit *next = roomFor(scratch.next, count * kFanOut);
      for (const Hit hit : std::span(scratch.frontier).first(count)) {
        const Node &node = levels[depth][hit.index];
        uint32_t children = 0xffff;
        for (int axis = 0; axis < Rank; ++axis) {
          const Values low = node.low[axis], high = node.high[axis];
          children &= maskOf((low <= query.high[axis]) & (high >= query.low[axis])) |
                      (Wraps ? maskOf((low <= query.high[axis] - wayRound[axis]) |
                                      (high >= query.low[axis] + wayRound[axis]))
                             : 0);
        }
        for (; children; children &= children - 1) {
          const int child = std::countr_zero(children);
          const Values radius =
              HasExtents
                  ? lesser(query.reach + query.extents->levels[depth + 1][hit.index][child], query.radius)
                  : query.radius;
          *next = {hit.index * kFanOut + child, lanesReaching<Wraps>(query, radius, node, child)};
          next += next->lanes != 0;
        }
      }
      count = next - scratch.next.data();
      std::swap(scratch.frontier, scratch.next);
    }
    return std::span(scratch.frontier).first(count);
  }

  template <bool Wraps, bool HasExtents>
  [[gnu::always_inline]] void list(const Query &query, QueryScratch &scratch,
                                   std::vector<int32_t> &rows) const {
    const std::span<const Hit> hits = walk<Wraps, HasExtents>(query, scratch);
    // An odd number of cache lines keeps the lanes from competing for one set of the cache.
    const size_t stride = ((hits.size() + 1) | 1) * kFanOut;
    int32_t *const found = roomFor(scratch.found, stride * query.lanes);
    std::array<int32_t *, kFanOut> ends;
    for (int lane = 0; lane < query.lanes; ++lane)
      ends[lane] = found + lane * stride;
    // One lane is cheaper to read from an array than from a vector.
    const auto centre = load<std::array<std::array<T, kFanOut>, Rank>>(&query.centre);
    const auto radii = load<std::array<T, kFanOut>>(&query.radius),
               reaches = load<std::array<T, kFanOut>>(&query.reach);

    for (const Hit hit : hits) {
      const Leaf leaf = leaves[hit.index];
      const Values extents = HasExtents ? query.extents->levels[0][hit.index] : Values(0);
      const Vector<int32_t, 8> first = int32_t(hit.index * kFanOut);
      forEachBit(hit.lanes, [&](int lane) {
        Values distance = 0;
        for (int axis = 0; axis < Rank; ++axis) {
          const Values gap = gapAlong<Wraps>(axis, leaf[axis], centre[axis][lane]);
          distance += gap * gap;
        }
        const Values radius = HasExtents ? lesser<Values>(extents + reaches[lane], radii[lane]) : radii[lane];
        const uint32_t inRange = maskOf(distance <= radius * radius);
        int32_t *end = ends[lane];
        for (const int32_t half : {0, 8}) {
          const uint32_t byte = inRange >> half & 0xff;
          store(end,
                __builtin_convertvector(load<Vector<uint8_t, 8>>(&kBitPositions[byte]), Vector<int32_t, 8>) +
                    (first + half));
          end += std::popcount(byte);
        }
        ends[lane] = end;
      });
    }
    interleave(found, stride, std::span(ends).first(query.lanes), rows);
  }

  /// Turns a list per lane into rows.
  [[gnu::always_inline]] void interleave(int32_t *found, size_t stride, std::span<int32_t *const> ends,
                                         std::vector<int32_t> &rows) const {
    const size_t lanes = ends.size();
    size_t longest = 0;
    for (size_t lane = 0; lane < lanes; ++lane)
      longest = std::max<size_t>(longest, ends[lane] - (found + lane * stride));
    if (lanes == 1)
      return rows.assign(found, ends.front());
    const size_t padded = roundUp(int64_t(longest), kQuad);
    // With some room to spare, a list that varies from step to step is seldom moved.
    if (padded * lanes > rows.capacity()) {
      rows = {};
      rows.reserve((padded + padded / 8) * lanes);
    }
    rows.resize(padded * lanes);
    for (size_t lane = 0; lane < lanes; ++lane)
      for (int32_t *next = ends[lane]; next < found + lane * stride + padded; next += 8)
        store(next, Vector<int32_t, 8>(int32_t(recordCount())));
    int32_t *const first = rows.data();
    for (size_t row = 0; row < padded; row += kQuad)
      for (size_t lane = 0; lane < lanes; lane += kQuad) {
        Square<int32_t> square;
        for (int part = 0; part < kQuad; ++part)
          square[part] = load<Quad<int32_t>>(found + (lane + part) * stride + row);
        square = transpose(square);
        for (int part = 0; part < kQuad; ++part)
          store(first + (row + part) * lanes + lane, square[part]);
      }
    rows.resize(longest * lanes);
  }

  std::array<T, Rank> period;
  std::array<T, Rank> wayRound; ///< The period, or infinity.
  T largest = 0;                ///< The greatest magnitude of a coordinate that had to be wrapped.
  std::vector<Leaf> leaves;
  std::vector<std::vector<Node>> levels;                     ///< From the leaves' parents up to the root.
  std::map<std::pair<int, double>, Extents> extentsByColumn; ///< And by scale.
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

} // namespace mote::runtime
