#include "runtime/io/formats/Codecs.h"
#include "runtime/io/formats/SnapshotBuilder.h"
#include "runtime/io/formats/Text.h"

#include <csv.h>

#include <algorithm>

namespace mote::io {
namespace {

using Cells = std::vector<std::string>;

/// Of two that split a header equally well the first wins. A space stands for any run of blanks.
constexpr std::string_view kDelimiters = ";\t,| ";
constexpr int kMaxTitleLines = 100;
constexpr size_t kMaxRowBytes = 4 << 20, kCellBufferBytes = 64 << 10;

/// Splits lines into cells, with libcsv's rules for quotes.
class Splitter {
public:
  explicit Splitter(char delimiter) : delimiter(delimiter) {
    csv_init(&parser, CSV_EMPTY_IS_NULL);
    csv_set_delim(&parser, delimiter);
    csv_set_blk_size(&parser, kCellBufferBytes);
  }
  Splitter(const Splitter &) = delete;
  ~Splitter() { csv_free(&parser); }

  /// Gives false if a quote is open, so that the row goes on in the next line.
  bool feed(std::string_view line) {
    if (complete) {
      cells.clear();
      rowBytes = 0;
    }
    complete = false;
    rowBytes += line.size();
    if (rowBytes > kMaxRowBytes)
      refuse("the row is longer than the limit of {} MiB, or a quote is never closed", kMaxRowBytes >> 20);
    text.assign(line) += '\n';
    if (delimiter == ' ')
      std::ranges::replace(text, '\t', ' ');
    if (csv_parse(&parser, text.data(), text.size(), addCell, endRow, this) != text.size())
      throw std::bad_alloc();
    return complete;
  }

  Cells cells;

private:
  static void addCell(void *bytes, size_t size, void *self) {
    auto &splitter = *static_cast<Splitter *>(self);
    if (bytes || splitter.delimiter != ' ')
      splitter.cells.emplace_back(trim({static_cast<const char *>(bytes), size}));
  }
  static void endRow(int, void *self) { static_cast<Splitter *>(self)->complete = true; }

  char delimiter;
  csv_parser parser{};
  std::string text;
  size_t rowBytes = 0;
  bool complete = true;
};

/// The cells up to the last one that is not empty: spreadsheets pad rows.
size_t usedCells(const Cells &cells) {
  return cells.rend() - std::find_if(cells.rbegin(), cells.rend(), [](auto &cell) { return !cell.empty(); });
}

Cells split(std::string_view line, char delimiter) {
  Splitter splitter(delimiter);
  splitter.feed(line.substr(0, kMaxRowBytes));
  splitter.cells.resize(usedCells(splitter.cells));
  return std::move(splitter.cells);
}

/// A comment's text, if the line is one. NumPy and CloudCompare write their headers as comments.
std::optional<std::string_view> commentIn(std::string_view line) {
  line = trim(line);
  for (const std::string_view mark : {"#", "//", "%"})
    if (line.starts_with(mark))
      return line.substr(mark.size());
  return std::nullopt;
}

bool isValueWithEitherMark(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  return isValue(cell);
}

/// Where the rows start, and what they hold.
struct Layout {
  Cells names;
  char delimiter = ',';
  Lines rows;
};

/// Finds the header among title lines: of those before the first row, the one that names the most fields.
class LayoutFinder {
public:
  explicit LayoutFinder(const Schema &schema) : schema(schema) {}

  Layout find(Lines lines) {
    for (int seen = 0; seen <= kMaxTitleLines; ++seen) {
      const Lines before = lines;
      const auto line = lines.next();
      if (!line)
        break;
      const auto comment = commentIn(*line);
      if (!comment && header && startsRows(*line))
        return *header;
      if (!comment && !header && !numbers)
        noteNumbers(*line, before);
      for (const char delimiter : kDelimiters)
        considerHeader({split(comment.value_or(*line), delimiter), delimiter, lines}, comment.has_value());
      if (!numbers)
        lastTitle = comment.value_or(*line);
      hasTitles |= !comment && !numbers;
    }
    return header ? *header : withoutHeader(lines);
  }

private:
  void considerHeader(Layout candidate, bool isComment) {
    std::vector<size_t> matched;
    for (size_t column = 0; column < std::min(candidate.names.size(), kMaxColumns); ++column)
      if (schema.match(candidate.names[column]))
        matched.push_back(column);
    // A remark among the rows of a file without a header is no header, whatever it mentions.
    if (matched.empty() || (numbers && isComment && lastTitle.empty()))
      return;
    const bool isLater = header && candidate.rows.number() > header->rows.number();
    const bool isNarrower = header && candidate.names.size() < header->names.size();
    if (matched.size() > namedColumns.size() || (matched.size() == namedColumns.size() && isLater) ||
        (matched.size() == namedColumns.size() && isNarrower && candidate.names.size() > 1)) {
      header = std::move(candidate);
      namedColumns = std::move(matched);
      headerIsComment = isComment;
    }
  }

