#include "runtime/formats/Codecs.h"
#include "runtime/formats/Numbers.h"
#include "runtime/formats/Table.h"

#include <charconv>

namespace mote::io {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

/// A float gets the fewest digits that read back as the same value.
void append(std::string &text, abi::Scalar type, const std::byte *value) {
  char digits[32];
  const char *end = runtime::withType(
      type, [&]<class T>(T) { return std::to_chars(digits, std::end(digits), runtime::load<T>(value)).ptr; });
  text.append(digits, end - digits);
}

} // namespace

void writeCsvHeader(File &file, const Table &table) {
  // Names are identifiers with subscripts, so none needs quotes.
  std::string text;
  for (const Table::Column &column : table.columns)
    text += column.name + ',';
  text.back() = '\n';
  file.write(text);
}

void writeCsvRows(File &file, const Table &table, int64_t first, int64_t end) {
  std::string text;
  for (int64_t row = first; row < end; ++row) {
    for (const Table::Column &column : table.columns) {
      append(text, column.type, column.at(row));
      text += ',';
    }
    text.back() = '\n';
    if (text.size() >= kChunkBytes) {
      file.write(text);
      text.clear();
    }
  }
  file.write(text);
}

void writeCsv(File &file, const abi::OwnerView &owner, const runtime::Snapshot &snapshot) {
  const Table table(owner, snapshot);
  writeCsvHeader(file, table);
  writeCsvRows(file, table, 0, snapshot.count);
}

} // namespace mote::io
