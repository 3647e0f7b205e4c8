#include "runtime/formats/CsvCells.h"

#include "runtime/formats/Numbers.h"
#include "runtime/formats/Text.h"

#include <algorithm>

namespace mote::io {
namespace {

constexpr size_t kMaxRowBytes = 4 << 20;

} // namespace

void CsvSplitter::endCell() {
  if (state == State::AfterQuote)
    cell.resize(cell.rfind('"'));
  if (state > State::BeforeCell || delimiter != ' ')
    cells.emplace_back(trim(cell));
  cell.clear();
  state = State::BeforeCell;
}

void CsvSplitter::take(char character) {
  const bool isBlank = character == ' ' || character == '\t';
  if (state == State::Quoted) {
    cell += character;
    state = character == '"' ? State::AfterQuote : State::Quoted;
  } else if (character == delimiter) {
    endCell();
  } else if (character == '\n' || character == '\r') {
    if (state == State::BeforeRow)
      return;
    endCell();
    state = State::BeforeRow;
    complete = true;
  } else if (state == State::AfterQuote) {
    // Two quotes stand for one, and a stray one for itself.
    const bool isDoubled = character == '"' && cell.back() == '"';
    if (!isDoubled)
      cell += character;
    if (isDoubled || (!isBlank && character != '"'))
      state = State::Quoted;
  } else if (state != State::Plain && character == '"') {
    state = State::Quoted;
  } else if (state == State::Plain || !isBlank) {
    cell += character;
    state = State::Plain;
  }
}

void CsvSplitter::closeQuote() {
  if (state != State::BeforeRow)
    endCell();
  state = State::BeforeRow;
}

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
  for (const char character : text)
    take(character);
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
