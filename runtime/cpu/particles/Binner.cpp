#include "runtime/cpu/particles/Binner.h"

#include "runtime/base/Simd.h"

namespace mote::runtime {
namespace {

constexpr int kLanes = abi::kChunkLanes;
constexpr int64_t kSampledPiecesPerTask = 64;
/// Bounds the memory for leavers' keys. It has no effect on where they go.
constexpr int64_t kWaveParticles = 64 << 10;
/// Roughly the operations to find a particle's key, and to find its place in a bin.
constexpr double kKeyCost = 16, kPlaceCost = 32;

int32_t saturate(int64_t value) {
  return int32_t(
      std::clamp<int64_t>(value, std::numeric_limits<int32_t>::min(), std::numeric_limits<int32_t>::max()));
}

/// Writes a mask per chunk of the keys outside `home`, and returns the box around the others.
[[gnu::always_inline]] inline Box siftKeys(const int32_t *keys, int rank, int64_t count, const Box &home,
                                           int32_t *outsiders) {
  using Keys = Lanes<int32_t>;
  constexpr Keys kLaneNumbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  std::array<Keys, abi::kMaxRank> low, high, least, greatest;
  for (int axis = 0; axis < rank; ++axis) {
    low[axis] = greatest[axis] = saturate(home.low[axis]);
    high[axis] = least[axis] = saturate(home.high[axis] - 1);
  }
  uint32_t stayers = 0;
  for (int64_t first = 0; first < count; first += kLanes, keys += ptrdiff_t{rank} * kLanes) {
    Keys present = kLaneNumbers < int32_t(count - first), inside = present;
    for (ptrdiff_t axis = 0; axis < rank; ++axis) {
      auto key = load<Keys>(keys + axis * kLanes);
      inside &= (key >= low[axis]) & (key <= high[axis]);
    }
    for (ptrdiff_t axis = 0; axis < rank; ++axis) {
      auto key = load<Keys>(keys + axis * kLanes);
      least[axis] = (inside & (key < least[axis])) ? key : least[axis];
      greatest[axis] = (inside & (key > greatest[axis])) ? key : greatest[axis];
    }
    stayers |= maskOf(inside);
    *outsiders++ = int32_t(maskOf(present & ~inside));
  }
  Box seen;
  for (int axis = 0; axis < rank; ++axis) {
    seen.low[axis] = __builtin_reduce_min(least[axis]);
    seen.high[axis] = int64_t{__builtin_reduce_max(greatest[axis])} + 1;
  }
  return stayers ? seen : Box::nothing();
}

Box findOutsiders(const int32_t *keys, int rank, int64_t count, const Box &home, int32_t *outsiders) {
  return withWidestVectors([&] { return siftKeys(keys, rank, count, home, outsiders); });
}

/// The least key of a key's bin.
Index lowOfBin(int rank, const Index &key) {
  Index low{};
  for (int axis = 0; axis < rank; ++axis)
    low[axis] = roundDown(key[axis] - abi::kBinShift, abi::binSide(rank)) + abi::kBinShift;
  return low;
}

} // namespace

void Binner::refresh(ParticleSet &set, const abi::Loop &loop, KeyFunction keyFunction,
                     Partition::Pointer *partition) {
  const Pass pass{set, int(loop.windows.front().extent.size()), keyFunction,
                  std::exchange(set.family, loop.family) != loop.family};
  const uint64_t lastWrite = set.lastWrite(loop.keyColumns);
  const bool isSampled =
      std::exchange(set.sampledWrite, lastWrite) == lastWrite && set.sampledColumns == loop.keyColumns;
  set.sampledColumns = loop.keyColumns;
  if (!isSampled && !pass.isNewFamily)
    markDispersedBins(pass);
  if (set.isSplit()) {
    if (pass.isNewFamily || 4 * set.looseSlices.length() > set.count())
      *partition = balance(pass);
    pass.isNewFamily ? void(set.partition = *partition) : set.moveBins(*partition);
  }
  if (!set.ranks.any(std::exchange(set.hasStaleBins, false)) && !pass.isNewFamily &&
      !set.looseSlices.length())
    return;

  sources.clear();
  for (const ParticleSet::Piece &piece : set.listing().pieces)
    if (pass.isNewFamily || piece.bin == &set.loose || piece.bin->stale)
      sources.push_back(piece);
  changeCount = 0;
  for (const ParticleSet::Piece &piece : sources) {
    piece.bin->stale = false;
    piece.bin->seen = Box::nothing();
  }
  std::map<Index, Bin> formerFamily;
  if (pass.isNewFamily)
    formerFamily.swap(set.bins);
  findLeavers(pass);
  exchangeLeavers(pass);
  move(set);
  set.looseSlices.resize(0);
}

/// Goes by a sample of the keys.
Partition::Pointer Binner::balance(const Pass &pass) {
  constexpr int64_t kStride = 7;
  const ParticleSet::Listing &all = pass.set.listing();
  std::vector<std::map<Index, double>> counts(team.size());
  team.forEach(
      std::ssize(all.pieces), team.isWorthSharing(double(pass.set.held()) * kKeyCost),
      [&](int thread, int64_t number) {
        const ParticleSet::Piece &piece = all.pieces[number];
        const int32_t *keys = computeKeys(
            pass, thread, std::span(all.chunks).subspan(piece.firstChunk, ceilDiv(piece.count, kLanes)),
            piece.count);
        for (int64_t particle = 0; particle < piece.count; particle += kStride) {
          Index key{};
          for (int axis = 0; axis < pass.rank; ++axis)
            key[axis] = keys[(particle / kLanes * pass.rank + axis) * kLanes + particle % kLanes];
          counts[thread][lowOfBin(pass.rank, key)] += double(std::min(kStride, piece.count - particle));
        }
      });
  std::vector<Partition::Load> loads;
  for (const auto &[low, count] : counts | std::views::join)
    loads.push_back({low, count});
  return Partition::balance(pass.set.ranks, pass.set.ranks.size(), pass.rank, std::move(loads));
}

const int32_t *Binner::computeKeys(const Pass &pass, int thread, std::span<const int32_t> chunks,
                                   int64_t count) {
  KeyBuffer &buffer = keyBuffers[thread];
  buffer.chunks.assign(chunks.begin(), chunks.end());
  buffer.chunks.insert(buffer.chunks.end(), abi::kPrefetchChunks, chunks.back());
  buffer.keys.clear();
  int32_t *keys = buffer.keys.extend(chunks.size() * pass.rank * kLanes);
  pass.keyFunction(
      thread, {.items = buffer.chunks.data(), .count = count, .data = reinterpret_cast<std::byte *>(keys)});
  return keys;
}

/// A loop notices a drift by itself. This spares it the slow run after a jump, such as a reset of positions.
void Binner::markDispersedBins(const Pass &pass) {
  const ParticleSet::Listing &all = pass.set.listing();
  const int64_t count = std::ssize(all.pieces);
  const auto sample = [&](int thread, int64_t task) {
    const int64_t first = task * kSampledPiecesPerTask;
    const auto pieces = std::span(all.pieces).subspan(first, std::min(kSampledPiecesPerTask, count - first));
    std::array<int32_t, kSampledPiecesPerTask> chunks;
    std::ranges::transform(pieces, chunks.begin(), [&](auto &piece) { return all.chunks[piece.firstChunk]; });
    const int32_t *keys =
        computeKeys(pass, thread, std::span(chunks).first(pieces.size()), std::ssize(pieces) * kLanes);
    for (const ParticleSet::Piece &piece : pieces) {
      Box reach;
      for (int axis = 0; axis < pass.rank; ++axis) {
        reach.low[axis] = piece.bin->low[axis] - abi::kBinMargin;
        reach.high[axis] = piece.bin->low[axis] + abi::binSide(pass.rank) + abi::kBinMargin;
      }
      const int64_t sampled = std::min<int64_t>(piece.count, kLanes);
      int32_t outsiders = 0;
      findOutsiders(keys, pass.rank, sampled, reach, &outsiders);
      keys += ptrdiff_t{pass.rank} * kLanes;
      if (piece.bin != &pass.set.loose && 3 * int64_t{std::popcount(uint32_t(outsiders))} > sampled) {
        std::atomic_ref(piece.bin->stale).store(true, std::memory_order_relaxed);
        std::atomic_ref(pass.set.hasStaleBins).store(true, std::memory_order_relaxed);
      }
    }
  };
  team.forEach(ceilDiv(count, kSampledPiecesPerTask), team.isWorthSharing(double(count) * kLanes * kKeyCost),
               sample);
}

void Binner::findLeavers(const Pass &pass) {
  recentBins.assign(std::bit_ceil(64 + size_t(pass.isNewFamily ? pass.set.held() / 64 : 4 * sources.size())),
                    nullptr);
  for (std::span<const ParticleSet::Piece> left = sources; !left.empty();) {
    int64_t size = 0, particles = 0;
    while (size < std::ssize(left) && particles < kWaveParticles * team.plannedSize())
      particles += left[size++].count;
    if (std::ssize(departures) < size)
      departures.resize(size);
    team.forEach(size, team.isWorthSharing(double(particles) * kKeyCost),
                 [&](int thread, int64_t source) { sift(pass, thread, left[source], departures[source]); });

    for (int64_t source = 0; source < size; ++source) {
      const Departures &from = departures[source];
      left[source].bin->seen.include(from.stayers);
      std::vector<int32_t> &vacancies = changeOf(*left[source].bin).vacancies;
      vacancies.insert(vacancies.end(), from.vacancies.begin(), from.vacancies.end());
      for (size_t first = 0; const Departures::Party &party : from.parties) {
        const std::span leavers(from.leavers.begin() + ptrdiff_t(std::exchange(first, party.end)),
                                from.leavers.begin() + ptrdiff_t(party.end));
        const int owner = pass.set.isSplit() ? pass.set.partition->ownerOf(party.low) : 0;
        if (owner == pass.set.ranks.rank()) {
          std::vector<SlotIndex::Entry> &arrivals = admit(pass, party.low, party.seen).arrivals;
          arrivals.insert(arrivals.end(), leavers.begin(), leavers.end());
        } else {
          Emigrants &bound = emigrants[owner][party.low];
          bound.seen.include(party.seen);
          bound.leavers.insert(bound.leavers.end(), leavers.begin(), leavers.end());
        }
      }
    }
    left = left.subspan(size);
  }
}

Binner::Change &Binner::admit(const Pass &pass, const Index &low, const Box &seen) {
  Bin &bin = binAt(pass, low);
  bin.seen.include(seen);
  return changeOf(bin);
}

void Binner::exchangeLeavers(const Pass &pass) {
  Mail mail;
  for (auto &[owner, bins] : std::exchange(emigrants, {}))
    for (auto &[low, party] : bins) {
      std::vector<Id> ids;
      for (const SlotIndex::Entry particle : std::exchange(party.leavers, {})) {
        ids.push_back(particle.id);
        crossings.leaving[owner].push_back(particle.slot);
      }
      mail[owner].put(low);
      mail[owner].put(party.seen);
      mail[owner].putAll(ids);
    }
  for (int32_t number = 0; auto &[from, message] : pass.set.ranks.exchange(std::move(mail))) {
    const int32_t first = number;
    while (message.hasMore()) {
      const auto low = message.take<Index>();
      Change &change = admit(pass, low, message.take<Box>());
      for (const Id id : message.takeAll<Id>())
        change.arrivals.push_back({id, ~number++});
    }
    crossings.arriving[from].resize(number - first);
  }
}

void Binner::sift(const Pass &pass, int thread, const ParticleSet::Piece &piece, Departures &out) {
  const auto chunks =
      std::span(pass.set.listed.chunks).subspan(piece.firstChunk, ceilDiv(piece.count, kLanes));
  const int32_t *keys = computeKeys(pass, thread, chunks, piece.count);
  // The copy of the chunk list has served its purpose, and has room for a mask per chunk.
  int32_t *outsiders = keyBuffers[thread].chunks.data();
  if (pass.isNewFamily || piece.bin == &pass.set.loose) {
    out.stayers = Box::nothing();
    std::fill_n(outsiders, chunks.size(), (1 << kLanes) - 1);
    outsiders[chunks.size() - 1] >>= -piece.count & (kLanes - 1);
  } else {
    const Box home = Box::cube(piece.bin->low, pass.rank, abi::binSide(pass.rank));
    out.stayers = findOutsiders(keys, pass.rank, piece.count, home, outsiders);
  }
  out.vacancies.clear();
  out.parties.clear();
  KeyBuffer &buffer = keyBuffers[thread];
  buffer.partyOfBin.clear();
  buffer.leavers.clear();
  for (int chunk = 0; chunk < std::ssize(chunks); ++chunk)
    forEachBit(uint32_t(outsiders[chunk]), [&](int lane) {
      const int32_t slot = chunks[chunk] * kLanes + lane;
      Index key{};
      for (int axis = 0; axis < pass.rank; ++axis)
        key[axis] = keys[(chunk * pass.rank + axis) * kLanes + lane];
      const auto [party, isNew] = buffer.partyOfBin.try_emplace(lowOfBin(pass.rank, key), out.parties.size());
      if (isNew)
        out.parties.push_back({party->first, Box::around(key), 0});
      out.parties[party->second].seen.include(Box::around(key));
      ++out.parties[party->second].end;
      out.vacancies.push_back(int32_t(piece.firstInBin + int64_t{chunk} * kLanes + lane));
      buffer.leavers.push_back({party->second, {pass.set.pool.idAt(slot), slot}});
    });

  // A counting sort, which moves each party's `end` from its start to its end.
  for (size_t start = 0; Departures::Party &party : out.parties)
    start += std::exchange(party.end, start);
  out.leavers.resize(buffer.leavers.size());
  for (const auto &[party, particle] : buffer.leavers)
    out.leavers[out.parties[party].end++] = particle;
}

/// Makes as many vacancies as arrivals. The particles beyond a bin's new end count as arrivals.
void Binner::closeGaps(Change &change, const ChunkPool &pool) {
  const Bin &bin = *change.bin;
  change.count = bin.count + std::ssize(change.arrivals) - std::ssize(change.vacancies);
  for (int64_t position = bin.count; position < change.count; ++position)
    change.vacancies.push_back(int32_t(position));
  for (int64_t position = bin.count - 1; position >= change.count; --position)
    if (change.vacancies.back() == position)
      change.vacancies.pop_back();
    else
      change.arrivals.push_back({pool.idAt(bin.slotAt(position)), bin.slotAt(position)});
  std::ranges::sort(change.arrivals, {}, &SlotIndex::Entry::id);
}

void Binner::move(ParticleSet &set) {
  const std::span<Change> changed = std::span(changes).first(changeCount);
  int64_t moves = 0;
  for (const Change &change : changed)
    moves += std::ssize(change.arrivals);
  const bool shared = team.isWorthSharing(double(moves) * kPlaceCost);
  team.forEach(std::ssize(changed), shared, [&](int, int64_t index) { closeGaps(changed[index], set.pool); });

  moves = 0;
  for (Change &change : changed) {
    change.firstMove = std::exchange(moves, moves + std::ssize(change.arrivals));
    if (change.count < change.bin->count)
      set.resize(*change.bin, change.count);
  }
  // Loops stream better if each bin has consecutive chunks.
  if (set.pool.isUnused())
    set.pool.releaseAll();
  for (auto &[low, bin] : set.bins)
    if (bin.change >= 0)
      set.resize(bin, changed[bin.change].count);

  std::vector<int32_t> from(moves), to(moves);
  team.forEach(std::ssize(changed), shared, [&](int, int64_t index) {
    Change &change = changed[index];
    for (size_t move = 0; move < change.arrivals.size(); ++move) {
      from[change.firstMove + move] = change.arrivals[move].slot;
      to[change.firstMove + move] = change.bin->slotAt(change.vacancies[move]);
    }
    change.bin->change = -1;
  });
  std::erase_if(set.bins, [](const auto &entry) { return entry.second.count == 0; });
  if (moves > kWaveParticles)
    changes.clear();

  if (!crossings.arriving.empty()) {
    std::vector<int32_t> slots(std::ranges::count_if(from, [](int32_t slot) { return slot < 0; }));
    size_t local = 0;
    for (size_t move = 0; move < from.size(); ++move)
      if (from[move] < 0) {
        slots[~from[move]] = to[move];
      } else {
        from[local] = from[move];
        to[local++] = to[move];
      }
    from.resize(local);
    to.resize(local);
    for (auto next = slots.begin(); auto &[rank, arriving] : crossings.arriving)
      next = std::ranges::copy_n(next, std::ssize(arriving), arriving.begin()).in;
  }
  if (moves || set.isSplit())
    set.moveParticles(from, to, std::exchange(crossings, {}));
}

Binner::Change &Binner::changeOf(Bin &bin) {
  if (bin.change < 0) {
    bin.change = int32_t(changeCount++);
    changes.resize(std::max(changes.size(), changeCount));
    Change &change = changes[bin.change];
    change.bin = &bin;
    change.vacancies.clear();
    change.arrivals.clear();
  }
  return changes[bin.change];
}

Bin &Binner::binAt(const Pass &pass, const Index &low) {
  size_t hash = 0;
  for (int axis = 0; axis < pass.rank; ++axis)
    hash = hash * 101 + size_t(floorDiv(low[axis], abi::binSide(pass.rank)));
  Bin *&recent = recentBins[hash & (recentBins.size() - 1)];
  if (!recent || recent->low != low) {
    recent = &pass.set.bins[low];
    recent->low = low;
  }
  return *recent;
}

} // namespace mote::runtime
