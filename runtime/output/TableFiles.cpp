#include "runtime/output/TableFiles.h"

#include "runtime/formats/Codecs.h"
#include "runtime/output/Plot.h"
#include <utility>

namespace mote::io {

std::set<std::string> TableFiles::namesFor(const abi::Description &description) {
  std::set<std::string> names;
  for (const abi::Table &table : description.tables)
    names.insert({table.name + ".csv", table.name + ".png"});
  return names;
}

TableFiles::TableFiles(const runtime::Program &program, std::filesystem::path path)
    : program(program), folder(std::move(path)), rowsWritten(program.tables().size()) {
  for (size_t table = 0; table < rowsWritten.size(); ++table)
    writeCsvHeader(files.emplace_back(folder / (program.description().tables[table].name + ".csv")),
                   Table(program.tables()[table]));
  addNewRows();
  for (File &file : files)
    file.publish();
}

void TableFiles::addNewRows() {
  for (size_t table = 0; table < files.size(); ++table)
    if (const runtime::Snapshot &rows = program.tables()[table]; rows.count > rowsWritten[table])
      writeCsvRows(files[table], Table(rows), std::exchange(rowsWritten[table], rows.count), rows.count);
}

std::vector<std::filesystem::path> TableFiles::finish() {
  addNewRows();
  std::vector<std::filesystem::path> paths;
  for (size_t table = 0; table < files.size(); ++table) {
    const std::string &name = program.description().tables[table].name;
    files[table].close();
    paths.push_back(folder / (name + ".csv"));
    writePng(paths.emplace_back(folder / (name + ".png")), plot(program.tables()[table]));
  }
  return paths;
}

} // namespace mote::io
