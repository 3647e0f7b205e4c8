// Chemists' XYZ: a count, one line of any text, then an element and its coordinates on each row.
#include "runtime/formats/CsvLayout.h"
#include "runtime/formats/Numbers.h"

#include <algorithm>

namespace mote::io {
namespace {

/// Extended XYZ names its columns in the title: `Properties=species:S:1:pos:R:3`.
Cells namesInTitle(std::string_view title) {
  constexpr std::string_view kKey = "properties=";
  const size_t start = lowercase(title).find(kKey);
  if (start == title.npos)
    return {};
  title.remove_prefix(start + kKey.size());
  std::string list(takeWord(title));
  std::erase(list, '"');
  const Cells parts = splitCells(list, ':');
  Cells names;
  for (size_t part = 0; part < parts.size(); part += 3) {
    const int64_t width = part + 2 < parts.size() ? parseCount(parts[part + 2]).value_or(0) : 0;
    if (width == 0 || names.size() + width > kMaxColumns)
      refuse("{} in the title's `Properties` needs a type and a number of columns", excerpt(parts[part]));
    for (int64_t entry = 0; entry < width; ++entry)
      names.push_back(parts[part] == "pos" && width <= 3 ? std::string(1, kAxes[entry])
                      : parts[part] == "Z"               ? "element"
                      : width == 1                       ? parts[part]
                                                         : fmt::format("{}:{}", parts[part], entry));
  }
  return names;
}

/// Whether the line after a count is a plain table's header or first row, and so no title.
bool startsTable(std::string_view line, const Cells &row, const ColumnMap &columnMap) {
  const Cells cells = splitCells(commentIn(line).value_or(line), ' ');
  const auto isName = [&](const std::string &cell) { return columnMap.match({cell}).has_value(); };
  return cells.size() == row.size() &&
         (std::ranges::all_of(cells, isValue) || std::ranges::count_if(cells, isName) >= 2);
}

} // namespace

std::optional<CsvLayout> findXyzLayout(Lines lines, const ColumnMap &columnMap,
                                       const std::filesystem::path &path) {
  const auto rows = loneCount(lines.next().value_or(""));
  if (!rows)
    return std::nullopt;
  CsvLayout layout{.delimiter = ' ', .rows = lines, .count = {{*rows, lines.number()}}};
  std::string_view title = lines.next().value_or("");
  if (lines.number() == layout.count->line + 1)
    layout.rows = lines;
  else
    title = "";
  layout.names = namesInTitle(title);
  if (!layout.names.empty())
    return layout;

  const Cells row = splitCells(Lines(layout.rows).next().value_or(""), ' ');
  if (row.size() < 4 || !std::all_of(row.begin() + 1, row.begin() + 4, isValue) || commentIn(row[0]))
    return std::nullopt;
  // An element may be given by its number, but only the file's ending tells that from a coordinate.
  if ((isValue(row[0]) && !(isXyzFile(path) && parseCount(row[0]))) || startsTable(title, row, columnMap))
    return std::nullopt;
  for (size_t column = 0; column < row.size(); ++column) {
    const bool isFixed = column < 4 && !columnMap.isChosen({nameOfColumn(column)});
    layout.names.push_back(!isFixed      ? nameOfColumn(column)
                           : column == 0 ? "element"
                                         : std::string(1, kAxes[column - 1]));
  }
  return layout;
}

} // namespace mote::io
