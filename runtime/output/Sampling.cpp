#include "runtime/output/Sampling.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace mote::io {
namespace {

using runtime::FieldData;
using runtime::Snapshot;

/// A scalar's value, or a tensor's length.
float valueOf(const FieldData &data, int64_t element) {
  if (data.field.shape.empty())
    return static_cast<float>(entryAt(data, element));
  const int64_t entries = entryCount(data.field);
  double squares = 0;
  for (int64_t entry = 0; entry < entries; ++entry)
    squares += std::pow(entryAt(data, element * entries + entry), 2);
  return static_cast<float>(std::sqrt(squares));
}

/// A number in [0, 1) for an id, so that every shot samples the same particles, with no pattern in space.
double lotOf(abi::Id id) {
  auto bits = uint32_t(id ^ id >> 32);
  bits = (bits ^ bits >> 16) * 0x85EBCA6BU;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35U;
  return (bits ^ bits >> 16) * 0x1p-32;
}

/// The least stride at which no more than `most` of these cells are taken.
int64_t strideFor(std::span<const int64_t> shape, int64_t most) {
  for (int64_t stride = 1;; stride += stride / 16 + 1) {
    int64_t taken = 1;
    for (const int64_t side : shape)
      taken *= (side + stride - 1) / stride;
    if (taken <= most)
      return stride;
  }
}

bool isFinite(const Point &point) {
  return std::ranges::all_of(point, [](float entry) { return std::isfinite(entry); });
}

} // namespace

double spacingOf(std::span<const Dot> dots) {
  // In a square or cubic lattice, the fourth nearest neighbour is still one spacing away.
  constexpr size_t kProbes = 65, kNeighbour = 4;
  const auto nth = [](std::vector<double> &numbers, size_t position) {
    std::ranges::nth_element(numbers, numbers.begin() + int64_t(position));
    return numbers[position];
  };
  std::vector<double> spacings, squares;
  for (size_t probe = 0; probe < dots.size(); probe += dots.size() / kProbes + 1) {
    const Point &from = dots[probe].at;
    squares.clear();
    for (const auto &[at, value] : dots)
      if (at != from) {
        const double x = double{at[0]} - from[0], y = double{at[1]} - from[1], z = double{at[2]} - from[2];
        squares.push_back(x * x + y * y + z * z);
      }
    if (squares.empty())
      return 0;
    spacings.push_back(std::sqrt(nth(squares, std::min(kNeighbour, squares.size()) - 1)));
  }
  return spacings.empty() ? 0 : nth(spacings, (spacings.size() - 1) / 2);
}

Sampler::Sampler(const FilmOptions &options, int rank, runtime::Ranks &ranks)
    : slice(options.slice), rank(rank), ranks(&ranks) {
  const int up = options.upAxis;
  if (slice) {
    const int across = slice->axis, first = across == 0 ? 1 : 0, second = across == 2 ? 1 : 2;
    axes = first == up ? std::array{second, first, across} : std::array{first, second, across};
  } else if (rank == 3) {
    axes = {(up + 2) % 3, up, (up + 1) % 3};
  } else if (rank == 2 && up == 0) {
    axes = {1, 0, 2};
  }
}

Point Sampler::toPicture(const Point &point) const {
  return {point[axes[0]], point[axes[1]], slice ? 0 : point[axes[2]]};
}

Layer Sampler::particles(const abi::Record &record, const Snapshot &snapshot, const std::string &field,
                         double share) const {
  const FieldData &position = *findField(snapshot, record.position);
  const FieldData *values = findField(snapshot, field), *radii = findField(snapshot, Layer::kRadiusField);
  const int64_t entries = entryCount(position.field);
  if (radii && !radii->field.shape.empty())
    radii = nullptr;

  double halfThickness = 0;
  if (slice) {
    share = std::min(share, 1.0);
    const double spacing =
        spacingOf(Sampler({}, rank, *ranks).particles(record, snapshot, "", share).dots) * std::cbrt(share);
    halfThickness = spacing > 0 ? 0.55 * spacing : INFINITY;
  }
  const auto isInSlice = [&](int64_t particle) {
    return !slice || std::abs(entryAt(position, particle * entries + slice->axis) - slice->at) <=
                         (radii ? entryAt(*radii, particle) : halfThickness);
  };
  if (slice) {
    int64_t inside = 0;
    for (int64_t particle = 0; particle < snapshot.count; ++particle)
      inside += isInSlice(particle);
    share *= double(snapshot.wholeCount() + 1) / double(ranks->sum(inside) + 1);
  }

  Layer layer;
  for (int64_t particle = 0; particle < snapshot.count; ++particle) {
    const abi::Id id = snapshot.indices[particle];
    if (lotOf(id) >= share || !isInSlice(particle))
      continue;
    Point at{};
    for (int64_t axis = 0; axis < entries; ++axis)
      at[axis] = float(entryAt(position, particle * entries + axis));
    if (!isFinite(at))
      continue;
    layer.dots.push_back({toPicture(at), values          ? valueOf(*values, particle)
                                         : field == "id" ? float(id)
                                                         : NAN});
    if (radii)
      layer.radii.push_back(valueOf(*radii, particle));
  }
  layer.dots = ranks->join(std::move(layer.dots));
  layer.dots.shrink_to_fit();
  if (radii)
    layer.radii = ranks->join(std::move(layer.radii));
  return layer;
}

