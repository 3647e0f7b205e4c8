// A snapshot as columns of single numbers, named so that loading finds each one's entry again.
#pragma once

#include "runtime/base/Snapshot.h"

namespace mote::io {

class ColumnMap;

class Table {
public:
  struct Column {
    const std::byte *at(int64_t row) const { return first + row * strideBytes; }

    std::string name;
    abi::Scalar type{};
    const std::byte *first = nullptr;
    int64_t strideBytes = 0;
  };

  /// The snapshot must outlive the table. The position comes first, then the id or index, then other fields.
  Table(const abi::OwnerView &owner, const runtime::Snapshot &snapshot);
  /// Of rows that have no position, id or index.
  explicit Table(const runtime::Snapshot &rows);
  Table(const Table &) = delete;

  std::vector<Column> columns;
  /// How many of the first columns are the coordinates of a particle or a cell.
  size_t coordinates = 0;

private:
  /// Each entry lies at the start of `size` bytes.
  void add(const ColumnMap &columnMap, const abi::Field &field, const void *values, int64_t size,
           bool asAxes = false);
  void add(const ColumnMap &columnMap, const runtime::FieldData &data, bool asAxes = false) {
    add(columnMap, data.field, data.bytes.data(), abi::sizeOf(data.field.type), asAxes);
  }

  std::vector<int32_t> denseIndices;
};

} // namespace mote::io
