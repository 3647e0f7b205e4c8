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

void writeCsv(File &file, const abi::OwnerView &owner, const runtime::Snapshot &snapshot) {
  const Table table(owner, snapshot);
  // Names are identifiers with subscripts, so none needs quotes.
  std::string text;
  for (const Table::Column &column : table.columns)
    text += column.name + ',';
  text.back() = '\n';
  for (int64_t row = 0; row < snapshot.count; ++row) {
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

} // namespace mote::io
