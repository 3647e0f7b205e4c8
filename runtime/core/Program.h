// A compiled program with its state: the one way in for tools, Python and C. It checks what they give, and
// does its work with the default float settings. Where there are several ranks, all make the same calls, with
// the same arguments, and an error on one is thrown on all.
#pragma once

#include "runtime/core/Nans.h"

#include <map>

namespace mote::runtime {

struct Checkpoint;

class Program {
public:
  /// The compiled code must outlive the program, and suit the back end.
  Program(SymbolFinder findSymbol, BackendFactory startBackend, RunOptions options);

  const abi::Description &description() const { return setting->description; }
  const abi::Kernel &kernel(std::string_view name) const;
  /// With a grid's shape and spacing as they are now. After an error they are as declared.
  abi::OwnerView view(abi::OwnerId owner) const;
  /// The rows of each of the description's tables, even after an error.
  std::span<const Snapshot> tables() const { return setting->tables; }
  /// Whether the latest `init` or `frame` has called `stop()`.
  bool isStopped() const;

  /// Runs a kernel, with 8 bytes per argument and result entry. After a RunError the state is invalid, and
  /// all throws but `init`, writing globals and `loadCheckpoint`.
  ///
  /// The first `init` takes the state as it finds it. Any other, or one after an error or a loaded
  /// checkpoint, starts afresh: as a new program would that had been given the same globals.
  void call(std::string_view kernel, std::span<const uint64_t> arguments = {},
            std::span<uint64_t> results = {});

  /// The named fields as they are now, or with no names all that are not hidden. From a GPU they arrive while
  /// later kernels run, even if those fail. The future must not outlive the program, and must not be waited
  /// for during a call.
  std::future<Snapshot> request(abi::OwnerId owner, std::span<const std::string> fields = {}) const;
  Snapshot read(abi::OwnerId owner, std::span<const std::string> fields = {}) const {
    return request(owner, fields).get();
  }
  /// As `request`, but only this rank's slice of the elements, so that no rank needs room for all.
  std::future<Snapshot> requestSlice(abi::OwnerId owner, std::span<const std::string> fields = {}) const;
  Ranks &ranks() const { return *setting->options.ranks; }
  /// Snapshot::indices and Snapshot::count, without the values.
  std::vector<int64_t> indices(abi::OwnerId owner) const;
  int64_t count(abi::OwnerId owner) const;
  /// 0 for all but a set.
  int64_t nextId(abi::OwnerId owner) const;

  // The writers match fields by name. Data of the wrong type, shape or size, or with a bad id or index, is an
  // std::invalid_argument and changes nothing.

  /// Stores some fields: of the globals, of every particle in id order, or of the cells that `indices` lists,
  /// and with none of every cell.
  void write(abi::OwnerId owner, const Snapshot &values);
  /// Clears a grid first, or replaces all particles. Their ids are `indices`, in any order, or else count
  /// from 0. New ids start after the largest, or at `nextId` if that is more.
  void replace(abi::OwnerId owner, const Snapshot &values, int64_t nextId = 0);
  /// Adds particles, other fields at their defaults, and gives the first new id. `indices` is not looked at.
  Id emit(abi::OwnerId set, const Snapshot &values);

  /// As the language's `save` and `load`, but an error leaves the state as it was.
  void save(abi::OwnerId owner, const std::filesystem::path &path) const;
  void load(abi::OwnerId owner, const std::filesystem::path &path, const abi::ColumnNames &names);

  /// The first NaN in the state, unless NaN is allowed. It looks only if the state may have changed.
  std::optional<Nan> findUnwantedNan() const;
  void allowNan(bool isAllowed) { setting->options.allowNan = isAllowed; }

  /// Writes all state and the seed, atomically, with some bytes of the caller's. Later results do not change.
  /// An unwanted NaN is an std::runtime_error, which leaves the file and the state as they are.
  void saveCheckpoint(const std::filesystem::path &path, std::string_view attachment = {}) const;
  /// Replaces all state, even after an error, and gives the first rank the attachment. If the file is damaged
  /// or does not fit the program, it throws and changes nothing.
  std::string loadCheckpoint(const std::filesystem::path &path);

  /// A copy of all state in memory, with what a later `init` would start from. It may hold NaN.
  struct SavedState;
  std::shared_ptr<SavedState> saveState() const;
  /// Takes one of this program's own, any number of times, even after an error.
  void restoreState(SavedState &saved);

  int threads() const { return setting->team.size(); }
  /// See Team::profile.
  void profileWith(Team::Profile *profile) { setting->team.profile = profile; }
  GridUsage gridUsage(int grid) const;
  /// Per loop of the description, if RunOptions::timeLoops is set.
  std::span<LoopTime> loopTimes() const { return setting->times; }

private:
  /// Gives `action` the life, and throws if an error has ended that.
  template <class Action>
  auto use(Action action) const;
  /// Likewise, for what takes no other rank.
  template <class Action>
  auto useAlone(Action action) const;
  /// As `use`, for something that ends the life if it throws.
  void change(FunctionRef<void(Life &)> action);
  void startAfresh();
  /// Changes nothing if it throws.
  void restore(Checkpoint checkpoint);

  std::unique_ptr<Setting> setting;
  BackendFactory startBackend;
  /// A checkpoint brings its own.
  const uint64_t firstSeed;
  std::vector<abi::KernelFunction> kernels;
  std::vector<uint64_t> allResults;
  std::shared_ptr<Life> life; ///< Null after an error.
  /// The last value that the host has given each global.
  std::map<std::string, Snapshot> hostsGlobals;
  /// Whether `init` has run, here or before a checkpoint was taken.
  bool hasStarted = false;
  /// Until a kernel runs or a checkpoint is loaded, grids take their shapes from the globals that the host
  /// writes.
  bool isAsMade = true;
  mutable bool isFreeOfNan = false;
};

} // namespace mote::runtime
