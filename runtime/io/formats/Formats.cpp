#include "runtime/io/formats/Formats.h"

#include "runtime/io/Vtk.h"

namespace mote::io {

const char *extensionOf(Format format, const Source &source) { return vtkExtension(source); }

void save(const std::filesystem::path &path, const Source &source, const runtime::Snapshot &snapshot) {
  writeAtomically(path, [&](File &file) { writeVtk(file, source, snapshot); });
}

runtime::Snapshot load(const std::filesystem::path &path, const Source &source) {
  throw std::runtime_error("no reader for " + path.string());
}

} // namespace mote::io
