#include "runtime/abi/Description.h"

#include <nlohmann/json.hpp>
#include <numeric>

namespace mote::abi {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Place, file, line, column)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Column, type, offset, initialBits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Field, name, type, shape, firstColumn, hidden)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Record, fields, columns, recordBytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Set, name, trace, record, count, layout)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Grid, name, trace, record, origin, shape, boundary, planeCells, strides,
                                   levelSides, rootOrigin, rootShape, activeColumn)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GridColumn, grid, column)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tile, adds, type, columns, byteOffset, lineCells)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Window, extent, shiftLow, shiftHigh, size, strides, firstSpare,
                                   spareStride, tiles)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Total, type, combiner)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Loop, kind, owner, rank, function, kernel, trace, remarks, totals, cost,
                                   elementBytes, slotSets, queuesScatters, touchedOnly, sweptWith,
                                   writtenWith, orderColumn, orderSearch, keyFunction, family, keyColumns,
                                   windows, tileBytes, clears)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Event, kind, trace, owner, phase, format, values, columnNames)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scatter, toGrid, owner, column, combiner)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Search, trace, set, positionColumn, rank, columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Value, name, type, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Kernel, name, function, arguments, results)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Description, sets, grids, globals, kernels, loops, events, scatters,
                                   searches, frames)

int64_t entryCount(const Field &field) {
  return std::reduce(field.shape.begin(), field.shape.end(), int64_t{1}, std::multiplies());
}

std::string spellType(const Field &field) {
  std::string text = kScalarNames[size_t(field.type)];
  for (const char *before = "["; const int64_t size : field.shape)
    text += std::exchange(before, ", ") + std::to_string(size);
  return field.shape.empty() ? text : text + "]";
}

std::string toJson(const Description &description) {
  // A file's name need not be UTF-8.
  return nlohmann::json(description).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Description fromJson(std::string_view json) { return nlohmann::json::parse(json).get<Description>(); }

} // namespace mote::abi
