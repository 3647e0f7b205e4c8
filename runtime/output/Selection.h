// Which sets, grids and fields a run writes and draws.
#pragma once

#include "runtime/formats/Formats.h"

namespace mote::io {

/// A set or a grid that is recorded.
struct Subject : abi::OwnerView {
  bool written = false, drawn = false;
};

struct RecorderOptions {
  bool grids = false;
  Format format = Format::Vtk;
  /// The fields to write, each as `v` or `fluid.v`, or empty for all. A set's ids and position are always
  /// written.
  std::vector<std::string> fields;
  /// Frames are recorded if their number is a multiple of this, and so is the last.
  int64_t every = 1;
  /// Empty for the speed of particles, or the first field of a grid.
  std::string colorField;

  bool operator==(const RecorderOptions &) const = default;
};

/// Those that are written or drawn. Throws if a field that the options name is nowhere.
std::vector<Subject> chooseSubjects(const abi::Description &description, const RecorderOptions &options);

bool isWritten(const Subject &subject, const abi::Field &field, const RecorderOptions &options);

} // namespace mote::io
