// The memory of a set of particles, in any of its layouts.
#pragma once

#include "runtime/base/Scalars.h"

#include <span>
#include <vector>

namespace mote::runtime {

/// Finds a column's entry for a slot. It is valid until the pool grows.
struct ColumnView {
  std::byte *first;
  int64_t chunkBytes, laneBytes;
  int size;

  std::byte *operator[](int32_t slot) const {
    return first + uint32_t(slot) / abi::kChunkLanes * chunkBytes +
           uint32_t(slot) % abi::kChunkLanes * laneBytes;
  }
};

/// Hands out chunks of abi::kChunkLanes slots, and keeps the SetView's `data` and `capacity` current.
class ChunkPool {
public:
  ChunkPool(const abi::Set &description, abi::SetView &view, int64_t particles);
  /// Makes room for this many chunks in all.
  void makeRoom(int64_t chunks);

  int32_t allocate();
  void release(int32_t chunk) { released.push_back(chunk); }
  /// Chunks are then handed out from the start again.
  void releaseAll();
  /// Takes just these chunks to be in use. There is room for them.
  void use(std::span<const int32_t> chunks);
  bool isUnused() const { return std::ssize(released) == carved; }

  size_t columnCount() const { return columns.size(); }
  const ColumnView &column(size_t index) const { return columns[index]; }
  Id idAt(int32_t slot) const { return Id(loadBits(columns.front()[slot], columns.front().size)); }

  /// Copies one column of a chunk to, or from, lanes that lie together.
  void readLanes(int column, int32_t chunk, std::byte *lanes) const;
  void writeLanes(int column, int32_t chunk, const std::byte *lanes) const;
  void copyLanes(int sourceColumn, int32_t sourceChunk, int targetColumn, int32_t targetChunk) const;

private:
  void reserve(int64_t chunks);

  const abi::Set &info;
  abi::SetView &view;
  Mapping memory;
  std::vector<ColumnView> columns;
  int32_t carved = 0; ///< Chunks from the start that have been handed out, and perhaps released since.
  std::vector<int32_t> released;
};

} // namespace mote::runtime
