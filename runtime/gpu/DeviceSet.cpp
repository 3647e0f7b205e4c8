#include "runtime/gpu/DeviceSet.h"

#include <fmt/format.h>

namespace mote::runtime::gpu {

static constexpr int64_t kMaxSlots = std::numeric_limits<int32_t>::max();

static int64_t offsetOf(const abi::Record &record, int64_t slot, int number) {
  const abi::Column &column = record.columns[number];
  return particleOffset(record.recordBytes, slot, column.offset, abi::sizeOf(column.type));
}

static void storeEntry(std::vector<char> &image, const abi::Record &record, int64_t slot, int column,
                       uint64_t bits) {
  storeBits(&image[offsetOf(record, slot, column)], abi::sizeOf(record.columns[column].type), bits);
}

std::vector<ColumnShape> shapesOf(const abi::Record &record) {
  std::vector<ColumnShape> shapes;
  for (const abi::Column &column : record.columns)
    shapes.push_back({int32_t(column.offset), abi::sizeOf(column.type)});
  return shapes;
}

bool scanForNan(Device &device, const abi::Record &record, std::span<const int> columns, char *data,
                int64_t count, int64_t groupElements, const int32_t *groups) {
  if (count == 0)
    return false;
  const std::vector<ColumnShape> all = shapesOf(record);
  std::vector<ColumnShape> floats;
  for (const int column : columns)
    floats.push_back(all[column]);
  const Purpose purpose{"the search for NaN", {}};
  auto *found = device.upload(device.answer, std::vector<int32_t>{0}, purpose);
  device.run(count, FlagNan{data, groups, count, groupElements, record.recordBytes,
                            device.upload(device.question, floats, purpose), std::ssize(floats), found});
  return device.download(found, 1).front() != 0;
}

DeviceSet::DeviceSet(const abi::Set &description, abi::SetView &serialView, Device &device, Id firstId,
                     Id endId)
    : StoredSet(description, serialView), purpose{"set `" + info.name + "`", info.trace}, device(device),
      newRow(initialRow(info.record)) {
  view.count = endId - firstId;
  nextId = endId;
  device.upload(columns, shapesOf(info.record), purpose);
  append(view.count, newRow, /*stride=*/0);
}

ByteCount DeviceSet::bytesFor(int64_t particles) const {
  return ByteCount(roundUp(particles, kChunkParticles)) * info.record.recordBytes;
}

SetStorage DeviceSet::storageAsIs() const {
  return {data.as(), columns.as<ColumnShape>(), std::ssize(newRow), info.record.recordBytes, stored};
}

void DeviceSet::makeRoom(int64_t count) {
  if (count > kMaxSlots)
    throw RunError(
        fmt::format("set `{}` cannot hold more than {} particles on one GPU", info.name, kMaxSlots),
        info.trace);
  if (bytesFor(count) > data.size()) {
    device.copy(spare.reserve(device, bytesFor(count), purpose), data.as(), bytesInUse());
    std::swap(data, spare);
  }
}

void DeviceSet::resize(int64_t count, Id laterId) {
  flush();
  makeRoom(count);
  view.count = stored = count;
  nextId = laterId;
  index.reset();
  moveStamp = ++clock;
}

void DeviceSet::append(int64_t count, const std::vector<uint64_t> &rows, int64_t stride) {
  makeRoom(stored + count);
  const int64_t first = std::exchange(stored, stored + count);
  device.run(count, AppendParticles{storageAsIs(), first, nextId - count,
                                    device.upload(uploaded, rows, purpose), stride});
  moveStamp = ++clock;
}

Id DeviceSet::emit(std::span<const uint64_t> values) {
  const Id id = takeIds(1);
  if (index)
    index->add(id, int32_t(stored + emissions.size() / newRow.size()));
  const auto row = emissions.insert(emissions.end(), newRow.begin(), newRow.end());
  std::ranges::copy(values, row + 1);
  ++view.count;
  return id;
}

void DeviceSet::remove(const Index &element) {
  const Id id = element[0];
  if (hostIndex().find(id) == SlotIndex::kAbsent)
    return;
  index->remove(id);
  removals.push_back(id);
  --view.count;
}

void DeviceSet::removeAll(std::span<const Index> elements) {
  for (const Index &element : elements)
    removals.push_back(element[0]);
  flush();
}

bool DeviceSet::mayHoldNan(std::span<const int> scanned) {
  const SetStorage all = storage();
  return scanForNan(device, info.record, scanned, all.data, all.count, kChunkParticles);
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
  const SetView indexed = indexedView();
  const Pairs pairs = device.unsorted(stored, purpose);
  device.fill(pairs.keys, 0, stored * sizeof(uint64_t));
  device.fill(marked.reserve<int32_t>(device, 1, purpose), 0, sizeof(int32_t));
  device.run(stored, Enumerate{pairs.values, stored});
  device.run(std::ssize(removals), MarkRemoved{indexed, device.upload(uploaded, removals, purpose),
                                               std::ssize(removals), pairs.keys, marked.as<int32_t>()});
  removals.clear();
  view.count = stored - device.download(marked.as<int32_t>(), 1)[0];
  reorder(device.sort(stored, /*bits=*/1, purpose).values, view.count);
}

SetStorage DeviceSet::storage() {
  flush();
  return storageAsIs();
}

SetView DeviceSet::indexedView() {
  if (std::exchange(indexedMove, moveStamp) != moveStamp) {
    device.run(stored, KeyById{storageAsIs(), device.unsorted(stored, purpose)});
    const Pairs sorted = device.sort(stored, std::max<int>(1, std::bit_width(uint64_t(nextId))), purpose);
    device.copy(ids.reserve<uint64_t>(device, stored, purpose), sorted.keys, stored * sizeof(uint64_t));
    device.copy(slots.reserve<int32_t>(device, stored, purpose), sorted.values, stored * sizeof(int32_t));
  }
  return {data.as(), ids.as<uint64_t>(), slots.as<int32_t>(), stored};
}

SetView DeviceSet::viewForLoop(bool indexed) {
  flush();
  return indexed ? indexedView() : SetView{data.as(), nullptr, nullptr, stored};
}

void DeviceSet::copyColumns(int source, int target, int count) {
  device.run(view.count, CopyParticleColumns{storage(), source, target, count});
  std::fill_n(written.begin() + target, count, 1);
}

void DeviceSet::reorder(const int32_t *order, int64_t kept) {
  stored = kept;
  device.run(kept, GatherParticles{storageAsIs(), order, spare.reserve(device, bytesFor(kept), purpose)});
  std::swap(data, spare);
  index.reset();
  moveStamp = ++clock;
}

void DeviceSet::backUp() {
  flush();
  device.copy(spare.reserve(device, bytesInUse(), purpose), data.as(), bytesInUse());
}

SlotIndex &DeviceSet::hostIndex() {
  if (index)
    return *index;
  const SetView indexed = viewForLoop(/*indexed=*/true);
  return index.emplace(device.download(reinterpret_cast<const Id *>(indexed.ids), stored),
                       device.download(indexed.slots, stored));
}

char *DeviceSet::find(Id id, int number) {
  const int32_t slot = hostIndex().find(id);
  if (slot == SlotIndex::kAbsent)
    return nullptr;
  flushEmissions();
  return data.as() + offsetOf(info.record, slot, number);
}

std::future<Snapshot> DeviceSet::read(const Fields &fields) {
  const SetView indexed = viewForLoop(/*indexed=*/true);
  // Each field is sent as the snapshot holds it, and starts at a whole word.
  const auto bytesOf = [count = stored](const abi::Field &field) {
    return count * abi::entryCount(field) * abi::sizeOf(field.type);
  };
  const int64_t idBytes = stored * int64_t{sizeof(Id)};
  int64_t bytes = idBytes;
  for (const abi::Field &field : fields)
    bytes += roundUp(bytesOf(field), sizeof(uint64_t));
  auto transfer = device.send(bytes, purpose, [&](char *next) {
    device.copy(next, indexed.ids, idBytes);
    next += idBytes;
    for (const abi::Field &field : fields) {
      device.run(stored * abi::entryCount(field),
                 TransposeField{storageAsIs(), indexed.slots, field.firstColumn, abi::entryCount(field),
                                abi::sizeOf(field.type), next});
      next += roundUp(bytesOf(field), sizeof(uint64_t));
    }
  });
  return std::async(std::launch::deferred, [&device = device, fields, count = stored, transfer, bytesOf] {
    const auto *ids = reinterpret_cast<const Id *>(device.receive(*transfer));
    Snapshot snapshot{.count = count, .indices = {ids, ids + count}};
    for (const auto *next = reinterpret_cast<const std::byte *>(ids + count);
         const abi::Field &field : fields) {
      snapshot.fields.push_back({field, {next, next + bytesOf(field)}});
      next += roundUp(bytesOf(field), sizeof(uint64_t));
    }
    return snapshot;
  });
}

void DeviceSet::write(const Incoming &values) {
  const SetView indexed = viewForLoop(/*indexed=*/true);
  std::vector<char> image = device.download(data.as(), bytesInUse());
  const std::vector<int32_t> slotsById = device.download(indexed.slots, stored);
  for (const int column : values.columns()) {
    for (int64_t element = 0; element < stored; ++element)
      storeEntry(image, info.record, slotsById[element], column, values.bits(element, column));
    written[column] = 1;
  }
  device.upload(data, image, purpose);
}

void DeviceSet::adopt(const std::vector<char> &image, Id laterId) {
  emissions.clear();
  removals.clear();
  index.reset();
  view.count = stored;
  nextId = laterId;
  device.upload(data, image, purpose);
  moveStamp = ++clock;
}

void DeviceSet::replace(const Incoming &particles, Id laterId) {
  stored = particles.count();
  std::vector<char> image(bytesInUse());
  std::vector<uint64_t> row = newRow;
  for (int64_t slot = 0; slot < stored; ++slot) {
    row[0] = particles.id(slot);
    particles.fillRow(slot, row);
    for (int column = 0; column < std::ssize(row); ++column)
      storeEntry(image, info.record, slot, column, row[column]);
  }
  adopt(image, laterId);
}

namespace {
struct KeptIds {
  /// By slot.
  std::vector<Id> ids;
  int64_t nextId;
};
} // namespace

KeptSize DeviceSet::sizeToKeep(std::span<const int> kept) const {
  KeptSize size{0, sizeof(KeptIds) + count() * sizeof(Id)};
  for (const int column : kept)
    size.bytes += count() * abi::sizeOf(info.record.columns[column].type);
  return size;
}

Note DeviceSet::keep(std::span<const int> kept, std::byte *bytes) {
  flush();
  const std::vector<char> image = device.download(data.as(), bytesInUse());
  const auto note = std::make_shared<KeptIds>(KeptIds{std::vector<Id>(stored), nextId});
  for (int64_t slot = 0; slot < stored; ++slot) {
    note->ids[slot] = Id(loadBits(&image[offsetOf(info.record, slot, 0)], abi::sizeOf(info.record.idType())));
    for (const int column : kept) {
      const int size = abi::sizeOf(info.record.columns[column].type);
      std::memcpy(std::exchange(bytes, bytes + size), &image[offsetOf(info.record, slot, column)], size);
    }
  }
  return note;
}

void DeviceSet::bringBack(std::span<const int> kept, const Note &note, const std::byte *bytes) {
  const auto &[keptIds, laterId] = *static_cast<const KeptIds *>(note.get());
  flush();
  const SlotIndex &present = hostIndex();
  const std::vector<char> before = device.download(data.as(), bytesInUse());
  stored = std::ssize(keptIds);
  std::vector<char> image(bytesInUse());
  const auto sizeOf = [&](int column) { return abi::sizeOf(info.record.columns[column].type); };
  for (int64_t slot = 0; slot < stored; ++slot) {
    const int32_t source = present.find(keptIds[slot]);
    storeEntry(image, info.record, slot, 0, keptIds[slot]);
    for (int column = 1; source != SlotIndex::kAbsent && column < std::ssize(newRow); ++column)
      storeEntry(image, info.record, slot, column,
                 loadBits(&before[offsetOf(info.record, source, column)], sizeOf(column)));
    for (const int column : kept)
      storeEntry(image, info.record, slot, column,
                 loadBits(std::exchange(bytes, bytes + sizeOf(column)), sizeOf(column)));
  }
  adopt(image, laterId);
  std::ranges::fill(written, 1);
}

} // namespace mote::runtime::gpu
