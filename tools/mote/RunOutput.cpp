#include "tools/mote/RunOutput.h"

#include "tools/mote/Progress.h"

#include <cmath>
#include <malloc.h>

namespace mote::tool {

static io::RunFiles plannedFiles(const Options &options, const io::Recorder &recorder,
                                 const Session &session) {
  io::RunFiles files =
      session.isSimulation() ? recorder.filesUpTo(std::max<int64_t>(session.frames(), 0)) : io::RunFiles();
  files.names.merge(io::TableFiles::namesFor(session.program().description()));
  if (session.isSimulation() && std::isfinite(options.checkpointSeconds))
    files.names.insert(io::kCheckpointName);
  return files;
}

/// Each frame's copies are as large as the last one's, and fresh pages cost more than the copying.
static void keepFreedMemory() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
}

RunOutput::RunOutput(const Options &options, Session &session)
    : options(options), session(session), program(session.program()),
      recorder(program.description(), options.recorder),
      folder(options, session, plannedFiles(options, recorder, session)) {
  keepFreedMemory();
  std::optional<RunPosition> position =
      options.resumeFolder ? folder.resume(program, session.frames()) : std::nullopt;
  if (position) {
    lastCheckpoint = position->frame;
    begin(std::move(position->history));
  } else if (!folder.holdsEarlierRun()) {
    // An earlier run's files stay until `init` has succeeded, and has shown which of them are its input.
    begin({});
  }
}

void RunOutput::begin(io::Recorder::History history) {
  folder.begin(session.loadedFiles());
  if (!history.frames.empty())
    lastRecorded = history.frames.back().frame;
  if (session.isSimulation())
    recorder.open(folder.path(), std::move(history));
  tables.emplace(program, folder.path());
  hasBegun = true;
}

bool RunOutput::isUnchanged() const {
  return folder.holdsSameProgram() && overrideOptions({}, options.commandLine).compile.definitions.empty();
}

void RunOutput::afterRecord() {
  constexpr double kSecondsBetweenWrites = 0.2;
  if (!hasBegun && !session.isSimulation())
    begin({});
  if (hasBegun && sinceRows.seconds() > kSecondsBetweenWrites) {
    tables->addNewRows();
    sinceRows = runtime::Stopwatch();
  }
}

void RunOutput::afterFrame(int64_t frame) {
  if (frame % options.recorder.every == 0)
    record(frame);
  if (hasBegun)
    tables->addNewRows();
  if (wantsCheckpoint(frame) && sinceCheckpoint.seconds() >= options.checkpointSeconds)
    checkpoint(frame, prepareCheckpoint(frame));
}

void RunOutput::record(int64_t frame) {
  session.refuseNan(frame);
  if (!hasBegun)
    begin({});
  folder.announce(frame);
  lastRecorded = frame;
  handOver();
  pending = {frame, program.read({})};
  pending->subjects = recorder.subjects();
  for (io::Subject &subject : pending->subjects) {
    static_cast<abi::OwnerView &>(subject) = program.view(subject.id);
    arriving.push_back(program.request(subject.id, recorder.fieldsOf(subject)));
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

bool RunOutput::wantsCheckpoint(int64_t frame) const {
  return std::isfinite(options.checkpointSeconds) && lastCheckpoint != frame;
}

std::string RunOutput::prepareCheckpoint(int64_t frame) {
  session.refuseNan(frame);
  handOver();
  recorder.synchronize();
  io::synchronizeFiles(session.takeSavedFiles());
  return RunPosition{frame, recorder.history()}.encode();
}

void RunOutput::checkpoint(int64_t frame, const std::string &attachment) {
  program.saveCheckpoint(folder.path() / io::kCheckpointName, attachment);
  lastCheckpoint = frame;
  sinceCheckpoint = runtime::Stopwatch();
}

void RunOutput::finish(std::optional<int64_t> lastFrame, bool isComplete) {
  if (!hasBegun)
    return;
  const std::string attachment =
      lastFrame && wantsCheckpoint(*lastFrame) ? prepareCheckpoint(*lastFrame) : "";
  // A frame that is written only for being the last is no part of the checkpoint, as it is none of a longer
  // run.
  if (lastFrame && isComplete && *lastFrame != lastRecorded)
    record(*lastFrame);
  handOver();
  std::future preview = std::async(std::launch::async, [this] { return recorder.finish(options.view); });
  if (lastFrame && !attachment.empty())
    checkpoint(*lastFrame, attachment);
  for (const auto &[purpose, path] : preview.get())
    tell("  {:<12}{}\n", purpose, path.string());
  for (const std::filesystem::path &path : tables->finish())
    tell("  {:<12}{}\n", path.extension() == ".csv" ? "Table" : "Plot", path.string());
  if (lastCheckpoint)
    tell("  {:<12}{}, after frame {}; --resume with its folder goes on\n", "Checkpoint",
         (folder.path() / io::kCheckpointName).string(), *lastCheckpoint);
  folder.end(lastRecorded);
}

} // namespace mote::tool
