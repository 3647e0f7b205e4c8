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
  Snapshot snapshot = blankSnapshot(fields, count());
  std::vector<int32_t> placeOfSlot((std::ranges::max(listing().chunks) + size_t{1}) * abi::kChunkLanes);
  snapshot.indices.reserve(count());
  for (const SlotIndex::Entry particle : listById()) {
    placeOfSlot[particle.slot] = int32_t(snapshot.indices.size());
    snapshot.indices.push_back(particle.id);
  }
  // In id order each entry would be a cache miss of its own; in storage order only each field is.
  forEachChunk(team.isWorthSharing(double(count()) * double(pool.columnCount())), [&](int32_t firstSlot,
                                                                                      int64_t lanes) {
    for (FieldData &data : snapshot.fields)
      (abi::sizeOf(data.field.type) == 4
           ? copyChunk<uint32_t>
           : copyChunk<uint64_t>)(pool, firstSlot, std::span(&placeOfSlot[firstSlot], lanes), data);
  });
  return arrived(std::move(snapshot));
}

void ParticleSet::write(const Incoming &values) {
  const std::vector<SlotIndex::Entry> particles = listById();
  team.forRanges(values.count(), kMaxPieceParticles, std::ssize(values.columns()),
                 [&](int64_t begin, int64_t end) {
                   for (const int number : values.columns()) {
                     const ColumnView column = pool.column(number);
                     for (int64_t element = begin; element < end; ++element)
                       storeBits(column[particles[element].slot], column.size, values.bits(element, number));
                   }
                 });
  for (const int column : values.columns())
    noteWrite(column);
}

void ParticleSet::replace(const Incoming &particles, int64_t laterId) {
  restart(particles.count(), [&](int64_t element) { return particles.id(element); });
  nextId = laterId;
  write(particles);
}

bool ParticleSet::mayHoldNan(std::span<const int> columns) {
  std::atomic<bool> found = false;
  forEachChunk(team.isWorthSharing(double(count()) * double(columns.size())),
               [&](int32_t firstSlot, int64_t lanes) {
                 for (const int number : columns)
                   if (const ColumnView &column = pool.column(number);
                       hasNan(column[firstSlot], lanes, column.size, column.laneBytes))
                     found.store(true, std::memory_order_relaxed);
               });
  return found;
}

} // namespace mote::runtime
