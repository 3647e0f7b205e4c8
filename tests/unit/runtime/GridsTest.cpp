#include "tests/unit/runtime/Rig.h"

#include <map>
#include <mutex>
#include <random>
#include <set>

namespace mote::runtime {
namespace {

using testing::HasSubstr;
using Cells = std::map<Index, int32_t>;

enum : int { kValue, kOther };
enum : int32_t { kCellLoop, kTouchedLoop, kBoxLoop };

/// A grid with two i32 columns, a scatter to the first and an event that deactivates.
Rig gridRig(const abi::Grid &grid) {
  Rig rig;
  int rank = int(grid.origin.size());
  rig.description.grids = {grid};
  rig.description.loops = {makeLoop(abi::Loop::Kind::Cells, 0, rank),
                           makeLoop(abi::Loop::Kind::Cells, 0, rank),
                           makeLoop(abi::Loop::Kind::Box, -1, rank)};
  rig.description.loops[kTouchedLoop].touchedOnly = true;
  rig.description.loops[kBoxLoop].accesses = {{abi::OwnerId::grid(0), abi::Mode::Add, {kValue}}};
  rig.description.loops[kBoxLoop].scatters = {{abi::OwnerId::grid(0), kValue, abi::Combiner::Add}};
  rig.description.events = {
      {abi::Event::Kind::Remove, {}, abi::OwnerId::grid(0), 0, "", std::vector(rank, Scalar::I32)}};
  return rig;
}

Cells nonzeroCells(const Rig &rig, int field) {
  const abi::Grid &grid = rig.description.grids[0];
  Snapshot snapshot = rig.program->read(abi::OwnerId::grid(0));
  int rank = int(grid.origin.size());
  Box shape{toIndex(grid.origin)};
  for (size_t axis = 0; axis < grid.shape.size(); ++axis)
    shape.high[axis] = shape.low[axis] + grid.shape[axis];
  Cells cells;
  for (int64_t position = 0; int32_t value : valuesOf<int32_t>(snapshot, field)) {
    Index index = shape.at(position);
    if (!snapshot.indices.empty())
      std::copy_n(&snapshot.indices[position * rank], rank, index.begin());
    EXPECT_TRUE(cells.empty() || cells.rbegin()->first < index);
    if (value)
      cells[index] = value;
    ++position;
  }
  return cells;
}

class Dense : public testing::Test {
protected:
  void SetUp() override { rig.start(); }

  void scatterOnes(const std::vector<Index> &cells) const {
    const abi::Grid &grid = rig.description.grids[0];
    Body body = [&](abi::Worker *worker, const abi::Task &) {
      for (const Index &cell : cells)
        scatter(worker, 0, offsetOf(cell, toIndex(grid.origin), toIndex(grid.strides)), 1);
    };
    rig.serial([&](abi::Worker *worker) { runLoop(worker, kBoxLoop, body); });
  }

  std::set<Index> touchedCells() const {
    std::set<Index> cells;
    std::mutex mutex;
    Body body = [&](abi::Worker *, const abi::Task &task) {
      std::lock_guard lock(mutex);
      forEachPoint({task.low, task.high}, [&](const Index &cell) { EXPECT_TRUE(cells.insert(cell).second); });
    };
    rig.serial([&](abi::Worker *worker) { runLoop(worker, kTouchedLoop, body); });
    return cells;
  }

  void clear(int first = 0, int count = 0) const {
    rig.serial([&](abi::Worker *worker) { worker->services->clear(worker, 0, first, count); });
  }

