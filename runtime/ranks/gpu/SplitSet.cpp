#include "runtime/ranks/gpu/SplitSet.h"
#include <unordered_map>

namespace mote::runtime::gpu {

SplitSet::SplitSet(DeviceWorld &world, int number, Ranks &ranks)
    : StoredSet(world.description.sets[number], world.setViews[number]), ranks(ranks), census(world.device),
      device(world.device), local(world.sets[number]), allColumns(allColumnsOf(info.record)) {
  view.count = info.count;
}

DeviceSet &SplitSet::held() {
  if (!pending.empty())
    append(allColumns, std::exchange(pending, {}));
  return local;
}

void SplitSet::append(const std::vector<int> &columns, std::span<const uint64_t> rows) {
  const int64_t first = held().count();
  local.resize(first + std::ssize(rows) / std::ssize(columns), nextId);
  uploadRows(device, local, columns, first, rows);
}

bool SplitSet::migrate(const Partition &partition, int64_t scale) {
  std::vector<int32_t> chosen;
  std::vector<int> owners;
  int64_t leaving = 0;
  for (int32_t number = 0; number < std::ssize(census.cells()); ++number) {
    auto [place, count] = census.cells()[number];
    for (int64_t &along : place)
      along *= scale;
    if (const int owner = partition.ownerOf(place); owner != ranks.rank()) {
      chosen.push_back(number);
      owners.push_back(owner);
      leaving += count;
    }
  }
  Mail mail;
  if (leaving > 0) {
    const int64_t staying = local.count() - leaving;
    const int32_t *order = census.sortBy(chosen);
    const std::vector<uint64_t> rows = downloadRows(device, local, allColumns, leaving, order + staying);
    for (size_t first = 0, cell = 0; cell < chosen.size(); ++cell) {
      const size_t words = census.cells()[chosen[cell]].count * allColumns.size();
      mail[owners[cell]].putBytes(
          std::as_bytes(std::span(rows).subspan(std::exchange(first, first + words), words)));
    }
    local.reorder(order, staying);
    local.resize(staying, nextId);
  }
  mail = ranks.exchange(std::move(mail));
  for (const auto &[from, message] : mail)
    std::ranges::copy(message.words(), std::back_inserter(pending));
  held();
  return leaving > 0 || !mail.empty();
}

void SplitSet::addRow(Id id, std::span<const uint64_t> values) {
  pending.push_back(id);
  for (size_t column = 1; column < allColumns.size(); ++column)
    pending.push_back(column <= values.size() ? values[column - 1] : info.record.columns[column].initialBits);
}

void SplitSet::recount() {
  view.count = ranks.sum(held().count());
  moveStamp = ++clock;
}

Id SplitSet::emit(std::span<const uint64_t> values) {
  constexpr Id kIdsPerTurn = 1024;
  const Id id = takeIds(1);
  if (id / kIdsPerTurn % ranks.size() == ranks.rank())
    addRow(id, values);
  ++view.count;
  moveStamp = ++clock;
  return id;
}

void SplitSet::emitAll(int64_t total, std::span<const int64_t> numbers,
                       FunctionRef<std::span<const uint64_t>(size_t)> valuesOf) {
  const Id first = takeIds(total);
  for (size_t own = 0; own < numbers.size(); ++own)
    addRow(first + numbers[own], valuesOf(own));
  recount();
}

void SplitSet::remove(const Index &element) {
  held().remove(element);
  recount();
}

void SplitSet::removeAll(std::span<const Index> elements) {
  held().removeAll(elements);
  recount();
}

bool SplitSet::has(Id id) {
  return count() == nextId ? id >= 0 && id < nextId
                           : ranks.any(held().hostIndex().find(id) != SlotIndex::kAbsent);
}

uint64_t SplitSet::readEntry(Id id, int column) {
  const char *entry = held().find(id, column);
  return ranks.most(entry ? device.readBits(entry, abi::sizeOf(info.record.columns[column].type)) : 0);
}

void SplitSet::writeEntry(Id id, int column, uint64_t bits) {
  if (char *entry = held().find(id, column))
    device.writeBits(entry, abi::sizeOf(info.record.columns[column].type), bits);
}

std::future<Snapshot> SplitSet::read(const Fields &fields) {
  return arrived(mergeIntoSlices(ranks, held().read(fields).get(), 1));
}

std::vector<Id> SplitSet::heldIds() {
  const std::vector<uint64_t> ids = downloadRows(device, local, {0}, held().count());
  return {ids.begin(), ids.end()};
}

void SplitSet::write(const Incoming &values) {
  const std::vector<Id> own = heldIds();
  std::vector<Id> all = ranks.join(own);
  std::ranges::sort(all);
  std::vector<uint64_t> rows;
  for (const Id id : own)
    for (const int64_t element = std::ranges::lower_bound(all, id) - all.begin();
         const int column : values.columns())
      rows.push_back(values.bits(element, column));
  if (!rows.empty())
    uploadRows(device, local, {values.columns().begin(), values.columns().end()}, 0, rows);
}

void SplitSet::adopt(const Incoming &particles, int64_t begin, int64_t end, Id laterId) {
  pending.clear();
  local.resize(0, nextId = laterId);
  std::vector<uint64_t> row = initialRow(info.record);
  for (int64_t element = begin; element < end; ++element) {
    particles.fillRow(element, row);
    addRow(particles.id(element), std::span(row).subspan(1));
  }
  recount();
}

void SplitSet::replace(const Incoming &particles, Id laterId) {
  const Slices slices = Slices::even(particles.count(), ranks.size());
  adopt(particles, slices.begin(ranks.rank()), slices.end(ranks.rank()), laterId);
}

KeptSize SplitSet::sizeToKeep(std::span<const int> columns) {
  KeptSize size = held().sizeToKeep(columns);
  size.noteBytes += sizeof(Kept) + local.count() * sizeof(Id);
  return size;
}

Note SplitSet::keep(std::span<const int> columns, std::byte *bytes) {
  std::vector<Id> ids = heldIds();
  std::ranges::sort(ids);
  return std::make_shared<Kept>(Kept{local.keep(columns, bytes), std::move(ids), nextId});
}

/// A particle and the rank that wants it meet on a rank that follows from its id.
void SplitSet::gather(std::span<const Id> wanted) {
  const size_t width = allColumns.size();
  const auto forEachRow = [&](std::span<const uint64_t> rows, auto visit) {
    for (size_t first = 0; first < rows.size(); first += width)
      visit(Id(rows[first]), rows.subspan(first, width));
  };
  const auto meetingRank = [&](Id id) { return int(id / kChunkParticles % ranks.size()); };
  std::vector<uint64_t> rows;
  std::vector<bool> isHere(wanted.size());
  Mail offers, answers;
  forEachRow(downloadRows(device, local, allColumns, held().count()),
             [&](Id id, std::span<const uint64_t> row) {
               const auto found = std::ranges::lower_bound(wanted, id);
               if (found == wanted.end() || *found != id)
                 return offers[meetingRank(id)].putBytes(std::as_bytes(row));
               isHere[found - wanted.begin()] = true;
               rows.insert(rows.end(), row.begin(), row.end());
             });

  std::map<int, std::vector<Id>> missing;
  for (size_t place = 0; place < wanted.size(); ++place)
    if (!isHere[place])
      missing[meetingRank(wanted[place])].push_back(wanted[place]);
  std::unordered_map<Id, int> askers;
  for (auto &[from, message] : ranks.exchange(mailOf(std::move(missing))))
    for (const Id id : message.takeAll<Id>())
      askers[id] = from;
  for (const auto &[from, message] : ranks.exchange(std::move(offers)))
    forEachRow(message.words(), [&](Id id, std::span<const uint64_t> row) {
      if (const auto asker = askers.find(id); asker != askers.end())
        answers[asker->second].putBytes(std::as_bytes(row));
    });
  for (const auto &[from, message] : ranks.exchange(std::move(answers)))
    std::ranges::copy(message.words(), std::back_inserter(rows));
  local.resize(0, nextId);
  append(allColumns, rows);
}

void SplitSet::bringBack(std::span<const int> columns, const Note &note, const std::byte *bytes) {
  const Kept &kept = *static_cast<const Kept *>(note.get());
  gather(kept.ids);
  local.bringBack(columns, kept.ofHeld, bytes);
  nextId = kept.nextId;
  recount();
}

} // namespace mote::runtime::gpu
