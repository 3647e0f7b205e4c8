#include "runtime/io/formats/CsvLayout.h"

#include <algorithm>

namespace mote::io {
namespace {

/// Of two that split a line equally well, the first wins.
constexpr std::string_view kDelimiters = ";\t,| ";
constexpr int kMaxTitleLines = 100;

/// A line that may be the header.
struct Header {
  CsvLayout layout;
  std::vector<size_t> knownColumns;
};

std::optional<Header> asHeader(std::string_view line, const Lines &after, const Schema &schema) {
  const auto comment = commentIn(line);
  std::optional<Header> best;
  for (const char delimiter : kDelimiters) {
    Header header{{splitCells(comment.value_or(line), delimiter), delimiter, after, comment.has_value()}};
    for (size_t column = 0; column < std::min(header.layout.names.size(), kMaxColumns); ++column)
      if (schema.match(header.layout.names[column]))
        header.knownColumns.push_back(column);
    if (header.knownColumns.size() > (best ? best->knownColumns.size() : 0))
      best = std::move(header);
  }
  return best;
}

/// A title may mention a field, so a later line usually wins. A row of units or a remark does not.
bool supersedes(const Header &later, const Header &earlier) {
  if (later.layout.delimiter == earlier.layout.delimiter &&
      later.layout.names.size() == earlier.layout.names.size())
    return later.knownColumns.size() > earlier.knownColumns.size();
  return !later.layout.headerIsComment || later.knownColumns.size() >= earlier.knownColumns.size();
}

/// The delimiter with which a line is a row under a header, if there is one.
std::optional<char> rowDelimiter(std::string_view line, const Header &header) {
  const CsvLayout &layout = header.layout;
  const auto fits = [&](char delimiter, bool exactly) {
    const Cells cells = splitCells(line, delimiter);
    return (!exactly || cells.size() == layout.names.size()) &&
           std::ranges::any_of(header.knownColumns, [&](size_t column) {
             return column < cells.size() && isValueWithEitherMark(cells[column]);
           });
  };
  if (fits(layout.delimiter, true))
    return layout.delimiter;
  // np.savetxt copies its `header` as given, whatever its `delimiter` is.
  for (const char delimiter : layout.headerIsComment ? kDelimiters : "")
    if (fits(delimiter, true))
      return delimiter;
  const bool mayBeProse = layout.delimiter == ' ' && header.knownColumns.size() < layout.names.size();
  return !mayBeProse && fits(layout.delimiter, false) ? std::optional(layout.delimiter) : std::nullopt;
}

/// If a line is nothing but numbers, the rows that start with it. Its cells stand in for names.
std::optional<CsvLayout> asNumbers(std::string_view line, const Lines &before) {
  std::optional<CsvLayout> best;
  for (const char delimiter : kDelimiters) {
    Cells cells = splitCells(line, delimiter);
    if (cells.size() > (best ? best->names.size() : 0) && std::ranges::all_of(cells, isValueWithEitherMark))
      best = {std::move(cells), delimiter, before};
  }
  return best;
}

Cells defaultNames(size_t count, int64_t line, const Schema &schema) {
  const abi::Field &field = schema.defaultField();
  if (schema.position ? count > 3 : count > 1 && field.shape.empty())
    refuse("line {}: {} columns are too many for `{}`; add a header that names them", line, count,
           field.name);
  Cells names;
  for (size_t column = 0; column < count; ++column)
    names.push_back(schema.position       ? std::string(1, "xyz"[column])
                    : field.shape.empty() ? field.name
                                          : fmt::format("{}_{}", field.name, column));
  return names;
}

} // namespace

CsvLayout findLayout(Lines lines, const Schema &schema) {
  std::optional<Header> header;
  std::optional<CsvLayout> numbers;
  int64_t numbersLine = 0;
  std::string_view lineAboveNumbers;
  for (int seen = 0; seen <= kMaxTitleLines; ++seen) {
    const Lines before = lines;
    const auto line = lines.next();
    if (!line)
      break;
    const bool isComment = commentIn(*line).has_value();
    if (const auto delimiter = header && !isComment ? rowDelimiter(*line, *header) : std::nullopt) {
      header->layout.delimiter = *delimiter;
      break;
    }
    if (!header && !numbers) {
      numbers = asNumbers(*line, before);
      numbersLine = lines.number();
      lineAboveNumbers = numbers ? lineAboveNumbers : *line;
    }
    // A remark among rows is no header, whatever it mentions.
    if (auto found = numbers && isComment ? std::nullopt : asHeader(*line, lines, schema))
      if (!header || supersedes(*found, *header))
        header = std::move(found);
  }

  if (header && numbers && numbers->names.size() > 1 && numbers->names.size() == header->layout.names.size())
    refuse("line {}: a row of numbers comes before the header", numbersLine);
  if (header)
    return header->layout;
  if (!numbers)
    refuse("no header among the first {} lines names a field: `{}` has {}", lines.number(),
           schema.source.name, listOf(schema.fieldNames()));
  // Names that match nothing are refused later, and not taken for a title.
  const auto comment = commentIn(lineAboveNumbers);
  const Cells words = splitCells(comment.value_or(lineAboveNumbers), numbers->delimiter);
  const bool areNames = comment ? words.size() == numbers->names.size() : !lineAboveNumbers.empty();
  numbers->names = areNames ? words : defaultNames(numbers->names.size(), numbersLine, schema);
  return *numbers;
}

} // namespace mote::io
