#include "runtime/grids/TouchedBlocks.h"

#include "runtime/base/Partition.h"
#include "runtime/base/Scalars.h"
#include <atomic>

namespace mote::runtime {
namespace {

constexpr int64_t kWordBits = 64;
/// Threads seldom change what they share, so they look first.
template <class T, class Update>
void updateShared(T &shared, Update update) {
  const std::atomic_ref word(shared);
  for (T seen = word.load(std::memory_order_relaxed); update(seen) != seen;)
    if (word.compare_exchange_weak(seen, update(seen), std::memory_order_relaxed))
      return;
}

template <class T>
void widenShared(T &low, T &high, T first, T end) {
  updateShared(low, [&](T seen) { return std::min(seen, first); });
  updateShared(high, [&](T seen) { return std::max(seen, end); });
}

} // namespace

TouchedBlocks::TouchedBlocks(int rank, const Box &shape)
    : rank(rank), side(abi::binSide(rank)), shape(shape) {
  for (int axis = 0; axis < rank; ++axis)
    blocks.high[axis] = ceilDiv(shape.size(axis), side);
  blockStrides = blocks.strides();
  words.resize(ceilDiv(blocks.volume(), kWordBits));
  reset();
}

Box TouchedBlocks::blocksUnder(const Box &cells) const {
  Box range;
  for (int axis = 0; axis < rank; ++axis) {
    range.low[axis] = floorDiv(cells.low[axis] - shape.low[axis], side);
    range.high[axis] = ceilDiv(cells.high[axis] - shape.low[axis], side);
  }
  return range;
}

bool TouchedBlocks::overlaps(const Box &cells) const {
  const Box range = blocksUnder(cells);
  const int64_t first = offsetOf(range.low, {}, blockStrides);
  uint64_t found = 0;
  forEachRow(rank, range, blockStrides, {}, [&](int64_t row, int64_t) {
    for (int64_t block = first + row; block < first + row + range.size(rank - 1); ++block)
      found |= words[block / kWordBits] >> block % kWordBits;
  });
  return found & 1;
}

void TouchedBlocks::mark(const Box &cells) {
  const Box range = blocksUnder(cells);
  int64_t first = offsetOf(range.low, {}, blockStrides), length = range.size(rank - 1), end = first;
  forEachRow(rank, range, blockStrides, {}, [&](int64_t row, int64_t) {
    end = first + row + length;
    for (int64_t block = first + row; block < end; ++block)
      updateShared(words[block / kWordBits],
                   [&](uint64_t bits) { return bits | uint64_t{1} << block % kWordBits; });
  });
  widenShared<size_t>(firstWord, endWord, first / kWordBits, ceilDiv(end, kWordBits));
  for (int axis = 0; axis < abi::kMaxRank; ++axis)
    widenShared(marked.low[axis], marked.high[axis], cells.low[axis], cells.high[axis]);
  updateShared(listed, [](bool) { return false; });
}

void TouchedBlocks::include(const TouchedBlocks &other) {
  if (other.firstWord >= other.endWord)
    return;
  for (size_t word = other.firstWord; word < other.endWord; ++word)
    words[word] |= other.words[word];
  firstWord = std::min(firstWord, other.firstWord);
  endWord = std::max(endWord, other.endWord);
  marked.include(other.marked);
  listed = false;
}

void TouchedBlocks::reset() {
  for (size_t word = firstWord; word < endWord; ++word)
    words[word] = 0;
  firstWord = words.size();
  endWord = 0;
  marked = Box::nothing();
  listed = false;
}

std::span<const Box> TouchedBlocks::runs() {
  listRuns();
  return runList;
}

std::span<const int64_t> TouchedBlocks::cellsBefore() {
  listRuns();
  return runTotals;
}

int64_t TouchedBlocks::blockCount() const {
  int64_t count = 0;
  for (size_t word = firstWord; word < endWord; ++word)
    count += std::popcount(words[word]);
  return count;
}

Box TouchedBlocks::cellsOf(const Index &firstBlock, int64_t blockCount) const {
  Box cells;
  for (int axis = 0; axis < rank; ++axis) {
    // Whole blocks on the last axis keep the vectors along it aligned.
    bool last = axis == rank - 1;
    const Box &limits = last ? shape : marked;
    int64_t low = shape.low[axis] + firstBlock[axis] * side;
    cells.low[axis] = std::max(low, limits.low[axis]);
    cells.high[axis] = std::min(low + (last ? blockCount : 1) * side, limits.high[axis]);
  }
  return cells;
}

void TouchedBlocks::listRuns() {
  if (listed)
    return;
  runList.clear();
  runTotals.assign(1, 0);

  Index start{};
  int64_t begin = 0, end = 0, limit = 0;
  auto finishRun = [&] {
    if (begin == end)
      return;
    runList.push_back(cellsOf(start, end - begin));
    runTotals.push_back(runTotals.back() + runList.back().volume());
  };
  for (size_t word = firstWord; word < endWord; ++word)
    forEachBit(words[word], [&](int bit) {
      int64_t block = int64_t(word) * kWordBits + bit;
      if (block != end || block == limit) {
        finishRun();
        start = blocks.at(block);
        begin = block;
        // A run is one task, and stays within a brick.
        const int64_t along = start[rank - 1], most = brickSide(rank, rank - 1) / side;
        limit = block + std::min(most - along % most, blocks.high[rank - 1] - along);
      }
      end = block + 1;
    });
  finishRun();
  listed = true;
}

} // namespace mote::runtime
