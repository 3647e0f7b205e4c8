#include "runtime/formats/SnapshotBuilder.h"

#include "runtime/base/Box.h"
#include "runtime/base/Slices.h"
#include "runtime/formats/Text.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace mote::io {
namespace {

using PlaceOf = std::function<std::string(int64_t)>;

constexpr int64_t kMaxParticles = std::numeric_limits<int32_t>::max(), kMaxIndex = runtime::kLargestIndex;

/// The ids or the cell indices of a file's rows.
struct Keys {
  std::span<const int64_t> of(int64_t row) const { return all.subspan(row * rank, rank); }
  std::string describe(int64_t row) const {
    return grid ? fmt::format("cell [{}]", fmt::join(of(row), ", ")) : fmt::format("id {}", of(row)[0]);
  }

  const abi::Grid *grid;
  std::span<const int64_t> all;
  int64_t rank, rows;
};

void checkInRange(const Keys &keys, abi::Scalar type, const PlaceOf &placeOf) {
  std::vector<int64_t> low(keys.rank, keys.grid ? -kMaxIndex : 0);
  std::vector<int64_t> high(keys.rank, keys.grid ? kMaxIndex : abi::idLimitOf(type) - 2);
  for (size_t axis = 0; keys.grid && axis < keys.grid->shape.size(); ++axis) {
    low[axis] = keys.grid->origin[axis];
    high[axis] = low[axis] + keys.grid->shape[axis] - 1;
  }
  for (int64_t row = 0; row < keys.rows; ++row)
    for (int64_t axis = 0; axis < keys.rank; ++axis) {
      if (keys.of(row)[axis] >= low[axis] && keys.of(row)[axis] <= high[axis])
        continue;
      if (!keys.grid)
        refuse("{}: {} is outside 0 to {}", placeOf(row), keys.describe(row), high[0]);
      refuse("{}: {} is outside the grid, which runs from [{}] to [{}]", placeOf(row), keys.describe(row),
             fmt::join(low, ", "), fmt::join(high, ", "));
    }
}

void checkDistinct(const Keys &keys, const PlaceOf &placeOf) {
  const auto precedes = [&](int64_t a, int64_t b) {
    return std::ranges::lexicographical_compare(keys.of(a), keys.of(b));
  };
  std::vector<int64_t> order(keys.rows);
  std::iota(order.begin(), order.end(), 0);
  if (!std::ranges::is_sorted(order, precedes))
    std::ranges::sort(order, precedes);
  if (const auto twin = std::ranges::adjacent_find(order, std::not_fn(precedes)); twin != order.end())
    refuse("{}: {} is also at {}", placeOf(std::max(twin[0], twin[1])), keys.describe(*twin),
           placeOf(std::min(twin[0], twin[1])));
}

} // namespace

SnapshotBuilder::SnapshotBuilder(const ColumnMap &columnMap, std::span<const Column> columns)
    : columnMap(columnMap), bound(columnMap.bind(columns)), unused(columnMap, columns, bound),
      filled(columnMap.targets.size()), values(filled.size()) {
  std::ranges::transform(columnMap.targets, std::back_inserter(entries),
                         [](const abi::Field &field) { return entryCount(field); });
  for (const Binding &binding : bound)
    filled[binding.target] = true;
}

void SnapshotBuilder::requireCellIndices() const {
  const abi::Grid *grid = columnMap.owner.grid;
  if (grid && !hasKeys() && grid->shape.size() != 1)
    refuse("nothing says which cell a row is; add columns `index_0` and so on, or `i`, `j`, `k`");
}

void SnapshotBuilder::expect(int64_t rows) {
  const auto slices = runtime::Slices::even(rows, columnMap.share.pieces);
  first = slices.begin(columnMap.share.piece);
  end = slices.end(columnMap.share.piece);
}

void SnapshotBuilder::resize(int64_t all) {
  count = all;
  const int64_t rows = std::clamp(all, first, end) - first;
  if (!columnMap.owner.grid && rows > kMaxParticles)
    refuse("there are {} particles, and the limit is {}", rows, kMaxParticles);
  // No entry takes more than 8 bytes.
  checkFitsInMemory(8.0 * static_cast<double>(rows) * static_cast<double>(bound.size()));
  for (size_t target = 0; target < values.size(); ++target)
    if (filled[target])
      values[target].resize(rows * entries[target] * abi::sizeOf(columnMap.targets[target].type));
}

template <typename Convert>
void SnapshotBuilder::storeWith(const Binding &binding, int64_t row, Convert convert) {
  const abi::Field &target = columnMap.targets[binding.target];
  const int64_t width = entries[binding.target];
  if (binding.entry < width)
    return convert(
        target.type,
        &values[binding.target][((row - first) * width + binding.entry) * abi::sizeOf(target.type)]);
  double extra = 0;
  convert(abi::Scalar::F64, reinterpret_cast<std::byte *>(&extra));
  if (extra != 0)
    refuse("`{}` is {}-D, so a further coordinate must be 0, not {}", target.name,
           target.shape.empty() ? width : target.shape[0], extra);
}

void SnapshotBuilder::store(const Binding &binding, int64_t row, const char *bytes, NumberType type) {
  storeWith(binding, row, [&](abi::Scalar to, std::byte *result) { convertBinary(bytes, type, to, result); });
}

void SnapshotBuilder::store(const Binding &binding, int64_t row, std::string_view text) {
  storeWith(binding, row, [&](abi::Scalar to, std::byte *result) { convertText(text, to, result); });
}

runtime::Snapshot SnapshotBuilder::finish(const PlaceOf &placeOf) && {
  unused.check();
  runtime::Snapshot snapshot{.count = std::clamp(count, first, end) - first,
                             .before = std::min(first, count)};
  snapshot.after = count - snapshot.before - snapshot.count;
  const abi::Grid *grid = columnMap.owner.grid;
  if (hasKeys()) {
    const int64_t rank = entries[ColumnMap::kKey];
    snapshot.indices.resize(snapshot.count * rank);
    const abi::Scalar type = columnMap.targets[ColumnMap::kKey].type;
    const int size = abi::sizeOf(type);
    for (const std::byte *next = values[ColumnMap::kKey].data(); int64_t &index : snapshot.indices)
      index = runtime::integerFromBits(type, runtime::loadBits(std::exchange(next, next + size), size));
    const Keys keys{grid, snapshot.indices, rank, snapshot.count};
    const PlaceOf placeOfOwn = [&](int64_t row) { return placeOf(first + row); };
    checkInRange(keys, type, placeOfOwn);
    checkDistinct(keys, placeOfOwn);
  } else if (grid && grid->shape.size() == 1 && count != grid->shape[0]) {
    refuse("the grid has {} cells, but the rows give {}; add a column `index` to give only some",
           grid->shape[0], count);
  }
  for (size_t target = ColumnMap::kKey + 1; target < values.size(); ++target)
    if (filled[target])
      snapshot.fields.push_back({columnMap.targets[target], std::move(values[target])});
  return snapshot;
}

} // namespace mote::io
