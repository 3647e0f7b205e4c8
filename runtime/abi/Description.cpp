#include "runtime/abi/Description.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <numeric>

namespace mote::abi {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Place, file, line, column)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Column, type, offset, initialBits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Field, name, type, shape, firstColumn, hidden, holdsRecords)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Record, fields, columns, recordBytes, position)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Set, name, trace, record, count, layout)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Grid, name, trace, record, origin, shape, boundaries, planeCells, strides,
                                   levelSides, rootOrigin, rootShape, activeColumn, extentColumn, spacing,
                                   spacingFunction, hidden)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GridColumn, grid, column)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tile, adds, type, columns, byteOffset, lineCells)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Window, extent, shiftLow, shiftHigh, size, strides, firstSpare,
                                   spareStride, tiles)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OwnerId, kind, number)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reach, kind, low, high, anchorColumns, search)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Access, owner, mode, columns, reach, inTiles, trace)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Total, type, combiner)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scatter, owner, column, combiner, columnCount)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Loop, kind, owner, rank, function, kernel, trace, remarks, totals, cost,
                                   accesses, scatters, hasFixedTargets, isChained, captureBytes, touchedOnly,
                                   sweptWith, writtenWith, orderColumn, orderSearch, keyFunction, family,
                                   keyColumns, windows, tileBytes, writtenAnywhere, raises, inspector,
                                   inspectedCaptures, inspectedGlobals)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Event, kind, trace, owner, phase, format, values, columnNames, target)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Search, trace, set, positionColumn, rank, columns, recordBytes, loop,
                                   lanes, extentColumn, extentScale, periodicAxes, isForeseen,
                                   isAroundOwnPosition)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Value, name, type, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Kernel, name, function, arguments, results)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Table, name, columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ShapeFormula, grid, function)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Part, owner, columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TapeEntry, parts, values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reversal, trace, memory, steps, states, adjoints, seeds, inputs, outputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Description, sets, grids, globals, kernels, loops, events, searches,
                                   tables, tapeEntries, reversals, shapeFormulas, frames)

bool Grid::foldsAnyAxis() const {
  return std::ranges::any_of(
      boundaries, [](Boundary each) { return each == Boundary::Periodic || each == Boundary::Clamp; });
}

bool Grid::layOutDensely() {
  // No machine has the memory for more, and below it no address overflows.
  constexpr double kMaxBytes = 0x1p56;
  constexpr int64_t kLineCells = 16;
  if (std::reduce(shape.begin(), shape.end(), double(std::max<int64_t>(record.recordBytes, 1)),
                  std::multiplies<double>()) > kMaxBytes)
    return false;
  const auto units = [](int64_t cells, int64_t unit) { return (cells + unit - 1) / unit; };
  strides.resize(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    // Rows and planes are an odd number of cache lines apart, so that a block's cells spread over the cache's
    // sets.
    const int64_t cells = stride * shape[axis];
    stride = cells < 4 * kLineCells ? units(cells, 4) * 4 : (units(cells, kLineCells) | 1) * kLineCells;
  }
  planeCells = units(stride, kLineCells) * kLineCells;
  return true;
}

Extent Grid::extent() const {
  Extent now{.planeCells = planeCells};
  std::ranges::copy(origin, now.origin.begin());
  std::ranges::copy(shape, now.shape.begin());
  std::ranges::copy(strides, now.strides.begin());
  return now;
}

std::vector<int> Loop::clears() const {
  std::vector<int> grids;
  for (const Access &access : accesses)
    if (access.mode == Mode::Clear)
      grids.push_back(access.owner.number);
  return grids;
}

OwnerView Description::view(OwnerId owner) const {
  const Set *set = owner.isSet() ? &sets.at(owner.number) : nullptr;
  const Grid *grid = owner.isGrid() ? &grids.at(owner.number) : nullptr;
  return set    ? OwnerView{owner, set->name, &set->record, nullptr, set->trace}
         : grid ? OwnerView{owner, grid->name, &grid->record, grid, grid->trace}
                : OwnerView{.record = &globals};
}

std::span<const Grid> Description::shownGrids() const {
  return {grids.begin(), std::ranges::find(grids, true, &Grid::hidden)};
}

std::vector<OwnerView> Description::owners() const {
  std::vector<OwnerView> all;
  for (int set = 0; set < std::ssize(sets); ++set)
    all.push_back(view(OwnerId::set(set)));
  for (int grid = 0; grid < std::ssize(shownGrids()); ++grid)
    all.push_back(view(OwnerId::grid(grid)));
  all.push_back(view({}));
  return all;
}

int64_t entryCount(const std::vector<int64_t> &shape) {
  return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

int64_t entryCount(const std::vector<Value> &values) {
  return std::transform_reduce(values.begin(), values.end(), int64_t{0}, std::plus(),
                               [](const Value &value) { return entryCount(value.shape); });
}

bool isPosition(const Record &record, const Field &field) {
  const int64_t entries = entryCount(field);
  return field.name == record.position && field.type != Scalar::Bool && field.shape.size() <= 1 &&
         entries >= 1 && entries <= 3;
}

const Field *findPosition(const Record &record) {
  const auto found =
      std::ranges::find_if(record.fields, [&](const Field &field) { return isPosition(record, field); });
  return found == record.fields.end() ? nullptr : &*found;
}

bool isTableName(std::string_view name) {
  constexpr size_t kLongest = 100;
  const auto isPlain = [](unsigned char letter) {
    return letter < 128 && (std::isalnum(letter) || letter == '_' || letter == '-');
  };
  return !name.empty() && name.size() <= kLongest && std::ranges::all_of(name, isPlain) && name != "times" &&
         name != "last";
}

std::vector<int64_t> unflatten(int64_t position, std::span<const int64_t> shape) {
  std::vector<int64_t> index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
    index[axis] = position % shape[axis];
  return index;
}

static std::string subscript(std::string_view name, std::span<const int64_t> indices) {
  return indices.empty() ? std::string(name) : fmt::format("{}[{}]", name, fmt::join(indices, ", "));
}

std::string nameEntry(std::string_view field, std::span<const int64_t> shape, int64_t entry) {
  return subscript(field, unflatten(entry, shape));
}

std::string spellType(const Field &field) { return subscript(kScalarNames[size_t(field.type)], field.shape); }

std::string toJson(const Description &description) {
  // A file's name need not be UTF-8.
  return nlohmann::json(description).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Description fromJson(std::string_view json) { return nlohmann::json::parse(json).get<Description>(); }

} // namespace mote::abi