  bool startsRows(std::string_view line) {
    const auto fits = [&](char delimiter, bool wholly) {
      const Cells cells = split(line, delimiter);
      return (!wholly || cells.size() == header->names.size()) &&
             std::ranges::any_of(namedColumns, [&](size_t column) {
               return column < cells.size() && isValueWithEitherMark(cells[column]);
             });
    };
    // np.savetxt copies its `header` as given, whatever its `delimiter` is.
    if (headerIsComment && !fits(header->delimiter, true))
      for (const char delimiter : kDelimiters)
        if (fits(delimiter, true))
          header->delimiter = delimiter;
    // A title's words make a poor header, so blanks must split the line into just as many cells.
    return fits(header->delimiter, header->delimiter == ' ' && namedColumns.size() < header->names.size());
  }

  void noteNumbers(std::string_view line, const Lines &before) {
    for (const char delimiter : kDelimiters) {
      Cells cells = split(line, delimiter);
      if (cells.size() > (numbers ? numbers->names.size() : 0) &&
          std::ranges::all_of(cells, isValueWithEitherMark))
        numbers = {std::move(cells), delimiter, before};
    }
  }

  Layout withoutHeader(const Lines &lines) {
    const Cells words = split(lastTitle, numbers ? numbers->delimiter : ',');
    if (numbers && !hasTitles && words.size() != numbers->names.size()) {
      const abi::Field &field = schema.defaultField();
      const bool isPosition = schema.position.has_value();
      if (const size_t count = numbers->names.size();
          isPosition ? count > 3 : count > 1 && field.shape.empty())
        refuse("line {}: {} columns are too many for `{}`; add a header that names them",
               numbers->rows.number() + 1, count, field.name);
      for (size_t column = 0; column < numbers->names.size(); ++column)
        numbers->names[column] = isPosition            ? std::string(1, "xyz"[column])
                                 : field.shape.empty() ? field.name
                                                       : fmt::format("{}_{}", field.name, column);
      return *numbers;
    }
    if (numbers)
      return {words, numbers->delimiter, numbers->rows};
    refuse("none of the first {} lines is a header that names a field: `{}` has {}", lines.number(),
           schema.source.name, listOf(schema.fieldNames()));
  }

  const Schema &schema;
  std::optional<Layout> header;
  std::vector<size_t> namedColumns;
  bool headerIsComment = false;
  /// The first line of nothing but numbers, with its cells for names.
  std::optional<Layout> numbers;
  std::string_view lastTitle; ///< The line before that.
  bool hasTitles = false;
};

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
  RowReader(const Schema &schema, Layout layout)
      : layout(std::move(layout)), splitter(this->layout.delimiter), builder(schema, columns()) {
    builder.requireCellIndices();
  }

  runtime::Snapshot read() && {
    while (const auto line = layout.rows.next()) {
      if (commentIn(*line) && !startsWithText(*line))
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

  /// Whether a line that looks like a comment is a row that starts with a colour or a spreadsheet's `#N/A`.
  bool startsWithText(std::string_view line) const {
    const Cells cells = split(line, layout.delimiter);
    const size_t last = builder.bindings().back().column;
    return !cells.empty() && cells[0].size() > 1 && cells[0][1] != ' ' &&
           !isValueWithEitherMark(cells[0].substr(1)) && last < cells.size() &&
           (isValueWithEitherMark(cells[last]) || cells[0] == "#N/A" || cells[0].ends_with('!'));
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
      refuse("the row has {} values, but there are {} columns",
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

  Layout layout;
  Splitter splitter;
  SnapshotBuilder builder;
  DecimalMarks marks;
  std::vector<int64_t> lineOfRow;
  std::optional<size_t> column; ///< That is being read.
};

} // namespace

runtime::Snapshot readCsv(std::string_view bytes, const Schema &schema) {
  return RowReader(schema, LayoutFinder(schema).find(Lines(bytes))).read();
}

} // namespace mote::io
