#include "runtime/cpu/Scatters.h"

#include "runtime/base/Simd.h"
#include "runtime/grids/DenseGrid.h"

#include <numeric>

namespace mote::runtime {
namespace {

constexpr int kRunBits = 4, kRunTargets = 1 << kRunBits, kPageBits = 6, kPageTargets = 1 << kPageBits;
static_assert(kRunTargets == abi::kChunkLanes);
constexpr int64_t kMaxStripes = 256, kStripesPerThread = 4;
/// A stripe's sums should fit the second-level cache, if the loop has enough elements to fill them.
constexpr int64_t kStripeEntries = 32768, kElementsPerStripe = 4096;
/// So few runs for one target lose nothing to speak of when they are added to its field one by one.
constexpr size_t kMostDirectParcels = 128, kParcelsAhead = 2;
/// A sparse grid's targets have no known range, so its stripes are narrow and repeat.
constexpr int kSparseStripeBits = 12;
/// A queue gets a run for this many entries at most, and a few more to start with.
constexpr int64_t kEntriesPerRun = 4, kFirstRuns = 48;
/// Up to one for this many, runs that get nothing cost less than finding those that do.
constexpr int64_t kEntriesPerRunInRange = 7;
/// With no more terms than this per target, on average, a queue is summed in its own type, as a tile is.
constexpr int64_t kMostNarrowTerms = 8;
constexpr size_t kWordsPerLine = kCacheLineBytes / sizeof(uint64_t);
constexpr int64_t kMaxRuns = abi::ScatterQueue::kCapacity / kEntriesPerRun + kFirstRuns + 1;
/// Runs are found through a hash table. It forgets none, so their numbers do not matter.
constexpr int kTableBits = 10;
static_assert(kMaxRuns < 1 << kTableBits);

/// Neighbouring runs fill neighbouring places, so a search jumps.
constexpr size_t kProbeStep = 397;

struct RunTable {
  struct Entry {
    int64_t run;
    std::byte *sums;
  };
  static size_t placeOf(int64_t run) { return (run + (run >> kTableBits) * 157) & ((1 << kTableBits) - 1); }

