// A simulation's frames and checkpoints, in its folder.
#pragma once

#include "compiler/tools/mote/Executable.h"
#include "runtime/io/OutputFolder.h"

namespace mote::tool {

class RunOutput {
public:
  /// Claims a folder, or with `--resume` takes the run's own and loads its checkpoint.
  RunOutput(const Options &options, runtime::Program &program);

  /// The frame that the checkpoint was taken after, if there is one.
  std::optional<int64_t> checkpointedFrame() const { return lastCheckpoint; }
  /// Records the frame if it is one of those wanted, and takes a checkpoint if one is due.
  void afterFrame(int64_t frame, bool isLast);
  /// Completes the files and lists them. Unless the program has failed, it takes a checkpoint after
  /// `lastFrame`.
  void finish(std::optional<int64_t> lastFrame);

private:
  void resume();
  void record(int64_t frame);
  void handOver();
  /// Does nothing if checkpoints are off, or there is one of this frame.
  void checkpoint(int64_t frame, io::Recorder::History history);

  const Options &options;
  runtime::Program &program;
  io::Recorder recorder;
  io::OutputFolder folder;
  std::optional<int64_t> lastCheckpoint;
  Stopwatch sinceCheckpoint;
  /// The frame that the recorder has not been given yet.
  std::optional<io::Frame> pending;
  std::vector<std::future<runtime::Snapshot>> arriving;
};

} // namespace mote::tool
