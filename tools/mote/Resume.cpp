#include "tools/mote/Resume.h"

#include "runtime/output/OutputFolder.h"

#include "llvm/Support/JSON.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <fstream>

namespace mote::tool {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// Every earlier version must still open.
constexpr int kRecordVersion = 2, kAttachmentVersion = 2;

int checkVersion(const json &document, int newest) {
  const int version = document.at("version");
  if (version < 1 || version > newest)
    throw std::runtime_error(
        fmt::format("it has format version {}, and this Mote reads up to version {}", version, newest));
  return version;
}

json filesToJson(const io::RunFiles &files) {
  json series = json::array();
  for (const auto &[name, extension] : files.series)
    series.push_back({{"name", name}, {"ending", extension}});
  return {{"names", files.names},
          {"series", series},
          {"every", files.every},
          {"last_multiple", files.lastMultiple},
          {"other_frames", files.otherFrames}};
}

io::RunFiles filesFromJson(const json &value) {
  io::RunFiles files{.names = value.at("names"),
                     .every = value.at("every"),
                     .lastMultiple = value.at("last_multiple"),
                     .otherFrames = value.at("other_frames")};
  if (files.every < 1)
    throw std::runtime_error("its `every` is less than 1");
  for (const json &series : value.at("series"))
    files.series.emplace(series.at("name"), series.at("ending"));
  return files;
}

json variablesToJson(const Variables &variables) {
  return {{"first_bits", variables.firstBits},
          {"restarted", variables.restarted},
          {"restarted_after_frame", variables.restartedAfterFrame}};
}

Variables variablesFromJson(const json &value) {
  return {value.at("first_bits"), value.at("restarted"), value.at("restarted_after_frame")};
}

/// Paths and arguments are bytes, and JSON's strings must be UTF-8.
json textToJson(const std::string &text) {
  return llvm::json::isUTF8(text) ? json(text) : json(std::vector<uint8_t>(text.begin(), text.end()));
}

std::string textFromJson(const json &value) {
  if (value.is_string())
    return value;
  const std::vector<uint8_t> bytes = value;
  return {bytes.begin(), bytes.end()};
}

template <class Item>
json::binary_t toBinary(const std::vector<Item> &items) {
  const auto *first = reinterpret_cast<const uint8_t *>(items.data());
  return std::vector(first, first + items.size() * sizeof(Item));
}

template <class Item>
std::vector<Item> fromBinary(const json &value) {
  std::vector<Item> items(value.get_binary().size() / sizeof(Item));
  std::copy_n(value.get_binary().begin(), items.size() * sizeof(Item),
              reinterpret_cast<uint8_t *>(items.data()));
  return items;
}

json reliefToJson(const io::Relief &relief) {
  return {{"origin", relief.origin},
          {"spacing", relief.spacing},
          {"counts", relief.counts},
          {"distances", toBinary(relief.distances)}};
}

std::shared_ptr<const io::Relief> reliefFromJson(const json &value) {
  io::Relief relief{value.at("origin"), value.at("spacing"), value.at("counts"),
                    fromBinary<float>(value.at("distances"))};
  const auto &[x, y, z] = relief.counts;
  if (std::min({x, y, z}) < 1 || double(x) * double(y) * double(z) != double(relief.distances.size()))
    throw std::invalid_argument("an obstacle has the wrong size");
  return std::make_shared<io::Relief>(std::move(relief));
}

/// An obstacle that is as in the last shot is null.
json shotToJson(const io::Shot &shot, const io::Shot &last) {
  json layers = json::array(), radii = json::array(), obstacles = json::array();
  for (const io::Layer &layer : shot.layers) {
    layers.push_back(toBinary(layer.dots));
    radii.push_back(toBinary(layer.radii));
  }
  for (size_t number = 0; number < shot.obstacles.size(); ++number)
    obstacles.push_back(number < last.obstacles.size() && last.obstacles[number] == shot.obstacles[number]
                            ? json()
                            : reliefToJson(*shot.obstacles[number]));
  return {{"caption", shot.caption},
          {"cell_sides", shot.cellSides},
          {"layers", std::move(layers)},
          {"radii", std::move(radii)},
          {"obstacles", std::move(obstacles)}};
}

io::Shot shotFromJson(const json &saved, const io::Shot &last, int version) {
  io::Shot shot{saved.at("caption")};
  for (const json &dots : saved.at("layers"))
    shot.layers.push_back({fromBinary<io::Dot>(dots)});
  if (version == 1) {
    shot.cellSides.fill(saved.at("cells_per_dot"));
    return shot;
  }
  shot.cellSides = saved.at("cell_sides");
  for (size_t number = 0; io::Layer &layer : shot.layers) {
    layer.radii = fromBinary<float>(saved.at("radii").at(number++));
    layer.radii.resize(layer.radii.empty() ? 0 : layer.dots.size());
  }
  for (const json &obstacle : saved.at("obstacles"))
    shot.obstacles.push_back(obstacle.is_null() ? last.obstacles.at(shot.obstacles.size())
                                                : reliefFromJson(obstacle));
  return shot;
}

} // namespace

