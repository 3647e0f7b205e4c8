// Moves particles to the bins of their keys.
#pragma once

#include "runtime/cpu/particles/ParticleSet.h"
#include <tsl/robin_map.h>

namespace mote::runtime {

/// Results never rely on bins being fresh, so it does as little as keeps most particles inside their windows.
/// Whether a bin is sorted, and the order that it then has, follow from its own particles and its arrivals.
class Binner {
public:
  using KeyFunction = FunctionRef<void(int thread, const abi::Task &)>;

  explicit Binner(Team &team) : team(team), keyBuffers(team.size()) {}

  /// Readies a set for a loop with windows: afterwards every particle is in some bin of the loop's family.
  /// A split set's bins go where `partition` says, and that is replaced if many particles have no bin.
  void refresh(ParticleSet &set, const abi::Loop &loop, KeyFunction keyFunction,
               Partition::Pointer *partition);

private:
  struct Pass {
    ParticleSet &set;
    int rank;
    KeyFunction keyFunction;
    bool isNewFamily;
  };

  /// What a look at one piece has found.
  struct alignas(kCacheLineBytes) Departures {
    /// The leavers for one bin, which end at `end`.
    struct Party {
      Index low;
      Box seen;
      size_t end;
    };
    std::vector<int32_t> vacancies;
    std::vector<SlotIndex::Entry> leavers;
    std::vector<Party> parties;
    Box stayers;
  };

  /// What happens to one bin. Its arrivals take its vacancies in order of id.
  struct Change {
    Bin *bin;
    std::vector<int32_t> vacancies;
    std::vector<SlotIndex::Entry> arrivals;
    int64_t count, firstMove;
  };

  const int32_t *computeKeys(const Pass &pass, int thread, std::span<const int32_t> chunks, int64_t count);
  void markDispersedBins(const Pass &pass);
  Partition::Pointer balance(const Pass &pass);
  void findLeavers(const Pass &pass);
  Change &admit(const Pass &pass, const Index &low, const Box &seen);
  void exchangeLeavers(const Pass &pass);
  void sift(const Pass &pass, int thread, const ParticleSet::Piece &piece, Departures &out);
  static void closeGaps(Change &change, const ChunkPool &pool);
  void move(ParticleSet &set);
  Change &changeOf(Bin &bin);
  Bin &binAt(const Pass &pass, const Index &low);

  Team &team;
  std::vector<ParticleSet::Piece> sources;
  std::vector<Departures> departures;
  /// Those beyond `changeCount` are kept for their memory.
  std::vector<Change> changes;
  size_t changeCount = 0;
  std::vector<Bin *> recentBins; ///< A direct-mapped cache in front of the set's map.

  /// The particles that go to other ranks, by rank and bin. One that comes has the complement of its number
  /// for a slot.
  struct Emigrants {
    Box seen = Box::nothing();
    std::vector<SlotIndex::Entry> leavers;
  };
  std::map<int, std::map<Index, Emigrants>> emigrants;
  ParticleSet::Crossings crossings;

  struct alignas(kCacheLineBytes) KeyBuffer {
    std::vector<int32_t> chunks;
    Buffer<int32_t> keys;
    tsl::robin_map<Index, uint32_t, IndexHash> partyOfBin;
    std::vector<std::pair<uint32_t, SlotIndex::Entry>> leavers;
  };
  std::vector<KeyBuffer> keyBuffers;
};

} // namespace mote::runtime