  std::array<Entry, 1 << kTableBits> entries;
  std::array<int64_t, kMaxRuns> runs;
  std::array<Entry *, kMaxRuns> entryOfRun;
  std::array<uint32_t, abi::ScatterQueue::kCapacity> nodes;
  alignas(kCacheLineBytes) std::array<std::byte, kMaxRuns * kRunTargets * abi::kScatterColumns * 8> sums;
};

struct RunRange {
  int64_t first, count;
  bool hasIdleLanes;
};

[[gnu::always_inline]] inline RunRange rangeOf(const abi::ScatterQueue &queue) {
  int64_t least = INT64_MAX, greatest = INT64_MIN, idle = 0;
  for (const int64_t target : std::span(queue.targets).first(queue.count)) {
    least = std::min(least, target == abi::ScatterQueue::kNoTarget ? INT64_MAX : target);
    greatest = std::max(greatest, target);
    idle += target == abi::ScatterQueue::kNoTarget;
  }
  return {least >> kRunBits, std::max<int64_t>((greatest >> kRunBits) - (least >> kRunBits) + 1, 0),
          idle > 0};
}

using Places = std::array<uint16_t, abi::ScatterQueue::kCapacity>;

/// A stable counting sort by the bits from `shift` on. `starts` has one more entry than there are stripes.
void placeByStripe(std::span<const int64_t> keys, int shift, std::span<uint16_t> starts, Places &places) {
  const size_t stripes = starts.size() - 1;
  std::array<uint32_t, kMaxStripes> counts;
  std::fill_n(counts.begin(), stripes, 0);
  for (size_t number = 0; number < keys.size(); ++number)
    places[number] = uint16_t(counts[keys[number] >> shift & (stripes - 1)]++);
  starts.front() = 0;
  std::partial_sum(counts.begin(), counts.begin() + stripes, starts.begin() + 1);
  for (size_t number = 0; number < keys.size(); ++number)
    places[number] += starts[keys[number] >> shift & (stripes - 1)];
}

template <int Step, int First, int... Number, class Values>
[[gnu::always_inline]] inline auto takeEvery(const Values &values) {
  return __builtin_shufflevector(values, values, (First + Step * Number)...);
}

/// As `combine`, for vectors.
template <class T, int Width>
[[gnu::always_inline]] inline Vector<T, Width> combineLanes(abi::Combiner combiner, Vector<T, Width> old,
                                                            Vector<T, Width> value) {
  if (combiner == abi::Combiner::Add) {
    if constexpr (std::is_integral_v<T>) {
      using Wrapping = Vector<std::make_unsigned_t<T>, Width>;
      return Vector<T, Width>(Wrapping(old) + Wrapping(value));
    } else {
      return old + value;
    }
  }
  if constexpr (std::is_integral_v<T>)
    if (combiner == abi::Combiner::Or || combiner == abi::Combiner::And)
      return combiner == abi::Combiner::Or ? old | value : old & value;
  if (combiner == abi::Combiner::Store)
    return value;
  // NOLINTNEXTLINE(misc-redundant-expression): it finds NaN
  return ((combiner == abi::Combiner::Min ? value < old : value > old) | (value != value)) ? value : old;
}

} // namespace

/// Its runs follow it, and then its items, both by stripe.
struct alignas(uint64_t) Scatters::Parcel {
  /// Where each stripe's runs start, and one more; then the same for items.
  uint16_t *starts() const { return reinterpret_cast<uint16_t *>(const_cast<Parcel *>(this) + 1); }
  static size_t headerWords(int stripes) {
    return sizeof(Parcel) / sizeof(uint64_t) + size_t(ceilDiv(2 * (stripes + 1), 4));
  }
  const std::byte *entries(int stripes) const {
    return reinterpret_cast<const std::byte *>(this) + headerWords(stripes) * sizeof(uint64_t);
  }

  int32_t route, words;
  /// Only for the rank that made it.
  int64_t firstRun, runCount;
};

template <class T, int Columns>
struct Scatters::Steps {
  using Sum = std::conditional_t<std::is_same_v<T, float>, double, T>;
  static constexpr int kWidth = std::bit_ceil(unsigned{Columns});
  template <class Partial>
  using Node = Vector<Partial, kWidth>;

  struct alignas(uint64_t) Run {
    int64_t firstTarget;
    std::array<std::array<T, kRunTargets>, Columns> values;
  };
  struct alignas(uint64_t) Item {
    int64_t target;
    std::array<T, Columns> values;
  };

  static T valueAt(const abi::ScatterQueue &queue, int column, int64_t entry) {
    return load<T>(&queue.values[column][entry * sizeof(T)]);
  }

  template <class Partial>
  [[gnu::always_inline]] static void addEntry(const abi::ScatterQueue &queue, int64_t entry,
                                              abi::Combiner combiner, Node<Partial> &sums) {
    Node<T> values{};
    for (int column = 0; column < Columns; ++column)
      values[column] = valueAt(queue, column, entry);
    sums = combineLanes<Partial, kWidth>(combiner, sums, __builtin_convertvector(values, Node<Partial>));
  }