RunRecord RunRecord::read(const fs::path &folder) {
  const fs::path path = folder / io::kRunName;
  std::ifstream stream(path);
  if (!stream)
    throw std::system_error(
        errno, std::generic_category(),
        fmt::format("there is no run to resume in {}: cannot read {}", folder.string(), io::kRunName));
  try {
    const json document = json::parse(stream);
    const int version = checkVersion(document, kRecordVersion);
    RunRecord record{.workingFolder = textFromJson(document.at("working_folder")),
                     .programHash = document.at("program_hash")};
    for (const json &line : document.at("command_lines"))
      std::ranges::transform(line, std::back_inserter(record.commandLines.emplace_back()), textFromJson);
    record.listsFiles = version >= 2;
    if (record.listsFiles) {
      record.files = filesFromJson(document.at("files"));
      record.variables = variablesFromJson(document.at("variables"));
    }
    return record;
  } catch (const std::exception &error) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", path.string(), error.what()));
  }
}

void RunRecord::write(const fs::path &folder) const {
  json document{{"version", kRecordVersion},
                {"working_folder", textToJson(workingFolder)},
                {"program_hash", programHash},
                {"files", filesToJson(files)},
                {"variables", variablesToJson(variables)}};
  for (const CommandLine &line : commandLines)
    std::ranges::transform(line, std::back_inserter(document["command_lines"].emplace_back()), textToJson);
  io::writeAtomically(folder / io::kRunName, [&](io::File &file) {
    file.write(document.dump(1) + "\n");
    file.synchronize();
  });
}

Options RunRecord::options() const {
  Options started;
  for (const CommandLine &line : commandLines)
    started = overrideOptions(started, line);
  // What an earlier command said about the folder has been carried out.
  started.outputFolder.reset();
  started.overwrite = false;
  started.show = false;
  // A folder may come from anyone, and must not make Mote load native code.
  started.compile.passPlugins.clear();
  return started;
}

Options resumedOptions(const Options &given) {
  const fs::path folder = *given.resumeFolder;
  const RunRecord record = RunRecord::read(folder);
  const Options started = record.options();
  Options options = overrideOptions(started, given.commandLine);
  if (options.recorder != started.recorder || options.seed != started.seed)
    throw std::runtime_error(fmt::format("a resumed run keeps its --seed, --format, --fields, --every, "
                                         "--grids, --color, --up and --slice; {} has them",
                                         (folder / io::kRunName).string()));
  if (std::error_code error; options.outputFolder && !fs::equivalent(*options.outputFolder, folder, error))
    throw std::runtime_error("a resumed run stays in its folder, so --out cannot name another");
  if (std::error_code error;
      given.compile.path.empty() && !fs::equivalent(record.workingFolder, ".", error)) {
    options.resumeFolder = fs::absolute(folder);
    if (fs::current_path(record.workingFolder, error); error)
      throw std::system_error(
          error, fmt::format("name the program, as in `mote run FILE --resume DIR`: the run started in {}",
                             record.workingFolder));
  }
  return options;
}

RunPosition RunPosition::decode(std::string_view attachment, const fs::path &checkpoint) {
  try {
    const json document = json::from_cbor(attachment);
    const int version = checkVersion(document, kAttachmentVersion);
    RunPosition position{document.at("frame"), {fromBinary<io::Series::Entry>(document.at("recorded"))}};
    io::Film::Reel &reel = position.history.reel;
    reel.frames = document.at("filmed_frames");
    reel.framesPerShot = document.at("frames_per_shot");
    const io::Shot none;
    for (const json &saved : document.at("shots"))
      reel.shots.push_back(shotFromJson(saved, reel.shots.empty() ? none : reel.shots.back(), version));
    for (const json &saved : version == 1 ? json::array() : document.at("repeats"))
      position.history.repeats[saved.at("name")] = {saved.at("frames"), saved.at("last_written"),
                                                    saved.at("last_digest")};
    return position;
  } catch (const json::exception &) {
    throw std::runtime_error(
        fmt::format("the checkpoint {} was not written by `mote run`", checkpoint.string()));
  } catch (const std::logic_error &) {
    throw std::runtime_error(fmt::format("the preview in the checkpoint {} is damaged", checkpoint.string()));
  }
}

std::string RunPosition::encode() const {
  json document{{"version", kAttachmentVersion},
                {"frame", frame},
                {"recorded", toBinary(history.frames)},
                {"filmed_frames", history.reel.frames},
                {"frames_per_shot", history.reel.framesPerShot},
                {"shots", json::array()},
                {"repeats", json::array()}};
  const io::Shot none, *last = &none;
  for (const io::Shot &shot : history.reel.shots)
    document["shots"].push_back(shotToJson(shot, *std::exchange(last, &shot)));
  for (const auto &[name, repeats] : history.repeats)
    document["repeats"].push_back({{"name", name},
                                   {"frames", repeats.frames},
                                   {"last_written", repeats.lastWritten},
                                   {"last_digest", repeats.lastDigest}});
  std::string attachment;
  json::to_cbor(document, attachment);
  return attachment;
}

} // namespace mote::tool
