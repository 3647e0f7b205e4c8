// From the top, a table may have titles, a count, a header and a row of units, each of which is optional.
#include "runtime/formats/CsvLayout.h"

#include "runtime/formats/Numbers.h"

#include <algorithm>
#include <set>

namespace mote::io {
namespace {

/// Of two that split a line equally well, the first wins.
constexpr std::string_view kDelimiters = ";\t,| ";
constexpr int kMaxTitleLines = 100;

/// A line that may be the header.
struct Header {
  bool isComment() const { return !layout.commentedHeader.empty(); }

  CsvLayout layout;
  std::vector<size_t> knownColumns;
  size_t knownNames = 0; ///< Units such as `m,m,m` repeat one.
};

/// After `velocity:` or `force:`, the names `x y z` are no position.
bool namesQuantity(std::string_view label, const ColumnMap &columnMap) {
  const std::string word(label.substr(0, label.find(':')));
  const auto sense = senseOfColumn(Name(word), /*isArray=*/true);
  return sense ? sense->meaning != &kPosition && sense->meaning->shape == Meaning::Shape::Vector
               : columnMap.match({word}).has_value();
}

/// What follows a label such as `columns: ` or `VARIABLES =`. In `Unnamed: 0` the colon is part of a name.
std::string_view withoutLabel(std::string_view line, const ColumnMap &columnMap) {
  const size_t end = std::min(line.find(std::ranges::count(line, ':') == 1 ? ":" : ": "), line.find('='));
  const std::string_view label = line.substr(0, end);
  if (end == line.npos || label.find_first_of(",;\t|\"") != line.npos || namesQuantity(label, columnMap))
    return line;
  const std::string_view rest = trim(line.substr(end + 1));
  return rest.empty() || isDigit(rest[0]) ? line : rest;
}

/// Between blanks, `x [m]` is one name.
Cells splitNames(std::string_view line, char delimiter) {
  Cells names;
  bool inBrackets = false;
  for (const std::string &cell : splitCells(line, delimiter)) {
    if (delimiter == ' ' && !names.empty() && (inBrackets || cell.starts_with('[') || cell.starts_with('(')))
      names.back() += ' ' + cell;
    else
      names.push_back(cell);
    if (const size_t bracket = cell.find_last_of("[]()"); bracket != cell.npos)
      inBrackets = cell[bracket] == '[' || cell[bracket] == '(';
  }
  return names;
}

std::optional<Header> asHeader(std::string_view line, const Lines &after, const ColumnMap &columnMap) {
  const auto comment = commentIn(line);
  std::optional<Header> best;
  const std::string_view text = withoutLabel(comment.value_or(line), columnMap);
  for (const char delimiter : kDelimiters) {
    Header header{{splitNames(text, delimiter), delimiter, after, comment ? trim(line) : ""}};
    const Cells &names = header.layout.names;
    std::set<std::string_view> known;
    for (size_t column = 0; column < std::min(names.size(), kMaxColumns); ++column)
      if (columnMap.match({names[column]})) {
        header.knownColumns.push_back(column);
        known.insert(names[column]);
      }
    header.knownNames = known.size();
    if (header.knownNames > (best ? best->knownNames : 0))
      best = std::move(header);
  }
  return best;
}

/// A title may mention a field, so a later line usually wins. A remark does not.
bool supersedes(const Header &later, const Header &earlier) {
  if (later.layout.delimiter == earlier.layout.delimiter &&
      later.layout.names.size() == earlier.layout.names.size())
    return later.knownNames > earlier.knownNames;
  if (!later.isComment())
    return true;
  const auto isAllNames = [](const Header &header) {
    return header.knownNames == header.layout.names.size();
  };
  return later.knownNames >= earlier.knownNames &&
         (isAllNames(later) || !isAllNames(earlier) || earlier.knownNames == 1);
}

bool mayBeProse(const Header &header) {
  return header.layout.delimiter == ' ' && header.knownColumns.size() < header.layout.names.size();
}

/// Whether a comment mentions fields only as `# material point coordinates` or `# density = 1000` does.
bool isRemark(const Header &header, const ColumnMap &columnMap) {
  const Cells &words = header.layout.names;
  return header.isComment() && std::ranges::all_of(header.knownColumns, [&](size_t column) {
           const ColumnMap::Match match = *columnMap.match({words[column]});
           const bool isAllOfPosition = match.target == columnMap.place &&
                                        match.spelling == Spelling::Alias && match.subscripts.empty() &&
                                        entryCount(columnMap.targets[match.target]) > 1;
           return isAllOfPosition ||
                  (column + 1 < words.size() && (words[column + 1] == "=" || isValue(words[column + 1])));
         });
}

/// A unit has no digit before its first letter, unless it is `1` or like `1/s`.
bool mayBeUnit(std::string_view cell) {
  const std::string word = lowercase(cell);
  if (word == "1" || word.starts_with("1/"))
    return true;
  const bool isMissingValue = word.starts_with('#') || word == "?" || word == "na" || word == "n/a" ||
                              word == "null" || word == "none";
  return !isMissingValue && !isValue(word) &&
         word.find_first_of("0123456789") >= word.find_first_of("abcdefghijklmnopqrstuvwxyz[(");
}

bool areUnits(const Cells &cells, const Header &header, const ColumnMap &columnMap) {
  const size_t width = header.layout.names.size();
  if (!header.layout.units.empty() || cells.size() > width || (cells.size() < width && mayBeProse(header)))
    return false;
  bool measuresFloat = false;
  for (const size_t column : header.knownColumns) {
    const std::string cell = column < cells.size() ? cells[column] : "";
    if (!mayBeUnit(cell) || cell == header.layout.names[column])
      return false;
    const abi::Scalar type = columnMap.targets[columnMap.match({header.layout.names[column]})->target].type;
    measuresFloat |= storageOf(type).kind == NumberType::Kind::Float && !cell.empty() && cell != "1";
  }
  return measuresFloat;
}

/// R and pandas write a name before each row, but nothing above those. Unquoted, they must count up.
bool takeRowNames(std::string_view line, Lines after, CsvLayout &layout) {
  const Cells cells = splitCells(line, layout.delimiter);
  if (cells.size() != layout.names.size() + 1 || !layout.commentedHeader.empty())
    return false;
  const auto number = parseCount(cells[0]);
  const bool isQuoted = trim(line).starts_with('"') && (number || !isValueWithEitherMark(cells[0]));
  if (!isQuoted && !(number && *number <= 1 && after.next()))
    return false;
  layout.firstRowNumber = isQuoted ? std::nullopt : number;
  layout.names.insert(layout.names.begin(), "");
  layout.units.insert(layout.units.begin(), "");
  return true;
}

/// A comment may lead up to its names, as `# the columns are x y z` does.
bool dropLeadingWords(std::string_view row, Header &header, const ColumnMap &columnMap) {
  Cells &names = header.layout.names;
  const size_t width = header.knownColumns.size(), first = header.knownColumns[0];
  const Cells cells = splitCells(row, ' ');
  if (!header.isComment() || first + width != names.size() || cells.size() != width ||
      !std::ranges::all_of(cells, isValue))
    return false;
  const auto firstName = names.begin() + static_cast<int64_t>(first);
  if (std::any_of(names.begin(), firstName,
                  [&](const std::string &word) { return namesQuantity(word, columnMap); }))
    return false;
  names.erase(names.begin(), firstName);
  return true;
}

/// Whether a line is a row under a header, whose layout it then settles.
bool takeFirstRow(std::string_view line, const Lines &after, Header &header, const ColumnMap &columnMap) {
  CsvLayout &layout = header.layout;
  const auto fits = [&](char delimiter, bool exactly) {
    const Cells cells = splitCells(line, delimiter);
    return (!exactly || cells.size() == layout.names.size()) &&
           std::ranges::any_of(header.knownColumns, [&](size_t column) {
             return column < cells.size() && isValueWithEitherMark(cells[column]);
           });
  };
  // np.savetxt copies its `header` as given, whatever its `delimiter` is, and people mix tabs with spaces.
  const std::string others(header.isComment() ? kDelimiters : layout.delimiter == '\t' ? " " : "");
  for (const char delimiter : layout.delimiter + others)
    if (fits(delimiter, true)) {
      layout.delimiter = delimiter;
      return true;
    }
  if (mayBeProse(header) && dropLeadingWords(line, header, columnMap))
    return true;
  return fits(layout.delimiter, false) && (takeRowNames(line, after, layout) || !mayBeProse(header));
}

/// A line of nothing but numbers, which is the first row if no header follows.
struct Numbers {
  Cells cells;
  char delimiter = ',';
  Lines before;
  int64_t line = 0;
  std::string_view lineAbove;

