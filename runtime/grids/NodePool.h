// Memory for a sparse grid's blocks and tables.
#pragma once

#include "runtime/base/Team.h"

#include <memory>

namespace mote::runtime {

/// Hands out zeroed nodes of one size. Each is aligned to a cache line, has a line before it whose first
/// `kHeaderBytes` are the caller's, and is followed by a line that may be read.
class NodePool {
public:
  static constexpr size_t kHeaderBytes = kCacheLineBytes - sizeof(void *);

  NodePool(ByteCount nodeBytes, Purpose purpose);

  std::byte *allocate();
  void release(std::byte *node);
  void releaseAll(Team &team);

  /// Gives back empty arenas beyond twice the recent need. The need fades over several calls, so a grid that
  /// is cleared and refilled at every step keeps its memory.
  void trim();

  int64_t bytes() const { return capacity * int64_t(strideBytes); }

private:
  struct Arena {
    Mapping memory;
    size_t position;
    int64_t capacity;
    int64_t carved = 0; ///< Nodes from the start that have been handed out, and perhaps released since.
    std::vector<std::byte *> released;
  };

  void addArena();

  ByteCount strideBytes;
  Purpose purpose;
  std::vector<std::unique_ptr<Arena>> arenas;
  size_t firstWithRoom = 0; ///< Filling the first arenas first lets the last ones drain.
  int64_t capacity = 0, used = 0, recentNeed = 0;
};

} // namespace mote::runtime
