// A run's folder with its record, which says what in there may be removed or replaced.
#pragma once

#include "runtime/output/OutputFolder.h"
#include "tools/mote/Resume.h"

namespace mote::tool {

/// Only the first rank has one. Nothing in the folder changes until `begin`.
class RunFolder {
public:
  /// `planned` is all that this command may write. Throws if a file that no run recorded is in its way.
  RunFolder(const Options &options, const Session &session, io::RunFiles planned);

  const std::filesystem::path &path() const { return folder.path(); }
  bool holdsEarlierRun() const { return earlier.has_value(); }
  bool holdsSameProgram() const { return earlier && earlier->programHash == record.programHash; }

  // A resumed run calls one of these two, which throw if results would be lost.

  /// For a run that has no checkpoint.
  void startAgain(const Session &session) const;
  /// Changes those of the checkpoint's globals that are to go on from another value.
  void resume(const Session &session, const RunPosition &position, runtime::Snapshot &globals);

  /// Removes the earlier run's files, except `inputs` and those that a resumed run goes on with.
  void begin(const std::set<std::filesystem::path> &inputs);
  /// Must come before a frame is written.
  void announce(int64_t frame);
  /// Takes back what was announced and has not been written.
  void end(int64_t lastFrame);

private:
  std::vector<io::RunFiles::Found> findEarlierFiles(const std::set<std::filesystem::path> &inputs) const;
  void refuseToErase(std::optional<int64_t> checkpointedFrame, const Session &session) const;

  const Options &options;
  io::OutputFolder folder;
  const io::RunFiles planned;
  std::optional<RunRecord> earlier;
  RunRecord record;
  int64_t framesAnnounced = 0;
};

} // namespace mote::tool
