#include "runtime/output/Picture.h"

#include "runtime/base/FloatSettings.h"
#include "runtime/output/Image.h"
#include "runtime/output/Painter.h"
#include "runtime/output/Recorder.h"

namespace mote::io {

void savePicture(const std::filesystem::path &path, const runtime::Program &program,
                 const std::string &colorField) {
  const runtime::DefaultFloatSettings floats;
  std::vector<Subject> subjects = chooseSubjects(program.description(), {.colorField = colorField});
  std::erase_if(subjects, [](const Subject &subject) { return !subject.drawn; });
  if (subjects.empty())
    throw std::runtime_error(
        "there is nothing to draw: no set has a position `x`, and no grid is 1-D or 2-D");
  std::vector<runtime::Snapshot> snapshots;
  snapshots.reserve(subjects.size());
  for (const Subject &subject : subjects)
    snapshots.push_back(program.read(subject.id));
  Film film(subjects, colorField);
  film.add(snapshots, captionOf(program.read({}), ""));
  writeAtomically(path, [&](File &file) { writePng(file, Painter(film).paint(film.shots().front())); });
}

} // namespace mote::io