  /// Needs no table, since it takes every run in the range.
  template <class Partial>
  [[gnu::always_inline]] static void sumRange(const abi::ScatterQueue &queue, abi::Combiner combiner,
                                              RunTable &table, RunRange range) {
    std::iota(table.runs.begin(), table.runs.begin() + range.count, range.first);
    auto *const sums = reinterpret_cast<Node<Partial> *>(table.sums.data());
    // Idle lanes add to one more node.
    const uint64_t nodes = range.count * kRunTargets, first = uint64_t(range.first) << kRunBits;
    std::fill_n(sums, nodes + 1, Node<Partial>(identityOf<Partial>(combiner)));
    const int64_t count = queue.count;
    for (int64_t entry = 0; entry < count; ++entry)
      table.nodes[entry] =
          uint32_t(std::min(uint64_t(queue.targets[entry]) - first, nodes) * sizeof(Node<Partial>));
#pragma unroll 4
    for (int64_t entry = 0; entry < count; ++entry)
      addEntry<Partial>(queue, entry, combiner,
                        *reinterpret_cast<Node<Partial> *>(&table.sums[table.nodes[entry]]));
  }

  /// Closes the gaps that idle lanes have left.
  [[gnu::always_inline]] static void compact(abi::ScatterQueue &queue) {
    const int64_t count = queue.count;
    int64_t kept = 0;
    for (int64_t entry = 0; entry < count; ++entry) {
      const int64_t target = queue.targets[kept] = queue.targets[entry];
      for (int column = 0; column < Columns; ++column)
        store(&queue.values[column][kept * sizeof(T)], valueAt(queue, column, entry));
      kept += target != abi::ScatterQueue::kNoTarget;
    }
    queue.count = kept;
  }

  /// Gives how many entries it took before they proved too far apart, and counts their runs.
  [[gnu::always_inline]] static int64_t sumRuns(const abi::ScatterQueue &queue, abi::Combiner combiner,
                                                RunTable &table, int64_t &runs) {
    const int64_t count = queue.count;
    int64_t entry = 0;
    for (; entry < count; ++entry) {
      const int64_t target = queue.targets[entry], run = target >> kRunBits;
      size_t place = RunTable::placeOf(run);
      while (table.entries[place].run != run && table.entries[place].sums) [[unlikely]]
        place = (place + kProbeStep) % table.entries.size();
      RunTable::Entry &known = table.entries[place];
      if (!known.sums) [[unlikely]] {
        if (runs >= kFirstRuns + entry / kEntriesPerRun)
          break;
        known = {run, &table.sums[runs * kRunTargets * sizeof(Node<Sum>)]};
        table.entryOfRun[runs] = &known;
        table.runs[runs++] = run;
        std::fill_n(reinterpret_cast<Node<Sum> *>(known.sums), kRunTargets,
                    Node<Sum>(identityOf<Sum>(combiner)));
      }
      addEntry<Sum>(queue, entry, combiner,
                    reinterpret_cast<Node<Sum> *>(known.sums)[target & (kRunTargets - 1)]);
    }
    for (RunTable::Entry *used : std::span(table.entryOfRun).first(runs))
      used->sums = nullptr;
    return entry;
  }

  template <class Partial, int... Target>
  [[gnu::always_inline]] static void roundRun(const RunTable &table, int64_t number, Run &run,
                                              std::integer_sequence<int, Target...>) {
    using Nodes = Vector<Partial, kRunTargets * kWidth>;
    const auto all = __builtin_convertvector(load<Nodes>(&table.sums[number * sizeof(Nodes)]),
                                             Vector<T, kRunTargets * kWidth>);
    const auto take = [&]<int... Column>(std::integer_sequence<int, Column...>) {
      (store(&run.values[Column], takeEvery<kWidth, Column, Target...>(all)), ...);
    };
    run.firstTarget = table.runs[number] << kRunBits;
    take(std::make_integer_sequence<int, Columns>());
  }

