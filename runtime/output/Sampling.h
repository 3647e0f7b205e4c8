// Turns a snapshot into what a picture draws, in the picture's axes: right, up, and towards the viewer.
#pragma once

#include "runtime/base/Ranks.h"
#include "runtime/base/Snapshot.h"
#include "runtime/output/Relief.h"
#include "runtime/output/Selection.h"

namespace mote::io {

/// A particle or cell. Its position is finite, and its value is NaN if it has none.
struct Dot {
  Point at;
  float value;
};

struct Layer {
  std::vector<Dot> dots;
  /// One for each dot, if the set has a field of this name.
  std::vector<float> radii;
  static constexpr const char *kRadiusField = "radius";
};

inline constexpr int64_t kMaxDots = 65536;

/// The usual distance between neighbours, or zero if there are no two separate dots.
double spacingOf(std::span<const Dot> dots);

/// Each rank samples its slice of the elements, and gets the samples of all.
class Sampler {
public:
  /// `rank` is that of the program's space.
  Sampler(const FilmOptions &options, int rank, runtime::Ranks &ranks);

  /// Takes that share of the particles, or of a slice as many as that share of all would be.
  Layer particles(const abi::Record &record, const runtime::Snapshot &snapshot, const std::string &field,
                  double share) const;
  /// Also gives the sides of the rectangle that a dot stands for.
  std::pair<Layer, Point> cells(const abi::Grid &grid, const runtime::Snapshot &snapshot,
                                const std::string &field) const;
  Relief relief(const abi::Grid &grid, const runtime::Snapshot &snapshot, const std::string &field) const;

  int dimensions() const { return slice ? 2 : rank; }

private:
  Point toPicture(const Point &point) const;
  /// The index of the layer of cells that the slice passes through.
  int64_t slicedIndex(const abi::Grid &grid) const;

  std::optional<Slice> slice;
  int rank;
  runtime::Ranks *ranks;
  /// The program's axis for each of the picture's.
  std::array<int, 3> axes{0, 1, 2};
};

} // namespace mote::io
