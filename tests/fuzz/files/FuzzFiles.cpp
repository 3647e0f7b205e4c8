// Feeds every file reader. An input's first byte picks the format, and its second what is loaded, and with
// which options.
#include "runtime/formats/Formats.h"
#include "runtime/formats/Text.h"
#include "tests/fuzz/files/FuzzCheckpoint.h"
#include "tools/mote/sample/Fill.h"

#include <cstdlib>

namespace mote {
namespace {

using abi::Scalar;

// seeds.py relies on the order of the endings and of the sources.
constexpr std::array<std::string_view, 7> kEndings = {".csv", ".ply",  ".npz", ".obj",
                                                      ".stl", ".ckpt", ".xyz"};

const std::vector<abi::OwnerView> &sources() {
  static const abi::Record kParticle{.fields = {{"x", Scalar::F32, {2}},
                                                {"v", Scalar::F64, {3}},
                                                {"V", Scalar::F32},
                                                {"F", Scalar::F32, {2, 2}},
                                                {"n", Scalar::I64},
                                                {"kind", Scalar::I32},
                                                {"on", Scalar::Bool}}};
  static const abi::Record kCell{.fields = {{"v", Scalar::F32, {3}}}};
  static const abi::Description kDescription{
      .sets = {{.name = "set", .record = kParticle}},
      .grids = {{.name = "dense", .record = kCell, .origin = {-1, 0}, .shape = {2, 3}},
                {.name = "array", .record = kCell, .origin = {0}, .shape = {6}},
                {.name = "unbounded", .record = kCell, .origin = {0, 0}, .levelSides = {4}}}};
  static const std::vector kSources = {
      kDescription.view(abi::OwnerId::set(0)), kDescription.view(abi::OwnerId::grid(0)),
      kDescription.view(abi::OwnerId::grid(1)), kDescription.view(abi::OwnerId::grid(2))};
  return kSources;
}

void require(bool holds) {
  if (!holds)
    std::abort();
}

void loadAndCheck(std::string_view bytes, std::string_view ending, const abi::OwnerView &source,
                  bool hasOptions) {
  const abi::ColumnNames options{{"v", {"a", "column 2", "c"}}, {"ignore", {"T"}}};
  const runtime::Snapshot snapshot =
      io::decode(bytes, "input" + std::string(ending), source, hasOptions ? options : abi::ColumnNames{});
  const int64_t rank = source.grid ? std::ssize(source.grid->origin) : 1;
  require(std::ssize(snapshot.indices) == snapshot.count * rank ||
          (snapshot.indices.empty() && (!source.grid || snapshot.count == 6)));
  require(!snapshot.fields.empty());
  for (const auto &[field, values] : snapshot.fields)
    require(std::ssize(values) == snapshot.count * entryCount(field) * abi::sizeOf(field.type));
}

void sampleAndCheck(std::string_view bytes, std::string_view ending, int pointsPerAxis) {
  const tool::Shells shells = tool::findShells(tool::readMesh(bytes, ending));
  const tool::Bounds bounds(shells.mesh);
  const double spacing = std::max(bounds.longestSide() / pointsPerAxis, 1e-300);
  for (const tool::Point &point : tool::fill(shells, spacing).points)
    for (size_t axis = 0; axis < 3; ++axis)
      require(point[axis] >= bounds.low[axis] && point[axis] <= bounds.high[axis] + spacing);
}

} // namespace
} // namespace mote

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  using namespace mote;
  if (size < 2)
    return 0;
  const std::string_view ending = kEndings[data[0] % kEndings.size()];
  const std::string_view bytes(reinterpret_cast<const char *>(data) + 2, size - 2);
  try {
    if (ending == ".ckpt")
      loadCheckpointAndCheck(bytes, data[1] % sources().size() != 0);
    else if (ending == ".obj" || ending == ".stl")
      sampleAndCheck(bytes, ending, 1 + data[1] % 8);
    else
      loadAndCheck(bytes, ending, sources()[data[1] % sources().size()], data[1] / sources().size() % 2);
  } catch (const io::FormatError &) {
    // A refusal is a right answer.
  }
  return 0;
}
