// A compiled program with its state: what tools and host applications see of the runtime.
#pragma once

#include "runtime/device/RunError.h"
#include "runtime/fields/Snapshot.h"

#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>

namespace mote::runtime {

namespace cuda {
struct Driver;
} // namespace cuda

struct RunOptions {
  int threads = 0; ///< 0 means one per core.
  uint64_t seed = 0;
  bool timeLoops = false;
  /// Whether the state may hold NaN when a checkpoint is saved.
  bool allowNan = false;
  /// Receives each printed line, without its newline. Unset, lines go to standard output.
  std::function<void(std::string_view)> print;
  /// Told when the program's `save` has written a file in full, just before that takes its name.
  std::function<void(const std::filesystem::path &)> beforeReplacing;
  /// Told before the program's `load` reads a file.
  std::function<void(const std::filesystem::path &)> beforeLoad;
  /// Asked now and then in a kernel call, on the calling thread. It may throw, which ends the call like an
  /// error.
  std::function<void()> poll;
  /// What runs the loops, if and only if the code was compiled for a GPU.
  const cuda::Driver *gpu = nullptr;
};

struct LoopTime {
  int64_t runs = 0, elements = 0;
  double seconds = 0;
};

struct GridUsage {
  int64_t activeBlocks = 0, bytes = 0;
};

struct Nan {
  /// As in "`fluid.v[1]` is NaN in particle 7".
  std::string description;
  abi::Trace declaration;
};

class Program {
public:
  /// `findSymbol` gives the address of a symbol of the compiled code, which must outlive the program.
  Program(const std::function<void *(const std::string &)> &findSymbol, RunOptions options);
  ~Program();

  const abi::Description &description() const;

  /// Runs a kernel, with 8 bytes per argument and result entry. After a RunError the state is invalid, and
  /// all throws but `init`, `writeGlobals` and `loadCheckpoint`.
  ///
  /// The first `init` takes the state as it finds it. Any other, or one after an error or a loaded
  /// checkpoint, starts afresh: as a new program would that had been given the same `writeGlobals`.
  void call(std::string_view kernel, std::span<const uint64_t> arguments = {},
            std::span<uint64_t> results = {});

  /// The state as it is now, without hidden fields. From a GPU it arrives while later kernels run, even if
  /// they fail. The future must not outlive the program, and must not be waited for during a call.
  /// It has the named fields, or with no names all.
  std::future<Snapshot> requestSet(int set, std::span<const std::string> fields = {}) const;
  std::future<Snapshot> requestGrid(int grid, std::span<const std::string> fields = {}) const;
  Snapshot readSet(int set, std::span<const std::string> fields = {}) const {
    return requestSet(set, fields).get();
  }
  Snapshot readGrid(int grid, std::span<const std::string> fields = {}) const {
    return requestGrid(grid, fields).get();
  }
  Snapshot readGlobals() const;

  // The writers match fields by name. Data of the wrong type, shape or size, or with a bad id or index, is an
  // std::invalid_argument and changes nothing.

  /// Stores some fields of every particle, in id order. `indices` is not looked at.
  void writeSet(int set, const Snapshot &values);
  /// Adds particles, other fields at their defaults, and gives the first new id. `indices` is not looked at.
  int32_t emit(int set, const Snapshot &values);
  /// Replaces all particles, as `load` does. Their ids are `indices`, in any order, or else count from 0.
  /// New ids start after the largest, or at `nextId` if that is more.
  void replaceSet(int set, const Snapshot &values, int64_t nextId = 0);
  /// Stores some fields of the cells that `indices` lists, in any grid, or with none of every cell.
  void writeGrid(int grid, const Snapshot &values);
  /// Clears the grid first, as `load` does.
  void replaceGrid(int grid, const Snapshot &values);
  void writeGlobals(const Snapshot &values);

  /// The first NaN in the state, unless NaN is allowed. It looks only if the state may have changed.
  std::optional<Nan> findUnwantedNan() const;
  void allowNan(bool isAllowed);

  /// Writes all state and the seed, atomically, with some bytes of the caller's. Later results do not change.
  /// An unwanted NaN is an std::runtime_error, which leaves the file and the state as they are.
  void saveCheckpoint(const std::filesystem::path &path, std::string_view attachment = {}) const;
  /// Replaces all state, even after an error, and gives the attachment. If the file is damaged or does not
  /// fit the program, it throws and changes nothing.
  std::string loadCheckpoint(const std::filesystem::path &path);

  int threads() const;
  int64_t particleCount(int set) const;
  int64_t nextId(int set) const;
  GridUsage gridUsage(int grid) const;
  /// Per loop of the description, if RunOptions::timeLoops is set.
  std::span<const LoopTime> loopTimes() const;
  void resetLoopTimes();

private:
  class State;
  std::unique_ptr<State> state;
};

} // namespace mote::runtime
