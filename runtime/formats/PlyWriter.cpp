#include "runtime/formats/Codecs.h"
#include "runtime/formats/Numbers.h"
#include "runtime/formats/SharedFile.h"
#include "runtime/formats/Table.h"
#include "runtime/formats/Text.h"

#include <algorithm>

namespace mote::io {
namespace {

using abi::Scalar;

constexpr int64_t kChunkBytes = 1 << 18;
constexpr std::array<const char *, 3> kCoordinates = {"x", "y", "z"};

struct Property {
  Table::Column column;
  const char *typeName = nullptr;
  int64_t bytes = 0;
  void (*copy)(const Table::Column &, int64_t firstRow, int64_t rows, std::byte *out,
               int64_t rowBytes) = nullptr;
};

template <typename From, typename To>
void copyRows(const Table::Column &column, int64_t firstRow, int64_t rows, std::byte *out, int64_t rowBytes) {
  for (int64_t row = firstRow; row < firstRow + rows; ++row, out += rowBytes) {
    const auto value = runtime::load<From>(column.at(row));
    const auto stored = static_cast<To>(value);
    if constexpr (std::is_same_v<From, int64_t>)
      if (static_cast<long double>(stored) != static_cast<long double>(value))
        refuse("PLY has no 64-bit integers, and a double cannot hold {}, in `{}`; use .npz or .csv", value,
               column.name);
    std::memcpy(out, &stored, sizeof(To));
  }
}

Property propertyOf(const Table::Column &column) {
  switch (column.type) {
  case Scalar::Bool:
    return {column, "uchar", 1, copyRows<int32_t, uint8_t>};
  case Scalar::I32:
    // Viewers expect coordinates to be floats.
    if (std::ranges::count(kCoordinates, column.name))
      return {column, "double", 8, copyRows<int32_t, double>};
    return {column, "int", 4, copyRows<int32_t, int32_t>};
  case Scalar::I64:
    return {column, "double", 8, copyRows<int64_t, double>};
  case Scalar::F32:
    return {column, "float", 4, copyRows<float, float>};
  default:
    return {column, "double", 8, copyRows<double, double>};
  }
}

/// Viewers need all of `x`, `y` and `z`. A cell lies at its index, and missing axes are zero.
std::vector<Table::Column> withThreeAxes(const Table &table, const abi::OwnerView &owner) {
  static constexpr std::byte kZero[8] = {};
  const ColumnMap columnMap(owner);
  std::vector<Table::Column> columns = table.columns;
  for (size_t axis = owner.grid ? 0 : table.coordinates; table.coordinates > 0 && axis < kCoordinates.size();
       ++axis) {
    if (const auto match = columnMap.match({kCoordinates[axis]});
        match && match->target != columnMap.position)
      break;
    Table::Column column =
        axis < table.coordinates ? table.columns[axis] : Table::Column{{}, table.columns[0].type, kZero, 0};
    column.name = kCoordinates[axis];
    columns.insert(columns.begin() + static_cast<int64_t>(axis), column);
  }
  return columns;
}

} // namespace

void writePly(SharedFile &shared, const abi::OwnerView &owner, const runtime::Snapshot &snapshot) {
  const Table table(owner, snapshot);
  std::string header =
      fmt::format("ply\nformat binary_little_endian 1.0\nelement vertex {}\n", snapshot.wholeCount());
  std::vector<Property> properties;
  int64_t rowBytes = 0;
  for (const Table::Column &column : withThreeAxes(table, owner)) {
    const Property &property = properties.emplace_back(propertyOf(column));
    header += fmt::format("property {} {}\n", property.typeName, column.name);
    rowBytes += property.bytes;
  }
  shared.writeOnce(header + "end_header\n");
  File &file = shared.section(snapshot.before * rowBytes, snapshot.wholeCount() * rowBytes);

  const int64_t chunkRows = kChunkBytes / rowBytes + 1;
  std::vector<std::byte> chunk;
  for (int64_t firstRow = 0; firstRow < snapshot.count; firstRow += chunkRows) {
    const int64_t rows = std::min(chunkRows, snapshot.count - firstRow);
    chunk.resize(rows * rowBytes);
    std::byte *out = chunk.data();
    for (const Property &property : properties) {
      property.copy(property.column, firstRow, rows, out, rowBytes);
      out += property.bytes;
    }
    file.write(chunk);
  }
}

} // namespace mote::io
