#include "compiler/tools/mote/RunOutput.h"

#include "compiler/tools/mote/Resume.h"

#include <fmt/format.h>

#include <cmath>
#include <malloc.h>

namespace mote::tool {

static io::OutputFolder takeFolder(const Options &options) {
  if (options.resumeFolder)
    return io::OutputFolder(*options.resumeFolder);
  if (options.outputFolder)
    return io::OutputFolder::claim(*options.outputFolder, options.overwrite);
  const auto usual = "out" / std::filesystem::path(options.compile.path).stem();
  return options.overwrite ? io::OutputFolder::claim(usual, true) : io::OutputFolder::claimNumbered(usual);
}

/// Each frame's copies are as large as the last one's, and fresh pages cost more than the copying.
static void keepFreedMemory() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
}

RunOutput::RunOutput(const Options &options, runtime::Program &program)
    : options(options), program(program), recorder(program.description(), options.recorder),
      folder(takeFolder(options)) {
  keepFreedMemory();
  if (options.resumeFolder) {
    resume();
    return;
  }
  RunRecord{std::filesystem::current_path(), {options.commandLine}, hashProgram(options.compile)}.write(
      folder.path());
  recorder.open(folder.path(), {});
}

void RunOutput::resume() {
  RunPosition position;
  // Nothing in the folder changes until the checkpoint has been accepted.
  if (const std::filesystem::path path = folder.path() / io::kCheckpointName; std::filesystem::exists(path)) {
    position = RunPosition::decode(program.loadCheckpoint(path), path);
    lastCheckpoint = position.frame;
    fmt::print(stderr, "Resuming after frame {}.\n", position.frame);
  } else {
    fmt::print(stderr, "The run has no checkpoint, so it starts again.\n");
  }
  RunRecord record = RunRecord::read(folder.path());
  const std::string hash = hashProgram(options.compile);
  if (std::exchange(record.programHash, hash) != hash && lastCheckpoint)
    fmt::print(stderr, "mote: note: the program or a -D has changed, and goes on from the old one's state\n");
  record.workingFolder = std::filesystem::current_path();
  if (record.commandLines.empty() || record.commandLines.back() != options.commandLine)
    record.commandLines.push_back(options.commandLine);
  record.write(folder.path());
  recorder.open(folder.path(), std::move(position.history));
  folder.removeFramesFrom(lastCheckpoint.value_or(-1) + 1);
}

void RunOutput::afterFrame(int64_t frame, bool isLast) {
  if (isLast || frame % options.recorder.every == 0)
    record(frame);
  if (sinceCheckpoint.seconds() >= options.checkpointSeconds) {
    handOver();
    checkpoint(frame, recorder.history());
  }
}

void RunOutput::record(int64_t frame) {
  handOver();
  pending = {frame, program.readGlobals()};
  for (const io::Source &source : recorder.sources()) {
    const std::vector<std::string> fields = recorder.fieldsOf(source);
    arriving.push_back(source.grid ? program.requestGrid(source.index, fields)
                                   : program.requestSet(source.index, fields));
  }
  // A GPU copies this frame while it computes the next.
  if (!options.compile.gpu)
    handOver();
}

void RunOutput::handOver() {
  std::optional<io::Frame> frame = std::exchange(pending, std::nullopt);
  if (!frame)
    return;
  for (std::future<runtime::Snapshot> &snapshot : std::exchange(arriving, {}))
    frame->snapshots.push_back(snapshot.get());
  recorder.add(std::move(*frame));
}

void RunOutput::checkpoint(int64_t frame, io::Recorder::History history) {
  if (std::isinf(options.checkpointSeconds) || lastCheckpoint == frame)
    return;
  const std::string attachment = RunPosition{frame, std::move(history)}.encode();
  program.saveCheckpoint(folder.path() / io::kCheckpointName, attachment);
  lastCheckpoint = frame;
  sinceCheckpoint = Stopwatch();
}

void RunOutput::finish(std::optional<int64_t> lastFrame) {
  handOver();
  io::Recorder::History history = recorder.history();
  std::future preview = std::async(std::launch::async, [this] { return recorder.finish(); });
  if (lastFrame)
    checkpoint(*lastFrame, std::move(history));
  for (const auto &[purpose, path] : preview.get())
    fmt::print(stderr, "  {:<12}{}\n", purpose, path.string());
  if (lastCheckpoint)
    fmt::print(stderr, "  {:<12}{}, after frame {}; --resume with its folder goes on\n", "Checkpoint",
               (folder.path() / io::kCheckpointName).string(), *lastCheckpoint);
}

} // namespace mote::tool
