// The folder that holds one run's results, and no other run's:
//
//   NAME.pvd                   the series of a set or grid
//   frames/NAME_000012.vtp     its state after frame 12; .vti for a dense grid
//   preview.gif, last.png
#pragma once

#include <filesystem>
#include <string_view>

namespace mote::io {

inline constexpr const char *kAnimationName = "preview.gif", *kLastPictureName = "last.png";

/// These are relative to the folder.
std::filesystem::path seriesPath(std::string_view name);
std::filesystem::path framePath(std::string_view name, int64_t frame, std::string_view extension);

/// Takes a new or empty folder. With `overwrite` it takes any, and removes just an earlier run's files.
std::filesystem::path claimFolder(const std::filesystem::path &folder, bool overwrite);

/// Takes the first of `folder`, `folder-2`, `folder-3`, ... that is new or empty.
std::filesystem::path claimNumberedFolder(const std::filesystem::path &folder);

} // namespace mote::io