  /// Makes a parcel of the table's runs, and of the queue's entries from `taken` on.
  template <class Partial>
  [[gnu::always_inline]] static void post(const Route &route, const abi::ScatterQueue &queue, RunRange range,
                                          int64_t taken, int64_t runCount, Outbox &outbox) {
    const auto &table = *reinterpret_cast<RunTable *>(outbox.scratch.data());
    const size_t header = Parcel::headerWords(route.stripes);
    const size_t words =
        header + (runCount * sizeof(Run) + (queue.count - taken) * sizeof(Item)) / sizeof(uint64_t);
    uint64_t *first = outbox.parcels.extend(words);
    uint16_t *starts = (new (first) Parcel{route.number, int32_t(words), range.first, range.count})->starts();
    auto *runs = reinterpret_cast<Run *>(first + header);
    auto *items = reinterpret_cast<Item *>(runs + runCount);
    Places places;

    placeByStripe(std::span(table.runs).first(runCount), route.stripeBits - kRunBits,
                  {starts, size_t(route.stripes + 1)}, places);
    for (int64_t number = 0; number < runCount; ++number)
      roundRun<Partial>(table, number, runs[places[number]], std::make_integer_sequence<int, kRunTargets>());

    const std::span<const int64_t> targets = std::span(queue.targets).subspan(taken, queue.count - taken);
    for (size_t word = words - targets.size() * sizeof(Item) / sizeof(uint64_t); word < words;
         word += kWordsPerLine)
      __builtin_prefetch(first + word, /*rw=*/1);
    placeByStripe(targets, route.stripeBits, {starts + route.stripes + 1, size_t(route.stripes + 1)}, places);
    for (size_t number = 0; number < targets.size(); ++number) {
      Item &item = items[places[number]];
      item.target = targets[number];
      for (int column = 0; column < Columns; ++column)
        item.values[column] = valueAt(queue, column, taken + int64_t(number));
    }
  }

  [[gnu::always_inline]] static void packWith(abi::Combiner combiner, const Route &route,
                                              abi::ScatterQueue &queue, Outbox &outbox) {
    auto &table = *reinterpret_cast<RunTable *>(outbox.scratch.data());
    const RunRange range = rangeOf(queue);
    if (range.count == 0)
      return;
    // A store has no identity to fill the rest of a run with.
    const bool makesRuns = combiner != abi::Combiner::Store;
    if (makesRuns && route.hasSteadyTargets && range.count <= 1 + queue.count / kEntriesPerRunInRange) {
      if (range.count * kRunTargets * kMostNarrowTerms >= queue.count) {
        sumRange<T>(queue, combiner, table, range);
        return post<T>(route, queue, range, queue.count, range.count, outbox);
      }
      sumRange<Sum>(queue, combiner, table, range);
      return post<Sum>(route, queue, range, queue.count, range.count, outbox);
    }
    if (range.hasIdleLanes)
      compact(queue);
    int64_t runs = 0;
    const int64_t taken = makesRuns ? sumRuns(queue, combiner, table, runs) : 0;
    post<Sum>(route, queue, range, taken, runs, outbox);
  }

  static Sums::Page &findPage(const Route &route, Sums &sums, int64_t first, uint32_t &recent) {
    const auto [found, isNew] = sums.pageAt.try_emplace({first, route.number}, sums.pages.size());
    if (isNew) {
      sums.pages.push_back({first, route.number, 0, sums.words.size()});
      auto *added = reinterpret_cast<Sum *>(sums.words.extend(sizeof(Sum) * Columns * kPageTargets / 8));
      std::fill_n(added, Columns * kPageTargets, identityOf<Sum>(route.combiner));
    }
    recent = uint32_t(found->second);
    return sums.pages[found->second];
  }

  /// Marks some targets from `target` on as used, and gives its first sum. A page has them column by column.
  [[gnu::always_inline]] static Sum *sumsAt(const Route &route, Sums &sums, int64_t target, uint64_t used) {
    const int64_t first = target & -kPageTargets, inPage = target - first;
    uint32_t &recent = sums.recent[((first >> kPageBits) + int64_t{route.number} * 37) % sums.recent.size()];
    const bool isKnown = recent < sums.pages.size() && sums.pages[recent].firstTarget == first &&
                         sums.pages[recent].route == route.number;
    Sums::Page &page = isKnown ? sums.pages[recent] : findPage(route, sums, first, recent);
    page.used |= used << inPage;
    return reinterpret_cast<Sum *>(sums.words.data() + page.firstWord) + inPage;
  }

