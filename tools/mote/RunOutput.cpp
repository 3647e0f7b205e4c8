#include "tools/mote/RunOutput.h"

#include "runtime/base/Agreement.h"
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
    : options(options), session(session), program(session.program()), ranks(program.ranks()),
      recorder(program.description(), options.recorder, ranks) {
  ranks.onFirst([&] { folder.emplace(options, session, plannedFiles(options, recorder, session)); });
  path = fromFirst(ranks, folder ? folder->path().string() : "");
  keepFreedMemory();
  if (options.resumeFolder)
    resume();
  // An earlier run's files stay until `init` has succeeded, and has shown which of them are its input.
  if (!hasBegun && !ranks.any(folder && folder->holdsEarlierRun()))
    begin({});
}

void RunOutput::resume() {
  const std::filesystem::path checkpoint = path / io::kCheckpointName;
  if (!ranks.any(folder && exists(checkpoint)))
    return ranks.onFirst([&] { folder->startAgain(session); });
  const std::string attachment = program.loadCheckpoint(checkpoint);
  RunPosition position;
  runtime::Snapshot globals = program.read({});
  ranks.onFirst([&] {
    position = RunPosition::decode(attachment, checkpoint);
    folder->resume(session, position, globals);
  });
  for (runtime::FieldData &data : globals.fields)
    data.bytes = fromFirst(ranks, std::move(data.bytes));
  program.write({}, globals);
  const std::vector<io::Series::Entry> &recorded = position.history.frames;
  const std::vector frames =
      fromFirst(ranks, std::vector{position.frame, recorded.empty() ? -1 : recorded.back().frame});
  lastCheckpoint = frames[0];
  lastRecorded = frames[1];
  isAsItWas = ranks.any(folder && folder->holdsSameProgram()) &&
              overrideOptions({}, options.commandLine).compile.definitions.empty();
  begin(std::move(position.history));
}

void RunOutput::begin(io::Recorder::History history) {
  ranks.onFirst([&] { folder->begin(session.loadedFiles()); });
  ranks.together([&] {
    if (session.isSimulation())
      recorder.open(path, std::move(history));
    if (folder)
      tables.emplace(program, path);
  });
  hasBegun = true;
}

void RunOutput::afterRecord() {
  constexpr double kSecondsBetweenWrites = 0.2;
  if (!hasBegun && !session.isSimulation())
    begin({});
  if (tables && sinceRows.seconds() > kSecondsBetweenWrites) {
    tables->addNewRows();
    sinceRows = runtime::Stopwatch();
  }
}

void RunOutput::afterFrame(int64_t frame) {
  if (frame % options.recorder.every == 0)
    record(frame);
  if (tables)
    tables->addNewRows();
  if (wantsCheckpoint(frame) && ranks.any(sinceCheckpoint.seconds() >= options.checkpointSeconds))
    checkpoint(frame, prepareCheckpoint(frame));
}

void RunOutput::record(int64_t frame) {
  session.refuseNan(frame);
  if (!hasBegun)
    begin({});
  ranks.onFirst([&] { folder->announce(frame); });
  lastRecorded = frame;
  handOver();
  io::Frame next{frame, program.read({}), {}, recorder.subjects()};
  for (io::Subject &subject : next.subjects) {
    static_cast<abi::OwnerView &>(subject) = program.view(subject.id);
    arriving.push_back(program.requestSlice(subject.id, recorder.fieldsOf(subject)));
  }
  pending = std::move(next);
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
  // Each rank's machine has its own share of these files in its cache.
  ranks.together([&] {
    recorder.synchronize();
    io::synchronizeFiles(session.takeSavedFiles());
  });
  return RunPosition{frame, recorder.history()}.encode();
}

void RunOutput::checkpoint(int64_t frame, const std::string &attachment) {
  program.saveCheckpoint(path / io::kCheckpointName, attachment);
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
  if (!folder)
    return;
  for (const auto &[purpose, result] : preview.get())
    tell("  {:<12}{}\n", purpose, result.string());
  for (const std::filesystem::path &result : tables->finish())
    tell("  {:<12}{}\n", result.extension() == ".csv" ? "Table" : "Plot", result.string());
  if (lastCheckpoint)
    tell("  {:<12}{}, after frame {}; --resume with its folder goes on\n", "Checkpoint",
         (path / io::kCheckpointName).string(), *lastCheckpoint);
  folder->end(lastRecorded);
}

} // namespace mote::tool