  Rig rig = gridRig(makeDenseGrid({-5, 3}, {150, 301}, {Scalar::I32, Scalar::I32}));
};

TEST_F(Dense, ATouchedOnlyLoopVisitsJustTheBlocksOfScatters) {
  EXPECT_EQ(touchedCells().size(), 0);
  scatterOnes({{-5, 3}, {144, 303}});
  std::set<Index> visited = touchedCells();
  EXPECT_TRUE(visited.contains({-5, 3}) && visited.contains({144, 303}));
  EXPECT_EQ(visited.size(), 16 * 16 + 6 * 13);
  EXPECT_EQ(rig.program->gridUsage(0).activeBlocks, 2);
  clear();
  EXPECT_EQ(touchedCells().size(), 0);
  EXPECT_EQ(nonzeroCells(rig, kValue), Cells{});
}

TEST_F(Dense, AWriteAnywhereMakesLoopsAndTheNextClearCoverEverything) {
  rig.serial([&](abi::Worker *worker) {
    rig.cell<int32_t>(worker, {100, 100}, kOther) = 4;
    worker->grids[0].writtenAnywhere = 1;
  });
  EXPECT_EQ(touchedCells().size(), 150 * 301);
  clear();
  EXPECT_EQ(nonzeroCells(rig, kOther), Cells{});
  EXPECT_EQ(touchedCells().size(), 0);
}

TEST_F(Dense, CopyAndClearOfAColumnLeaveTheOthers) {
  for (int32_t repeats : {1, 10'000}) {
    clear();
    std::vector<Index> cells(repeats, {20, 30});
    cells.push_back({90, 200});
    scatterOnes(cells);
    rig.serial([](abi::Worker *worker) {
      worker->services->copy(worker, 0, abi::OwnerId::grid(0).pack(), kValue, kOther, 1);
    });
    clear(kValue, 1);
    EXPECT_EQ(nonzeroCells(rig, kValue), Cells{});
    EXPECT_EQ(nonzeroCells(rig, kOther), (Cells{{{20, 30}, repeats}, {{90, 200}, 1}}));
  }
}

TEST(DenseMemory, AGridBeyondPhysicalMemoryIsAnErrorThatNamesIt) {
  Rig rig = gridRig(makeDenseGrid({0, 0}, {1 << 21, 1 << 21}, {Scalar::I32, Scalar::I32}));
  EXPECT_THAT([&] { rig.start(); }, failsWith(HasSubstr("grid `g` needs 35184640524544 bytes")));
}

/// `kValue` is the active column. No shape is a multiple of its block.
class Sparse : public testing::TestWithParam<std::tuple<std::vector<int64_t>, bool>> {
protected:
  void SetUp() override {
    auto [levels, bounded] = GetParam();
    abi::Grid grid =
        makeSparseGrid({kShape.low[0], kShape.low[1]},
                       bounded ? std::vector{kShape.size(0), kShape.size(1)} : std::vector<int64_t>{}, levels,
                       {Scalar::I32, Scalar::I32});
    grid.activeColumn = kValue;
    rig = gridRig(grid);
    rig.start();
    side = levels.back();
  }

  void fill(abi::Worker *serial, const Box &box) const {
    runLoop(
        serial, kBoxLoop,
        [&](abi::Worker *worker, const abi::Task &task) {
          forEachPoint({task.low, task.high}, [&](const Index &cell) {
            rig.cell<int32_t>(worker, cell, kValue, /*activates=*/true) = 1;
            rig.cell<int32_t>(worker, cell, kOther) = 9;
          });
        },
        box);
  }

  static void deactivate(abi::Worker *worker, const Index &cell) {
    worker->services->event(worker, 0, 1, indexRows(cell).data());
  }

  static constexpr Box kShape{{-37, -10}, {214, 191, 1, 1}};
  Rig rig;
  int64_t side = 0;
};

TEST_P(Sparse, RandomOperationsAgreeWithAMap) {
  std::mt19937 random(2);
  Cells expected;
  auto randomCell = [&] { return kShape.at(int64_t(random() % kShape.volume())); };
  for (int round = 0; round < 30; ++round) {
    rig.serial([&](abi::Worker *worker) {
      if (round % 11 == 10) {
        worker->services->clear(worker, 0, 0, 0);
        expected.clear();
      }
      std::vector<Index> cells(200);
      std::ranges::generate(cells, randomCell);
      runLoop(worker, kBoxLoop,
              [&](abi::Worker *inLoop, const abi::Task &task) {
                const std::byte *zeros =
                    inLoop->grids[0].zeroBlock + rig.description.grids[0].record.columns[kValue].offset *
                                                     rig.description.grids[0].planeCells;
                for (int64_t at = task.low[0]; at < task.high[0]; ++at)
                  scatter(inLoop, 0, (rig.cell<int32_t>(inLoop, cells[at], kValue, true).address - zeros) / 4,
                          2);
              },
              {{}, {std::ssize(cells), 1, 1, 1}});
      for (const Index &cell : cells)
        expected[cell] += 2;
      for (int count = 0; count < 170; ++count)
        if (auto victim = expected.lower_bound(randomCell()); victim != expected.end()) {
          deactivate(worker, victim->first);
          expected.erase(victim);
        }
      for (const Index &cell : cells)
        ASSERT_EQ(rig.cell<int32_t>(worker, cell, kValue), expected.contains(cell) ? expected[cell] : 0);

      std::set<Index> blocks;
      for (auto [cell, value] : expected)
        blocks.insert({roundDown(cell[0], side), roundDown(cell[1], side)});
      ASSERT_EQ(worker->services->countCells(worker, 0), std::ssize(blocks) * side * side);
      for (int64_t position = 0; const Index &block : blocks) {
        std::array<int64_t, 2> last{};
        worker->services->nth(worker, abi::OwnerId::grid(0).pack(), ++position * side * side - 1,
                              last.data());
        ASSERT_EQ((Index{last[0] + 1 - side, last[1] + 1 - side}), block);
      }
    });
    ASSERT_EQ(nonzeroCells(rig, kValue), expected);
    ASSERT_EQ(rig.program->read(abi::OwnerId::grid(0)).count, expected.size());
  }
}

TEST_P(Sparse, ThreadsActivateAtOnceAndACellLoopGetsEachBlock) {
  std::atomic<int64_t> ones = 0;
  rig.serial([&](abi::Worker *worker) {
    fill(worker, kShape);
    runLoop(worker, kCellLoop, [&](abi::Worker *inLoop, const abi::Task &task) {
      EXPECT_EQ(rig.cell<int32_t>(inLoop, task.low, kValue).address, task.data);
      for (int64_t cell = 0; cell < side * side; ++cell)
        ones += load<int32_t>(task.data + 4 * cell);
    });
  });
  EXPECT_EQ(ones, kShape.volume());
}

TEST_P(Sparse, ALoopSeesTheBlocksThatWereActiveWhenItBegan) {
  auto isActive = [](abi::Worker *worker, const Index &cell) {
    return worker->services->activeBlocks(worker, 0, 1, indexRows(cell).data()) != 0;
  };
  rig.serial([&](abi::Worker *worker) {
    fill(worker, Box::around({0, 0}));
    runLoop(worker, kBoxLoop, [&](abi::Worker *inLoop, const abi::Task &) {
      rig.cell<int32_t>(inLoop, {-30, 100}, kValue, /*activates=*/true) = 1;
      EXPECT_TRUE(isActive(inLoop, {0, 0}));
      EXPECT_FALSE(isActive(inLoop, {-30, 100}));
      EXPECT_EQ(inLoop->services->countCells(inLoop, 0), side * side);
    });
    EXPECT_TRUE(isActive(worker, {-30, 100}));
  });
}

TEST_P(Sparse, ARecycledBlockIsZero) {
  Box block = Box::cube({}, 2, side);
  for (bool byClear : {false, true})
    rig.serial([&](abi::Worker *worker) {
      fill(worker, block);
      if (byClear)
        worker->services->clear(worker, 0, 0, 0);
      else
        forEachPoint(block, [&](const Index &cell) { deactivate(worker, cell); });
      EXPECT_EQ(worker->services->countCells(worker, 0), 0);
      rig.cell<int32_t>(worker, {}, kValue, /*activates=*/true) = 1;
      forEachPoint(block, [&](const Index &cell) { EXPECT_EQ(rig.cell<int32_t>(worker, cell, kOther), 0); });
    });
}

TEST_P(Sparse, CopyAndClearOfAColumnLeaveTheOthers) {
  rig.serial([&](abi::Worker *worker) {
    fill(worker, Box::around({7, 8}));
    worker->services->copy(worker, 0, abi::OwnerId::grid(0).pack(), kOther, kValue, 1);
    worker->services->clear(worker, 0, kOther, 1);
  });
  EXPECT_EQ(nonzeroCells(rig, kValue), (Cells{{{7, 8}, 9}}));
  EXPECT_EQ(nonzeroCells(rig, kOther), Cells{});
}

TEST_P(Sparse, MemoryStaysFlatOverRefillsAndIsGivenBack) {
  auto refill = [&](const Box &box) {
    rig.serial([&](abi::Worker *worker) {
      worker->services->clear(worker, 0, 0, 0);
      fill(worker, box);
    });
    return rig.program->gridUsage(0).bytes;
  };
  Box patch = Box::cube({}, 2, 5);
  int64_t small = refill(patch), large = refill(kShape);
  EXPECT_GT(large, 2 * small);
  EXPECT_EQ(refill(kShape), large);
  for (int round = 0; round < 1000; ++round)
    ASSERT_LE(refill(patch), large);
  EXPECT_LE(refill(patch), small);
}

INSTANTIATE_TEST_SUITE_P(Trees, Sparse,
                         testing::Combine(testing::Values(std::vector<int64_t>{8}, std::vector<int64_t>{4, 4},
                                                          std::vector<int64_t>{2, 3, 5},
                                                          std::vector<int64_t>{4, 1}),
                                          testing::Bool()));

} // namespace
} // namespace mote::runtime
