// Runs a Program whose generated code is played by lambdas. Addresses are worked out here from the rules in
// abi/Abi.h, without the runtime's help.
#pragma once

#include "runtime/base/Box.h"
#include "runtime/base/Scalars.h"
#include "runtime/core/Program.h"

#include <gmock/gmock.h>

namespace mote::runtime {

using abi::Scalar;
using Body = std::function<void(abi::Worker *, const abi::Task &)>;

/// High enough that every loop is shared among the threads.
inline constexpr int64_t kHighCost = 100'000;

/// A field per column.
abi::Record makeRecord(const std::vector<Scalar> &types, bool withId = false);
abi::Set makeSet(int64_t count, const std::vector<Scalar> &types, abi::SetLayout layout = {});
abi::Grid makeDenseGrid(const std::vector<int64_t> &origin, const std::vector<int64_t> &shape,
                        const std::vector<Scalar> &types, abi::Boundary boundary = {});
/// With no shape, the root is a hash.
abi::Grid makeSparseGrid(const std::vector<int64_t> &origin, const std::vector<int64_t> &shape,
                         const std::vector<int64_t> &levelSides, const std::vector<Scalar> &types,
                         abi::Boundary boundary = {});
abi::Loop makeLoop(abi::Loop::Kind kind, int owner = -1, int rank = 1);

/// One row per value, which is in lane 0.
template <class... T>
std::array<abi::Row, sizeof...(T)> rowsOf(T... values) {
  std::array<abi::Row, sizeof...(T)> rows{};
  abi::Row *row = rows.data();
  (setLane(*row++, 0, values), ...);
  return rows;
}
std::array<abi::Row, abi::kMaxRank> indexRows(const Index &index);

/// Appends one entry to the queue of one of the loop's scatters.
template <class T>
void scatter(abi::Worker *worker, int number, int64_t target, T value) {
  abi::ScatterQueue &queue = worker->queues[number];
  queue.targets[queue.count] = target;
  store(&queue.values[0][queue.count * sizeof(T)], value);
  if (++queue.count == abi::ScatterQueue::kFull)
    worker->services->drainQueue(worker, number);
}

int32_t slotOf(abi::Worker *worker, int32_t id);
std::vector<uint64_t> runLoop(abi::Worker *worker, int loop, const Body &body, const Box &box = {});
void runWindowedLoop(abi::Worker *worker, int loop, const Body &key, const Body &body);

/// Calls `visit(slot, position in the task)`.
void forEachParticle(const abi::Task &task, const std::function<void(int32_t, int64_t)> &visit);
void forEachPoint(const Box &box, const std::function<void(const Index &)> &visit);

template <class T>
std::vector<T> valuesOf(const Snapshot &snapshot, int field) {
  const std::vector<std::byte> &bytes = snapshot.fields.at(field).bytes;
  std::vector<T> values(bytes.size() / sizeof(T));
  std::ranges::copy(bytes, reinterpret_cast<std::byte *>(values.data()));
  return values;
}

inline auto failsWith(const testing::Matcher<std::string> &message) {
  return testing::ThrowsMessage<RunError>(message);
}

/// A reference to a column's entry, which need not be aligned.
template <class T>
struct Entry {
  std::byte *address;

  operator T() const { return load<T>(address); }
  void operator=(T value) const { store(address, value); }
};

class Rig {
public:
  abi::Description description;
  std::unique_ptr<Program> program;
  std::vector<std::string> printed;

  void start(int threads = 3);
  /// Runs serial code as the kernel `step` or `init`.
  void serial(const std::function<void(abi::Worker *)> &code, std::string_view kernel = "step") const;

  template <class T>
  Entry<T> particle(abi::Worker *worker, int32_t slot, int column, int set = 0) const {
    return {particleAddress(worker, set, slot, column)};
  }
  /// Writing to an inactive cell needs `activates`.
  template <class T>
  Entry<T> cell(abi::Worker *worker, const Index &index, int column, bool activates = false,
                int grid = 0) const {
    return {cellAddress(worker, grid, index, column, activates)};
  }

private:
  std::byte *particleAddress(abi::Worker *worker, int set, int32_t slot, int column) const;
  std::byte *cellAddress(abi::Worker *worker, int grid, const Index &index, int column, bool activates) const;
};

} // namespace mote::runtime
