#include "runtime/ranks/gpu/Changes.h"

namespace mote::runtime::gpu {
namespace {

bool isSum(abi::Mode mode) { return mode == abi::Mode::Add || mode == abi::Mode::Or; }

std::vector<int> columnsOf(const Writes &writes, bool onlySums = false) {
  std::vector<int> columns;
  for (const auto &[column, mode] : writes)
    if (!onlySums || isSum(mode))
      columns.push_back(column);
  return columns;
}

/// What `target` becomes, if a loop has changed a copy of it from `before` to `now`.
uint64_t merge(abi::Mode mode, abi::Scalar type, uint64_t before, uint64_t now, uint64_t target) {
  if (now == before)
    return target;
  if (target == before || mode == abi::Mode::Store || mode == abi::Mode::Mark)
    return now;
  return withType(type, [&]<class T>(T) {
    const auto combiner = abi::Combiner(int(mode) - int(abi::Mode::Add));
    T value = fromBits<T>(now);
    if (combiner == abi::Combiner::Add)
      value = std::is_integral_v<T> ? fromBits<T>(now - before) : value - fromBits<T>(before);
    return toBits(combine(combiner, fromBits<T>(target), value));
  });
}

bool isZero(std::span<const std::byte> bytes) {
  return std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{}; });
}

} // namespace

GridChanges::GridChanges(DeviceWorld &world, int number, MirroredGrid &grid, Writes given)
    : grid(grid), writes(std::move(given)), cargo(world, number, columnsOf(writes)),
      sums(world, number, columnsOf(writes, /*onlySums=*/true)) {}

void GridChanges::begin() {
  const std::vector<Box> blocks = grid.foreignBlocks();
  before.clear();
  if (!sums.columns.empty())
    sums.zero(blocks);
  const bool hasOnlySums = sums.columns == cargo.columns;
  const std::vector<std::byte> bytes = hasOnlySums ? std::vector<std::byte>() : cargo.download(blocks);
  for (auto next = bytes.begin(); const Box &block : blocks) {
    const auto first = std::exchange(next, next + int64_t(hasOnlySums ? 0 : cargo.bytesOf(block)));
    before[block.low].assign(first, next);
  }
}

void GridChanges::send(FunctionRef<Message &(int)> messageTo) {
  struct Parcel {
    std::vector<Box> blocks;
    Message values;
  };
  std::map<int, Parcel> parcels;
  const std::vector<Box> blocks = grid.foreignBlocks();
  const std::vector<std::byte> bytes = cargo.download(blocks);
  for (size_t first = 0; const Box &block : blocks) {
    const auto now = std::span(bytes).subspan(first, cargo.bytesOf(block));
    first += now.size();
    // Even zeros activate a block.
    const auto [old, isNew] = before.try_emplace(block.low);
    if (!(isNew && grid.split.local.asSparse()) &&
        (old->second.empty() ? isZero(now) : std::ranges::equal(old->second, now)))
      continue;
    Parcel &parcel = parcels[grid.split.local.ownerOf(block.low)];
    parcel.blocks.push_back(block);
    parcel.values.putAll(old->second);
    parcel.values.putBytes(now);
  }
  for (const auto &[owner, parcel] : parcels) {
    Message &message = messageTo(owner);
    message.putAll(parcel.blocks);
    message.putBytes(std::as_bytes(parcel.values.words()));
  }
}

void GridChanges::take(Message &message) {
  const std::span<const Box> blocks = message.takeAll<Box>();
  std::vector<std::byte> bytes = cargo.download(blocks);
  std::byte *target = bytes.data();
  for (const Box &block : blocks) {
    const std::span<const std::byte> old = message.takeAll<std::byte>();
    const std::byte *now = message.takeBytes(cargo.bytesOf(block));
    for (int64_t at = 0; const auto &[column, mode] : writes) {
      const abi::Scalar type = grid.split.local.description().record.columns[column].type;
      const int size = abi::sizeOf(type);
      for (int64_t cell = 0, cells = block.volume(); cell < cells; ++cell, at += size, target += size)
        storeBits(target, size,
                  merge(mode, type, old.empty() ? 0 : loadBits(&old[at], size), loadBits(now + at, size),
                        loadBits(target, size)));
    }
  }
  cargo.upload(blocks, bytes.data());
}

SetChanges::SetChanges(Device &device, DeviceSet &set, Writes given)
    : device(device), set(set), writes(std::move(given)), columns(columnsOf(writes)) {}

void SetChanges::begin() { before = downloadRows(device, set, columns, set.count()); }

void SetChanges::share(Ranks &ranks) {
  struct Change {
    size_t word;
    uint64_t now;
  };
  std::vector<Change> changes;
  for (size_t word = 0; const uint64_t now : downloadRows(device, set, columns, set.count()))
    if (now != before[word++])
      changes.push_back({word - 1, now});
  std::vector<uint64_t> rows = before;
  for (const auto [word, now] : ranks.join(std::move(changes))) {
    const int column = columns[word % columns.size()];
    rows[word] =
        merge(writes[column], set.description().record.columns[column].type, before[word], now, rows[word]);
  }
  uploadRows(device, set, columns, 0, rows);
  before = {};
}

} // namespace mote::runtime::gpu
