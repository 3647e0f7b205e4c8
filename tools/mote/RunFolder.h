// A run's folder with its record, which says what in there may be removed or replaced.
#pragma once

#include "runtime/output/OutputFolder.h"
#include "tools/mote/Resume.h"

namespace mote::tool {

/// Nothing in the folder changes until `begin`.
class RunFolder {
public:
  /// `planned` is all that this command may write. Throws if a file that no run recorded is in its way.
  RunFolder(const Options &options, const Session &session, io::RunFiles planned);

  const std::filesystem::path &path() const { return folder.path(); }
  bool holdsEarlierRun() const { return earlier.has_value(); }
  bool holdsSameProgram() const { return earlier && earlier->programHash == record.programHash; }

  /// Loads the checkpoint if there is one, and gives where the run goes on. Throws if results would be lost.
  std::optional<RunPosition> resume(runtime::Program &program, int64_t frames);
  /// Removes the earlier run's files, except `inputs` and those that a resumed run goes on with.
  void begin(const std::set<std::filesystem::path> &inputs);
  /// Must come before a frame is written.
  void announce(int64_t frame);
  /// Takes back what was announced and has not been written.
  void end(int64_t lastFrame);

private:
  std::vector<io::RunFiles::Found> findEarlierFiles(const std::set<std::filesystem::path> &inputs) const;
  void refuseToErase(std::optional<int64_t> checkpointedFrame, int64_t frames, int64_t programsFrames) const;

  const Options &options;
  io::OutputFolder folder;
  const io::RunFiles planned;
  std::optional<RunRecord> earlier;
  RunRecord record;
  int64_t framesAnnounced = 0;
};

} // namespace mote::tool
