#include "runtime/output/Recorder.h"

#include "runtime/formats/Pages.h"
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

using Digest = std::array<uint64_t, 2>;

static Digest sumOf(const Digest &a, const Digest &b) { return {a[0] + b[0], a[1] + b[1]}; }

/// A sum over pages, each hashed with its place as the seed, so that it is the same for any slices.
static Digest digestOf(runtime::Ranks &ranks, const Subject &subject, const runtime::Snapshot &slice) {
  Digest digest{};
  uint64_t arrays = 0;
  const auto add = [&](const auto &items, bool isSlice) {
    const Pages pages(isSlice ? ranks : runtime::Ranks::alone(), std::as_bytes(std::span(items)));
    const uint64_t firstSeed = (++arrays << 40) + pages.before();
    for (int64_t page = 0; (isSlice || ranks.isFirst()) && page < pages.count(); ++page) {
      const XXH128_hash_t hash =
          XXH3_128bits_withSeed(pages[page].data(), pages[page].size(), firstSeed + page);
      digest = sumOf(digest, {hash.low64, hash.high64});
    }
  };
  if (subject.grid) {
    add(subject.grid->origin, false);
    add(subject.grid->shape, false);
    add(subject.grid->spacing, false);
  }
  add(slice.indices, true);
  for (const auto &[field, bytes] : slice.fields) {
    add(field.name + abi::spellType(field), false);
    add(bytes, true);
  }
  return ranks.reduce(digest, sumOf);
}

Recorder::Recorder(const abi::Description &description, const RecorderOptions &options, runtime::Ranks &ranks)
    : ranks(ranks), options(options), chosen(chooseSubjects(description, options)),
      film(chosen, options.film, ranks) {}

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
  if (!ranks.isFirst())
    return;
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
  if (!ranks.isAlone())
    return ranks.together([&] { write(std::move(frame)); });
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
  if (!ranks.isFirst())
    return film.clear();
  frames.push_back({frame.number, timeOf(frame.globals).value_or(frame.number)});
  for (const std::unique_ptr<Series> &listing : series)
    listing->add(frames.back());
}

std::filesystem::path Recorder::pathOf(const Subject &subject, int64_t frame) const {
  return folder / framePath(subject.name, frame, extensionOf(options.format, subject));
}

void Recorder::writeFile(const Subject &subject, const runtime::Snapshot &snapshot, int64_t frame) {
  const Digest digest = digestOf(ranks, subject, snapshot);
  if (ranks.any(ranks.isFirst() && repeat(subject, frame, digest)))
    return;
  save(ranks, pathOf(subject, frame), subject, snapshot);
  unsynchronized.insert(pathOf(subject, frame));
  repeats[subject.name].lastWritten = frame;
  repeats[subject.name].lastDigest = digest;
}

/// A `.pvd` series can name an earlier file. The other formats have only the files' names, so they get a hard
/// link.
bool Recorder::repeat(const Subject &subject, int64_t frame, const Digest &digest) {
  Repeats &earlier = repeats[subject.name];
  if (earlier.lastWritten < 0 || digest != earlier.lastDigest ||
      !exists(pathOf(subject, earlier.lastWritten)))
    return false;
  if (options.format == Format::Vtk) {
    earlier.frames[frame] = earlier.lastWritten;
    return true;
  }
  std::error_code refused;
  if (create_hard_link(pathOf(subject, earlier.lastWritten), pathOf(subject, frame), refused); !refused)
    unsynchronized.insert(pathOf(subject, frame));
  return !refused;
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
