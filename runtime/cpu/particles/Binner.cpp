#include "runtime/cpu/particles/Binner.h"

#include "runtime/base/Simd.h"

#include <ranges>

namespace mote::runtime {
namespace {

constexpr int kLanes = abi::kChunkLanes;
constexpr int64_t kSampledChunks = 4;
/// Leavers wait outside the pool, so only this many particles are looked at before they are put back.
constexpr int64_t kWaveParticles = 64 << 10;
/// Roughly the operations to find a particle's key, and to move it.
constexpr double kKeyCost = 16, kMoveCost = 256;

Index keyAt(const int32_t *keys, int rank, int64_t position) {
  Index key{};
  for (int axis = 0; axis < rank; ++axis)
    key[axis] = keys[(position / kLanes * rank + axis) * kLanes + position % kLanes];
  return key;
}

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

} // namespace

void Binner::refresh(ParticleSet &set, const abi::Loop &loop, KeyFunction keyFunction) {
  Pass pass{set, int(loop.windows.front().extent.size()), keyFunction};
  uint64_t lastWrite = set.lastWrite(loop.keyColumns);
  bool keysWritten = std::exchange(set.sampledWrite, lastWrite) != lastWrite;
  if (std::exchange(set.family, loop.family) != loop.family || (keysWritten && sampleIsFarOff(pass)))
    return rebinAll(pass);
  if (set.hasStaleBins)
    rebinStale(pass);
  if (set.loose.count)
    rebinLoose(pass);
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

bool Binner::sampleIsFarOff(const Pass &pass) {
  const ParticleSet::Listing &all = pass.set.listing();
  int64_t sampled = 0, farOff = 0;
  for (int64_t sample = 0; sample < kSampledChunks && pass.set.isBinned(); ++sample) {
    int32_t chunk = all.chunks[all.chunkCount() * (2 * sample + 1) / (2 * kSampledChunks)];
    const Bin &bin = *pass.set.binOfChunk[chunk];
    if (&bin == &pass.set.loose)
      continue;
    int64_t count = chunk == bin.chunks.back() ? (bin.count - 1) % kLanes + 1 : kLanes;
    Box reach;
    for (int axis = 0; axis < pass.rank; ++axis) {
      reach.low[axis] = bin.low[axis] - abi::kBinMargin;
      reach.high[axis] = bin.low[axis] + abi::binSide(pass.rank) + abi::kBinMargin;
    }
    int32_t outsiders = 0;
    findOutsiders(computeKeys(pass, 0, {&chunk, 1}, count), pass.rank, count, reach, &outsiders);
    sampled += count;
    farOff += std::popcount(uint32_t(outsiders));
  }
  return 3 * farOff > sampled;
}

void Binner::rebinAll(const Pass &pass) {
  ParticleSet &set = pass.set;
  std::vector<Bin> parts;
  for (auto &[low, bin] : set.bins)
    dissolve(bin, parts);
  dissolve(set.loose, parts);
  set.bins.clear();
  set.index.reset();
  set.hasStaleBins = false;
  drain(pass, parts);

  // The bins have taken chunks in turn. Loops stream better if each has consecutive ones.
  const ParticleSet::Listing &all = set.listing();
  set.pool.arrange(std::span(all.chunks).first(all.chunkCount()));
  for (int32_t next = 0; auto &[low, bin] : set.bins)
    for (int32_t &chunk : bin.chunks) {
      chunk = next++;
      set.binOfChunk[chunk] = &bin;
    }
  set.moveStamp = ++set.clock;
}

void Binner::rebinStale(const Pass &pass) {
  sources.clear();
  for (auto &[low, bin] : pass.set.bins)
    if (std::exchange(bin.stale, false))
      sources.push_back(&bin);
  pass.set.hasStaleBins = false;
  moveInWaves(pass, /*everyoneLeaves=*/false);
  for (const Bin *bin : sources)
    if (bin->count == 0)
      pass.set.bins.erase(pass.set.bins.find(bin->low));
}

void Binner::rebinLoose(const Pass &pass) {
  std::vector<Bin> parts;
  dissolve(pass.set.loose, parts);
  drain(pass, parts);
}

/// Hands a bin's chunks to parts that are small enough to be tasks.
void Binner::dissolve(Bin &bin, std::vector<Bin> &parts) {
  for (int64_t done = 0; done < bin.count; done += ParticleSet::kMaxPieceParticles) {
    int64_t count = std::min(ParticleSet::kMaxPieceParticles, bin.count - done);
    auto first = bin.chunks.begin() + done / kLanes;
    parts.push_back({.chunks = {first, first + ceilDiv(count, kLanes)}, .count = count});
  }
  bin = {};
}

void Binner::drain(const Pass &pass, std::vector<Bin> &parts) {
  sources.clear();
  for (Bin &part : parts)
    sources.push_back(&part);
  moveInWaves(pass, /*everyoneLeaves=*/true);
  departures.clear();
}

void Binner::moveInWaves(const Pass &pass, bool everyoneLeaves) {
  ParticleSet &set = pass.set;
  recentBins.assign(everyoneLeaves ? std::bit_ceil(size_t(set.count() / 64 + 1)) : 64, nullptr);
  for (std::span<Bin *> left = sources; !left.empty();) {
    int64_t size = 0, particles = 0, leavers = 0;
    while (size < std::ssize(left) && particles < kWaveParticles)
      particles += left[size++]->count;
    if (std::ssize(departures) < size)
      departures.resize(size);

    team.forEach(size, team.isWorthSharing(double(particles) * kKeyCost), [&](int thread, int64_t source) {
      extract(pass, thread, *left[source], everyoneLeaves, departures[source]);
    });
    for (Bin *source : left.first(size))
      set.releaseSpareChunks(*source);
    for (Departures &from : std::span(departures).first(size)) {
      assignSlots(pass, from);
      leavers += std::ssize(from.leavers);
    }
    team.forEach(size, team.isWorthSharing(double(leavers) * kMoveCost), [&](int, int64_t source) {
      const uint64_t *values = departures[source].values.data();
      for (const Leaver &leaver : departures[source].leavers) {
        set.pool.write(leaver.slot, values);
        if (set.index)
          set.index->move(fromBits<int32_t>(values[0]), leaver.slot);
        values += set.pool.columnCount();
      }
    });
    if (leavers)
      set.moveStamp = ++set.clock;
    left = left.subspan(size);
  }
}

void Binner::extract(const Pass &pass, int thread, Bin &bin, bool everyoneLeaves, Departures &out) {
  const int32_t *keys = computeKeys(pass, thread, bin.chunks, bin.count);
  out.leavers.clear();
  out.values.clear();
  // Going backwards, the particle that fills a hole is always one that stays.
  auto leave = [&](int64_t position) {
    size_t columns = pass.set.pool.columnCount();
    int32_t slot = bin.slotAt(position);
    out.leavers.push_back({keyAt(keys, pass.rank, position), slot});
    out.values.resize(out.values.size() + columns);
    pass.set.pool.read(slot, &out.values[out.values.size() - columns]);
    pass.set.fillHole(bin, slot);
  };
  if (everyoneLeaves) {
    while (bin.count)
      leave(bin.count - 1);
    return;
  }

  // The copy of the chunk list has served its purpose, and has room for a mask per chunk.
  int32_t *outsiders = keyBuffers[thread].chunks.data();
  Box home = Box::cube(bin.low, pass.rank, abi::binSide(pass.rank));
  bin.seen = findOutsiders(keys, pass.rank, bin.count, home, outsiders);
  for (int64_t chunk = std::ssize(bin.chunks) - 1; chunk >= 0; --chunk)
    for (auto mask = uint32_t(outsiders[chunk]); mask; mask ^= std::bit_floor(mask))
      leave(chunk * kLanes + std::bit_width(mask) - 1);
}

void Binner::assignSlots(const Pass &pass, Departures &from) {
  for (Leaver &leaver : std::views::reverse(from.leavers)) {
    Bin &bin = binFor(pass, leaver.key);
    bin.seen.include(Box::around(leaver.key));
    leaver.slot = pass.set.appendSlot(bin);
  }
}

Bin &Binner::binFor(const Pass &pass, const Index &key) {
  int64_t side = abi::binSide(pass.rank);
  Index low{};
  size_t hash = 0;
  for (int axis = 0; axis < pass.rank; ++axis) {
    int64_t block = floorDiv(key[axis] - abi::kBinShift, side);
    low[axis] = block * side + abi::kBinShift;
    hash = hash * 101 + size_t(block);
  }
  Bin *&recent = recentBins[hash & (recentBins.size() - 1)];
  if (!recent || recent->low != low) {
    recent = &pass.set.bins[low];
    recent->low = low;
  }
  return *recent;
}

} // namespace mote::runtime
