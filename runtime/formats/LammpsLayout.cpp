// A dump of LAMMPS or LIGGGHTS: each `ITEM:` line heads a section, and `ITEM: ATOMS` names the columns.
#include "runtime/formats/CsvLayout.h"
#include "runtime/formats/Numbers.h"

#include <algorithm>

namespace mote::io {
namespace {

double toNumber(std::string_view word) {
  const auto number = parseDouble(word);
  if (!number)
    refuse("{} is not a number", excerpt(word));
  return *number;
}

/// A line per axis has two bounds, then a tilt if the box has one; or an edge, then the origin's coordinate.
Scaling readBox(std::string_view kind, Lines &lines) {
  const bool hasEdges = kind.find("abc") != kind.npos, isTilted = kind.find("xy") != kind.npos;
  std::array<std::array<double, 4>, 3> table{};
  for (auto &row : table) {
    std::string_view line = lines.next().value_or("");
    for (int place = 0; place < (hasEdges ? 4 : isTilted ? 3 : 2); ++place)
      row[place] = toNumber(takeWord(line));
  }
  Scaling box;
  // The bounds of a tilted box are those of the upright one around it.
  const double xy = table[0][2], xz = table[1][2], yz = table[2][2];
  const std::array below{std::min({0.0, xy, xz, xy + xz}), std::min(0.0, yz), 0.0};
  const std::array above{std::max({0.0, xy, xz, xy + xz}), std::max(0.0, yz), 0.0};
  box.edges = {{{0, 0, 0}, {xy, 0, 0}, {xz, yz, 0}}};
  for (size_t axis = 0; axis < 3; ++axis) {
    const auto &row = table[axis];
    box.origin[axis] = hasEdges ? row[3] : row[0] - below[axis];
    if (hasEdges)
      box.edges[axis] = {row[0], row[1], row[2]};
    else
      box.edges[axis][axis] = row[1] - above[axis] - box.origin[axis];
  }
  return box;
}

/// Calls the first kind of coordinates that the dump has `x`, `y`, `z`: plain, unwrapped, scaled, or both.
void chooseCoordinates(CsvLayout &layout, std::optional<Scaling> box, const ColumnMap &columnMap) {
  for (const std::string kind : {"", "u", "s", "su"}) {
    std::vector<size_t> columns;
    for (const char axis : kAxes) {
      const auto found = std::ranges::find(layout.names, axis + kind);
      if (found == layout.names.end())
        break;
      columns.push_back(found - layout.names.begin());
    }
    if (columns.empty() ||
        (!kind.empty() && (columnMap.match({'x' + kind}) || columnMap.ignores({'x' + kind}))))
      continue;
    for (size_t axis = 0; axis < columns.size(); ++axis)
      layout.names[columns[axis]] = kAxes[axis];
    if (!kind.starts_with('s'))
      return;
    if (!box)
      refuse("`x{}` is a fraction of the box, but there is no `ITEM: BOX BOUNDS`", kind);
    box->columns = columns;
    layout.scaling = box;
    return;
  }
}

CsvLayout readItems(Lines &lines, const ColumnMap &columnMap) {
  std::optional<CsvLayout::Count> count;
  std::optional<Scaling> box;
  while (auto line = lines.next()) {
    if (takeWord(*line) != kLammpsItem)
      continue;
    const std::string_view item = takeWord(*line);
    if (item == "NUMBER") {
      const std::string_view text = trim(lines.next().value_or(""));
      if (!parseCount(text))
        refuse("{} is not a count", excerpt(text));
      count = {*parseCount(text), lines.number()};
    } else if (item == "BOX") {
      box = readBox(*line, lines);
    } else if (item == "ATOMS") {
      CsvLayout layout{.names = splitCells(*line, ' '), .delimiter = ' ', .rows = lines, .count = count};
      chooseCoordinates(layout, box, columnMap);
      return layout;
    }
  }
  refuse("the dump ends without `ITEM: ATOMS`");
}

} // namespace

void Scaling::apply(Cells &cells) const {
  std::array<double, 3> point = origin;
  for (size_t edge = 0; edge < columns.size(); ++edge) {
    const double fraction = toNumber(cells[columns[edge]]);
    for (size_t axis = 0; axis < 3; ++axis)
      point[axis] += fraction * edges[edge][axis];
  }
  for (size_t axis = 0; axis < columns.size(); ++axis)
    cells[columns[axis]] = fmt::format("{}", point[axis]);
}

std::optional<CsvLayout> findLammpsLayout(Lines lines, const ColumnMap &columnMap) {
  if (!Lines(lines).next().value_or("").starts_with(kLammpsItem))
    return std::nullopt;
  try {
    return readItems(lines, columnMap);
  } catch (const FormatError &error) {
    refuse("line {}: {}", lines.number(), error.what());
  }
}

} // namespace mote::io