  [[gnu::always_inline]] static uint32_t usedIn(const Route &route, const Run &run) {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    uint32_t used = 0;
    for (const auto &values : run.values)
      used |= maskOf(load<Lanes<Bits>>(&values) != Bits(toBits(identityOf<T>(route.combiner))));
    return used;
  }

  /// `values` has a column every `stride` entries.
  template <class Value>
  [[gnu::always_inline]] static void deliverRun(const Route &route, int64_t firstTarget, uint32_t used,
                                                const Value *values, int stride) {
    const ColumnView view = route.column;
    // A sparse grid's run may reach into memory that is not its column's.
    const bool takesAll = view.laneBytes == sizeof(T) &&
                          (used == UINT16_MAX || (route.combiner != abi::Combiner::Store && !route.isSparse));
    std::byte *run = view.first + (firstTarget >> kRunBits) * view.chunkBytes;
    for (int column = 0; used && column < Columns; ++column, run += route.columnBytes, values += stride) {
      if (takesAll) {
        const auto old = __builtin_convertvector(load<Lanes<T>>(run), Lanes<Value>);
        store(run, __builtin_convertvector(
                       combineLanes<Value, kRunTargets>(route.combiner, old, load<Lanes<Value>>(values)),
                       Lanes<T>));
        continue;
      }
      forEachBit(used, [&](int lane) {
        std::byte *entry = run + lane * view.laneBytes;
        store(entry, T(combine<Value>(route.combiner, load<T>(entry), values[lane])));
      });
    }
  }

  [[gnu::always_inline]] static void addInline(const Route &route, const Parcel &parcel, int stripe,
                                               Sums &sums, bool isDirect) {
    const uint16_t *runStarts = parcel.starts(), *itemStarts = runStarts + route.stripes + 1;
    const auto *runs = reinterpret_cast<const Run *>(parcel.entries(route.stripes));
    const auto *items = reinterpret_cast<const Item *>(runs + runStarts[route.stripes]);
    for (const Run &run : std::span(runs + runStarts[stripe], runs + runStarts[stripe + 1])) {
      const uint32_t used = usedIn(route, run);
      if (isDirect) {
        deliverRun(route, run.firstTarget, used, run.values[0].data(), kRunTargets);
        if (route.tracksCells())
          sums.touched.push_back({run.firstTarget, route.number, used});
        continue;
      }
      Sum *sum = sumsAt(route, sums, run.firstTarget, used);
      for (int column = 0; column < Columns; ++column, sum += kPageTargets) {
        const auto values = __builtin_convertvector(load<Lanes<T>>(&run.values[column]), Lanes<Sum>);
        store(sum, combineLanes<Sum, kRunTargets>(route.combiner, load<Lanes<Sum>>(sum), values));
      }
    }
    const abi::Combiner combiner = route.combiner;
    for (const Item &item : std::span(items + itemStarts[stripe], items + itemStarts[stripe + 1])) {
      Sum *sum = sumsAt(route, sums, item.target, 1);
      for (int column = 0; column < Columns; ++column, sum += kPageTargets)
        *sum = combine<Sum>(combiner, *sum, item.values[column]);
    }
  }

  [[gnu::always_inline]] static void addAtOnce(abi::Combiner combiner, const Route &route,
                                               const abi::ScatterQueue &queue) {
    const ColumnView view = route.column;
    const int64_t count = queue.count, columnBytes = route.columnBytes;
    for (int64_t entry = 0; entry < count; ++entry) {
      const int64_t target = queue.targets[entry];
      if (target == abi::ScatterQueue::kNoTarget)
        continue;
      std::byte *at =
          view.first + (target >> kRunBits) * view.chunkBytes + (target & (kRunTargets - 1)) * view.laneBytes;
      for (int column = 0; column < Columns; ++column, at += columnBytes)
        store(at, combine<T>(combiner, load<T>(at), valueAt(queue, column, entry)));
    }
  }

