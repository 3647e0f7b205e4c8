// What stays the same through all the lives of a program.
#pragma once

#include "runtime/abi/Description.h"
#include "runtime/base/Ranks.h"
#include "runtime/base/Snapshot.h"
#include "runtime/base/Team.h"
#include "runtime/core/LoopTime.h"

#include <filesystem>
#include <functional>

namespace mote::runtime {

/// How far a gradient has come, on its way out or back.
struct GradientProgress {
  bool isBack;
  /// `steps` is 0 if that is not known yet.
  int64_t done, steps;
};

/// How a gradient's loss, with the share of its other outputs, changes as one input moves in a random
/// direction.
struct Slopes {
  /// Over a step down and a step up, whose length is relative to the input.
  struct Difference {
    double step, below, above;
  };
  abi::Trace trace;
  std::string input;
  /// Which call of the gradient this is, from 1.
  int64_t call = 0;
  /// What the gradient gives, and the root of the sum of its terms' squares.
  double derivative = 0, termSize = 0;
  /// The sum of the sizes of the loss's terms, which tells how much it is rounded.
  double lossSize = 0;
  /// From the longest step.
  std::vector<Difference> differences;
};

struct RunOptions {
  int threads = 0; ///< 0 means one per core.
  uint64_t seed = 0;
  /// The processes that run the program together. All give it the same calls.
  Ranks *ranks = &Ranks::alone();
  bool timeLoops = false;
  /// Whether the state may hold NaN when a checkpoint is saved.
  bool allowNan = false;
  /// The bits of some globals' first values, in place of those in the compiled code.
  std::map<std::string, std::vector<uint64_t>> firstValues;
  /// Receives each printed line, without its newline. Unset, lines go to standard output.
  std::function<void(std::string_view)> print;
  /// Told when the program's `save` has written a file in full, just before that takes its name.
  std::function<void(const std::filesystem::path &)> beforeReplacing;
  /// Told before the program's `load` reads a file.
  std::function<void(const std::filesystem::path &)> beforeLoad;
  /// Told when a table has got a row.
  std::function<void()> afterRecord;
  /// Told at each step of a gradient.
  std::function<void(GradientProgress)> duringGradient;
  /// If set, calls 1, 2, 4 and so on of each gradient are also differenced, by each input.
  std::function<void(const Slopes &)> afterDifferences;
  /// Asked now and then in a kernel call, on the calling thread. It may throw, which ends the call like an
  /// error.
  std::function<void()> poll;
};

/// Gives the address of a symbol of the compiled code, or null.
using SymbolFinder = std::function<void *(const std::string &)>;

struct Setting {
  Setting(SymbolFinder findSymbol, RunOptions options);

  template <class Pointer>
  Pointer require(const std::string &symbol) const {
    void *address = findSymbol(symbol);
    if (!address)
      throw std::invalid_argument("the compiled code has no symbol `" + symbol + "`");
    return reinterpret_cast<Pointer>(address);
  }

  SymbolFinder findSymbol;
  RunOptions options;
  Team team;
  /// With the grids as they are declared.
  abi::Description description;
  /// Per loop, if they are timed.
  std::vector<LoopTime> times;
  /// The rows of each of the description's tables. They outlast an error, so that it can be looked into.
  std::vector<Snapshot> tables;
};

} // namespace mote::runtime
