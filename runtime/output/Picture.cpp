#include "runtime/output/Picture.h"

#include "runtime/base/FloatSettings.h"
#include "runtime/output/Painter.h"

#include <fmt/format.h>

namespace mote::io {

std::optional<double> timeOf(const runtime::Snapshot &globals) {
  const runtime::FieldData *time = findField(globals, "time");
  return time && time->field.shape.empty() ? std::optional(entryAt(*time, 0)) : std::nullopt;
}

std::string captionOf(const runtime::Snapshot &globals, const std::string &otherwise) {
  const std::optional<double> time = timeOf(globals);
  return time ? fmt::format("t = {:.4g}", *time) : otherwise;
}

Film takeShot(const runtime::Program &program, const FilmOptions &options,
              const std::string &untimedCaption) {
  std::vector<Subject> subjects = chooseDrawn(program.description(), options);
  Film film(subjects, options, program.ranks());
  std::vector<runtime::Snapshot> snapshots;
  for (Subject &subject : subjects) {
    static_cast<abi::OwnerView &>(subject) = program.view(subject.id);
    std::vector<std::string> fields;
    for (const abi::Field &field : subject.record->fields)
      if (film.shows(subject, field))
        fields.push_back(field.name);
    snapshots.push_back(program.requestSlice(subject.id, fields).get());
  }
  film.add(subjects, snapshots, captionOf(program.read({}), untimedCaption));
  return film;
}

Image drawPicture(const runtime::Program &program, const FilmOptions &options, const View &view) {
  const runtime::DefaultFloatSettings floats;
  view.check();
  const Film film = takeShot(program, options);
  return Painter(film, view).paint(film.shots().front());
}

} // namespace mote::io
