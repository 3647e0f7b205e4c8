#include "runtime/formats/Codecs.h"
#include "runtime/formats/CsvLayout.h"
#include "runtime/formats/DecimalMarks.h"
#include "runtime/formats/SnapshotBuilder.h"

#include <algorithm>

namespace mote::io {
namespace {

class RowReader {
public:
  RowReader(const ColumnMap &columnMap, CsvLayout layout)
      : layout(std::move(layout)), splitter(this->layout.delimiter), builder(columnMap, columns()),
        withoutNumbers(builder.leftovers().doubtful()) {
    builder.requireCellIndices();
    if (columnMap.share.pieces > 1)
      builder.expect(countLines());
  }

  runtime::Snapshot read() && {
    while (const auto line = layout.rows.next()) {
      const int64_t number = layout.rows.number();
      column.reset();
      try {
        if (!isComment(*line))
          readRow(*line, number);
      } catch (const FormatError &error) {
        refuse("line {}{}: {}", number, column ? ", column " + excerpt(layout.names[*column]) : "",
               error.what());
      }
    }
    if (layout.count && layout.count->rows != rows)
      refuse("line {} gives a count of {}, but there are {} rows; if they are all meant, correct it",
             layout.count->line, layout.count->rows, rows);
    marks.check(layout.delimiter == ';' && layout.names.size() > 1);
    for (const size_t text : withoutNumbers)
      builder.leftovers().ruleOut(text);
    return std::move(builder).finish(
        [&](int64_t row) { return fmt::format("line {}", lineOfRow[row - builder.firstRow()]); });
  }

private:
  std::vector<Column> columns() const {
    std::vector<Column> named;
    for (const std::string &name : layout.names)
      named.push_back(
          {.name = name, .unit = named.size() < layout.units.size() ? layout.units[named.size()] : ""});
    return named;
  }

  int64_t countLines() const {
    int64_t count = 0;
    for (Lines ahead = layout.rows; ahead.next();)
      ++count;
    return count;
  }

  [[noreturn]] static void refuseSecondSnapshot() {
    refuse("a second snapshot starts here, and a `load` takes one; put the one that is meant in a file of "
           "its own");
  }

  /// Under a plain header, a row may start with a colour or a spreadsheet's `#N/A`.
  bool isComment(std::string_view line) const {
    const auto comment = commentIn(line);
    if (!comment)
      return false;
    if (trim(line) == layout.commentedHeader && !lineOfRow.empty() && hasMoreRows())
      refuseSecondSnapshot();
    return !layout.commentedHeader.empty() || comment->starts_with(' ') ||
           splitCells(line, layout.delimiter).size() <= builder.bindings().back().column;
  }

  bool hasMoreRows() const {
    Lines ahead = layout.rows;
    return nextUncommented(ahead).has_value();
  }

  /// Whether a line, without its quotes, has a row's cells and most of its numbers.
  bool resemblesRow(std::string_view line) const {
    std::string unquoted(line);
    std::erase(unquoted, '"');
    const Cells cells = splitCells(unquoted, layout.delimiter);
    return cells.size() > builder.bindings().back().column &&
           2 * std::ranges::count_if(cells, isValueWithEitherMark) > std::ssize(builder.bindings());
  }

  /// A quoted cell may go on for lines, but two stray quotes must not swallow the rows between them.
  void splitRow(std::string_view firstLine) {
    if (splitter.feed(firstLine))
      return;
    int likeRows = resemblesRow(firstLine);
    while (const auto line = layout.rows.next()) {
      if ((likeRows += resemblesRow(*line)) > 1)
        refuse("a quote is never closed before the row on line {}; remove it, or quote the whole cell and "
               "double the quotes in it",
               layout.rows.number());
      if (splitter.feed(*line))
        return;
    }
    refuse("a quote is never closed");
  }

  void readRow(std::string_view firstLine, int64_t number) {
    const int64_t row = rows;
    if (layout.count && row >= layout.count->rows && layout.names.size() > 1 &&
        (loneCount(firstLine) || firstLine.starts_with(kLammpsItem)))
      refuseSecondSnapshot();
    splitRow(firstLine);
    Cells &cells = splitter.cells;
    const size_t used = usedCells(cells);
    if (used == 0)
      return;
    if (cells.size() < layout.names.size() || used > layout.names.size())
      refuse("the row's width is {}, but the table has {} columns",
             std::max(used, std::min(cells.size(), layout.names.size())), layout.names.size());
    if (layout.firstRowNumber && parseCount(cells[0]) != *layout.firstRowNumber + row)
      refuse("the row has a cell more than the header, and {} is not its number; name every column",
             excerpt(cells[0]));
    std::erase_if(withoutNumbers, [&](size_t doubtful) { return isValueWithEitherMark(cells[doubtful]); });
    if (layout.scaling)
      layout.scaling->apply(cells);
    if (builder.wants(row))
      lineOfRow.push_back(number);
    builder.resize(++rows);
    for (const Binding &binding : builder.bindings()) {
      column = binding.column;
      marks.normalize(cells[*column], number);
      if (builder.wants(row))
        builder.store(binding, row, cells[*column]);
    }
  }

  CsvLayout layout;
  CsvSplitter splitter;
  SnapshotBuilder builder;
  DecimalMarks marks;
  int64_t rows = 0;
  std::vector<int64_t> lineOfRow;     ///< Of those that are wanted.
  std::vector<size_t> withoutNumbers; ///< The doubtful columns that have had only text so far.
  std::optional<size_t> column;       ///< That is being read.
};

} // namespace

runtime::Snapshot readCsv(std::string_view bytes, const ColumnMap &columnMap,
                          const std::filesystem::path &path) {
  const Lines lines(bytes);
  std::optional<CsvLayout> layout = findLammpsLayout(lines, columnMap);
  if (!layout)
    layout = findXyzLayout(lines, columnMap, path);
  return RowReader(columnMap, layout ? std::move(*layout) : findLayout(lines, columnMap, path)).read();
}

} // namespace mote::io
