// The folder that holds one run's results, and no other run's:
//
//   NAME.pvd                   the series of a set or grid; times.csv for formats other than VTK
//   frames/NAME_000012.vtp     its state after frame 12
//   preview.gif, last.png
//   mote-run.json              how the run was started, and which files are its own
//   checkpoint.ckpt
#pragma once

#include <filesystem>
#include <string_view>

namespace mote::io {

inline constexpr const char *kAnimationName = "preview.gif", *kLastPictureName = "last.png",
                            *kFramesName = "frames", *kTimesName = "times.csv", *kRunName = "mote-run.json",
                            *kCheckpointName = "checkpoint.ckpt";

/// These are relative to the folder.
std::filesystem::path seriesPath(std::string_view name);
std::filesystem::path framePath(std::string_view name, int64_t frame, std::string_view extension);

/// While one lives, no other run can take its folder.
class OutputFolder {
public:
  /// Takes a new or empty folder. With `mayHoldFiles` it takes any, and makes it if need be.
  static OutputFolder claim(const std::filesystem::path &folder, bool mayHoldFiles);
  /// Takes the first of `folder`, `folder-2`, `folder-3`, ... that is new or empty.
  static OutputFolder claimNumbered(const std::filesystem::path &folder);
  OutputFolder(OutputFolder &&other) noexcept;
  ~OutputFolder();

  const std::filesystem::path &path() const { return folder; }

private:
  explicit OutputFolder(std::filesystem::path folder);

  std::filesystem::path folder;
  int lock;
};

} // namespace mote::io
