// Cuts a loop into tasks. Where they decide the order of sums, they are the same for any number of threads or
// ranks.
#pragma once

#include "runtime/core/Backend.h"
#include "runtime/cpu/World.h"
#include "runtime/grids/SparseGrid.h"

#include <variant>

namespace mote::runtime {

/// Puts the tasks of all ranks in the order that one process would give them.
struct TaskKey {
  auto operator<=>(const TaskKey &) const = default;
  Index place;
  int64_t number;
};

/// The grid whose bricks a box loop follows: the first that it reaches at offsets from its index. Otherwise
/// -1.
int guideOf(const abi::Loop &loop);

/// The grid of a loop's first tile.
inline int gridOfWindows(const abi::Loop &loop) {
  return loop.windows.front().tiles.front().columns.front().grid;
}

/// Has this rank's tasks. They are made when they are asked for, so a plan's size need not grow with its
/// loop.
class TaskPlan {
public:
  TaskPlan(World &world, const LoopCall &call);

  int64_t size() const { return taskCount; }
  int64_t elements() const { return elementCount; }
  /// For a loop over particles, a bound on their positions in the loop.
  int64_t positions() const { return positionCount; }
  /// Whether it covers a box, each task's elements coming after those of the tasks before it.
  bool coversBox() const { return isInOrder; }
  /// Calls `visit` with each abi::Task of a task. Only one over a sparse grid has several, a block each.
  template <class Visit>
  void forEachPart(int64_t task, Visit visit) const {
    if (!std::holds_alternative<Blocks>(source))
      return visit(part(numberOf(task)));
    for (int64_t number = numbers[task]; number < numbers[task + 1]; ++number)
      visit(part(number));
  }
  TaskKey keyOf(int64_t task) const;
  /// For a loop with windows.
  Bin &binOf(int64_t task) const { return *std::get<BinPieces>(source).listing->pieces[numberOf(task)].bin; }
  /// For Team::forEach over `count` tasks from `first`.
  std::span<const int64_t> workBefore(int64_t first, int64_t count) const {
    return work.empty() ? work : work.subspan(first, count + 1);
  }

private:
  struct BinPieces {
    const ParticleSet::Listing *listing;
    abi::Task operator[](int64_t task) const;
  };
  /// Equal parts of a list of chunks or slots.
  struct ListParts {
    const int32_t *items;
    int64_t particlesPerItem, particles, partSize;
    abi::Task operator[](int64_t task) const;
  };
  struct BoxParts {
    Box box, parts;
    Lattice lattice;
    abi::Task operator[](int64_t task) const;
  };
  struct Boxes {
    std::span<const Box> boxes;
    abi::Task operator[](int64_t task) const;
  };
  struct Blocks {
    const SparseGrid *grid;
    std::span<const SparseGrid::Block> blocks;
    abi::Task operator[](int64_t task) const;
  };

  int64_t numberOf(int64_t task) const { return numbers.empty() ? firstNumber + task : numbers[task]; }
  abi::Task part(int64_t number) const;
  void planParticles(World &world, int index);
  void planBlocks(const abi::Loop &loop, SparseGrid &grid);
  void planDense(const abi::Loop &loop, DenseGrid &grid);
  void planTouchedParts(const abi::Loop &loop, DenseGrid &grid);
  void planBox(const abi::Loop &loop, const Box &box, int64_t points, const Grid *guide, const Ranks &ranks);
  void takeBoxes();
  /// Keeps this rank's even share of tasks that every rank could run.
  void keepShare(const Ranks &ranks);

  std::variant<BoxParts, BinPieces, ListParts, Boxes, Blocks> source{BinPieces{}};
  const ParticleSet *set = nullptr;
  int64_t taskCount = 0, firstNumber = 0, elementCount = 0, positionCount = 0;
  bool isInOrder = false;
  /// If not empty, the first part of each task.
  std::vector<int64_t> numbers;
  std::span<const int64_t> work;
  /// For `source` and `work` to point to, where the world has no such list.
  std::vector<Box> ownBoxes;
  std::vector<SparseGrid::Block> ownBlocks;
  std::vector<int64_t> ownWork;
};

} // namespace mote::runtime
