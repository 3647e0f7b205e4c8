// Finds the header, the delimiter and the first row of delimited text, below any titles.
#pragma once

#include "runtime/io/formats/CsvCells.h"
#include "runtime/io/formats/Schema.h"
#include "runtime/io/formats/Text.h"

namespace mote::io {

struct CsvLayout {
  Cells names;
  char delimiter = ',';
  Lines rows;
  bool headerIsComment = false; ///< As NumPy and CloudCompare write it.
};

/// Columns without a header get the names of the schema's default field.
CsvLayout findLayout(Lines lines, const Schema &schema);

} // namespace mote::io
