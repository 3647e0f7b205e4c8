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

  /// The caller has checked the count against the file's size. Growing row by row takes linear time.
  void resize(int64_t rows);
  void store(const Binding &binding, int64_t row, const char *bytes, NumberType type);
  void store(const Binding &binding, int64_t row, std::string_view text);

  /// `placeOf` says where a row is in the file.
  runtime::Snapshot finish(const std::function<std::string(int64_t row)> &placeOf) &&;

private:
  template <typename Convert>
  void storeWith(const Binding &binding, int64_t row, Convert convert);

  const ColumnMap &columnMap;
  std::vector<Binding> bound;
  Leftovers unused;
  int64_t count = 0;
  /// Per target.
  std::vector<bool> filled;
  std::vector<int64_t> entries;
  std::vector<std::vector<std::byte>> values;
};

} // namespace mote::io
