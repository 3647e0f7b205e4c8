// Columns that fill nothing. One is skipped unless it could be meant for a field that nothing fills.
#pragma once

#include "runtime/formats/ColumnMap.h"

namespace mote::io {

class Leftovers {
public:
  Leftovers(const ColumnMap &columnMap, std::span<const Column> columns, std::span<const Binding> bindings);

  /// The columns that may be meant for some field.
  std::vector<size_t> doubtful() const;
  /// For a column that turns out to have no number for each element.
  void ruleOut(size_t column);
  /// Throws if some columns could fill a field.
  void check() const;

private:
  struct Leftover {
    size_t number = 0;
    Column column;
    const Meaning *meaning = nullptr;
    bool isRuledOut = false;
  };
  /// The columns that could be meant for a field, if they are enough to fill it.
  std::vector<const Leftover *> candidatesFor(const abi::Field &field) const;

  const ColumnMap &columnMap;
  std::vector<Leftover> leftovers; ///< In order of column.
  std::vector<const abi::Field *> unfilled;
};

} // namespace mote::io
