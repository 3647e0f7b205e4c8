#include "runtime/output/RunFiles.h"

#include "runtime/output/OutputFolder.h"

#include <pugixml.hpp>

#include <algorithm>
#include <charconv>
#include <fstream>

namespace mote::io {
namespace {

namespace fs = std::filesystem;

std::optional<int64_t> leadingNumber(std::string_view text) {
  int64_t number = -1;
  std::from_chars(text.begin(), text.end(), number);
  return number >= 0 ? std::optional(number) : std::nullopt;
}

/// The frame whose file in a series has just this name.
std::optional<int64_t> frameOf(std::string_view file, std::string_view name, std::string_view extension) {
  const std::optional<int64_t> frame = leadingNumber(file.substr(file.rfind('_') + 1));
  return frame && framePath(name, *frame, extension).filename() == file ? frame : std::nullopt;
}

void addPvd(RunFiles &files, const fs::path &folder, const std::string &name) {
  pugi::xml_document document;
  if (!document.load_file((folder / seriesPath(name)).c_str()))
    return;
  files.names.insert(seriesPath(name));
  for (const pugi::xpath_node &entry : document.select_nodes("/VTKFile/Collection/DataSet/@file")) {
    const fs::path file = entry.attribute().value();
    if (const std::optional<int64_t> frame =
            frameOf(file.filename().string(), name, file.extension().string())) {
      files.series.emplace(name, file.extension());
      files.addFrame(*frame);
    }
  }
}

} // namespace

RunFiles RunFiles::listedIn(const fs::path &folder, const RecorderOptions &options,
                            const std::set<std::string> &sourceNames) {
  RunFiles files{.names = {kAnimationName, kLastPictureName, kCheckpointName}, .every = options.every};
  if (options.format == Format::Vtk) {
    for (const std::string &name : sourceNames)
      addPvd(files, folder, name);
    return files;
  }
  files.names.insert(kTimesName);
  std::ifstream times(folder / kTimesName);
  for (std::string row; std::getline(times, row);)
    if (const std::optional<int64_t> frame = leadingNumber(row))
      files.addFrame(*frame);
  // The table does not say which sets and grids were written, but each of those has a first frame.
  const char *extension = extensionOf(options.format, {});
  for (const std::string &name : sourceNames)
    if (fs::exists(folder / framePath(name, 0, extension)))
      files.series.emplace(name, extension);
  return files;
}

bool RunFiles::hasFrame(int64_t frame) const {
  return frame % every == 0 ? frame <= lastMultiple : otherFrames.contains(frame);
}

void RunFiles::addFrame(int64_t frame) {
  if (frame % every == 0)
    lastMultiple = std::max(lastMultiple, frame);
  else
    otherFrames.insert(frame);
}

void RunFiles::dropFramesAfter(int64_t frame) {
  lastMultiple = std::min(lastMultiple, frame < 0 ? -1 : frame - frame % every);
  otherFrames.erase(otherFrames.upper_bound(frame), otherFrames.end());
}

void RunFiles::addNamesOf(const RunFiles &other) {
  names.insert(other.names.begin(), other.names.end());
  series.insert(other.series.begin(), other.series.end());
}

/// It goes by what the folder holds, so that no name in a record can lead out of it.
std::vector<RunFiles::Found> RunFiles::findIn(const fs::path &folder) const {
  std::vector<Found> found;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder)) {
    const std::string actual = entry.path().filename(), file(publishedName(actual));
    if (names.contains(file))
      found.push_back({entry.path(), std::nullopt, file != actual});
  }
  std::error_code withoutFrames;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder / kFramesName, withoutFrames)) {
    const std::string actual = entry.path().filename(), file(publishedName(actual));
    for (const auto &[name, extension] : series)
      if (const std::optional<int64_t> frame = frameOf(file, name, extension); frame && hasFrame(*frame))
        found.push_back({entry.path(), frame, file != actual});
  }
  std::ranges::sort(found, {}, &Found::path);
  return found;
}

} // namespace mote::io
