#include "runtime/formats/Formats.h"
#include "runtime/formats/Text.h"
#include "tools/mote/Commands.h"
#include "tools/mote/sample/Fill.h"

#include <cmath>
#include <numeric>

namespace mote::tool {
namespace {

Filling fillFile(const std::filesystem::path &path, double spacing) {
  const std::string bytes = io::readWholeFile(path);
  try {
    return fill(findShells(readMesh(bytes, io::lowercase(path.extension().string()))), spacing);
  } catch (const io::FormatError &error) {
    io::refuse("cannot sample {}: {}", path.string(), error.what());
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