int64_t Sampler::slicedIndex(const abi::Grid &grid) const {
  return std::llround(std::clamp(slice->at / grid.spacingAlong(slice->axis), -0x1p40, 0x1p40));
}

std::pair<Layer, Point> Sampler::cells(const abi::Grid &grid, const Snapshot &snapshot,
                                       const std::string &field) const {
  const auto isInSlice = [&](int64_t cell) {
    return !slice || cellIndex(grid, snapshot, cell, slice->axis) == slicedIndex(grid);
  };
  std::vector<int64_t> shape = grid.shape;
  if (grid.isSparse()) {
    int64_t active = 0;
    for (int64_t cell = 0; cell < snapshot.count; ++cell)
      active += isInSlice(cell);
    shape.assign(dimensions(), std::llround(std::pow(ranks->sum(active), 1.0 / dimensions())));
  } else if (slice) {
    shape[slice->axis] = 1;
  }
  const int64_t stride = strideFor(shape, kMaxDots);

  const FieldData &values = *findField(snapshot, field);
  Layer layer;
  Point sides{};
  for (int64_t cell = 0; cell < snapshot.count && std::ssize(layer.dots) < kMaxDots; ++cell) {
    Point at{};
    bool isTaken = isInSlice(cell);
    for (int axis = 0; axis < rank && isTaken; ++axis) {
      const int64_t index = cellIndex(grid, snapshot, cell, axis);
      isTaken = (slice && axis == slice->axis) || (index - grid.origin[axis]) % stride == 0;
      at[axis] = float(double(index) * grid.spacingAlong(axis));
    }
    if (isTaken && isFinite(at))
      layer.dots.push_back({toPicture(at), valueOf(values, cell)});
  }
  for (int axis = 0; axis < rank; ++axis)
    sides[axis] = float(double(stride) * std::abs(grid.spacingAlong(axis)));
  const int64_t room = kMaxDots - ranks->startsOf(std::ssize(layer.dots))[ranks->rank()];
  layer.dots.resize(std::clamp<int64_t>(room, 0, std::ssize(layer.dots)));
  layer.dots = ranks->join(std::move(layer.dots));
  layer.dots.shrink_to_fit();
  return {std::move(layer), isFinite(sides) ? toPicture(sides) : Point{}};
}

Relief Sampler::relief(const abi::Grid &grid, const Snapshot &snapshot, const std::string &field) const {
  constexpr double kFarthest = 1e30;
  std::array<int64_t, 3> shape{1, 1, 1};
  std::ranges::copy(grid.shape, shape.begin());
  const std::array<int64_t, 3> strides{shape[1] * shape[2], shape[2], 1};
  int64_t first = 0;
  if (slice) {
    const int64_t layer = slicedIndex(grid) - grid.origin[slice->axis];
    if (layer < 0 || layer >= std::exchange(shape[slice->axis], 1))
      return {.distances = {1}};
    first = layer * strides[slice->axis];
  }
  const int64_t stride = strideFor(shape, Relief::kMaxSamples);

  Relief sampled;
  for (int axis = 0; axis < dimensions(); ++axis) {
    sampled.origin[axis] = float(double(grid.origin[axes[axis]]) * grid.spacingAlong(axes[axis]));
    sampled.spacing[axis] = float(double(stride) * grid.spacingAlong(axes[axis]));
    sampled.counts[axis] = (shape[axes[axis]] + stride - 1) / stride;
  }
  if (!isFinite(sampled.origin) || !isFinite(sampled.spacing) || !(std::ranges::min(sampled.spacing) > 0))
    return {.distances = {1}};
  const FieldData &distances = *findField(snapshot, field);
  // A sample has no bit set but on the rank that holds its cell.
  const size_t count = sampled.counts[0] * sampled.counts[1] * sampled.counts[2];
  std::vector<uint64_t> words((count + 1) / 2);
  auto *next = reinterpret_cast<std::byte *>(words.data());
  for (int64_t i = 0; i < sampled.counts[0]; ++i)
    for (int64_t j = 0; j < sampled.counts[1]; ++j)
      for (int64_t k = 0; k < sampled.counts[2]; ++k, next += sizeof(float)) {
        const int64_t cell = first - snapshot.before +
                             stride * (i * strides[axes[0]] + j * strides[axes[1]] + k * strides[axes[2]]);
        if (cell >= 0 && cell < snapshot.count)
          runtime::store(next, float(std::fmax(std::fmin(entryAt(distances, cell), kFarthest), -kFarthest)));
      }
  ranks->reduce({words, [&](const uint64_t *from, uint64_t *into) {
                   std::transform(from, from + words.size(), into, into, std::bit_or());
                 }});
  sampled.distances.resize(count);
  std::memcpy(sampled.distances.data(), words.data(), count * sizeof(float));
  return sampled;
}

} // namespace mote::io
