#include "runtime/cpu/Scatters.h"

#include "runtime/grids/DenseGrid.h"
#include "runtime/grids/SparseGrid.h"

namespace mote::runtime {
namespace {

/// Wide enough that most batches of a mesh lie in one stripe, and narrow enough that a wave has several.
constexpr int kStripeBits = 9, kStripes = 64;
constexpr uint64_t kAllStripes = ~uint64_t{0};

uint64_t stripeOf(int64_t target) { return uint64_t{1} << (target >> kStripeBits & (kStripes - 1)); }

struct Header {
  int32_t route, count;
  uint64_t stripes;
};
constexpr size_t kHeaderWords = sizeof(Header) / sizeof(uint64_t);

template <class T, int Columns>
struct alignas(uint64_t) Item {
  int64_t target;
  std::array<T, Columns> values;
};

template <class T, int Columns>
void packItems(uint64_t *items, uint32_t mask, const int64_t *targets, const abi::Row *values) {
  auto *item = reinterpret_cast<Item<T, Columns> *>(items);
  forEachBit(mask, [&](int lane) {
    item->target = targets[lane];
    for (int column = 0; column < Columns; ++column)
      item->values[column] = getLane<T>(values[column], lane);
    ++item;
  });
}

} // namespace

template <class T, int Columns>
void Scatters::applyItems(const Route &route, Share &share, const uint64_t *items, int count,
                          uint64_t stripes) {
  const auto forEachItem = [&](auto visit) {
    for (const Item<T, Columns> &item : std::span(reinterpret_cast<const Item<T, Columns> *>(items), count))
      if (stripes == kAllStripes || stripes & stripeOf(item.target))
        visit(item);
  };
  if (const abi::Combiner combiner = route.scatter.combiner;
      !std::is_same_v<T, float> || combiner != abi::Combiner::Add)
    return forEachItem([&](const Item<T, Columns> &item) {
      for (int column = 0; column < Columns; ++column) {
        std::byte *entry = route.address(item.target, column);
        store(entry, combine(combiner, load<T>(entry), item.values[column]));
      }
    });
  std::unique_ptr<WideSums> &made = share.sums[route.number];
  if (!made)
    made = std::make_unique<WideSums>(Columns);
  forEachItem([&wide = *made](const Item<T, Columns> &item) {
    double *sums = wide.of<Columns>(item.target);
    for (int column = 0; column < Columns; ++column)
      sums[column] += double(item.values[column]);
  });
}

Scatters::Scatters(World &world) : world(world), shares(std::min(world.team.size(), kStripes)) {
  for (const abi::Scatter &scatter : world.description.scatters) {
    const auto known = std::ranges::find(routes, scatter, &Route::scatter);
    routeOfScatter.push_back(int(known - routes.begin()));
    if (known != routes.end())
      continue;
    const abi::Scalar type = world.description.view(scatter.owner).record->columns[scatter.column].type;
    Route &route = routes.emplace_back(
        Route{.scatter = scatter,
              .number = routeOfScatter.back(),
              .size = abi::sizeOf(type),
              .grid = scatter.owner.isGrid() ? world.grids[scatter.owner.number].get() : nullptr});
    route.itemWords = 1 + int(ceilDiv(int64_t{scatter.columnCount} * route.size, sizeof(uint64_t)));
    withType(type, [&]<class T>(T) {
      static_assert(abi::Scatter::kMaxColumns == 4);
      route.pack = std::array{packItems<T, 1>, packItems<T, 2>, packItems<T, 3>, packItems<T, 4>}.at(
          scatter.columnCount - 1);
      route.apply = std::array{applyItems<T, 1>, applyItems<T, 2>, applyItems<T, 3>, applyItems<T, 4>}.at(
          scatter.columnCount - 1);
    });
  }
  for (Share &share : shares)
    share.sums.resize(routes.size());
}

void Scatters::locate(Route &route) const {
  const int number = route.scatter.owner.number, column = route.scatter.column;
  if (route.grid) {
    const abi::GridView &view = world.gridViews[number];
    route.first = route.grid->address({route.grid->asDense() ? view.data : view.zeroBlock, 0}, column);
    route.laneBytes = route.size;
    route.chunkBytes = int64_t{abi::kChunkLanes} * route.size;
    route.columnBytes = route.grid->description().planeCells * route.size;
    return;
  }
  const ChunkPool &storage = world.sets[number]->storage();
  const ColumnView &view = storage.column(column);
  route.first = view.first;
  route.laneBytes = view.laneBytes;
  route.chunkBytes = view.chunkBytes;
  route.columnBytes = storage.column(column + (route.scatter.columnCount > 1)).first - view.first;
}

void Scatters::begin(const abi::Loop &loop, bool shared) {
  routesInUse.clear();
  for (Route &route : routes)
    if (std::ranges::any_of(loop.accesses, [&](const abi::Access &access) {
          return access.owner == route.scatter.owner && access.writesColumns();
        }))
      locate(*routesInUse.emplace_back(&route));
  sharesInUse = shared ? int(shares.size()) : 1;
  for (Share &share : shares)
    share.stripes = 0;
  for (int stripe = 0; stripe < kStripes; ++stripe)
    shares[stripe % sharesInUse].stripes |= uint64_t{1} << stripe;
}

void Scatters::enqueue(Queue &queue, int32_t scatter, uint32_t mask, const abi::Row *rows) const {
  const Route &route = routes[routeOfScatter[scatter]];
  std::array<int64_t, abi::kChunkLanes> targets;
  uint64_t stripes = 0;
  const auto findTargets = [&](auto find) {
    forEachBit(mask, [&](int lane) { stripes |= stripeOf(targets[lane] = find(lane)); });
  };
  SparseGrid *sparse = route.grid ? route.grid->asSparse() : nullptr;
  if (sparse)
    findTargets([&](int lane) -> int64_t {
      const Index index = indexInLane<int32_t>(rows, sparse->rank(), lane);
      if (sparse->bounds().contains(index))
        return (sparse->address(sparse->activate(index), route.scatter.column) - route.first) / route.size;
      mask &= ~(1U << lane);
      return 0;
    });
  else if (route.grid)
    findTargets([&](int lane) { return getLane<int64_t>(*rows, lane); });
  else
    findTargets([&](int lane) { return getLane<int32_t>(*rows, lane); });
  if (!mask)
    return;
  const int count = std::popcount(mask);
  uint64_t *words = queue.extend(kHeaderWords + size_t(count) * route.itemWords);
  store(words, Header{route.number, count, stripes});
  route.pack(words + kHeaderWords, mask, targets.data(), rows + (sparse ? sparse->rank() : 1));
}

template <class Visit>
void Scatters::forEachBatch(std::span<const Batches> tasks, Visit visit) const {
  for (const Batches batches : tasks)
    for (size_t word = 0; word < batches.size();) {
      const auto header = load<Header>(&batches[word]);
      visit(routes[header.route], header, &batches[word + kHeaderWords]);
      word += kHeaderWords + size_t(header.count) * routes[header.route].itemWords;
    }
}

void Scatters::apply(std::span<const Batches> tasks) {
  // A grid stops keeping track once a good part of it has been touched.
  const auto tracksCells = [](const Route *route) {
    return route->grid && route->grid->asDense() && route->grid->asDense()->knowsTouched();
  };
  if (std::ranges::any_of(routesInUse, tracksCells))
    forEachBatch(tasks, [&](const Route &route, Header header, const uint64_t *items) {
      for (int item = 0; item < header.count && tracksCells(&route); ++item, items += route.itemWords)
        route.grid->asDense()->touchCell(load<int64_t>(items));
    });
  world.team.forEach(sharesInUse, sharesInUse > 1, [&](int, int64_t number) {
    Share &share = shares[number];
    forEachBatch(tasks, [&](const Route &route, Header header, const uint64_t *items) {
      if (header.stripes & share.stripes)
        route.apply(route, share, items, header.count,
                    header.stripes & ~share.stripes ? share.stripes : kAllStripes);
    });
  });
}

void Scatters::finish() {
  world.team.forEach(sharesInUse, sharesInUse > 1, [&](int, int64_t number) {
    for (const Route *route : routesInUse)
      if (const std::unique_ptr<WideSums> &wide = shares[number].sums[route->number])
        wide->finish([&, route = *route](int64_t target, const double *sums) {
          std::byte *entry = route.address(target, 0);
          for (int column = 0; column < route.scatter.columnCount; ++column, entry += route.columnBytes)
            store(entry, float(load<float>(entry) + sums[column]));
        });
  });
}

} // namespace mote::runtime
