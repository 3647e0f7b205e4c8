#include "runtime/formats/Codecs.h"
#include "runtime/formats/Numbers.h"
#include "runtime/formats/SharedFile.h"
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

std::string headerOf(const Table &table) {
  // Names are identifiers with subscripts, so none needs quotes.
  std::string text;
  for (const Table::Column &column : table.columns)
    text += column.name + ',';
  text.back() = '\n';
  return text;
}

void spellRows(const Table &table, int64_t first, int64_t end,
               runtime::FunctionRef<void(std::string_view)> take) {
  std::string text;
  for (int64_t row = first; row < end; ++row) {
    for (const Table::Column &column : table.columns) {
      append(text, column.type, column.at(row));
      text += ',';
    }
    text.back() = '\n';
    if (text.size() >= kChunkBytes) {
      take(text);
      text.clear();
    }
  }
  take(text);
}

} // namespace

void writeCsvHeader(File &file, const Table &table) { file.write(headerOf(table)); }

void writeCsvRows(File &file, const Table &table, int64_t first, int64_t end) {
  spellRows(table, first, end, [&](std::string_view text) { file.write(text); });
}

void writeCsv(SharedFile &file, const abi::OwnerView &owner, const runtime::Snapshot &snapshot) {
  const Table table(owner, snapshot);
  // The rows are spelled twice, since their text would take several times the memory of the state. Nothing
  // follows the last rank's.
  int64_t bytes = 0;
  if (snapshot.after > 0)
    spellRows(table, 0, snapshot.count, [&](std::string_view text) { bytes += std::ssize(text); });
  const std::vector<int64_t> starts = file.ranks.startsOf(bytes);
  file.writeOnce(headerOf(table));
  writeCsvRows(file.section(starts[file.ranks.rank()], starts.back()), table, 0, snapshot.count);
}

} // namespace mote::io
