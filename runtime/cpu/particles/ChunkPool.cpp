#include "runtime/cpu/particles/ChunkPool.h"

#include "runtime/base/Box.h"

#include <fmt/format.h>
#include <ranges>

namespace mote::runtime {
namespace {

constexpr int64_t kLanes = abi::kChunkLanes;
/// Slots are i32.
constexpr int64_t kMaxChunks = std::numeric_limits<int32_t>::max() / kLanes;

} // namespace

ChunkPool::ChunkPool(const abi::Set &description, abi::SetView &view, int64_t particles)
    : info(description), view(view) {
  reserve(ceilDiv(particles, kLanes));
}

void ChunkPool::makeRoom(int64_t chunks) {
  if (chunks * kLanes > view.capacity)
    reserve(chunks);
}

void ChunkPool::reserve(int64_t chunks) {
  // An odd count keeps the columns of an soa set from competing for the same cache sets.
  chunks |= 1;
  int64_t recordBytes = info.record.recordBytes;
  memory.grow(ByteCount(chunks) * kLanes * recordBytes, {"set `" + info.name + "`", info.trace});
  if (chunks > kMaxChunks)
    throw RunError(fmt::format("set `{}` cannot hold more than {} particles in one process", info.name,
                               kMaxChunks * kLanes),
                   info.trace);
  int64_t oldCapacity = std::exchange(view.capacity, chunks * kLanes);
  view.data = memory.data();

  if (info.layout == abi::SetLayout::Soa)
    for (const abi::Column &column : std::views::reverse(info.record.columns))
      std::memmove(view.data + column.offset * view.capacity, view.data + column.offset * oldCapacity,
                   oldCapacity * abi::sizeOf(column.type));

  columns.clear();
  for (const abi::Column &column : info.record.columns) {
    int size = abi::sizeOf(column.type);
    if (info.layout == abi::SetLayout::Aosoa)
      columns.push_back({view.data + column.offset * kLanes, kLanes * recordBytes, size, size});
    else if (info.layout == abi::SetLayout::Soa)
      columns.push_back({view.data + column.offset * view.capacity, kLanes * size, size, size});
    else
      columns.push_back({view.data + column.offset, kLanes * recordBytes, recordBytes, size});
  }
}

int32_t ChunkPool::allocate() {
  if (!released.empty()) {
    int32_t chunk = released.back();
    released.pop_back();
    return chunk;
  }
  if (carved * kLanes == view.capacity)
    reserve(std::max<int64_t>(carved + 1, std::min<int64_t>(carved + carved / 4 + 16, kMaxChunks)));
  return carved++;
}

void ChunkPool::releaseAll() {
  carved = 0;
  released.clear();
}

void ChunkPool::use(std::span<const int32_t> chunks) {
  releaseAll();
  carved = chunks.empty() ? 0 : std::ranges::max(chunks) + 1;
  std::vector<bool> isUsed(carved);
  for (const int32_t chunk : chunks)
    isUsed[chunk] = true;
  for (int32_t chunk = carved; chunk-- > 0;)
    if (!isUsed[chunk])
      released.push_back(chunk);
}

static void copyStrided(std::byte *target, int64_t targetStride, const std::byte *source,
                        int64_t sourceStride, int size) {
  if (targetStride == size && sourceStride == size)
    size == 4 ? std::memcpy(target, source, kLanes * 4) : std::memcpy(target, source, kLanes * 8);
  else
    for (int64_t lane = 0; lane < kLanes; ++lane)
      storeBits(target + lane * targetStride, size, loadBits(source + lane * sourceStride, size));
}

void ChunkPool::readLanes(int number, int32_t chunk, std::byte *lanes) const {
  const ColumnView &column = columns[number];
  copyStrided(lanes, column.size, column[chunk * abi::kChunkLanes], column.laneBytes, column.size);
}

void ChunkPool::writeLanes(int number, int32_t chunk, const std::byte *lanes) const {
  const ColumnView &column = columns[number];
  copyStrided(column[chunk * abi::kChunkLanes], column.laneBytes, lanes, column.size, column.size);
}

void ChunkPool::copyLanes(int sourceColumn, int32_t sourceChunk, int targetColumn,
                          int32_t targetChunk) const {
  const ColumnView &column = columns[sourceColumn];
  copyStrided(columns[targetColumn][targetChunk * abi::kChunkLanes], column.laneBytes,
              column[sourceChunk * abi::kChunkLanes], column.laneBytes, column.size);
}

} // namespace mote::runtime
