// Gathers a file's values into a snapshot, and checks its ids or cells.
#pragma once

#include "runtime/formats/Leftovers.h"
#include "runtime/formats/Numbers.h"

#include <functional>

namespace mote::io {

class SnapshotBuilder {
public:
  SnapshotBuilder(const ColumnMap &columnMap, std::span<const Column> columns);

  const std::vector<Binding> &bindings() const { return bound; }
  /// `finish` checks them.
  Leftovers &leftovers() { return unused; }
  /// Whether the file gives ids or cell indices.
  bool hasKeys() const { return filled[ColumnMap::kKey]; }
  /// Refuses a table that does not say which cell each row is, unless the grid is a plain array.
  void requireCellIndices() const;

  /// Settles which rows are in the column map's share. The file may turn out to have fewer.
  void expect(int64_t rows);
  int64_t firstRow() const { return first; }
  int64_t endRow() const { return end; }
  bool wants(int64_t row) const { return row >= first && row < end; }

  /// The caller has checked the count against the file's size. Growing row by row takes linear time.
  void resize(int64_t rows);
  /// These take a row that is wanted.
  void store(const Binding &binding, int64_t row, const char *bytes, NumberType type);
  void store(const Binding &binding, int64_t row, std::string_view text);

  /// Gives a slice. `placeOf` says where one of its rows is in the file.
  runtime::Snapshot finish(const std::function<std::string(int64_t row)> &placeOf) &&;

private:
  template <typename Convert>
  void storeWith(const Binding &binding, int64_t row, Convert convert);

  const ColumnMap &columnMap;
  std::vector<Binding> bound;
  Leftovers unused;
  int64_t count = 0, first = 0, end = std::numeric_limits<int64_t>::max();
  /// Per target.
  std::vector<bool> filled;
  std::vector<int64_t> entries;
  std::vector<std::vector<std::byte>> values;
};

} // namespace mote::io