  /// The line above, if it is as wide as this one or is no comment.
  std::optional<Cells> namesAbove(const ColumnMap &columnMap, bool mayBeTitle) const {
    const auto comment = commentIn(lineAbove);
    Cells words = splitNames(withoutLabel(comment.value_or(lineAbove), columnMap), delimiter);
    const bool areNames = (words.size() == cells.size() && std::ranges::none_of(words, isValue)) ||
                          (!comment && !mayBeTitle && !lineAbove.empty());
    return areNames ? std::optional(std::move(words)) : std::nullopt;
  }
};

std::optional<Numbers> asNumbers(std::string_view line, const Lines &before, const Lines &after,
                                 std::string_view lineAbove) {
  std::optional<Numbers> best;
  for (const char delimiter : kDelimiters) {
    Cells cells = splitCells(line, delimiter);
    if (cells.size() > (best ? best->cells.size() : 0) && std::ranges::all_of(cells, isValueWithEitherMark))
      best = {std::move(cells), delimiter == '\t' ? ' ' : delimiter, before, after.number(), lineAbove};
  }
  return best;
}

/// Refuses a first line that other tools write above their data, but which could be data too.
void checkIsRow(const Numbers &numbers, const ColumnMap &columnMap) {
  const Cells &cells = numbers.cells;
  Lines rest = numbers.before;
  rest.next();
  if (const auto count = cells.size() == 1 && !columnMap.owner.grid ? parseCount(cells[0]) : std::nullopt) {
    int64_t rows = 0;
    while (rows <= *count && nextUncommented(rest))
      ++rows;
    if (rows == *count && rows > 0)
      refuse("line {}: {} may be the number of rows below, or a row; add a header to show which",
             numbers.line, rows);
  }
  bool countsUp = cells.size() >= 3;
  for (size_t column = 0; column < cells.size(); ++column)
    countsUp &= cells[column] == std::to_string(column);
  if (const auto next = countsUp ? nextUncommented(rest) : std::nullopt;
      next && next->find('.') != next->npos)
    refuse("line {} may number the columns, as pandas does, or be a row; put names in its place, or above it",
           numbers.line);
}

/// The columns that the program does not choose by their numbers go to the default field.
Cells defaultNames(const Numbers &numbers, const ColumnMap &columnMap, const std::filesystem::path &path) {
  Cells names;
  std::vector<size_t> rest;
  for (size_t column = 0; column < std::min(numbers.cells.size(), kMaxColumns + 1); ++column)
    if (!columnMap.isChosen({names.emplace_back(nameOfColumn(column))}))
      rest.push_back(column);
  if (rest.empty() || (columnMap.place && !columnMap.givenNames[*columnMap.place].empty()))
    return names;
  const size_t target = columnMap.defaultTarget(path.stem().string());
  const abi::Field &field = columnMap.targets[target];
  // A point cloud's further columns follow its coordinates, but a lone whole number may be an id before them.
  if (target == columnMap.place && rest.size() > 3 && isXyzFile(path) &&
      !(rest.size() == 4 && parseCount(numbers.cells[rest[0]])))
    rest.resize(3);
  if (std::ssize(rest) >
      std::max<int64_t>(entryCount(field), field.shape.empty() && target != columnMap.place ? 1 : 3))
    refuse("line {}: {} columns are too many for `{}`; add a header that names them, or choose in the "
           "`load`, as "
           "in `{} = [\"{}\", ...]`",
           numbers.line, rest.size(), field.name, field.name, nameOfColumn(0));
  for (size_t entry = 0; entry < rest.size(); ++entry)
    names[rest[entry]] = target == columnMap.position ? std::string(1, kAxes[entry])
                         : field.shape.empty()        ? field.name
                                                      : fmt::format("{}[{}]", field.name, entry);
  return names;
}

/// R's names for columns that had none also spell the entries of `v`.
void checkNotRsDefaults(const Cells &names, const ColumnMap &columnMap) {
  const size_t first = names[0].empty();
  for (size_t column = first; column < names.size(); ++column)
    if (names[column] != fmt::format("V{}", column - first + 1))
      return;
  if (const auto match = first < names.size() ? columnMap.match({names[first]}) : std::nullopt;
      match && match->spelling > Spelling::Entry)
    refuse("`V1` is what R calls a column with no name, but could be part of `{}`; say whose it is in the "
           "`load`, as in `{} = \"V\"`",
           columnMap.targets[match->target].name,
           columnMap.targets[columnMap.place.value_or(match->target)].name);
}

/// A whole number alone on the first line is a count, unless the table has just one column.
std::optional<CsvLayout::Count> findCount(Lines lines) {
  const auto first = nextUncommented(lines);
  const auto rows = first ? loneCount(*first) : std::nullopt;
  const int64_t line = lines.number();
  const auto second = nextUncommented(lines);
  if (!rows || !second || isValue(trim(*second)))
    return std::nullopt;
  return CsvLayout::Count{*rows, line};
}

} // namespace

std::string nameOfColumn(size_t column) { return fmt::format("column {}", column + 1); }

bool isXyzFile(const std::filesystem::path &path) {
  return lowercase(path.extension().string()).ends_with("xyz");
}

std::optional<std::string_view> nextUncommented(Lines &lines) {
  std::optional<std::string_view> line;
  do
    line = lines.next();
  while (line && commentIn(*line));
  return line;
}

CsvLayout findLayout(Lines lines, const ColumnMap &columnMap, const std::filesystem::path &path) {
  const std::optional<CsvLayout::Count> count = findCount(lines);
  std::optional<Header> header;
  std::optional<Numbers> numbers;
  std::string_view lineAbove;
  for (int seen = 0; seen <= kMaxTitleLines; ++seen) {
    const Lines before = lines;
    const auto line = lines.next();
    if (!line)
      break;
    const bool isComment = commentIn(*line).has_value(), isCount = count && count->line == lines.number();
    // A remark among rows is no header, whatever it mentions.
    std::optional<Header> found = numbers && isComment ? std::nullopt : asHeader(*line, lines, columnMap);
    if (found && isRemark(*found, columnMap))
      continue;
    const bool addsNames = found && (!header || found->knownNames > header->knownNames);
    const Cells cells = header ? splitCells(*line, header->layout.delimiter) : Cells{};
    const bool isUnits =
        header && !isComment && !isCount && !addsNames && areUnits(cells, *header, columnMap);
    if (isUnits)
      header->layout.units = cells;
    if (header && (isCount || isUnits))
      header->layout.rows = lines;
    if (isCount || isUnits)
      continue;
    if (header && !isComment && takeFirstRow(*line, lines, *header, columnMap))
      break;
    if (!header && !numbers)
      numbers = asNumbers(*line, before, lines, lineAbove);
    if (found && (!header || supersedes(*found, *header)))
      header = std::move(found);
    lineAbove = *line;
  }

  if (header) {
    CsvLayout &layout = header->layout;
    // Numbers under names of their own are a summary, as DualSPHysics writes one.
    if (numbers && numbers->cells.size() > 1 && numbers->cells.size() == layout.names.size() &&
        !numbers->namesAbove(columnMap, /*mayBeTitle=*/true))
      refuse("line {}: a row of numbers comes before the header", numbers->line);
    checkNotRsDefaults(layout.names, columnMap);
    layout.count = count;
    return layout;
  }
  if (!numbers)
    refuse("no header among the first {} lines names a field: `{}` has {}", lines.number(),
           columnMap.owner.name, listOf(columnMap.fieldNames()));
  // Names that match nothing are refused later, and not taken for a title.
  std::optional<Cells> names = numbers->namesAbove(columnMap, /*mayBeTitle=*/count.has_value());
  if (!names && !count)
    checkIsRow(*numbers, columnMap);
  return {.names = names ? *names : defaultNames(*numbers, columnMap, path),
          .delimiter = numbers->delimiter,
          .rows = numbers->before,
          .count = count};
}

} // namespace mote::io
