// Which sets, grids and fields a run writes and draws.
#pragma once

#include "runtime/formats/Formats.h"
#include <optional>
#include <set>

namespace mote::io {

/// A set or a grid that is recorded.
struct Subject : abi::OwnerView {
  bool isInPicture() const { return drawn || !obstacles.empty(); }

  bool written = false, drawn = false;
  /// Those of a grid's fields that are drawn as obstacles.
  std::vector<std::string> obstacles;
};

/// The plane on which one coordinate has a value.
struct Slice {
  bool operator==(const Slice &) const = default;

  int axis = 0;
  double at = 0;
};

/// What a film is of.
struct FilmOptions {
  bool operator==(const FilmOptions &) const = default;

  /// Empty for the speed of particles, or the first field of a grid.
  std::string colorField;
  int upAxis = 1;
  std::optional<Slice> slice;
};

/// From `x`, `y` or `z`, and from such as `z=0.5`. These throw std::invalid_argument.
int parseAxis(std::string_view text);
Slice parseSlice(std::string_view text);

struct RecorderOptions {
  bool grids = false;
  Format format = Format::Vtk;
  /// The fields to write, each as `v` or `fluid.v`, or empty for all. A set's ids and position are always
  /// written.
  std::vector<std::string> fields;
  /// Frames are recorded if their number is a multiple of this, and so is the last.
  int64_t every = 1;
  FilmOptions film;

  bool operator==(const RecorderOptions &) const = default;
};

/// Those that are written or drawn. Throws if a field that the options name is nowhere.
std::vector<Subject> chooseSubjects(const abi::Description &description, const RecorderOptions &options);

/// The axes of a grid or of a set's position. Zero for a set that has none.
size_t rankOf(const abi::OwnerView &owner);

/// Those that a picture shows.
std::vector<Subject> chooseDrawn(const abi::Description &description, const FilmOptions &options);

/// The fields that can colour a picture.
std::set<std::string> colorFields(const abi::Description &description, const FilmOptions &options);

bool isWritten(const Subject &subject, const abi::Field &field, const RecorderOptions &options);

} // namespace mote::io
