#include "runtime/output/Recorder.h"

#include "runtime/output/Image.h"
#include "runtime/output/OutputFolder.h"
#include "runtime/output/Painter.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace mote::io {

static std::optional<double> timeOf(const runtime::Snapshot &globals) {
  const runtime::FieldData *time = findField(globals, "time");
  return time && time->field.shape.empty() ? std::optional(entryAt(*time, 0)) : std::nullopt;
}

std::string captionOf(const runtime::Snapshot &globals, const std::string &otherwise) {
  const std::optional<double> time = timeOf(globals);
  return time ? fmt::format("t = {:.4g}", *time) : otherwise;
}

Recorder::Recorder(const abi::Description &description, const RecorderOptions &options)
    : options(options), chosen(chooseSubjects(description, options)), film(chosen, options.colorField) {}

std::vector<std::string> Recorder::fieldsOf(const Subject &subject) const {
  std::vector<std::string> names;
  for (const abi::Field &field : subject.record->fields)
    if (isWritten(subject, field, options) || (subject.drawn && film.shows(field)))
      names.push_back(field.name);
  return names;
}

RunFiles Recorder::filesUpTo(int64_t lastFrame) const {
  RunFiles files{.every = options.every};
  files.addFrame(lastFrame - lastFrame % options.every);
  files.addFrame(lastFrame);
  if (options.format != Format::Vtk)
    files.names.insert(kTimesName);
  for (const Subject &subject : chosen) {
    if (subject.drawn)
      files.names.insert({kAnimationName, kLastPictureName});
    if (subject.written)
      files.series.emplace(subject.name, extensionOf(options.format, subject));
    if (subject.written && options.format == Format::Vtk)
      files.names.insert(seriesPath(subject.name));
  }
  return files;
}

void Recorder::open(const std::filesystem::path &claimed, History earlier) {
  folder = claimed;
  frames = std::move(earlier.frames);
  film.resume(std::move(earlier.reel));
  for (const Subject &subject : chosen)
    if (subject.written && options.format == Format::Vtk) {
      series.push_back(Series::pvd(folder, subject.name, extensionOf(options.format, subject), frames));
      results.push_back({"ParaView", folder / seriesPath(subject.name)});
    }
  if (options.format != Format::Vtk) {
    series.push_back(Series::csv(folder, frames));
    results = {{"Frames", folder / kFramesName}, {"Times", folder / kTimesName}};
  }
}

void Recorder::add(Frame frame) {
  wait();
  writing = std::async(std::launch::async, [this, frame = std::move(frame)]() mutable {
    // The future would otherwise keep the snapshots until the next frame's have been taken.
    write(std::move(frame));
  });
}

void Recorder::wait() {
  if (writing.valid())
    writing.get();
}

void Recorder::write(Frame frame) {
  film.add(frame.snapshots, captionOf(frame.globals, fmt::format("frame {}", frame.number)));
  for (size_t index = 0; index < chosen.size(); ++index) {
    const Subject &subject = chosen[index];
    if (!subject.written)
      continue;
    runtime::Snapshot &snapshot = frame.snapshots[index];
    std::erase_if(snapshot.fields,
                  [&](const runtime::FieldData &data) { return !isWritten(subject, data.field, options); });
    const std::filesystem::path path =
        folder / framePath(subject.name, frame.number, extensionOf(options.format, subject));
    save(path, subject, snapshot);
    unsynchronized.insert(path);
  }
  frames.push_back({frame.number, timeOf(frame.globals).value_or(frame.number)});
  for (const std::unique_ptr<Series> &listing : series)
    listing->add(frames.back());
}

Recorder::History Recorder::history() {
  wait();
  return {frames, film.reel()};
}

void Recorder::synchronize() {
  wait();
  synchronizeFiles(std::exchange(unsynchronized, {}));
}

std::vector<Recorder::Result> Recorder::finish() {
  wait();
  if (film.shots().empty())
    return results;

  const Painter painter(film);
  const auto paint = [&](size_t shot) { return painter.paint(film.shots()[shot]); };
  writeAtomically(folder / kAnimationName, [&](File &file) { writeGif(file, film.shots().size(), paint); });
  writeAtomically(folder / kLastPictureName,
                  [&](File &file) { writePng(file, paint(film.shots().size() - 1)); });
  results.push_back({"Animation", folder / kAnimationName});
  results.push_back({"Last frame", folder / kLastPictureName});
  return results;
}

} // namespace mote::io
