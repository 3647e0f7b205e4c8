#include "compiler/tools/mote/Resume.h"

#include "runtime/io/OutputFolder.h"

#include "llvm/Support/JSON.h"
#include "llvm/Support/xxhash.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <fstream>

namespace mote::tool {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// Of both the record and the attachment.
constexpr int kFormatVersion = 1;

void checkVersion(const json &document) {
  if (const int version = document.at("version"); version != kFormatVersion)
    throw std::runtime_error(
        fmt::format("it has format version {}, and this Mote reads version {}", version, kFormatVersion));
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
    checkVersion(document);
    RunRecord record{.workingFolder = textFromJson(document.at("working_folder")),
                     .programHash = document.at("program_hash")};
    for (const json &line : document.at("command_lines"))
      std::ranges::transform(line, std::back_inserter(record.commandLines.emplace_back()), textFromJson);
    return record;
  } catch (const std::exception &error) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", path.string(), error.what()));
  }
}

void RunRecord::write(const fs::path &folder) const {
  json document{{"version", kFormatVersion},
                {"working_folder", textToJson(workingFolder)},
                {"program_hash", programHash}};
  for (const CommandLine &line : commandLines)
    std::ranges::transform(line, std::back_inserter(document["command_lines"].emplace_back()), textToJson);
  io::writeAtomically(folder / io::kRunName, [&](io::File &file) {
    file.write(document.dump(1) + "\n");
    file.synchronize();
  });
}

std::string hashProgram(CompileOptions options) {
  std::string ir;
  llvm::raw_string_ostream out(ir);
  options.timePasses = false;
  Compilation::print(options, Stage::Mote, out);
  return fmt::format("{:016x}", llvm::xxh3_64bits(ir));
}

Options resumedOptions(const Options &given) {
  const fs::path folder = *given.resumeFolder;
  const RunRecord record = RunRecord::read(folder);
  Options started;
  for (const CommandLine &line : record.commandLines)
    started = overrideOptions(started, line);
  // What an earlier command said about the folder has been carried out.
  started.outputFolder.reset();
  started.overwrite = false;
  // A folder may come from anyone, and must not make Mote load native code.
  started.compile.passPlugins.clear();

  Options options = overrideOptions(started, given.commandLine);
  if (options.recorder != started.recorder || options.seed != started.seed)
    throw std::runtime_error(fmt::format(
        "a resumed run keeps its --seed, --format, --fields, --every, --grids and --color; {} has them",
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
    checkVersion(document);
    RunPosition position{document.at("frame"), {fromBinary<io::Series::Entry>(document.at("recorded"))}};
    io::Film::Reel &reel = position.history.reel;
    reel.frames = document.at("filmed_frames");
    reel.framesPerShot = document.at("frames_per_shot");
    for (const json &saved : document.at("shots")) {
      io::Shot &shot = reel.shots.emplace_back(io::Shot{saved.at("caption"), {}, saved.at("cells_per_dot")});
      std::ranges::transform(saved.at("layers"), std::back_inserter(shot.layers), fromBinary<io::Dot>);
    }
    return position;
  } catch (const json::exception &) {
    throw std::runtime_error(
        fmt::format("the checkpoint {} was not written by `mote run`", checkpoint.string()));
  }
}

std::string RunPosition::encode() const {
  json document{{"version", kFormatVersion},
                {"frame", frame},
                {"recorded", toBinary(history.frames)},
                {"filmed_frames", history.reel.frames},
                {"frames_per_shot", history.reel.framesPerShot},
                {"shots", json::array()}};
  for (const io::Shot &shot : history.reel.shots) {
    json layers = json::array();
    std::ranges::transform(shot.layers, std::back_inserter(layers), toBinary<io::Dot>);
    document["shots"].push_back(
        {{"caption", shot.caption}, {"cells_per_dot", shot.cellsPerDot}, {"layers", std::move(layers)}});
  }
  std::string attachment;
  json::to_cbor(document, attachment);
  return attachment;
}

} // namespace mote::tool
