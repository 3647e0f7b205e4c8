#include "runtime/cpu/particles/ParticleSet.h"
#include <numeric>

namespace mote::runtime {

/// Setting up a task's tiles costs about as much as this many particles.
static constexpr int64_t kPieceOverhead = 48;
/// More particles than this allows are moved a few columns at a time.
static constexpr size_t kMostValuesInFlight = 1 << 18;
static constexpr int64_t kValuesPerTask = 2048;

ParticleSet::ParticleSet(const abi::Set &description, abi::SetView &view, Team &team, Ranks &all,
                         bool canBeSplit)
    : StoredSet(description, view), ranks(canBeSplit ? all : Ranks::alone()), hasOneOrder(canBeSplit),
      team(team), pool(description, view, evenSlices(info.count).size(ranks.rank())) {
  restart(info.count, [](int64_t position) { return position; });
}

void ParticleSet::restart(int64_t particles, FunctionRef<Id(int64_t)> idAt) {
  // New memory is zero already, and costs nothing until it is written.
  const bool isZero = membershipStamp == 0;
  releaseSlots();
  view.count = particles;
  looseSlices = evenSlices(particles);
  resize(loose, looseSlices.size(ranks.rank()));
  team.forRanges(
      loose.count, kMaxPieceParticles, int64_t(pool.columnCount()), [&](int64_t begin, int64_t end) {
        for (size_t number = 0; number < pool.columnCount(); ++number) {
          const ColumnView column = pool.column(number);
          const uint64_t bits = info.record.columns[number].initialBits;
          if (number == 0 || bits || !isZero)
            for (int64_t slot = begin; slot < end; ++slot)
              storeBits(column[int32_t(slot)], column.size, number == 0 ? idAt(firstLoose() + slot) : bits);
        }
      });
  removalStamp = membershipStamp = moveStamp = ++clock;
}

void ParticleSet::releaseSlots() {
  bins.clear();
  loose = {};
  heldCount = 0;
  partition = nullptr;
  hasStaleBins = false;
  family = -1;
  index.reset();
  pool.releaseAll();
}

void ParticleSet::resize(Bin &bin, int64_t count) {
  const int64_t chunks = ceilDiv(count, abi::kChunkLanes);
  for (; std::ssize(bin.chunks) > chunks; bin.chunks.pop_back())
    pool.release(bin.chunks.back());
  while (std::ssize(bin.chunks) < chunks) {
    const int32_t chunk = bin.chunks.emplace_back(pool.allocate());
    homeOfChunk.resize(view.capacity / abi::kChunkLanes);
    homeOfChunk[chunk] = {&bin, int32_t(bin.chunks.size() - 1)};
  }
  heldCount += count - std::exchange(bin.count, count);
}

void ParticleSet::fillSlot(int32_t slot, Id id, std::span<const uint64_t> values) {
  storeBits(pool.column(0)[slot], pool.column(0).size, id);
  for (size_t column = 1; column < pool.columnCount(); ++column)
    storeBits(pool.column(column)[slot], pool.column(column).size,
              column <= values.size() ? values[column - 1] : info.record.columns[column].initialBits);
}

void ParticleSet::noteEmits(int64_t emitted) {
  view.count += emitted;
  if (moveStamp != emitStamp)
    moveBeforeEmits = moveStamp;
  emitStamp = membershipStamp = moveStamp = ++clock;
}

Id ParticleSet::emit(std::span<const uint64_t> values) {
  const Id id = takeIds(1);
  if (looseSlices.length() % kMaxPieceParticles == 0)
    balanceLoose();
  looseSlices.resize(looseSlices.length() + 1);
  if (looseSlices.size(ranks.rank()) > loose.count) {
    resize(loose, loose.count + 1);
    const int32_t slot = loose.slotAt(loose.count - 1);
    fillSlot(slot, id, values);
    if (index)
      index->add(id, slot);
  }
  noteEmits(1);
  return id;
}

void ParticleSet::copyColumns(int source, int target, int count) {
  const Listing &all = listing();
  team.forRanges(all.chunkCount(), kMaxPieceParticles / abi::kChunkLanes, int64_t{count} * abi::kChunkLanes,
                 [&](int64_t begin, int64_t end) {
                   for (int32_t chunk : std::span(all.chunks).subspan(begin, end - begin))
                     for (int column = 0; column < count; ++column)
                       pool.copyLanes(source + column, chunk, target + column, chunk);
                 });
  for (int column = target; column < target + count; ++column)
    noteWrite(column);
}

void ParticleSet::moveParticles(std::span<const int32_t> sources, std::span<const int32_t> targets,
                                const Crossings &crossings) {
  const size_t moves = sources.size(), columns = pool.columnCount();
  size_t inFlight = moves;
  std::vector<int> senders;
  for (const auto &[rank, slots] : crossings.leaving)
    inFlight += slots.size();
  for (const auto &[rank, slots] : crossings.arriving)
    senders.push_back(rank);
  const size_t columnsAtOnce =
      std::clamp<size_t>(kMostValuesInFlight / (ranks.most(inFlight) + 1), 1, columns);
  const auto values = std::make_unique_for_overwrite<std::byte[]>(moves * columnsAtOnce * sizeof(uint64_t));
  for (size_t first = 0; first < columns; first += columnsAtOnce) {
    const size_t count = std::min(columnsAtOnce, columns - first);
    const auto forEachValue = [&](std::span<const int32_t> slots, std::byte *kept, auto visit) {
      team.forRanges(std::ssize(slots), ceilDiv(kValuesPerTask, int64_t(count)), 16 * int64_t(count),
                     [&](int64_t begin, int64_t end) {
                       std::byte *held = kept;
                       for (size_t number = 0; number < count; ++number) {
                         const ColumnView column = pool.column(first + number);
                         for (int64_t move = begin; move < end; ++move)
                           visit(column[slots[move]], held + move * column.size, column.size);
                         held += slots.size() * column.size;
                       }
                     });
    };
    const auto lift = [](const std::byte *entry, std::byte *held, int size) {
      storeBits(held, size, loadBits(entry, size));
    };
    const auto drop = [](std::byte *entry, const std::byte *held, int size) {
      storeBits(entry, size, loadBits(held, size));
    };
    const abi::Column &last = info.record.columns[first + count - 1];
    const size_t bytes = last.offset + abi::sizeOf(last.type) - info.record.columns[first].offset;

    Mail mail;
    for (const auto &[rank, slots] : crossings.leaving)
      forEachValue(slots, mail[rank].extend(slots.size() * bytes), lift);
    forEachValue(sources, values.get(), lift);
    forEachValue(targets, values.get(), drop);
    for (auto &[rank, message] : ranks.swap(std::move(mail), senders))
      forEachValue(crossings.arriving.at(rank), reinterpret_cast<std::byte *>(message.words().data()), drop);
  }
  if (!crossings.leaving.empty() || !crossings.arriving.empty())
    index.reset();
  if (index)
    team.forRanges(int64_t(moves), kValuesPerTask, 16, [&](int64_t begin, int64_t end) {
      for (const int32_t slot : targets.subspan(begin, end - begin))
        index->move(pool.idAt(slot), slot);
    });
  moveStamp = ++clock;
}

void ParticleSet::reorder(std::span<int32_t> slots) {
  const std::vector<int32_t> sources(slots.begin(), slots.end());
  for (int64_t position = 0; position < count(); ++position)
    slots[position] = loose.slotAt(position);
  moveParticles(sources, slots);
}

const ParticleSet::Listing &ParticleSet::listing() {
  if (listedMove == moveStamp)
    return listed;
  listed.chunks.clear();
  listed.pieces.clear();
  listed.workBefore.assign(1, 0);
  auto list = [&](Bin &bin) {
    int64_t size =
        bin.count <= kMaxPieceParticles || isLoose(bin)
            ? kMaxPieceParticles
            : roundUp(ceilDiv(bin.count, ceilDiv(bin.count, kMaxPieceParticles)), abi::kChunkLanes);
    for (int64_t done = 0; done < bin.count; done += size) {
      int64_t count = std::min(size, bin.count - done);
      listed.pieces.push_back({&bin, std::ssize(listed.chunks) + done / abi::kChunkLanes, done, count});
      listed.workBefore.push_back(listed.workBefore.back() + count + kPieceOverhead);
    }
    listed.chunks.insert(listed.chunks.end(), bin.chunks.begin(), bin.chunks.end());
  };
  for (auto &[low, bin] : bins)
    list(bin);
  list(loose);
  int32_t last = listed.chunks.empty() ? 0 : listed.chunks.back();
  listed.chunks.insert(listed.chunks.end(), abi::kPrefetchChunks, last);
  listedMove = moveStamp;
  return listed;
}

SlotIndex ParticleSet::listById() {
  std::vector<Id> ids;
  std::vector<int32_t> slots;
  if (nextId <= 2 * held()) {
    ids.resize(nextId);
    std::iota(ids.begin(), ids.end(), 0);
    slots.assign(nextId, SlotIndex::kAbsent);
    forEachChunk(team.isWorthSharing(4 * double(held())), [&](int32_t first, int64_t lanes) {
      for (int32_t slot = first; slot < first + lanes; ++slot)
        slots[pool.idAt(slot)] = slot;
    });
  } else {
    std::vector<SlotIndex::Entry> entries;
    entries.reserve(held());
    forEachSlot([&](int32_t slot) { entries.push_back({pool.idAt(slot), slot}); });
    std::ranges::sort(entries, {}, &SlotIndex::Entry::id);
    ids.resize(held());
    slots.resize(held());
    std::ranges::transform(entries, ids.begin(), &SlotIndex::Entry::id);
    std::ranges::transform(entries, slots.begin(), &SlotIndex::Entry::slot);
  }
  return {std::move(ids), std::move(slots)};
}

SlotIndex &ParticleSet::slotIndex() {
  if (!index)
    index.emplace(listById());
  return *index;
}

int32_t ParticleSet::findHeld(Id id) {
  // An index lasts only until the next particle crosses to another rank, and costs as much as this many
  // scans.
  constexpr size_t kMostScans = 32;
  if (std::exchange(foundMove, moveStamp) != moveStamp)
    foundSlots.clear();
  if (index || !isSplit() || foundSlots.size() == kMostScans)
    return slotIndex().find(id);
  const auto [found, isNew] = foundSlots.try_emplace(id, SlotIndex::kAbsent);
  if (isNew)
    forEachSlot([&](int32_t slot) { found->second = pool.idAt(slot) == id ? slot : found->second; });
  return found->second;
}

void ParticleSet::shareSlotIndex() {
  slotIndex().closeGaps();
  const std::span<const Id> ids = index->ids();
  view.ids = ids.data();
  view.slots = index->slots().data();
  view.firstId = ids.empty() ? 0 : ids.front();
  view.idCount = !ids.empty() && ids.back() - view.firstId == count() - 1 ? count() : 0;
  if (std::exchange(sharedMove, moveStamp) != moveStamp)
    view.slotsFollowIds = std::ranges::equal(index->slots(), std::views::iota(0, int32_t(ids.size())));
}

void ParticleSet::noteKeys(Bin &bin, const Box &seen, bool drifted) {
  bin.seen.include(seen);
  bin.stale |= drifted;
  hasStaleBins |= drifted;
}

} // namespace mote::runtime
