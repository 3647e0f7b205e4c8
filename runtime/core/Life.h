// One life of a program, from its first state until it starts afresh or fails. The language's meaning at run
// time is written here, once for all back ends.
#pragma once

#include "runtime/core/Backend.h"
#include "runtime/core/Poller.h"
#include "runtime/core/Reverser.h"
#include "runtime/core/Setting.h"

namespace mote::runtime {

class Life;
using BackendFactory = std::function<std::unique_ptr<Backend>(Life &)>;

/// A worker that runs on the host.
struct HostWorker : abi::Worker {
  Life *life = nullptr;
};

class Life {
public:
  Life(Setting &setting, const BackendFactory &startBackend);

  Backend &backend() { return *started; }
  /// For a set or a grid.
  Storage &storage(abi::OwnerId owner);

  void runKernel(abi::KernelFunction kernel, const void *arguments, void *results);

  // Extents.cpp
  /// With a grid's shape and spacing as they are now.
  abi::OwnerView view(abi::OwnerId owner);
  /// Zeroes a grid that can be resized, and gives it other cells. Throws a RunError if it cannot have those.
  void resize(int grid, std::span<const int64_t> origin, std::span<const int64_t> shape);
  /// Resizes the grids whose declared origin or shape, with the globals as they are, differs from their own.
  void followShapeFormulas();

  // Program describes these.
  std::future<Snapshot> read(abi::OwnerId owner, const Fields &fields);
  std::future<Snapshot> requestSlice(abi::OwnerId owner, const Fields &fields);
  /// As `replace`, where each rank has a slice. Cells may be any that the grid has room for.
  void replaceBySlices(abi::OwnerId owner, Snapshot slice, int64_t nextId = 0);
  void write(abi::OwnerId owner, const Incoming &values);
  void replace(abi::OwnerId owner, const Incoming &values, int64_t nextId = 0);
  void save(abi::OwnerId owner, const std::filesystem::path &path);
  /// Gives a slice.
  Snapshot readFile(abi::OwnerId owner, const std::filesystem::path &path, const abi::ColumnNames &names);

  uint64_t readGlobal(int column) const;
  void writeGlobal(int column, uint64_t bits);

  /// Gives a worker the globals and the seed, which may change between kernels.
  void connect(HostWorker &worker);
  /// Adds the services that are the same on every back end: `event`, `poll` and the serial ones but `swap`.
  static abi::Services withCoreServices(abi::Services services);

  Setting &setting;
  Ranks &ranks;
  /// Its grids are as they have last been resized.
  abi::Description description;
  Poller poller;

private:
  /// Runs `work`, and charges its time to the loop, if there is such a loop.
  void prepare(int loop, Chore chore, FunctionRef<void()> work);
  void runLoop(int index, const void *captures, const int64_t *box, uint64_t *totals);
  void commit(const abi::Loop &loop);
  Id runSerial(const abi::Event &event, const abi::Row *rows);
  /// Carries out a Save, Load, LoadDistance or Resize.
  void replaceOrSave(const abi::Event &event, const std::filesystem::path &path);
  void loadDistance(const abi::Event &event, const std::filesystem::path &path);
  void record(int table, std::span<const uint64_t> values);
  void shareExtent(const abi::Grid &grid);
  template <class Number>
  std::vector<Number> workOut(const std::string &formula, size_t results);
  /// What a removal names, unless there can be no such element.
  std::optional<Index> elementToRemove(const abi::Event &event, std::span<const uint64_t> values) const;

  Mapping globals;
  std::unique_ptr<Backend> started;
  Outcome outcome;
  Reverser reverser{*this};
  std::vector<uint64_t> eventValues;
};

} // namespace mote::runtime
