// The members of a set that copy particles in and out for the core.
#include "runtime/core/Nans.h"
#include "runtime/cpu/particles/ParticleSet.h"

namespace mote::runtime {

/// Copies a field of a chunk's particles to their places.
template <class T>
static void copyChunk(const ChunkPool &storage, int32_t firstSlot, std::span<const int32_t> places,
                      FieldData &data) {
  const int64_t entries = entryCount(data.field), elementBytes = entries * sizeof(T);
  std::byte *target = data.bytes.data();
  for (int entry = 0; entry < entries; ++entry, target += sizeof(T)) {
    const ColumnView column = storage.column(data.field.firstColumn + entry);
    for (const std::byte *source = column[firstSlot]; const int32_t place : places)
      store(target + place * elementBytes, load<T>(std::exchange(source, source + column.laneBytes)));
  }
}

std::future<Snapshot> ParticleSet::read(const Fields &fields) {
  Snapshot snapshot = blankSnapshot(fields, held());
  std::vector<int32_t> placeOfSlot((std::ranges::max(listing().chunks) + size_t{1}) * abi::kChunkLanes);
  {
    SlotIndex byId = listById();
    for (int32_t place = 0; const int32_t slot : byId.slots())
      placeOfSlot[slot] = place++;
    snapshot.indices = std::move(byId).releaseIds();
  }
  // In id order each entry would be a cache miss of its own; in storage order only each field is.
  forEachChunk(team.isWorthSharing(double(held()) * double(pool.columnCount())), [&](int32_t firstSlot,
                                                                                     int64_t lanes) {
    for (FieldData &data : snapshot.fields)
      (abi::sizeOf(data.field.type) == 4
           ? copyChunk<uint32_t>
           : copyChunk<uint64_t>)(pool, firstSlot, std::span(&placeOfSlot[firstSlot], lanes), data);
  });
  placeOfSlot = {};
  return arrived(mergeIntoSlices(ranks, std::move(snapshot), 1));
}

void ParticleSet::write(const Incoming &values) {
  const SlotIndex byId = listById();
  std::vector<Id> allIds;
  if (isSplit()) {
    allIds = ranks.join(std::vector(byId.ids().begin(), byId.ids().end()));
    std::ranges::sort(allIds);
  }
  const auto elementOf = [&](int64_t own) -> int64_t {
    return isSplit() ? std::ranges::lower_bound(allIds, byId.ids()[own]) - allIds.begin() : own;
  };
  team.forRanges(held(), kMaxPieceParticles, std::ssize(values.columns()), [&](int64_t begin, int64_t end) {
    std::array<int64_t, kMaxPieceParticles> elements;
    for (int64_t own = begin; own < end; ++own)
      elements[own - begin] = elementOf(own);
    for (const int number : values.columns()) {
      const ColumnView column = pool.column(number);
      for (int64_t own = begin; own < end; ++own)
        storeBits(column[byId.slots()[own]], column.size, values.bits(elements[own - begin], number));
    }
  });
  for (const int column : values.columns())
    noteWrite(column);
}

void ParticleSet::replace(const Incoming &particles, Id laterId) {
  restart(particles.count(), [&](int64_t element) { return particles.id(element); });
  nextId = laterId;
  write(particles);
}

void ParticleSet::adoptSlices(const Incoming &slice, Id laterId) {
  const Slices present(ranks.startsOf(slice.count()));
  restart(present.length(), [](int64_t) { return Id{0}; });
  nextId = laterId;
  const auto deal = [&](int number, auto bitsOf) {
    std::vector<uint64_t> values(slice.count());
    for (int64_t element = 0; element < slice.count(); ++element)
      values[element] = bitsOf(element);
    const ColumnView column = pool.column(number);
    for (int32_t slot = 0; const uint64_t bits : reslice(ranks, std::move(values), present, looseSlices))
      storeBits(column[slot++], column.size, bits);
    noteWrite(number);
  };
  deal(0, [&](int64_t element) { return uint64_t(slice.id(element)); });
  for (const int column : slice.columns())
    deal(column, [&](int64_t element) { return slice.bits(element, column); });
}

bool ParticleSet::mayHoldNan(std::span<const int> columns) {
  std::atomic<bool> found = false;
  forEachChunk(team.isWorthSharing(double(held()) * double(columns.size())),
               [&](int32_t firstSlot, int64_t lanes) {
                 for (const int number : columns)
                   if (const ColumnView &column = pool.column(number);
                       hasNan(column[firstSlot], lanes, column.size, column.laneBytes))
                     found.store(true, std::memory_order_relaxed);
               });
  return ranks.any(found);
}

} // namespace mote::runtime
