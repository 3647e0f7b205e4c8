// Data on its way into a set, a grid or the globals, checked against where it is going.
#pragma once

#include "runtime/base/Box.h"
#include "runtime/base/Scalars.h"
#include "runtime/base/Snapshot.h"

#include <optional>

namespace mote::runtime {

/// Whatever makes one throws std::invalid_argument if the snapshot does not fit. The snapshot must outlive
/// it.
class Incoming {
public:
  /// Takes no notice of the snapshot's indices.
  Incoming(const abi::OwnerView &owner, const Snapshot &snapshot);
  /// Puts particles in id order. Cells must lie in `legal`, by default those that a program can name.
  static Incoming withElements(const abi::OwnerView &owner, const Snapshot &snapshot,
                               std::optional<Box> legal = {});

  int64_t count() const { return snapshot.count; }
  /// The columns that it has values for.
  std::span<const int> columns() const { return given; }
  uint64_t bits(int64_t element, int column) const {
    const Values &values = byColumn[column];
    return loadBits(values.first + (order.empty() ? element : order[element]) * values.stride, values.size);
  }
  /// Sets `row[column]` for the columns that it has.
  void fillRow(int64_t element, std::span<uint64_t> row) const;

  Id id(int64_t element) const;
  /// The least id that is after all of these, and no less than `least`.
  int64_t idAfter(int64_t least) const { return std::max(least, count() ? id(count() - 1) + int64_t{1} : 0); }
  bool listsCells() const { return !snapshot.indices.empty(); }
  Index cell(int64_t element) const;

private:
  struct Values {
    const std::byte *first = nullptr;
    int64_t stride = 0;
    int size = 0;
  };

  void takeIds(const abi::OwnerView &set);
  void takeCells(const abi::Grid &grid, const Box &legal);

  const Snapshot &snapshot;
  std::vector<int> given;
  std::vector<Values> byColumn;
  std::vector<int64_t> order; ///< The elements by id, if they are not so already.
  Box cells;
  int rank = 0;
};

/// The cells that a grid has room for, and those that a program can name: fewer, if it is unbounded.
Box boundsOf(const abi::Grid &grid);
Box nameableCells(const abi::Grid &grid);

/// A new particle's columns, the id included.
std::vector<uint64_t> initialRow(const abi::Record &record);

} // namespace mote::runtime
