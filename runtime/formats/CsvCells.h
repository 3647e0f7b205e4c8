// Lines of delimited text as cells.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mote::io {

using Cells = std::vector<std::string>;

class CsvSplitter {
public:
  /// A space stands for any run of blanks.
  explicit CsvSplitter(char delimiter) : delimiter(delimiter) {}

  /// Gives false if a quote is open, so that the row goes on in the next line.
  bool feed(std::string_view line);
  /// Ends a row whose quote is open.
  void closeQuote();

  Cells cells;

private:
  /// After a quote within quotes, only what follows tells whether it was the closing one.
  enum class State : uint8_t { BeforeRow, BeforeCell, Plain, Quoted, AfterQuote };

  void take(char character);
  void endCell();

  char delimiter;
  State state = State::BeforeRow;
  std::string text, cell;
  size_t rowBytes = 0;
  bool complete = true;
};

/// How many cells there are up to the last that is not empty: spreadsheets pad rows.
size_t usedCells(const Cells &cells);
/// The used cells of one line.
Cells splitCells(std::string_view line, char delimiter);

/// A comment's text, if the line is one.
std::optional<std::string_view> commentIn(std::string_view line);
/// As isValue, with a point or a comma before the decimals.
bool isValueWithEitherMark(std::string_view cell);
/// The whole number that is all of a line, but for a remark or a spreadsheet's padding.
std::optional<int64_t> loneCount(std::string_view line);

} // namespace mote::io
