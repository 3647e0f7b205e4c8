// Finds the names, the delimiter and the first row of a table in text, below whatever comes before it.
#pragma once

#include "runtime/formats/ColumnMap.h"
#include "runtime/formats/CsvCells.h"
#include "runtime/formats/Text.h"

namespace mote::io {

inline constexpr std::string_view kLammpsItem = "ITEM:";

/// Turns fractions of a box's edges into coordinates.
struct Scaling {
  void apply(Cells &cells) const;

  std::vector<size_t> columns; ///< Per axis.
  std::array<double, 3> origin{};
  std::array<std::array<double, 3>, 3> edges{};
};

struct CsvLayout {
  Cells names;
  char delimiter = ',';
  Lines rows;
  /// The header's line if it is a comment, as NumPy and CloudCompare write it.
  std::string_view commentedHeader;
  Cells units; ///< For the first columns.

  struct Count {
    int64_t rows = 0, line = 0;
  };
  std::optional<Count> count;
  /// If the first column is taken for the rows' numbers, although the header does not name it.
  std::optional<int64_t> firstRowNumber;
  std::optional<Scaling> scaling;
};

/// These two give nothing for text of another kind.
std::optional<CsvLayout> findLammpsLayout(Lines lines, const ColumnMap &columnMap);
std::optional<CsvLayout> findXyzLayout(Lines lines, const ColumnMap &columnMap,
                                       const std::filesystem::path &path);
CsvLayout findLayout(Lines lines, const ColumnMap &columnMap, const std::filesystem::path &path);

/// What a program calls a column that has no name.
std::string nameOfColumn(size_t column);
bool isXyzFile(const std::filesystem::path &path);
std::optional<std::string_view> nextUncommented(Lines &lines);

} // namespace mote::io
