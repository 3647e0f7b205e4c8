// What a target must provide. It stores sets and grids and runs loops; Life decides what their results mean.
#pragma once

#include "runtime/base/FunctionRef.h"
#include "runtime/core/Arrangement.h"
#include "runtime/core/Events.h"
#include "runtime/core/Keeping.h"
#include "runtime/core/LoopTime.h"
#include "runtime/core/Storage.h"
#include "runtime/core/Totals.h"

namespace mote::runtime {

struct LoopCall {
  int index;
  const abi::Loop &loop;
  const void *captures;
  /// For a box loop.
  Box box;
  int64_t iterations = 0;
  LoopTime *time = nullptr; ///< If loops are timed.
};

/// What a loop leaves to the core.
struct Outcome {
  int64_t elements = 0;
  /// They start as the identity.
  std::vector<LoopTotal> totals;
  /// In any order, but for one element's, which are as they happened and end at its failure.
  Buffer<LoggedEvent> events;
};

class Backend {
public:
  virtual ~Backend() = default;

  virtual StoredSet &set(int number) = 0;
  virtual StoredGrid &grid(int number) = 0;
  /// Makes a grid anew, all zero, from the life's description of it. No loop is running.
  virtual void remakeGrid(int number) = 0;

  /// Runs serial code, with a worker that Life::connect has set up and Life::withCoreServices.
  virtual void runKernel(abi::KernelFunction kernel, const void *arguments, void *results) = 0;
  /// See abi::Services::prepareSearch. The period is valid.
  virtual void prepareSearch(int search, const double *period) = 0;
  /// Carries out the loop's stores, scatters and clears. One with no totals, and no events but failures, may
  /// still be running when this returns.
  virtual void run(const LoopCall &call, Outcome &outcome) = 0;
  /// Finishes the loops that were left running, and throws their first failure.
  virtual void wait() {}
  /// Adds the time of `work`, which runs or prepares a loop, to `seconds` before the kernel ends.
  virtual void time(FunctionRef<void()> work, double &seconds) = 0;

  /// These take a set or a grid. No loop is running.
  virtual KeptSize sizeToKeep(const abi::Part &part) = 0;
  virtual Note keep(const abi::Part &part, std::byte *bytes) = 0;
  virtual void bringBack(const abi::Part &part, const Note &note, const std::byte *bytes, Return what) = 0;

  /// A back end that promises the same bits must restore whatever else decides them. `arrange` takes what
  /// `arrangement` gave for the same state.
  virtual Arrangement arrangement() { return {}; }
  virtual void arrange(const Arrangement &arrangement) {}
};

} // namespace mote::runtime
