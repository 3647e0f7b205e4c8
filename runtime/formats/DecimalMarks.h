#pragma once

#include "runtime/formats/CsvCells.h"
#include "runtime/formats/Text.h"

namespace mote::io {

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

} // namespace mote::io
