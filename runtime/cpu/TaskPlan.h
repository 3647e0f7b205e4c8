// Cuts a loop into tasks, in a way that does not depend on the number of threads.
#pragma once

#include "runtime/core/Backend.h"
#include "runtime/cpu/World.h"
#include "runtime/grids/SparseGrid.h"

#include <variant>

namespace mote::runtime {

/// Tasks are made when they are asked for, so a plan's size does not grow with its loop.
class TaskPlan {
public:
  TaskPlan(World &world, const LoopCall &call);

  int64_t size() const { return ceilDiv(partCount, partsPerTask); }
  int64_t elements() const { return elementCount; }
  /// For a loop over particles, a bound on their positions in the loop.
  int64_t positions() const { return positionCount; }
  /// Whether it covers a whole box, each task's elements coming after those of the tasks before it.
  bool coversBox() const { return std::holds_alternative<BoxParts>(source); }

  /// Calls `visit` with each abi::Task of a task. Only one over a sparse grid has several, a block each.
  template <class Visit>
  void forEachPart(int64_t task, Visit visit) const {
    for (int64_t number = task * partsPerTask; number < std::min(partCount, (task + 1) * partsPerTask);
         ++number)
      visit(part(number));
  }
  /// For a loop with windows.
  Bin &binOf(int64_t task) const { return *std::get<BinPieces>(source).listing->pieces[task].bin; }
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
    Index partSize;
    abi::Task operator[](int64_t task) const;
  };
  struct TouchedRuns {
    std::span<const Box> runs;
    abi::Task operator[](int64_t task) const;
  };
  struct Blocks {
    const SparseGrid *grid;
    std::span<const SparseGrid::Block> blocks;
    abi::Task operator[](int64_t task) const;
  };

  abi::Task part(int64_t number) const;
  void planParticles(World &world, int index);
  void planCells(const abi::Loop &loop, Grid &grid);
  void planBox(const abi::Loop &loop, const Box &box, int64_t points);

  std::variant<BoxParts, BinPieces, ListParts, TouchedRuns, Blocks> source{BinPieces{}};
  int64_t partCount = 0, partsPerTask = 1, elementCount = 0, positionCount = 0;
  std::span<const int64_t> work;
};

} // namespace mote::runtime
