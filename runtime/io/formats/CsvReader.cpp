#include "runtime/io/formats/Codecs.h"
#include "runtime/io/formats/CsvLayout.h"
#include "runtime/io/formats/SnapshotBuilder.h"

namespace mote::io {
namespace {

/// Turns decimal commas into points, and refuses a file in which either mark may group thousands.
class DecimalMarks {
public:
  void normalize(std::string &cell, int64_t line) {
    const size_t comma = cell.find(',');
    if (comma == cell.npos) {
      if (!firstPoint && cell.find('.') != cell.npos)
        firstPoint = {cell, line};
      return;
    }
    if (!isValueWithEitherMark(cell))
      refuse("{} is not a number; write it without separators between thousands", excerpt(cell));
    if (!firstComma)
      firstComma = {cell, line};
    const size_t start = cell.find_first_not_of("+-");
    commasMayGroup &= cell.size() == comma + 4 && comma > start && comma <= start + 3 && cell[start] != '0';
    cell[comma] = '.';
  }

  void check(char delimiter) const {
    if (firstComma && firstPoint)
      refuse("line {} has {} but line {} has {}, so one mark may separate thousands; use one decimal mark",
             firstComma->line, excerpt(firstComma->text), firstPoint->line, excerpt(firstPoint->text));
    if (firstComma && commasMayGroup && delimiter != ';')
      refuse("line {}: the comma in {} may mark decimals or thousands; write a point, or no separator",
             firstComma->line, excerpt(firstComma->text));
  }

private:
  struct Sighting {
    std::string text;
    int64_t line = 0;
  };
  std::optional<Sighting> firstComma, firstPoint;
  bool commasMayGroup = true;
};

class RowReader {
public:
  RowReader(const Schema &schema, CsvLayout layout)
      : layout(std::move(layout)), splitter(this->layout.delimiter), builder(schema, columns()) {
    builder.requireCellIndices();
  }

  runtime::Snapshot read() && {
    while (const auto line = layout.rows.next()) {
      if (isComment(*line))
        continue;
      const int64_t number = layout.rows.number();
      column.reset();
      try {
        readRow(*line, number);
      } catch (const FormatError &error) {
        refuse("line {}{}: {}", number, column ? ", column " + excerpt(layout.names[*column]) : "",
               error.what());
      }
    }
    marks.check(layout.delimiter);
    return std::move(builder).finish([&](int64_t row) { return fmt::format("line {}", lineOfRow[row]); });
  }

private:
  std::vector<Column> columns() const {
    std::vector<Column> named;
    for (const std::string &name : layout.names)
      named.push_back({name});
    return named;
  }

  /// Under a plain header, a row may start with a colour or a spreadsheet's `#N/A`.
  bool isComment(std::string_view line) const {
    const auto comment = commentIn(line);
    return comment && (layout.headerIsComment || comment->starts_with(' ') ||
                       splitCells(line, layout.delimiter).size() <= builder.bindings().back().column);
  }

  void readRow(std::string_view firstLine, int64_t number) {
    for (std::optional line = firstLine; !splitter.feed(*line);)
      if (!(line = layout.rows.next()))
        refuse("a quote is never closed");
    Cells &cells = splitter.cells;
    const size_t used = usedCells(cells);
    if (used == 0)
      return;
    if (cells.size() < layout.names.size() || used > layout.names.size())
      refuse("the row has {} columns, but the table has {}",
             std::max(used, std::min(cells.size(), layout.names.size())), layout.names.size());
    const int64_t row = std::ssize(lineOfRow);
    lineOfRow.push_back(number);
    builder.resize(row + 1);
    for (const Binding &binding : builder.bindings()) {
      column = binding.column;
      marks.normalize(cells[*column], number);
      builder.store(binding, row, cells[*column]);
    }
  }

  CsvLayout layout;
  CsvSplitter splitter;
  SnapshotBuilder builder;
  DecimalMarks marks;
  std::vector<int64_t> lineOfRow;
  std::optional<size_t> column; ///< That is being read.
};

} // namespace

runtime::Snapshot readCsv(std::string_view bytes, const Schema &schema) {
  return RowReader(schema, findLayout(Lines(bytes), schema)).read();
}

} // namespace mote::io
