#include "runtime/cuda/DeviceSet.h"

#include "runtime/program/Snapshots.h"

#include <fmt/format.h>

namespace mote::runtime::cuda {

static constexpr int64_t kMaxId = std::numeric_limits<int32_t>::max();

static int64_t offsetOf(const abi::Record &record, int64_t slot, int number) {
  const abi::Column &column = record.columns[number];
  return gpu::particleOffset(record.recordBytes, slot, column.offset, abi::sizeOf(column.type));
}

static void storeEntry(std::vector<char> &image, const abi::Record &record, int64_t slot, int column,
                       uint64_t bits) {
  storeBits(&image[offsetOf(record, slot, column)], abi::sizeOf(record.columns[column].type), bits);
}

std::vector<gpu::ColumnShape> shapesOf(const abi::Record &record) {
  std::vector<gpu::ColumnShape> shapes;
  for (const abi::Column &column : record.columns)
    shapes.push_back({int32_t(column.offset), abi::sizeOf(column.type)});
  return shapes;
}

DeviceSet::DeviceSet(const abi::Set &description, abi::SetView &serialView, Device &device)
    : purpose{"set `" + description.name + "`", description.trace}, info(description), serialView(serialView),
      device(device), nextId(info.count), newRow(initialRow(info.record)),
      written(info.record.columns.size()), writeStamps(written.size()) {
  serialView = {nullptr, 0, info.count, written.data()};
  device.upload(columns, shapesOf(info.record), purpose);
  append(info.count, newRow, /*stride=*/0);
}

ByteCount DeviceSet::bytesFor(int64_t particles) const {
  return ByteCount(roundUp(particles, gpu::kWarpLanes)) * info.record.recordBytes;
}

gpu::SetStorage DeviceSet::storageAsIs() const {
  return {data.as(), columns.as<gpu::ColumnShape>(), std::ssize(newRow), info.record.recordBytes, stored};
}

void DeviceSet::append(int64_t count, const std::vector<uint64_t> &rows, int64_t stride) {
  if (stored + count > kMaxId)
    throw RunError(fmt::format("set `{}` cannot hold more than {} particles", info.name, kMaxId), info.trace);
  if (bytesFor(stored + count) > data.size()) {
    device.copy(spare.reserve(device, bytesFor(stored + count), purpose), data.as(), bytesInUse());
    std::swap(data, spare);
  }
  const int64_t first = std::exchange(stored, stored + count);
  device.run(count, gpu::AppendParticles{storageAsIs(), first, nextId - count,
                                         device.upload(uploaded, rows, purpose), stride});
  moveStamp = ++clock;
}

int32_t DeviceSet::emit(std::span<const uint64_t> values) {
  if (nextId > kMaxId)
    throw RunError(fmt::format("set `{}` has run out of ids: all {} have been used", info.name, nextId),
                   info.trace);
  if (index)
    index->add(int32_t(nextId), int32_t(stored + emissions.size() / newRow.size()));
  const auto row = emissions.insert(emissions.end(), newRow.begin(), newRow.end());
  std::ranges::copy(values, row + 1);
  ++serialView.count;
  return int32_t(nextId++);
}

void DeviceSet::remove(int32_t id) {
  if (hostIndex().find(id) == SlotIndex::kAbsent)
    return;
  index->remove(id);
  removeLater(id);
  --serialView.count;
}

void DeviceSet::flushEmissions() {
  if (!emissions.empty())
    append(int64_t(emissions.size() / newRow.size()), emissions, std::ssize(newRow));
  emissions.clear();
}

void DeviceSet::flush() {
  flushEmissions();
  if (removals.empty())
    return;
  const gpu::SetView indexed = indexedView();
  const gpu::Pairs pairs = device.unsorted(stored, purpose);
  device.fill(pairs.keys, 0, stored * sizeof(uint64_t));
  device.fill(marked.reserve<int32_t>(device, 1, purpose), 0, sizeof(int32_t));
  device.run(stored, gpu::Enumerate{pairs.values, stored});
  device.run(std::ssize(removals), gpu::MarkRemoved{indexed, device.upload(uploaded, removals, purpose),
                                                    std::ssize(removals), pairs.keys, marked.as<int32_t>()});
  removals.clear();
  serialView.count = stored - device.download(marked.as<int32_t>(), 1)[0];
  reorder(device.sort(stored, /*bits=*/1, purpose).values, serialView.count);
}

gpu::SetStorage DeviceSet::storage() {
  flush();
  return storageAsIs();
}

gpu::SetView DeviceSet::indexedView() {
  if (std::exchange(indexedMove, moveStamp) != moveStamp) {
    device.run(stored, gpu::KeyById{storageAsIs(), device.unsorted(stored, purpose)});
    const gpu::Pairs sorted =
        device.sort(stored, std::max<int>(1, std::bit_width(uint64_t(nextId))), purpose);
    device.copy(ids.reserve<uint64_t>(device, stored, purpose), sorted.keys, stored * sizeof(uint64_t));
    device.copy(slots.reserve<int32_t>(device, stored, purpose), sorted.values, stored * sizeof(int32_t));
  }
  return {data.as(), ids.as<uint64_t>(), slots.as<int32_t>(), stored};
}

gpu::SetView DeviceSet::view(bool indexed) {
  flush();
  return indexed ? indexedView() : gpu::SetView{data.as(), nullptr, nullptr, stored};
}

void DeviceSet::copyColumns(int source, int target, int count) {
  device.run(serialView.count, gpu::CopyParticleColumns{storage(), source, target, count});
  std::fill_n(written.begin() + target, count, 1);
}

void DeviceSet::reorder(const int32_t *order, int64_t kept) {
  stored = kept;
  device.run(kept,
             gpu::GatherParticles{storageAsIs(), order, spare.reserve(device, bytesFor(kept), purpose)});
  std::swap(data, spare);
  index.reset();
  moveStamp = ++clock;
}

SlotIndex &DeviceSet::hostIndex() {
  if (index)
    return *index;
  const gpu::SetView indexed = view(/*indexed=*/true);
  const std::vector<uint64_t> sortedIds = device.download(indexed.ids, stored);
  std::vector<SlotIndex::Entry> entries;
  for (const int32_t slot : device.download(indexed.slots, stored))
    entries.push_back({int32_t(sortedIds[entries.size()]), slot});
  return index.emplace(std::move(entries));
}

char *DeviceSet::find(int32_t id, int number) {
  const int32_t slot = hostIndex().find(id);
  if (slot == SlotIndex::kAbsent)
    return nullptr;
  flushEmissions();
  return data.as() + offsetOf(info.record, slot, number);
}

std::future<Snapshot> DeviceSet::snapshot(const Fields &fields) {
  const gpu::SetView indexed = view(/*indexed=*/true);
  auto transfer = device.send(bytesInUse(), purpose, [&](char *staging) {
    device.run(stored, gpu::GatherParticles{storageAsIs(), indexed.slots, staging});
  });
  return std::async(
      std::launch::deferred, [&device = device, &record = info.record, fields, count = stored, transfer] {
        const std::byte *bytes = device.receive(*transfer);
        const auto entry = [&](int64_t slot, int column) { return bytes + offsetOf(record, slot, column); };
        Snapshot snapshot = copyFields(fields, count, [&](auto copy) {
          for (int64_t slot = 0; slot < count; ++slot)
            copy([&](int column) { return entry(slot, column); });
        });
        for (int64_t slot = 0; slot < count; ++slot)
          snapshot.indices.push_back(load<int32_t>(entry(slot, 0)));
        return snapshot;
      });
}

void DeviceSet::write(const Incoming &values) {
  const gpu::SetView indexed = view(/*indexed=*/true);
  std::vector<char> image = device.download(data.as(), bytesInUse());
  const std::vector<int32_t> slotsById = device.download(indexed.slots, stored);
  for (const int column : values.columns()) {
    for (int64_t element = 0; element < stored; ++element)
      storeEntry(image, info.record, slotsById[element], column, values.bits(element, column));
    written[column] = 1;
  }
  device.upload(data, image, purpose);
}

void DeviceSet::replace(const Incoming &particles, int64_t laterId) {
  emissions.clear();
  removals.clear();
  index.reset();
  serialView.count = stored = particles.count();
  nextId = particles.idAfter(laterId);
  std::vector<char> image(bytesInUse());
  std::vector<uint64_t> row = newRow;
  for (int64_t slot = 0; slot < stored; ++slot) {
    row[0] = particles.id(slot);
    particles.fillRow(slot, row);
    for (int column = 0; column < std::ssize(row); ++column)
      storeEntry(image, info.record, slot, column, row[column]);
  }
  device.upload(data, image, purpose);
  moveStamp = ++clock;
}

uint64_t DeviceSet::lastWrite(std::span<const int> numbers) {
  uint64_t last = 0;
  for (const int column : numbers) {
    if (std::exchange(written[column], 0))
      writeStamps[column] = ++clock;
    last = std::max(last, writeStamps[column]);
  }
  return last;
}

} // namespace mote::runtime::cuda
