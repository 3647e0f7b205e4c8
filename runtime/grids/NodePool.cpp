#include "runtime/grids/NodePool.h"

namespace mote::runtime {
namespace {

constexpr int64_t kFirstArenaBytes = 64 << 10, kMaxArenaBytes = 8 << 20;
constexpr int64_t kZeroingBytes = 256 << 10;
/// Scatters sum runs of 16 entries by their addresses. Those then hold the same cells wherever a block lies.
constexpr size_t kStrideUnit = abi::kChunkLanes * sizeof(double);

} // namespace

NodePool::NodePool(ByteCount nodeBytes, Purpose purpose)
    : strideBytes((nodeBytes + kCacheLineBytes + kStrideUnit - 1) / kStrideUnit * kStrideUnit),
      purpose(std::move(purpose)) {}

void NodePool::addArena() {
  ByteCount wanted = std::clamp(bytes() / 2, kFirstArenaBytes, kMaxArenaBytes);
  auto nodes = int64_t(std::max<ByteCount>(1, wanted / strideBytes));
  Purpose growth = purpose;
  if (capacity)
    growth.name += ", which already holds " + std::to_string(bytes()) + " bytes,";
  arenas.push_back(
      std::make_unique<Arena>(Mapping(nodes * strideBytes + kCacheLineBytes, growth), arenas.size(), nodes));
  capacity += nodes;
}

std::byte *NodePool::allocate() {
  auto isFull = [](const Arena &arena) { return arena.carved == arena.capacity && arena.released.empty(); };
  while (firstWithRoom < arenas.size() && isFull(*arenas[firstWithRoom]))
    ++firstWithRoom;
  if (firstWithRoom == arenas.size())
    addArena();
  recentNeed = std::max(recentNeed, ++used);

  Arena &arena = *arenas[firstWithRoom];
  std::byte *node;
  if (arena.released.empty()) {
    node = arena.memory.data() + arena.carved++ * size_t(strideBytes) + kCacheLineBytes;
  } else {
    node = arena.released.back();
    arena.released.pop_back();
  }
  store(node - sizeof(void *), &arena);
  return node;
}

void NodePool::release(std::byte *node) {
  Arena &arena = *load<Arena *>(node - sizeof(void *));
  std::memset(node - kCacheLineBytes, 0, strideBytes);
  arena.released.push_back(node);
  firstWithRoom = std::min(firstWithRoom, arena.position);
  --used;
}

void NodePool::releaseAll(Team &team) {
  // The carved parts of all arenas count as one array, so that a single parallel loop zeroes them.
  auto carvedBytes = [&](const Arena &arena) { return arena.carved * int64_t(strideBytes); };
  int64_t total = 0;
  for (const auto &arena : arenas)
    total += carvedBytes(*arena);
  team.forRanges(total, kZeroingBytes, 1, [&](int64_t begin, int64_t end) {
    for (auto arena = arenas.begin(); end > 0; ++arena) {
      int64_t size = carvedBytes(**arena), from = std::max<int64_t>(begin, 0), to = std::min(end, size);
      if (from < to)
        std::memset((*arena)->memory.data() + from, 0, to - from);
      begin -= size;
      end -= size;
    }
  });
  for (const auto &arena : arenas) {
    arena->carved = 0;
    arena->released.clear();
  }
  firstWithRoom = 0;
  used = 0;
}

void NodePool::trim() {
  for (size_t position = arenas.size(); position-- > 0;) {
    const Arena &arena = *arenas[position];
    if (std::ssize(arena.released) != arena.carved)
      continue;
    // Later arenas are larger, and should go first.
    if (capacity - arena.capacity < 2 * recentNeed)
      break;
    capacity -= arena.capacity;
    for (auto later = arenas.erase(arenas.begin() + ptrdiff_t(position)); later != arenas.end(); ++later)
      --(*later)->position;
    firstWithRoom = std::min(firstWithRoom, position);
  }
  recentNeed = std::max(used, recentNeed * 3 / 4);
}

} // namespace mote::runtime
