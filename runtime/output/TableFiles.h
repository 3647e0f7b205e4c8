// The tables that a program records, as CSV files that grow with the run, and a plot of each.
#pragma once

#include "runtime/core/Program.h"
#include "runtime/formats/File.h"

#include <deque>

namespace mote::io {

class TableFiles {
public:
  static std::set<std::string> namesFor(const abi::Description &description);

  /// Replaces the files at once, with the rows so far. The program must outlive this.
  TableFiles(const runtime::Program &program, std::filesystem::path folder);

  void addNewRows();
  /// Draws the plots, and gives the files' paths.
  std::vector<std::filesystem::path> finish();

private:
  const runtime::Program &program;
  std::filesystem::path folder;
  std::deque<File> files;
  std::vector<int64_t> rowsWritten;
};

} // namespace mote::io
