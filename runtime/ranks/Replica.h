// A set of which every rank holds all. Each runs a share of a loop, and tells the others what its stores have
// changed.
#pragma once

#include "runtime/cpu/particles/ParticleSet.h"

namespace mote::runtime {

class Replica {
public:
  /// Remembers the columns that a loop is about to store to.
  void remember(const ParticleSet &set, std::vector<int> columns, int64_t capacity);
  void putChanges(Message &message) const;
  void takeChanges(Message &message) const;

private:
  /// Lanes are compared as words of 4 bytes.
  struct Change {
    int32_t chunk;
    int32_t column;
    uint64_t words;
  };

  const ChunkPool *storage = nullptr;
  std::vector<int> stored;
  int32_t chunks = 0;
  Buffer<std::byte> before;
};

} // namespace mote::runtime
