#include "runtime/io/formats/Codecs.h"
#include "runtime/io/formats/CsvLayout.h"
#include "runtime/io/formats/SnapshotBuilder.h"

namespace mote::io {
namespace {

/// Turns decimal commas into points, and refuses a file in which either mark may group thousands.
class DecimalMarks {
public:
  void normalize(std::string &cell, int64_t line) {
    if (const size_t comma = cell.find(','); comma != cell.npos) {
      if (!isValueWithEitherMark(cell))
        refuse("{} is not a number; write it without separators between thousands", excerpt(cell));
      commas.note(cell, comma, line);
      cell[comma] = '.';
    } else if (const size_t point = cell.find('.'); point != cell.npos) {
      points.note(cell, point, line);
    }
  }

  void check(bool hasSemicolons) const {
    if (commas.line && points.line)
      refuse("line {} has {} but line {} has {}, so one mark may separate thousands; use one decimal mark",
             commas.line, excerpt(commas.first), points.line, excerpt(points.first));
    // Spreadsheets split by semicolons where the comma is the decimal mark.
    if (const Uses &unusual = hasSemicolons ? points : commas; unusual.line && unusual.mayAllGroup)
      refuse("line {}: the mark in {} may separate decimals or thousands; write `{}` before decimals, and "
             "nothing between thousands",
             unusual.line, excerpt(unusual.first), hasSemicolons ? ',' : '.');
  }

private:
  struct Uses {
    void note(const std::string &cell, size_t mark, int64_t cellLine) {
      if (!line) {
        first = cell;
        line = cellLine;
      }
      const size_t start = cell[0] == '-' || cell[0] == '+';
      mayAllGroup &= cell.size() == mark + 4 && mark > start && mark <= start + 3 && cell[start] != '0';
    }

    std::string first;
    int64_t line = 0;
    bool mayAllGroup = true;
  };
  Uses commas, points;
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
    marks.check(layout.delimiter == ';' && layout.names.size() > 1);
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
      refuse("the row's width is {}, but the table has {} columns",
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