  static void connect(Route &route) {
    route.addAtOnce = [](const Route &route, const abi::ScatterQueue &queue) {
      if (route.combiner == abi::Combiner::Add)
        addAtOnce(abi::Combiner::Add, route, queue);
      else
        addAtOnce(route.combiner, route, queue);
    };
    route.runBytes = sizeof(Run);
    route.itemBytes = sizeof(Item);
    route.pack = [](const Route &route, abi::ScatterQueue &queue, Outbox &outbox) {
      if (route.combiner == abi::Combiner::Add)
        withWidestVectors([&] { packWith(abi::Combiner::Add, route, queue, outbox); });
      else
        withWidestVectors([&] { packWith(route.combiner, route, queue, outbox); });
    };
    route.add = [](const Route &route, const Parcel &parcel, int stripe, Sums &sums, bool isDirect) {
      withWidestVectors([&] { addInline(route, parcel, stripe, sums, isDirect); });
    };
    route.deliver = [](const Route &route, int64_t firstTarget, uint64_t used, const uint64_t *sums) {
      withWidestVectors([&] {
        for (int first = 0; first < kPageTargets; first += kRunTargets)
          deliverRun(route, firstTarget + first, uint16_t(used >> first),
                     reinterpret_cast<const Sum *>(sums) + first, kPageTargets);
      });
    };
  }
};

abi::ScatterQueue *Scatters::Outbox::makeQueues(size_t count) {
  const Purpose purpose{"queueing scatters", {}};
  queues.grow(count * sizeof(abi::ScatterQueue), purpose);
  scratch.grow(count ? sizeof(RunTable) : 0, purpose);
  return reinterpret_cast<abi::ScatterQueue *>(queues.data());
}

bool Scatters::Route::tracksCells() const { return denseGrid && denseGrid->knowsTouched(); }

Scatters::Scatters(World &world) : world(world), sumsOfThread(world.team.size()) {}

/// How many targets an owner has, or 0 for a sparse grid.
int64_t Scatters::targetsOf(abi::OwnerId owner) const {
  if (owner.isSet())
    return world.setViews[owner.number].capacity;
  const abi::Grid &grid = world.description.grids[owner.number];
  return grid.isSparse() ? 0 : grid.planeCells;
}

Scatters::Route Scatters::routeOf(const abi::Scatter &scatter) const {
  const abi::Scalar type = world.description.view(scatter.owner).record->columns[scatter.column].type;
  const int size = abi::sizeOf(type), number = scatter.owner.number;
  Route route{.combiner = scatter.combiner, .number = int(routes.size()), .stripes = stripes};
  if (scatter.owner.isGrid()) {
    Grid &grid = *world.grids[number];
    const abi::GridView &view = world.gridViews[number];
    route.denseGrid = grid.asDense();
    route.isSparse = !route.denseGrid;
    route.hasSteadyTargets = route.denseGrid;
    route.column = {grid.address({route.isSparse ? view.zeroBlock : view.data, 0}, scatter.column),
                    int64_t{kRunTargets} * size, size, size};
    route.columnBytes = grid.description().planeCells * size;
  } else {
    const ChunkPool &storage = world.sets[number]->storage();
    route.hasSteadyTargets = !world.sets[number]->isBinned();
    route.column = storage.column(scatter.column);
    route.columnBytes = storage.column(scatter.column + (scatter.columnCount > 1)).first - route.column.first;
  }
  route.stripeBits =
      route.isSparse
          ? kSparseStripeBits
          : std::max<int>(kPageBits, std::bit_width(uint64_t(targetsOf(scatter.owner) / stripes)) - 1);
  withType(type, [&]<class T>(T) {
    static_assert(abi::kScatterColumns == 4);
    std::array{Steps<T, 1>::connect, Steps<T, 2>::connect, Steps<T, 3>::connect, Steps<T, 4>::connect}.at(
        scatter.columnCount - 1)(route);
  });
  return route;
}

void Scatters::begin(const LoopCall &call, int64_t elements, bool shared) {
  const abi::Loop &loop = call.loop;
  isShared = shared;
  mayBeDirect = true;
  waiting.clear();
  int64_t wanted = shared ? kStripesPerThread * world.team.plannedSize() : 1;
  for (const abi::Scatter &scatter : loop.scatters)
    wanted = std::max(wanted, std::min(targetsOf(scatter.owner) * scatter.columnCount / kStripeEntries,
                                       elements / kElementsPerStripe));
  stripes = int(std::bit_ceil(uint64_t(std::min(wanted, kMaxStripes))));
  if (!loop.scatters.empty() && std::cmp_less(sumsOfStripe.size(), stripes))
    sumsOfStripe.resize(stripes);
  routes.clear();
  targets.clear();
  for (const abi::Scatter &scatter : loop.scatters) {
    routes.push_back(routeOf(scatter));
    targets.push_back(routes.back().tracksCells() ? 0 : targetsOf(scatter.owner));
  }
  // A rank cannot add to what is not its own.
  verdict = world.ranks.isAlone() ? collisions.begin(call, elements, targets) : Collisions::Verdict::Unknown;
}

void Scatters::drain(Outbox &outbox, int scatter) {
  abi::ScatterQueue &queue = reinterpret_cast<abi::ScatterQueue *>(outbox.queues.data())[scatter];
  if (verdict == Collisions::Verdict::Watched)
    collisions.note(scatter, queue);
  if (verdict == Collisions::Verdict::Apart)
    routes[scatter].addAtOnce(routes[scatter], queue);
  else if (queue.count > 0)
    routes[scatter].pack(routes[scatter], queue, outbox);
  queue.count = 0;
}

void Scatters::drainAll(Outbox &outbox) {
  for (const Route &route : routes)
    drain(outbox, route.number);
}

void Scatters::deliver(Sums &sums) const {
  for (const Sums::Page &page : sums.pages) {
    const Route &route = routes[page.route];
    route.deliver(route, page.firstTarget, page.used, sums.words.data() + page.firstWord);
    if (route.tracksCells())
      sums.touched.push_back(page);
  }
  sums.pages.clear();
  sums.words.clear();
  sums.pageAt.clear();
}

/// A stripe's part of a parcel is too short for the processor to see it coming.
void Scatters::prefetch(const Parcel &parcel, int stripe) const {
  constexpr int64_t kMostBytes = 2048;
  const Route &route = routes[parcel.route];
  const uint16_t *starts = parcel.starts();
  const std::byte *first = parcel.entries(stripes);
  for (const int64_t bytes : {route.runBytes, route.itemBytes}) {
    const int64_t end = std::min(starts[stripe + 1] * bytes, starts[stripe] * bytes + kMostBytes);
    for (int64_t byte = starts[stripe] * bytes; byte < end; byte += kCacheLineBytes)
      __builtin_prefetch(first + byte);
    first += starts[stripes] * bytes;
    starts += stripes + 1;
  }
}

void Scatters::forEachParcel(Parcels task, FunctionRef<void(const Contents &)> visit) const {
  for (size_t word = 0; word < task.size();) {
    const auto &parcel = reinterpret_cast<const Parcel &>(task[word]);
    const Route &route = routes[parcel.route];
    const std::span runs(parcel.entries(stripes), parcel.starts()[stripes] * route.runBytes);
    const std::span items(std::to_address(runs.end()), parcel.starts()[2 * stripes + 1] * route.itemBytes);
    visit({parcel.route,
           {runs, items},
           entryBytesOf(parcel.route),
           task.subspan(word, parcel.words),
           parcel.firstRun * kRunTargets,
           (parcel.firstRun + parcel.runCount) * kRunTargets - 1});
    word += parcel.words;
  }
}

void Scatters::repost(int scatter, std::array<std::span<const std::byte>, 2> entries,
                      Buffer<uint64_t> &into) const {
  const Route &route = routes[scatter];
  const size_t header = Parcel::headerWords(stripes),
               words = header + (entries[0].size() + entries[1].size()) / sizeof(uint64_t);
  uint64_t *first = into.extend(words);
  uint16_t *starts = (new (first) Parcel{scatter, int32_t(words)})->starts();
  auto *target = reinterpret_cast<std::byte *>(first + header);
  for (const auto [bytes, size] :
       {std::pair(entries[0], route.runBytes), std::pair(entries[1], route.itemBytes)}) {
    const size_t count = bytes.size() / size;
    std::array<int64_t, abi::ScatterQueue::kCapacity> keys;
    for (size_t number = 0; number < count; ++number)
      keys[number] = load<int64_t>(&bytes[number * size]);
    Places places;
    placeByStripe(std::span(keys).first(count), route.stripeBits, {starts, size_t(stripes + 1)}, places);
    for (size_t number = 0; number < count; ++number)
      std::memcpy(target + places[number] * size, &bytes[number * size], size);
    starts += stripes + 1;
    target += bytes.size();
  }
}

bool Scatters::goDirectly(size_t parcels, bool haveItems) {
  return parcels <= kMostDirectParcels && !haveItems;
}

void Scatters::apply(std::span<const Parcels> tasks, bool isLast) {
  if (verdict == Collisions::Verdict::Apart)
    return;
  if (verdict == Collisions::Verdict::Watched && isLast)
    collisions.conclude();
  parcels.clear();
  const auto list = [&](Parcels some) {
    for (size_t word = 0; word < some.size(); word += parcels.back()->words)
      parcels.push_back(reinterpret_cast<const Parcel *>(&some[word]));
  };
  list(waiting);
  std::ranges::for_each(tasks, list);
  const auto hasItems = [&](const Parcel *parcel) { return parcel->starts()[2 * stripes + 1] > 0; };
  const bool isDirect = mayBeDirect =
      mayBeDirect && goDirectly(parcels.size(), std::ranges::any_of(parcels, hasItems));
  if (isDirect && !isLast) {
    std::vector<int64_t> starts{0};
    for (const Parcels task : tasks)
      starts.push_back(starts.back() + std::ssize(task));
    uint64_t *const kept = waiting.extend(starts.back());
    return world.team.forEach(
        std::ssize(tasks), isShared,
        [&](int, int64_t task) { std::ranges::copy(tasks[task], kept + starts[task]); }, starts);
  }

  world.team.forEach(stripes, isShared, [&](int thread, int64_t stripe) {
    // Sums that end with this wave can take memory that is still in the cache.
    Sums &kept = sumsOfStripe[stripe];
    Sums &sums = isLast && kept.pages.empty() ? sumsOfThread[thread] : kept;
    for (size_t number = 0; number < parcels.size(); ++number) {
      if (number + kParcelsAhead < parcels.size())
        prefetch(*parcels[number + kParcelsAhead], int(stripe));
      const Route &route = routes[parcels[number]->route];
      route.add(route, *parcels[number], int(stripe), sums, isDirect);
    }
    if (isLast && !isDirect)
      deliver(sums);
  });

  waiting.clear();
  // A grid stops keeping track once a good part of it has been touched.
  for (const std::span<Sums> some : {std::span(sumsOfStripe).first(stripes), std::span(sumsOfThread)})
    for (Sums &sums : some) {
      for (const Sums::Page &page : sums.touched)
        if (const Route &route = routes[page.route]; route.tracksCells())
          forEachBit(page.used, [&](int cell) { route.denseGrid->touchCell(page.firstTarget + cell); });
      sums.touched.clear();
    }
}

} // namespace mote::runtime
