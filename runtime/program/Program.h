// A compiled program with its state: what tools and host applications see of the runtime.
#pragma once

#include "runtime/abi/Description.h"
#include "runtime/device/RunError.h"

#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <span>

namespace mote::runtime {

namespace cuda {
struct Driver;
} // namespace cuda

struct RunOptions {
  int threads = 0; ///< 0 means one per core.
  uint64_t seed = 0;
  bool timeLoops = false;
  /// Receives each printed line, without its newline. Unset, lines go to standard output.
  std::function<void(std::string_view)> print;
  /// What runs the loops, if and only if the code was compiled for a GPU.
  const cuda::Driver *gpu = nullptr;
};

/// A copy of one field: for each element its row-major entries, each of abi::sizeOf(type) bytes.
struct FieldData {
  abi::Field field;
  std::vector<std::byte> bytes;
};

/// A copy of a set, in id order, or of a grid, in row-major order. Hidden fields are left out.
struct Snapshot {
  int64_t count = 0;
  /// A set's ids, or a sparse grid's active cells with an entry per axis. Empty for a dense grid.
  std::vector<int32_t> indices;
  std::vector<FieldData> fields;
};

struct LoopTime {
  int64_t runs = 0, elements = 0;
  double seconds = 0;
};

struct GridUsage {
  int64_t activeBlocks = 0, bytes = 0;
};

class Program {
public:
  /// `findSymbol` gives the address of a symbol of the compiled code, which must outlive the program.
  Program(const std::function<void *(const std::string &)> &findSymbol, RunOptions options);
  ~Program();

  const abi::Description &description() const;

  /// Runs a kernel, with 8 bytes per argument and result entry. After a RunError the state is invalid: reads
  /// and calls throw, except a call of `init`, which starts from a new state.
  void call(std::string_view kernel, std::span<const uint64_t> arguments = {},
            std::span<uint64_t> results = {});

  /// The state as it is now. From a GPU it arrives while later kernels run, even if they fail. The future
  /// must not outlive the program, and must not be waited for during a call.
  std::future<Snapshot> requestSet(int set) const;
  std::future<Snapshot> requestGrid(int grid) const;
  Snapshot readSet(int set) const { return requestSet(set).get(); }
  Snapshot readGrid(int grid) const { return requestGrid(grid).get(); }
  Snapshot readGlobals() const;

  int threads() const;
  int64_t particleCount(int set) const;
  GridUsage gridUsage(int grid) const;
  /// Per loop of the description, if RunOptions::timeLoops is set.
  std::span<const LoopTime> loopTimes() const;
  void resetLoopTimes();

private:
  class State;
  std::unique_ptr<State> state;
};

} // namespace mote::runtime
