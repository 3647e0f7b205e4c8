// Which files in a folder are a run's own. Nothing else there is ever removed or replaced.
#pragma once

#include "runtime/output/Selection.h"

#include <optional>
#include <set>

namespace mote::io {

struct RunFiles {
  struct Found {
    std::filesystem::path path;
    std::optional<int64_t> frame;
    /// A write of this file was cut short.
    bool isPartial;
  };

  /// Those that the `.pvd` series or the table of times in a folder list, for sets and grids of these names.
  static RunFiles listedIn(const std::filesystem::path &folder, const RecorderOptions &options,
                           const std::set<std::string> &sourceNames);

  bool hasFrame(int64_t frame) const;
  /// A multiple of `every` brings the earlier ones with it.
  void addFrame(int64_t frame);
  void dropFramesAfter(int64_t frame);
  /// Takes over another's names and series, but not its frames.
  void addNamesOf(const RunFiles &other);
  /// Those that exist, whole or not.
  std::vector<Found> findIn(const std::filesystem::path &folder) const;

  bool operator==(const RunFiles &) const = default;

  /// The files beside the folder of frames.
  std::set<std::string> names;
  /// Each frame has a file for each of these pairs of a set's or grid's name and an ending.
  std::set<std::pair<std::string, std::string>> series;
  /// The frames are the multiples of `every` up to `lastMultiple`, and some others at which the run ended.
  int64_t every = 1, lastMultiple = -1;
  std::set<int64_t> otherFrames;
};

} // namespace mote::io
