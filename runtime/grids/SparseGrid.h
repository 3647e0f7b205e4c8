// A grid that stores only its active blocks, under a tree of tables.
#pragma once

#include "runtime/grids/Grid.h"
#include "runtime/grids/HashRoot.h"
#include "runtime/grids/NodePool.h"

#include <mutex>
#include <optional>

namespace mote::runtime {

/// During a loop any thread may find and activate cells, and ask about the blocks as of the last `settle`.
class SparseGrid final : public Grid {
public:
  struct Block {
    Index low;
    std::byte *data;
  };

  SparseGrid(const abi::Grid &description, abi::GridView &view, Team &team, Ranks &ranks);

  Cell find(const Index &index) const override;
  void touch(const Box &cells) override;
  std::future<Snapshot> read(const Fields &fields) override;
  void remove(const Index &index) override;
  void clear() override;
  void clearColumns(int first, int count) override;
  void copyColumns(int source, int target, int count) override;
  void forEachWrittenRun(RunVisitor visit) override;
  GridUsage usage() override;
  WrittenCells writtenCells() override;
  void include(const WrittenCells &cells) override;

  Cell activate(const Index &index);
  bool isActive(const Index &index) const { return find(index).storage != view.zeroBlock; }
  /// Frees the blocks that `touch` has activated but in which no cell has become active.
  void releaseUnwritten();
  /// Frees a cell's block, if it has one.
  void release(const Index &index);
  /// The table or block that the root holds for a cell.
  std::byte *rootChild(const Index &index) const;
  /// What abi::ScatterQueue calls a block's first cell.
  int64_t targetOf(const std::byte *block, int column) const {
    return (reinterpret_cast<intptr_t>(block) - reinterpret_cast<intptr_t>(view.zeroBlock)) /
           columnSize(column);
  }
  /// Where writes can go that must have no effect.
  std::byte *junkBlock() const { return junk.data() + kCacheLineBytes; }
  Box cellsOf(const Block &block) const { return Box::cube(block.low, rank(), blockSide); }
  int64_t cellsPerBlock() const { return cellsOf({}).volume(); }

  /// Makes the blocks that are active now the settled ones. No loop may be running.
  void settle();
  bool isSettled(const Index &index) const;
  int64_t settledCount() const { return int64_t(settled); }
  /// Sorted by position, so the order does not depend on that of activation.
  std::span<const Block> settledBlocks();

  /// Gives back memory that has not been needed lately.
  void trim();

private:
  /// The tables at one depth below the root, or the blocks.
  struct Level {
    int64_t side;      ///< Children or cells per axis.
    int64_t childSpan; ///< Cells per axis under each of them.
    int64_t childCount;
    NodePool pool;
    Mapping emptyMemory;

    std::byte *empty() const { return emptyMemory.data() + kCacheLineBytes; }
  };

  Index rootPosition(const Index &index) const;
  std::byte *&rootEntry(const Index &index);
  int64_t positionIn(const Level &level, const Index &index) const;
  std::byte *&entryIn(std::byte *table, size_t depth, const Index &index) const;
  void fillWithAbsent(std::byte *table, size_t depth) const;
  std::byte *createNode(size_t depth, const Index &index);
  void releaseIfInactive(const Index &index);
  void releaseBranch(std::byte *&entry, size_t depth, const Index &index);
  void forEachBlock(int columnCount, FunctionRef<void(Cell)> visit);
  size_t planeBytes(int column) const { return info.planeCells * columnSize(column); }

  std::vector<Level> levels;
  Index rootOrigin, rootStrides{};
  int64_t rootSpan = 1;
  Mapping rootTable, junk;
  std::optional<HashRoot> hash;

  std::mutex mutex;               ///< Held to change the tree or the lists during a loop.
  std::vector<Block> blocks;      ///< The settled ones come first.
  std::vector<Index> onlyTouched; ///< A cell of each block that `releaseUnwritten` must look at.
  size_t settled = 0;
  bool changed = false;
  std::vector<Block> sorted;
  std::atomic<bool> sortedIsCurrent = false;
};

} // namespace mote::runtime
