#include "runtime/io/formats/Codecs.h"
#include "runtime/io/formats/Numbers.h"
#include "runtime/io/formats/Table.h"

#include <charconv>

namespace mote::io {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

/// A float gets the fewest digits that read back as the same value.
template <typename T>
void append(std::string &text, const std::byte *value) {
  char digits[32];
  text.append(digits, std::to_chars(digits, std::end(digits), readUnaligned<T>(value)).ptr - digits);
}

void append(std::string &text, abi::Scalar type, const std::byte *value) {
  switch (type) {
  case abi::Scalar::F32:
    return append<float>(text, value);
  case abi::Scalar::F64:
    return append<double>(text, value);
  case abi::Scalar::I64:
    return append<int64_t>(text, value);
  default:
    return append<int32_t>(text, value);
  }
}

} // namespace

void writeCsv(File &file, const Source &source, const runtime::Snapshot &snapshot) {
  const Table table(source, snapshot);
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
