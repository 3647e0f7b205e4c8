#include "runtime/formats/CsvCells.h"

#include "runtime/formats/Numbers.h"
#include "runtime/formats/Text.h"

#include <algorithm>

namespace mote::io {
namespace {

constexpr size_t kMaxRowBytes = 4 << 20;
/// libcsv's buffer for a cell grows by this much at a time.
constexpr size_t kGrowthBytes = 16 << 10;

} // namespace

CsvSplitter::CsvSplitter(char delimiter) : delimiter(delimiter) {
  csv_init(&parser, CSV_EMPTY_IS_NULL);
  csv_set_delim(&parser, delimiter);
  csv_set_blk_size(&parser, kGrowthBytes);
}

CsvSplitter::~CsvSplitter() { csv_free(&parser); }

void CsvSplitter::addCell(void *bytes, size_t size, void *self) {
  auto &splitter = *static_cast<CsvSplitter *>(self);
  if (bytes || splitter.delimiter != ' ')
    splitter.cells.emplace_back(trim({static_cast<const char *>(bytes), size}));
}

void CsvSplitter::closeQuote() { csv_fini(&parser, addCell, nullptr, this); }

bool CsvSplitter::feed(std::string_view line) {
  if (complete) {
    cells.clear();
    rowBytes = 0;
  }
  complete = false;
  rowBytes += line.size();
  if (rowBytes > kMaxRowBytes)
    refuse("the row is longer than the limit of {} MiB, or a quote is never closed", kMaxRowBytes >> 20);
  text.assign(line);
  if (delimiter == ' ') {
    std::ranges::replace(text, '\t', ' ');
    // A remark may end a row, as in `0 0 1 # the top`.
    if (const size_t mark = text.find('#'); mark != text.npos && text.find('"') == text.npos)
      text.resize(std::min(text.find(" # "), text.size()));
  }
  text += '\n';
  const auto endRow = [](int, void *self) { static_cast<CsvSplitter *>(self)->complete = true; };
  if (csv_parse(&parser, text.data(), text.size(), addCell, endRow, this) != text.size())
    throw std::bad_alloc();
  return complete;
}

size_t usedCells(const Cells &cells) {
  return cells.rend() - std::find_if(cells.rbegin(), cells.rend(), [](auto &cell) { return !cell.empty(); });
}

Cells splitCells(std::string_view line, char delimiter) {
  CsvSplitter splitter(delimiter);
  if (!splitter.feed(line.substr(0, kMaxRowBytes)))
    splitter.closeQuote();
  splitter.cells.resize(usedCells(splitter.cells));
  return std::move(splitter.cells);
}

std::optional<std::string_view> commentIn(std::string_view line) {
  line = trim(line);
  // A spreadsheet's error is a cell, and its row must not be dropped without a word.
  for (const std::string_view error : {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"})
    if (line.starts_with(error))
      return std::nullopt;
  for (const std::string_view mark : {"#", "//", "%", "!"})
    if (line.starts_with(mark))
      return line.substr(mark.size());
  return std::nullopt;
}

bool isValueWithEitherMark(std::string_view cell) {
  if (cell.find(',') == cell.npos)
    return isValue(cell);
  std::string withPoint(cell);
  std::ranges::replace(withPoint, ',', '.');
  return isValue(withPoint);
}

std::optional<int64_t> loneCount(std::string_view line) {
  line = line.substr(0, line.find('#'));
  return parseCount(trim(line.substr(0, line.find_last_not_of(",;\t ") + 1)));
}

} // namespace mote::io
