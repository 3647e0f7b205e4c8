#include "runtime/ranks/gpu/Neighbourhood.h"

#include <cmath>

namespace mote::runtime::gpu {

static const Purpose kPurpose{"the search across ranks", {}};

Neighbourhood::Neighbourhood(DeviceWorld &world, SplitSet &set, const abi::Search &search)
    : world(world), set(set), rank(search.rank), positionColumn(search.positionColumn),
      ofQueries(world.device) {}

void Neighbourhood::setPeriod(const double *lengths) {
  if (!std::equal(lengths, lengths + rank, period.begin()))
    partition = nullptr;
  std::copy_n(lengths, rank, period.begin());
}

static int64_t cellsIn(double period, double side) {
  return int64_t(std::clamp(period / side, 1.0, double(kLargestIndex)));
}

PlacePoints Neighbourhood::placing(int64_t count) {
  PlacePoints job{.count = count,
                  .rank = rank,
                  .positionColumn = positionColumn,
                  .keys = keys.reserve<int32_t>(world.device, ByteCount(count) * rank, kPurpose),
                  .radius = radius.reserve<uint64_t>(world.device, 1, kPurpose)};
  for (int axis = 0; axis < rank && side > 0; ++axis)
    job.cuts[axis] = {1 / side, period[axis], double(cellsIn(period[axis], side))};
  return job;
}

void Neighbourhood::countParticles() {
  const SetStorage storage = set.held().storage();
  PlacePoints job = placing(storage.count);
  job.set = storage;
  world.device.run(job.count, job);
  set.census.take({job.keys, job.count, rank, rank}, 1);
}

void Neighbourhood::rebalance() {
  constexpr int64_t kSettlingsPerLook = 32;
  constexpr double kMostExcess = 1.1;
  Ranks &ranks = set.ranks;
  if (partition &&
      (++settlings % kSettlingsPerLook != 0 ||
       double(ranks.most(set.held().count())) * ranks.size() <= kMostExcess * double(set.count())))
    return;
  std::vector<Partition::Load> loads;
  for (auto [place, count] : set.census.cells()) {
    for (int64_t &along : place)
      along *= abi::binSide(rank);
    loads.push_back({place, double(count)});
  }
  partition = Partition::balance(ranks, ranks.size(), rank, std::move(loads));
}

void Neighbourhood::settle() {
  queried.clear();
  ownRadii.clear();
  if (side == 0)
    return;
  countParticles();
  rebalance();
  if (set.migrate(*partition, abi::binSide(rank)))
    countParticles();
}

void Neighbourhood::noteQueries(int search, const double *rows, int64_t count, int64_t stride) {
  Device &device = world.device;
  PlacePoints job = placing(count);
  job.queries = rows;
  job.stride = stride;
  device.fill(job.radius, 0, sizeof(uint64_t));
  device.run(count, job);
  ownRadii[search] = std::max(ownRadii[search], fromBits<double>(device.download(job.radius, 1)[0]));
  ofQueries.take({job.keys, count, rank, rank}, 1);
  for (const Census::Cell &cell : ofQueries.cells())
    queried.insert(cell.low);
}

bool Neighbourhood::suits(std::span<const int> searches) {
  // Narrow cells make work for the host, and wide ones make ghosts.
  constexpr double kLeastRadii = 2, kMostRadii = 16, kLeastSide = 1e-300;
  for (const int search : searches)
    radii[search] = set.ranks.most(ownRadii[search]);
  const double largest = std::ranges::max(std::views::values(radii));
  const double least = std::max(kLeastRadii * largest, kLeastSide);
  if (side >= least && (largest == 0 || side <= kMostRadii / kLeastRadii * least))
    return true;
  side = largest == 0 ? 1 : std::exp2(std::floor(std::log2(least)) + 1);
  partition = nullptr;
  return false;
}

std::map<int, std::vector<Index>> Neighbourhood::listWanted() const {
  std::map<int, std::vector<Index>> wanted;
  const Box steps = Box::cube({}, rank, 3);
  for (const Index &cell : queried)
    for (int64_t step = 0; step < steps.volume(); ++step) {
      Index next = steps.at(step), place{};
      for (int axis = 0; axis < rank; ++axis) {
        next[axis] += cell[axis] - 1;
        next[axis] = period[axis] > 0 ? floorMod(next[axis], cellsIn(period[axis], side)) : next[axis];
        place[axis] = next[axis] * abi::binSide(rank);
      }
      if (!partition->gives(set.ranks.rank(), place))
        wanted[partition->ownerOf(place)].push_back(next);
    }
  for (auto &[owner, cells] : wanted) {
    std::ranges::sort(cells);
    cells.erase(std::ranges::unique(cells).begin(), cells.end());
  }
  return wanted;
}

void Neighbourhood::fetchGhosts(const std::vector<int> &columns) {
  std::map<Index, std::vector<int>> askers;
  for (auto &[from, message] : set.ranks.exchange(mailOf(listWanted())))
    for (const Index &cell : message.takeAll<Index>())
      askers[cell].push_back(from);
  const std::vector<Census::Cell> &cells = set.census.cells();
  std::vector<int32_t> chosen;
  int64_t count = 0;
  for (int32_t number = 0; number < std::ssize(cells); ++number)
    if (askers.contains(cells[number].low))
      count += cells[chosen.emplace_back(number)].count;

  Mail mail;
  if (count > 0) {
    const std::vector<uint64_t> rows = downloadRows(world.device, set.held(), columns, count,
                                                    set.census.sortBy(chosen) + set.held().count() - count);
    for (size_t first = 0; const int32_t number : chosen) {
      const size_t words = cells[number].count * columns.size();
      for (const int asker : askers[cells[number].low])
        mail[asker].putBytes(std::as_bytes(std::span(rows).subspan(first, words)));
      first += words;
    }
  }
  for (const auto &[from, message] : set.ranks.exchange(std::move(mail)))
    set.append(columns, message.words());
}

void Neighbourhood::prepare(std::span<const int> searches) {
  std::set<int> read{0};
  bool areForeseen = true;
  for (const int number : searches) {
    const abi::Search &search = world.description.searches[number];
    read.insert(search.columns.begin(), search.columns.end());
    areForeseen &= search.isForeseen;
  }
  const std::vector<int> columns(read.begin(), read.end());
  DeviceSet &held = set.held();
  const int64_t own = held.count();
  if (areForeseen) {
    fetchGhosts(columns);
  } else {
    Message all;
    all.putBytes(std::as_bytes(std::span<const uint64_t>(downloadRows(world.device, held, columns, own))));
    for (int from = 0; const Message &message : set.ranks.gatherAll(std::move(all)))
      if (from++ != set.ranks.rank())
        set.append(columns, message.words());
  }
  // This also tells the trees that they are out of date.
  held.resize(held.count(), set.firstUnusedId());
  for (const int search : searches)
    world.searches.prepare(search);
  held.resize(own, set.firstUnusedId());
}

} // namespace mote::runtime::gpu
