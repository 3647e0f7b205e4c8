// All of a program's state between two calls, apart from any device.
#pragma once

#include "runtime/core/Life.h"

namespace mote::runtime {

/// Each rank has a slice of the sets and grids, and all of the globals and tables.
struct Checkpoint {
  struct Set {
    std::string name;
    int64_t initialCount = 0, nextId = 0;
    Snapshot particles;
  };

  struct Grid {
    std::string name;
    std::vector<int64_t> origin, shape;
    Snapshot cells;
  };

  struct Table {
    std::string name;
    Snapshot rows;
  };

  uint64_t seed = 0;
  /// With the hidden ones, which count random draws.
  Snapshot globals;
  std::vector<Set> sets;
  std::vector<Grid> grids;
  std::vector<Table> tables;
  Arrangement arrangement;
  /// Only the first rank has it.
  std::string attachment;
};

Checkpoint takeCheckpoint(Life &life);

/// The first difference that keeps a checkpoint from a program, or nothing.
std::string findMisfit(const Checkpoint &checkpoint, const abi::Description &description);

/// Such a global is set by resizing its grid.
bool isExtent(const abi::Field &global, const abi::Description &description);

/// Takes a new life, and a checkpoint that fits.
void restoreCheckpoint(Life &life, Checkpoint checkpoint);
/// The rows of each of the program's tables, which are none unless they were saved. They must fit.
std::vector<Snapshot> tablesFrom(std::vector<Checkpoint::Table> saved, const abi::Description &description);

/// The files are described in docs/checkpoints.md.
void writeCheckpoint(const std::filesystem::path &path, const Checkpoint &checkpoint, Ranks &ranks,
                     Team &team);
Checkpoint readCheckpoint(const std::filesystem::path &path, Ranks &ranks, Team &team);

} // namespace mote::runtime
