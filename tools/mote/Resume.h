// What a run leaves in its folder, beside the program's own state, so that `--resume` can go on with it.
#pragma once

#include "tools/mote/Options.h"
#include "tools/mote/Variables.h"

namespace mote::tool {

/// How the run was started, and what it has written.
struct RunRecord {
  /// Throws if the folder has none.
  static RunRecord read(const std::filesystem::path &folder);
  void write(const std::filesystem::path &folder) const;
  /// Those of its last command, under which lie those of the earlier ones.
  Options options() const;

  std::string workingFolder;
  /// The first, and then that of each `--resume`. Later options override earlier ones.
  std::vector<CommandLine> commandLines;
  std::string programHash;
  /// A file is put here before it is written.
  io::RunFiles files;
  Variables variables;
  /// Version 1 does not, and leaves that to the series of frames.
  bool listsFiles = true;
};

/// The options that the run was started with, under those of this command line. If that names no program,
/// this also goes to the run's working folder, where its relative paths lead.
Options resumedOptions(const Options &given);

/// The attachment of a run's checkpoint.
struct RunPosition {
  static RunPosition decode(std::string_view attachment, const std::filesystem::path &checkpoint);
  std::string encode() const;

  int64_t frame = 0;
  io::Recorder::History history;
};

} // namespace mote::tool
