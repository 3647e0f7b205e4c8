// Snapshots as VTK XML files with raw binary data. A vector of two entries gets a third, zero, so that
// ParaView treats it as a vector.
#pragma once

#include "runtime/io/File.h"
#include "runtime/io/Source.h"

#include <optional>

namespace mote::io {

/// ".vti" for a dense grid of up to three dimensions, and otherwise ".vtp".
const char *vtkExtension(const Source &source);

/// Particles lie at their position, or else along the x axis by id. Cells lie at their index.
void writeVtk(File &file, const Source &source, const runtime::Snapshot &snapshot);

/// A .pvd file, which is complete after every call, even one that fails.
class Series {
public:
  explicit Series(const std::filesystem::path &path);

  /// ParaView merges frames of equal time, so one that does not advance is stamped just after the last.
  void add(double time, const std::filesystem::path &frame);

private:
  File file;
  int64_t footerOffset = 0;
  std::optional<double> lastTime;
};

} // namespace mote::io
