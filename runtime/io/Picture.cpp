#include "runtime/io/Picture.h"

#include "runtime/io/Image.h"
#include "runtime/io/Painter.h"
#include "runtime/io/Recorder.h"

namespace mote::io {

void savePicture(const std::filesystem::path &path, const runtime::Program &program,
                 const std::string &colorField) {
  std::vector<Source> sources = chooseSources(program.description(), {.colorField = colorField});
  std::erase_if(sources, [](const Source &source) { return !source.drawn; });
  if (sources.empty())
    throw std::runtime_error(
        "there is nothing to draw: no set has a position `x`, and no grid is 1-D or 2-D");
  std::vector<runtime::Snapshot> snapshots;
  snapshots.reserve(sources.size());
  for (const Source &source : sources)
    snapshots.push_back(source.grid ? program.readGrid(source.index) : program.readSet(source.index));
  Film film(sources, colorField);
  film.add(snapshots, captionOf(program.readGlobals(), ""));
  writeAtomically(path, [&](File &file) { writePng(file, Painter(film).paint(film.shots().front())); });
}

} // namespace mote::io
