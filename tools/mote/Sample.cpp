#include "runtime/formats/Formats.h"
#include "runtime/formats/Text.h"
#include "runtime/geometry/Solid.h"
#include "tools/mote/Commands.h"

#include <cmath>
#include <fmt/ranges.h>
#include <numeric>

namespace mote::tool {
namespace {

using geometry::Lattice;
using geometry::Point;
using geometry::Solid;
using io::refuse;

constexpr int64_t kMaxPoints = 100'000'000, kMaxPointsPerAxis = 1'000'000, kMaxLines = 4 * kMaxPoints;

struct Filling {
  std::vector<Point> points;
  size_t cavities = 0;
};

/// The centres of cubes that are stacked from the low corner of a box.
Lattice latticeIn(const geometry::Bounds &box, double spacing) {
  Lattice lattice{box.low + Point{{1, 1, 1}} * (spacing / 2), Point{{1, 1, 1}} * spacing};
  for (size_t axis = 0; axis < 3; ++axis)
    lattice.counts[axis] = std::max<int64_t>(1, std::llround((box.high[axis] - box.low[axis]) / spacing));
  return lattice;
}

int64_t countPoints(std::span<const Solid::Run> runs) {
  return std::transform_reduce(runs.begin(), runs.end(), int64_t{0}, std::plus(),
                               [](const Solid::Run &run) { return run.end - run.first[2]; });
}

void checkCount(double count, double limit, double spacing) {
  if (count > limit)
    refuse("a spacing of {:g} gives about {:.2g} particles, and the limit is {}; raise --spacing", spacing,
           count, kMaxPoints);
}

Filling fill(const Solid &solid, double spacing) {
  runtime::Team team(0);
  const geometry::Bounds &box = solid.surface().bounds;
  const double side = box.longestSide();
  // A coarse lattice comes first, so that a spacing that is far too fine is refused at once.
  if (const double coarse = side / 128; std::pow(side / spacing, 3) > kMaxPoints)
    checkCount(double(countPoints(solid.runsInside(latticeIn(box, coarse), {team}))) *
                   std::pow(coarse / spacing, 3),
               2 * kMaxPoints, spacing);
  if (side / spacing > kMaxPointsPerAxis)
    refuse("the mesh is {:g} long, more than {} spacings; raise --spacing", side, kMaxPointsPerAxis);
  const Lattice lattice = latticeIn(box, spacing);
  if (lattice.counts[0] * lattice.counts[1] > kMaxLines)
    refuse("the lattice would have more than {} lines; raise --spacing", kMaxLines);

  const std::vector<Solid::Run> runs = solid.runsInside(lattice, {team});
  const int64_t count = countPoints(runs);
  checkCount(double(count), kMaxPoints, spacing);
  if (count == 0)
    refuse("no point of a lattice with spacing {:g} is inside the mesh, which is {:g}; {}", spacing,
           fmt::join(box.high - box.low, " by "),
           solid.isOpen() ? "it is open, and may enclose nothing" : "lower --spacing");
  // The points, and their copy on the way to a file.
  io::checkFitsInMemory(2.0 * sizeof(Point) * double(count));
  Filling filling{.cavities = solid.cavities()};
  filling.points.reserve(count);
  for (auto [index, end] : runs)
    for (; index[2] < end; ++index[2])
      filling.points.push_back(lattice.at(index));
  return filling;
}

Filling fillFile(const std::filesystem::path &path, double spacing) {
  const std::string bytes = io::readWholeFile(path);
  try {
    return fill(Solid(geometry::readMesh(bytes, io::lowercase(path.extension().string()))), spacing);
  } catch (const io::FormatError &error) {
    refuse("cannot sample {}: {}", path.string(), error.what());
  }
}

} // namespace

void sample(const Options &options) {
  const auto &[mesh, output, spacing] = options.sample;
  const abi::Record record{.fields = {{"x", abi::Scalar::F64, {3}}}};
  const abi::OwnerView particles{.name = "particles", .record = &record};
  if (!(spacing > 0 && std::isfinite(spacing)))
    io::refuse("--spacing must be a positive number, not {}", spacing);
  io::formatToSave(output, particles);
  if (!options.overwrite && std::filesystem::exists(output))
    io::refuse("{} exists already; --overwrite replaces it", output);

  const Filling filling = fillFile(mesh, spacing);
  const auto bytes = std::as_bytes(std::span(filling.points));
  runtime::Snapshot snapshot{.count = std::ssize(filling.points)};
  snapshot.fields.push_back({record.fields[0], {bytes.begin(), bytes.end()}});
  snapshot.indices.resize(snapshot.count);
  std::iota(snapshot.indices.begin(), snapshot.indices.end(), 0);
  io::save(output, particles, snapshot);

  const double share = std::pow(spacing, 3);
  fmt::print("{}: {} particles, volume {:g} ({:g} each)\n", output, snapshot.count,
             static_cast<double>(snapshot.count) * share, share);
  if (filling.cavities > 0)
    fmt::print("Inner shells left empty, as cavities: {}\n", filling.cavities);
}

} // namespace mote::tool
