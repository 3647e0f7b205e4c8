// A run's frames, tables and checkpoints, in its folder. A program with `main` has only tables. All ranks
// write the frames and checkpoints, and the first all else.
#pragma once

#include "runtime/output/TableFiles.h"
#include "tools/mote/RunFolder.h"
#include "tools/session/Session.h"

namespace mote::tool {

class RunOutput {
public:
  /// Claims a folder, or with `--resume` takes the run's own and loads its checkpoint.
  RunOutput(const Options &options, Session &session);

  /// The frame that the checkpoint was taken after, if there is one.
  std::optional<int64_t> checkpointedFrame() const { return lastCheckpoint; }
  /// Whether a resumed run has the program and the `-D`s that it had.
  bool isUnchanged() const { return isAsItWas; }

  /// Writes the tables' new rows now and then, so that a long kernel's are not lost with the process.
  void afterRecord();
  /// Records the frame if it is one of those wanted, and takes a checkpoint if one is due.
  void afterFrame(int64_t frame);
  /// Completes the files and lists them. Unless the program has failed, it takes a checkpoint after
  /// `lastFrame`, and records that frame if the run is complete.
  void finish(std::optional<int64_t> lastFrame, bool isComplete = false);

private:
  void resume();
  void begin(io::Recorder::History history);
  void record(int64_t frame);
  void handOver();
  /// False if checkpoints are off, or there is one of this frame.
  bool wantsCheckpoint(int64_t frame) const;
  /// Puts on the disk all that a checkpoint of this frame counts on, and gives its attachment.
  std::string prepareCheckpoint(int64_t frame);
  void checkpoint(int64_t frame, const std::string &attachment);

  const Options &options;
  Session &session;
  runtime::Program &program;
  runtime::Ranks &ranks;
  io::Recorder recorder;
  std::optional<RunFolder> folder;
  std::filesystem::path path;
  bool hasBegun = false, isAsItWas = false;
  std::optional<io::TableFiles> tables;
  runtime::Stopwatch sinceRows;
  int64_t lastRecorded = -1;
  std::optional<int64_t> lastCheckpoint;
  runtime::Stopwatch sinceCheckpoint;
  /// The frame that the recorder has not been given yet.
  std::optional<io::Frame> pending;
  std::vector<std::future<runtime::Snapshot>> arriving;
};

} // namespace mote::tool
