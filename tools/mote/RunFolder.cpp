#include "tools/mote/RunFolder.h"

#include "runtime/core/Checkpoint.h"
#include "tools/mote/Progress.h"
#include "tools/session/EarlierFiles.h"

#include <cmath>

namespace mote::tool {
namespace {

namespace fs = std::filesystem;
using Found = io::RunFiles::Found;

/// Announcing waits for the disk, so it is done for several frames at once: as many as so far, within these.
constexpr int64_t kLeastAnnounced = 8, kMostAnnounced = 256;

io::OutputFolder takeFolder(const Options &options) {
  if (options.resumeFolder)
    return io::OutputFolder::claim(*options.resumeFolder, true);
  if (options.outputFolder)
    return io::OutputFolder::claim(*options.outputFolder, options.overwrite);
  const auto usual = "out" / fs::path(options.compile.path).stem();
  return options.overwrite ? io::OutputFolder::claim(usual, true) : io::OutputFolder::claimNumbered(usual);
}

void addSourceNames(std::set<std::string> &names, const auto &state) {
  for (const auto &set : state.sets)
    names.insert(set.name);
  for (const auto &grid : state.grids)
    names.insert(grid.name);
}

/// The sets and grids that the run in a folder had, as far as can be told without its program.
std::set<std::string> earlierSourceNames(const fs::path &folder, const abi::Description &description) {
  std::set<std::string> names;
  try {
    runtime::Team team(1);
    addSourceNames(names,
                   runtime::readCheckpoint(folder / io::kCheckpointName, runtime::Ranks::alone(), team));
  } catch (const std::runtime_error &) {
    addSourceNames(names, description);
  }
  return names;
}

} // namespace

RunFolder::RunFolder(const Options &options, const Session &session, io::RunFiles planned)
    : options(options), folder(takeFolder(options)), planned(std::move(planned)),
      record{.workingFolder = fs::current_path(),
             .programHash = session.fingerprint(),
             .files = this->planned,
             .variables = Variables::atStart(session.program().description())} {
  record.files.dropFramesAfter(-1);
  if (fs::exists(path() / io::kRunName))
    earlier = RunRecord::read(path());
  if (earlier && !earlier->listsFiles)
    earlier->files = io::RunFiles::listedIn(path(), earlier->options().recorder,
                                            earlierSourceNames(path(), session.program().description()));
  if (earlier && options.resumeFolder)
    record.commandLines = earlier->commandLines;
  if (record.commandLines.empty() || record.commandLines.back() != options.commandLine)
    record.commandLines.push_back(options.commandLine);
  if (!options.resumeFolder)
    findEarlierFiles({});
}

void RunFolder::startAgain(const Session &session) const {
  refuseToErase(std::nullopt, session);
  tell("The run was cut short before its first checkpoint, so it starts again.\n");
}

void RunFolder::resume(const Session &session, const RunPosition &position, runtime::Snapshot &globals) {
  RunRecord &before = earlier.value();
  refuseToErase(position.frame, session);
  // The checkpoint vouches for itself and its frames, even if a series has not outlived a power cut.
  before.files.names.insert(io::kCheckpointName);
  if (!before.listsFiles)
    before.files.addNamesOf(planned);
  record.files.addNamesOf(before.files);
  for (const io::Series::Entry &entry : position.history.frames) {
    before.files.addFrame(entry.frame);
    record.files.addFrame(entry.frame);
  }
  findEarlierFiles({});

  tell("Resuming after frame {}.\n", position.frame);
  if (before.programHash != record.programHash)
    tell("mote: note: the program or a -D has changed, and goes on from the old one's state\n");
  record.variables = before.variables;
  record.variables.resume(session.program().description(), globals, position.frame,
                          overrideOptions({}, options.commandLine).compile.definitions);
}

/// Frames after the checkpoint are computed again. That loses nothing only if the run was cut short while it
/// was taking checkpoints; without any, it must also be the same run, and get as far again.
void RunFolder::refuseToErase(std::optional<int64_t> checkpointedFrame, const Session &session) const {
  const RunRecord &before = earlier.value();
  std::optional<int64_t> last;
  for (const Found &file : before.files.findIn(path()))
    last = file.isPartial ? last : std::max(last, file.frame);
  if (!last || last <= checkpointedFrame)
    return;
  const Options started = before.options();
  const bool repeats = before.programHash == record.programHash &&
                       *last < started.frames.value_or(session.program().description().frames) &&
                       *last <= session.frames();
  if (std::isfinite(started.checkpointSeconds) && (checkpointedFrame || repeats))
    return;
  throw std::runtime_error(fmt::format(
      "the run in {} has no checkpoint{}, so --resume would erase its frames up to {}; move those away, or "
      "start again with `mote run {} --out {} --overwrite`",
      path().string(), checkpointedFrame ? fmt::format(" later than frame {}", *checkpointedFrame) : "",
      *last, options.compile.path, path().string()));
}

/// Throws if this run would write over any other file.
std::vector<Found> RunFolder::findEarlierFiles(const std::set<fs::path> &inputs) const {
  const auto isInput = [&](const Found &file) {
    return !inputs.empty() && inputs.contains(identityOf(file.path));
  };
  std::vector<Found> own = earlier ? earlier->files.findIn(path()) : std::vector<Found>();
  std::erase_if(own, isInput);
  for (const Found &file : planned.findIn(path()))
    if (!file.isPartial && !std::ranges::binary_search(own, file.path, {}, &Found::path))
      throw std::runtime_error(fmt::format(
          "this run would replace {}, which {}; move it, or name another folder", file.path.string(),
          isInput(file) ? "the program loads" : "no earlier run recorded as its own"));
  return own;
}

void RunFolder::begin(const std::set<fs::path> &inputs) {
  const bool goesOn = record.files.lastMultiple >= 0;
  std::vector<Found> unwanted = findEarlierFiles(inputs);
  std::erase_if(unwanted, [&](const Found &file) {
    return goesOn && !file.isPartial && (!file.frame || record.files.hasFrame(*file.frame));
  });
  // A kill leaves the file that was being written, which may be the record, or a frame that no series lists.
  io::RunFiles begun = planned;
  begun.names.insert(io::kRunName);
  if (earlier)
    std::ranges::copy_if(begun.findIn(path()), std::back_inserter(unwanted), &Found::isPartial);
  // The checkpoint goes first, so that a kill cannot leave it with frames missing.
  std::ranges::partition(unwanted, [](const Found &file) { return !file.frame; });
  for (const Found &file : unwanted)
    fs::remove(file.path);
  record.write(path());
}

void RunFolder::announce(int64_t frame) {
  ++framesAnnounced;
  if (record.files.hasFrame(frame))
    return;
  record.files.addFrame(frame);
  const int64_t every = planned.every, left = (planned.lastMultiple - frame) / every;
  if (left > 0)
    record.files.addFrame(
        frame + every * std::min(left, std::clamp(framesAnnounced, kLeastAnnounced, kMostAnnounced)));
  record.write(path());
}

void RunFolder::end(int64_t lastFrame) {
  const io::RunFiles announced = record.files;
  record.files.dropFramesAfter(lastFrame);
  std::erase_if(record.files.names, [&](const std::string &name) { return !fs::exists(path() / name); });
  if (record.files != announced)
    record.write(path());
}

} // namespace mote::tool
