// Feeds every file reader. An input's first byte picks the format, and its second what is loaded, and with
// which options.
#include "runtime/formats/Formats.h"
#include "runtime/formats/Text.h"
#include "runtime/geometry/LoadDistances.h"
#include "tests/fuzz/files/FuzzCheckpoint.h"

#include <cmath>
#include <cstdlib>

namespace mote {
namespace {

using abi::Scalar;

// seeds.py relies on the order of the endings and of the sources.
constexpr std::array<std::string_view, 12> kEndings = {".csv", ".ply", ".npz", ".ckpt", ".xyz", ".obj",
                                                       ".stl", ".ply", ".asc", ".npy",  ".npz", ".csv"};
constexpr size_t kFirstSurface = 5;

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
  const auto decode = [&](io::Share share) {
    return io::decode(bytes, "input" + std::string(ending), source, hasOptions ? options : abi::ColumnNames{},
                      share);
  };
  const runtime::Snapshot snapshot = decode({});
  const int64_t rank = source.grid ? std::ssize(source.grid->origin) : 1;
  require(std::ssize(snapshot.indices) == snapshot.count * rank ||
          (snapshot.indices.empty() && (!source.grid || snapshot.count == 6)));
  require(!snapshot.fields.empty());
  for (const auto &[field, values] : snapshot.fields)
    require(std::ssize(values) == snapshot.count * entryCount(field) * abi::sizeOf(field.type));

  constexpr int kPieces = 3;
  std::vector<std::byte> joined;
  for (int piece = 0; piece < kPieces; ++piece)
    std::ranges::copy(decode({piece, kPieces}).fields.back().bytes, std::back_inserter(joined));
  require(joined == snapshot.fields.back().bytes);
}

void measureAndCheck(std::string_view bytes, std::string_view ending, bool isFlat, bool isSheet) {
  static runtime::Team team(1);
  const size_t rank = isFlat ? 2 : 3;
  const abi::Grid grid{
      .name = "grid", .origin = std::vector<int64_t>(rank, -1), .shape = std::vector<int64_t>(rank, 6)};
  const std::vector<double> distances =
      geometry::decodeDistances(bytes, ending, {.thickness = isSheet ? 1.0 : 0.0}, grid, {team});
  require(distances.size() == (isFlat ? 36 : 216));
  require(std::ranges::all_of(distances, [](double distance) { return std::isfinite(distance); }));
}

} // namespace
} // namespace mote

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  using namespace mote;
  if (size < 2)
    return 0;
  const size_t kind = data[0] % kEndings.size();
  const std::string_view ending = kEndings[kind];
  const std::string_view bytes(reinterpret_cast<const char *>(data) + 2, size - 2);
  try {
    if (ending == ".ckpt")
      loadCheckpointAndCheck(bytes, data[1] % sources().size() != 0);
    else if (kind >= kFirstSurface)
      measureAndCheck(bytes, ending, data[1] & 1, data[1] & 2);
    else
      loadAndCheck(bytes, ending, sources()[data[1] % sources().size()], data[1] / sources().size() % 2);
  } catch (const io::FormatError &) {
    // A refusal is a right answer.
  }
  return 0;
}
