#include "runtime/gpu/DeviceGrid.h"

#include "runtime/gpu/DeviceSet.h"
#include "runtime/grids/SparseGrid.h"

#include <fmt/format.h>

#include <numeric>

namespace mote::runtime::gpu {
namespace {

/// A sparse grid that takes no more than this share of the device when full gets all its blocks at once. Its
/// loops then never have to be waited for.
constexpr double kReservedShare = 1.0 / 32;
constexpr int64_t kFirstBlocks = 64, kGrowth = 3, kMaxBlocks = 1 << 29;

Index lowOf(const BlockPlace &place, int64_t side) {
  Index low{};
  std::ranges::transform(place.axes, low.begin(), [&](int32_t along) { return along * side; });
  return low;
}

std::vector<int32_t> countUpTo(int64_t count) {
  std::vector<int32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Blocks are laid out as on the CPU, whose grids know how to list and write their cells.
struct HostCopy {
  HostCopy(const abi::Grid &info, const std::byte *data, int64_t blocks)
      : grid(Grid::create(info, view, team)) {
    const int64_t bytes = info.planeCells * info.record.recordBytes;
    view.writtenAnywhere = !info.isSparse();
    for (int64_t block = 0; block < blocks; ++block) {
      std::byte *target = view.data;
      if (SparseGrid *sparse = grid->asSparse()) {
        const auto place = load<BlockPlace>(data + blocks * bytes + block * sizeof(BlockPlace));
        target = sparse->activate(lowOf(place, info.levelSides.back())).storage;
      }
      std::memcpy(target, data + block * bytes, bytes);
    }
  }

  Team team{1};
  abi::GridView view{};
  std::unique_ptr<Grid> grid;
};

} // namespace

DeviceGrid::DeviceGrid(const abi::Grid &description, Device &device, bool hasFlags)
    : info(description), device(device), purpose{"grid `" + info.name + "`", info.trace}, hasFlags(hasFlags) {
  remake();
  device.upload(columns, shapesOf(info.record), purpose);
}

void DeviceGrid::remake() {
  current = {};
  before = {};
  deactivated.clear();
  isOrdered = true;
  possibleBlocks = 1;
  for (int axis = 0; isSparse() && axis < rank(); ++axis) {
    const int64_t side = info.levelSides.back(), first = info.origin[axis];
    possibleBlocks *= info.shape.empty()
                          ? double(kMaxBlocks) * kMaxBlocks
                          : double(ceilDiv(first + info.shape[axis], side) - floorDiv(first, side));
  }
  const double fullBytes = possibleBlocks * double(blockBytes() + sizeof(BlockPlace) + sizeof(BlockKey));
  const bool reserves =
      possibleBlocks <= kFirstBlocks || fullBytes <= kReservedShare * double(device.info().memoryBytes);
  current = createPool(reserves ? int64_t(possibleBlocks) : kFirstBlocks);
}

GridView DeviceGrid::Pool::view() const {
  return {data.as(),           table.as<int32_t>(),     keys.as<BlockKey>(),
          slots.as<int32_t>(), places.as<BlockPlace>(), counts.as<BlockCounts>(),
          uint32_t(capacity),  uint32_t(slotCount())};
}

DeviceGrid::Pool DeviceGrid::createPool(int64_t capacity) {
  if (capacity > kMaxBlocks)
    throw RunError(fmt::format("{} cannot have more than {} blocks on a GPU", purpose.name, kMaxBlocks),
                   purpose.trace);
  Pool pool{.capacity = capacity};
  const int64_t slots = isSparse() ? pool.slotCount() : 1;
  pool.data.reserve(device, ByteCount(slots) * info.planeCells * info.record.recordBytes, purpose);
  if (isSparse()) {
    pool.table.reserve<int32_t>(device, slots, purpose);
    pool.keys.reserve<BlockKey>(device, slots, purpose);
    pool.slots.reserve<int32_t>(device, slots, purpose);
    pool.places.reserve<BlockPlace>(device, slots, purpose);
    pool.counts.reserve<BlockCounts>(device, 1, purpose);
  } else if (hasFlags) {
    pool.table.reserve<int32_t>(device, blocksOfDense(info), purpose);
  }
  for (const DeviceBuffer *buffer : {&pool.data, &pool.table, &pool.keys, &pool.counts})
    device.fill(buffer->as(), 0, buffer->size());
  return pool;
}

GridStorage DeviceGrid::storage() const {
  return {current.view(), columns.as<ColumnShape>(), std::ssize(info.record.columns), info.planeCells,
          blockBytes()};
}

GridView DeviceGrid::view(bool ordered, bool written) {
  finishDeactivations();
  if (ordered)
    sortBlocks();
  const GridView view = current.view();
  if (isSparse()) {
    if (!std::exchange(isSettled, !written))
      device.copy(&view.counts->settled, &view.counts->used, sizeof(uint32_t));
    isOrdered &= !written;
  }
  return view;
}

void DeviceGrid::zero(const Pool &pool) {
  GridStorage whole = storage();
  whole.view = pool.view();
  isSparse() ? device.run(pool.capacity * kBlockThreads, EmptyBlocks{whole})
             : device.fill(pool.data.as(), 0, blockBytes());
  const DeviceBuffer &rest = isSparse() ? pool.counts : pool.table;
  device.fill(rest.as(), 0, rest.size());
}

DeviceGrid::Pool &DeviceGrid::emptySpare() {
  if (before.capacity == current.capacity) {
    zero(before);
  } else {
    before = {};
    before = createPool(current.capacity);
  }
  return before;
}

void DeviceGrid::keepBefore(bool clears) {
  view(/*ordered=*/false, /*written=*/false);
  Pool &spare = emptySpare();
  if (clears)
    return std::swap(current, spare);
  gather(current.view(), spare.view(), /*count=*/-1);
}

size_t DeviceGrid::packedBytes(int64_t blocks) const {
  return blocks * (blockBytes() + (isSparse() ? sizeof(BlockPlace) : 0));
}

GridView DeviceGrid::packedAt(char *start, int64_t blocks) const {
  return {.data = start, .places = reinterpret_cast<BlockPlace *>(start + blocks * blockBytes())};
}

void DeviceGrid::gather(const GridView &source, const GridView &target, int64_t count, const int32_t *order) {
  if (!isSparse())
    return device.copy(target.data, source.data, blockBytes());
  GridStorage from = storage();
  from.view = source;
  device.run((count < 0 ? source.capacity : count) * kBlockThreads, GatherBlocks{from, target, order, count});
}

void DeviceGrid::unpack(char *start, int64_t blocks, int64_t capacity) {
  if (capacity > current.capacity) {
    current = {};
    current = createPool(capacity);
  } else if (isSparse()) {
    zero(current);
  }
  gather(packedAt(start, blocks), current.view(), blocks);
}

void DeviceGrid::repack(const std::vector<int32_t> &order) {
  const int64_t count = std::ssize(order);
  char *start = backup.reserve(device, packedBytes(count), purpose);
  gather(current.view(), packedAt(start, count), count, device.upload(uploaded, order, purpose));
  unpack(start, count, current.capacity);
}

int64_t DeviceGrid::grownCapacity() const {
  return int64_t(std::min(double(current.capacity * kGrowth), possibleBlocks));
}

void DeviceGrid::backUp(bool ordered) {
  view(ordered, /*written=*/false);
  backedUpBlocks = storedBlocks();
  wasOrdered = isOrdered;
  gather(current.view(),
         packedAt(backup.reserve(device, packedBytes(backedUpBlocks), purpose), backedUpBlocks),
         backedUpBlocks);
}

void DeviceGrid::restore(bool grows) {
  unpack(backup.as(), backedUpBlocks, grows ? grownCapacity() : current.capacity);
  isOrdered = wasOrdered;
}

void DeviceGrid::makeRoom(int64_t blocks) {
  while (mayOverflow() && blocksInUse() + blocks > current.capacity) {
    backUp(/*ordered=*/false);
    restore(/*grows=*/true);
  }
}

std::vector<Index> DeviceGrid::listBlocks() {
  std::vector<Index> lows;
  if (isSparse()) {
    const int64_t count = blocksInUse();
    for (const BlockPlace &place : device.download(current.view().places, count))
      lows.push_back(lowOf(place, info.levelSides.back()));
    return lows;
  }
  const Box bounds = boundsOf(info);
  const Lattice blocks{bounds.low, Lattice::ofCubes(rank(), abi::binSide(rank())).sides};
  const Box numbers = blocks.numbersIn(bounds);
  for (int64_t number = 0; const int32_t flag : device.download(current.view().table, numbers.volume()))
    if (++number; flag)
      lows.push_back(blocks.partOf(bounds, numbers.at(number - 1)).low);
  return lows;
}

void DeviceGrid::clear() {
  deactivated.clear();
  zero(current);
}

void DeviceGrid::copyColumns(int source, int target, int count) {
  finishDeactivations();
  const auto start = [&](int column) { return info.record.columns[column].offset * info.planeCells; };
  const int64_t bytes = int64_t{count} * abi::sizeOf(info.record.columns[target].type) * info.planeCells;
  if (isSparse())
    device.run(current.capacity * bytes / 4,
               CopyInBlocks{storage(), source < 0 ? -1 : start(source), start(target), bytes});
  else if (source < 0)
    device.fill(current.data.as() + start(target), 0, bytes);
  else
    device.copy(current.data.as() + start(target), current.data.as() + start(source), bytes);
}

CellPlace DeviceGrid::placeOf(const Index &index) const {
  if (!isSparse())
    return {{}, offsetOf(index, toIndex(info.origin), toIndex(info.strides))};
  CellPlace place{};
  const int64_t side = info.levelSides.back();
  for (int axis = 0; axis < rank(); ++axis) {
    place.block.axes[axis] = int32_t(floorDiv(index[axis], side));
    place.position = place.position * side + floorMod(index[axis], side);
  }
  return place;
}

int64_t DeviceGrid::blocksInUse() {
  finishDeactivations();
  return device.download(current.view().counts, 1)[0].used;
}

void DeviceGrid::finishDeactivations() {
  if (deactivated.empty())
    return;
  const std::vector<CellPlace> cells = std::exchange(deactivated, {});
  device.run(std::ssize(cells),
             ZeroCells{storage(), device.upload(uploaded, cells, purpose), std::ssize(cells)});
  if (info.activeColumn < 0)
    return;
  const int64_t count = blocksInUse();
  auto *flags = answers.reserve<int32_t>(device, count, purpose);
  device.fill(flags, 0, count * sizeof(int32_t));
  device.run(count * info.planeCells, FlagActiveBlocks{storage(), info.activeColumn, flags});
  const std::vector<int32_t> active = device.download(flags, count);
  std::vector<int32_t> kept = countUpTo(count);
  if (std::erase_if(kept, [&](int32_t block) { return !active[block]; }))
    repack(kept);
}

void DeviceGrid::sortBlocks() {
  if (std::exchange(isOrdered, true))
    return;
  std::vector<int32_t> order = countUpTo(blocksInUse());
  const std::vector<BlockPlace> places = device.download(current.view().places, order.size());
  std::ranges::sort(order, {}, [&](int32_t block) { return lowOf(places[block], 1); });
  repack(order);
}

int32_t DeviceGrid::findBlock(const Index &index, Status *status) {
  finishDeactivations();
  if (!isSparse())
    return 0;
  if (status)
    makeRoom(1);
  isOrdered &= !status;
  isSettled &= !status;
  device.run(1, FindBlock{current.view(), placeOf(index).block, status,
                          answers.reserve<int32_t>(device, 1, purpose)});
  return device.download(answers.as<int32_t>(), 1)[0];
}

char *DeviceGrid::find(const Index &index, int number, Status *status) {
  const int32_t block = findBlock(index, status);
  if (block < 0)
    return nullptr;
  const abi::Column &column = info.record.columns[number];
  return current.data.as() + block * blockBytes() + column.offset * info.planeCells +
         placeOf(index).position * abi::sizeOf(column.type);
}

GridUsage DeviceGrid::usage() {
  GridUsage usage{isSparse() ? blocksInUse() : blocksOfDense(info), 0};
  for (const Pool *pool : {&current, &before})
    for (const DeviceBuffer *buffer : {&pool->data, &pool->table, &pool->keys, &pool->slots, &pool->places})
      usage.bytes += int64_t(buffer->size());
  return usage;
}

int64_t DeviceGrid::storedBlocks() {
  finishDeactivations();
  return isSparse() ? blocksInUse() : 1;
}

bool DeviceGrid::mayHoldNan(std::span<const int> scanned) {
  const int64_t cells = storedBlocks() * info.planeCells;
  return scanForNan(device, info.record, scanned, current.data.as(), cells, info.planeCells,
                    current.view().slots);
}

DeviceGrid::Blocks DeviceGrid::sendBlocks() {
  const int64_t blocks = storedBlocks();
  auto transfer = device.send(packedBytes(blocks), purpose, [&](char *staging) {
    gather(current.view(), packedAt(staging, blocks), blocks);
  });
  return {blocks, std::move(transfer)};
}

std::future<Snapshot> DeviceGrid::read(const Fields &fields) {
  return std::async(std::launch::deferred, [&device = device, info = info, fields, blocks = sendBlocks()] {
    return HostCopy(info, device.receive(*blocks.transfer), blocks.count).grid->read(fields).get();
  });
}

void DeviceGrid::write(const Incoming &values) {
  onHost(/*changes=*/true, [&](Grid &copy) { copy.write(values); });
}

KeptSize DeviceGrid::sizeToKeep(std::span<const int> kept) {
  const size_t blocks = storedBlocks();
  KeptSize size{info.activeColumn < 0 ? 0 : sizeof(float), sizeof(WrittenCells) + blocks * sizeof(Box)};
  for (const int column : kept)
    size.bytes += abi::sizeOf(info.record.columns[column].type);
  size.bytes *= blocks * info.planeCells;
  return size;
}

Note DeviceGrid::keep(std::span<const int> kept, std::byte *bytes) {
  Note note;
  onHost(/*changes=*/false, [&](Grid &copy) { note = copy.keep(kept, bytes); });
  return note;
}

void DeviceGrid::bringBack(std::span<const int> kept, const Note &note, const std::byte *bytes, Return what) {
  onHost(/*changes=*/true, [&](Grid &copy) { copy.bringBack(kept, note, bytes, what); });
}

void DeviceGrid::onHost(bool changes, FunctionRef<void(Grid &)> work) {
  const Blocks sent = sendBlocks();
  const HostCopy copy(info, device.receive(*sent.transfer), sent.count);
  work(*copy.grid);
  if (!changes)
    return;
  SparseGrid *sparse = copy.grid->asSparse();
  if (!sparse)
    return device.upload(current.data.as(), copy.view.data, blockBytes());

  sparse->settle();
  std::vector<std::byte> data;
  std::vector<BlockPlace> places;
  for (const SparseGrid::Block &block : sparse->settledBlocks()) {
    data.insert(data.end(), block.data, block.data + blockBytes());
    places.push_back(placeOf(block.low).block);
  }
  std::ranges::copy(std::as_bytes(std::span(places)), std::back_inserter(data));
  device.upload(backup, data, purpose);
  unpack(backup.as(), std::ssize(places), std::ssize(places));
  isOrdered = true;
}

} // namespace mote::runtime::gpu
