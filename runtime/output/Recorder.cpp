#include "runtime/output/Recorder.h"

#include "runtime/output/Image.h"
#include "runtime/output/OutputFolder.h"
#include "runtime/output/Painter.h"
#include "runtime/output/Picture.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace mote::io {

static std::array<uint64_t, 2> digestOf(const Subject &subject, const runtime::Snapshot &snapshot) {
  XXH3_state_t state;
  XXH3_128bits_reset(&state);
  const auto add = [&](const auto &items) {
    const size_t bytes = std::span(items).size_bytes();
    XXH3_128bits_update(&state, &bytes, sizeof bytes);
    XXH3_128bits_update(&state, items.data(), bytes);
  };
  if (subject.grid) {
    add(subject.grid->origin);
    add(subject.grid->shape);
    add(subject.grid->spacing);
  }
  add(snapshot.indices);
  for (const auto &[field, bytes] : snapshot.fields) {
    add(field.name + abi::spellType(field));
    add(bytes);
  }
  const XXH128_hash_t digest = XXH3_128bits_digest(&state);
  return {digest.low64, digest.high64};
}

Recorder::Recorder(const abi::Description &description, const RecorderOptions &options)
    : options(options), chosen(chooseSubjects(description, options)), film(chosen, options.film) {}

std::vector<std::string> Recorder::fieldsOf(const Subject &subject) const {
  std::vector<std::string> names;
  for (const abi::Field &field : subject.record->fields)
    if (isWritten(subject, field, options) || film.shows(subject, field))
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
    if (subject.isInPicture())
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
  repeats = std::move(earlier.repeats);
  for (const Subject &subject : chosen)
    if (subject.written && options.format == Format::Vtk) {
      const auto fileFrame = [&repeated = repeats[subject.name].frames](int64_t frame) {
        return repeated.contains(frame) ? repeated.at(frame) : frame;
      };
      series.push_back(
          Series::pvd(folder, subject.name, extensionOf(options.format, subject), frames, fileFrame));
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
  const std::vector<Subject> &now = frame.subjects.empty() ? chosen : frame.subjects;
  film.add(now, frame.snapshots, captionOf(frame.globals, fmt::format("frame {}", frame.number)));
  for (size_t index = 0; index < chosen.size(); ++index) {
    const Subject &subject = now[index];
    if (!subject.written)
      continue;
    runtime::Snapshot &snapshot = frame.snapshots[index];
    std::erase_if(snapshot.fields,
                  [&](const runtime::FieldData &data) { return !isWritten(subject, data.field, options); });
    writeFile(subject, snapshot, frame.number);
  }
  frames.push_back({frame.number, timeOf(frame.globals).value_or(frame.number)});
  for (const std::unique_ptr<Series> &listing : series)
    listing->add(frames.back());
}

/// A `.pvd` series can name an earlier file. The other formats have only the files' names, so they get a hard
/// link.
void Recorder::writeFile(const Subject &subject, const runtime::Snapshot &snapshot, int64_t frame) {
  const auto pathOf = [&](int64_t number) {
    return folder / framePath(subject.name, number, extensionOf(options.format, subject));
  };
  Repeats &earlier = repeats[subject.name];
  const std::array<uint64_t, 2> digest = digestOf(subject, snapshot);
  if (earlier.lastWritten >= 0 && digest == earlier.lastDigest && exists(pathOf(earlier.lastWritten))) {
    if (options.format == Format::Vtk) {
      earlier.frames[frame] = earlier.lastWritten;
      return;
    }
    std::error_code refused;
    if (create_hard_link(pathOf(earlier.lastWritten), pathOf(frame), refused); !refused) {
      unsynchronized.insert(pathOf(frame));
      return;
    }
  }
  save(pathOf(frame), subject, snapshot);
  unsynchronized.insert(pathOf(frame));
  earlier.lastWritten = frame;
  earlier.lastDigest = digest;
}

Recorder::History Recorder::history() {
  wait();
  return {frames, film.reel(), repeats};
}

void Recorder::synchronize() {
  wait();
  synchronizeFiles(std::exchange(unsynchronized, {}));
}

std::vector<Recorder::Result> Recorder::finish(const View &view) {
  wait();
  if (film.shots().empty())
    return results;

  const Painter painter(film, view);
  const auto paint = [&](size_t shot) { return painter.paint(film.shots()[shot]); };
  writeAtomically(folder / kAnimationName, [&](File &file) { writeGif(file, film.shots().size(), paint); });
  writePng(folder / kLastPictureName, paint(film.shots().size() - 1));
  results.push_back({"Animation", folder / kAnimationName});
  results.push_back({"Last frame", folder / kLastPictureName});
  return results;
}

} // namespace mote::io
