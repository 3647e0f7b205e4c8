// Moves particles to the bins of their keys.
#pragma once

#include "runtime/cpu/particles/ParticleSet.h"

namespace mote::runtime {

/// Results never rely on bins being fresh, so it does as little as keeps most particles inside their windows.
/// What it does depends on the particles alone, not on the threads.
class Binner {
public:
  using KeyFunction = FunctionRef<void(int thread, const abi::Task &)>;

  explicit Binner(Team &team) : team(team), keyBuffers(team.size()) {}

  /// Readies a set for a loop with windows: afterwards every particle is in some bin of the loop's family.
  void refresh(ParticleSet &set, const abi::Loop &loop, KeyFunction keyFunction);

private:
  struct Leaver {
    Index key;
    int32_t slot; ///< In its new bin.
  };

  /// The particles that leave one bin, last first.
  struct alignas(kCacheLineBytes) Departures {
    std::vector<Leaver> leavers;
    std::vector<uint64_t> values;
  };

  struct Pass {
    ParticleSet &set;
    int rank;
    KeyFunction keyFunction;
  };

  const int32_t *computeKeys(const Pass &pass, int thread, std::span<const int32_t> chunks, int64_t count);
  bool sampleIsFarOff(const Pass &pass);
  void rebinAll(const Pass &pass);
  void rebinStale(const Pass &pass);
  void rebinLoose(const Pass &pass);
  static void dissolve(Bin &bin, std::vector<Bin> &parts);
  void drain(const Pass &pass, std::vector<Bin> &parts);
  void moveInWaves(const Pass &pass, bool everyoneLeaves);
  void extract(const Pass &pass, int thread, Bin &bin, bool everyoneLeaves, Departures &out);
  void assignSlots(const Pass &pass, Departures &from);
  Bin &binFor(const Pass &pass, const Index &key);

  Team &team;
  std::vector<Bin *> sources;
  std::vector<Departures> departures;
  std::vector<Bin *> recentBins; ///< A direct-mapped cache in front of the set's map.

  struct alignas(kCacheLineBytes) KeyBuffer {
    std::vector<int32_t> chunks;
    Buffer<int32_t> keys;
  };
  std::vector<KeyBuffer> keyBuffers;
};

} // namespace mote::runtime
