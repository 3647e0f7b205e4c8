#include "runtime/io/OutputFolder.h"

#include "runtime/io/File.h"

#include <fmt/format.h>

#include <regex>

namespace mote::io {
namespace {

namespace fs = std::filesystem;

constexpr const char *kFramesName = "frames";

/// Whether the folder is new.
bool create(const fs::path &folder) {
  std::error_code error;
  const bool created = fs::create_directories(folder, error);
  if (error)
    throw std::system_error(error, "cannot create the folder " + folder.string());
  return created;
}

/// Of two runs that find the same folder empty, only one can create its subfolder.
bool tryClaim(const fs::path &folder) {
  create(folder);
  return fs::is_empty(folder) && create(folder / kFramesName);
}

void removeResults(const fs::path &folder) {
  const std::regex frameName(fmt::format(R"((.+)_\d{{6,}}\.vt[pi](\{})?)", kPartialSuffix));
  for (const fs::directory_entry &entry : fs::directory_iterator(folder / kFramesName)) {
    const std::string name = entry.path().filename();
    if (std::smatch match; std::regex_match(name, match, frameName)) {
      fs::remove(folder / seriesPath(match.str(1)));
      fs::remove(entry);
    }
  }
  fs::remove(folder / kAnimationName);
  fs::remove(folder / kLastPictureName);
}

} // namespace

fs::path seriesPath(std::string_view name) { return fmt::format("{}.pvd", name); }

fs::path framePath(std::string_view name, int64_t frame, std::string_view extension) {
  return fs::path(kFramesName) / fmt::format("{}_{:06}{}", name, frame, extension);
}

fs::path claimFolder(const fs::path &folder, bool overwrite) {
  if (overwrite) {
    create(folder / kFramesName);
    removeResults(folder);
  } else if (!tryClaim(folder)) {
    throw std::runtime_error(
        fmt::format("the folder {} is not empty; name another, or add --overwrite to replace its results",
                    folder.string()));
  }
  return folder;
}

fs::path claimNumberedFolder(const fs::path &folder) {
  for (int64_t number = 1;; ++number) {
    fs::path candidate = number == 1 ? folder.string() : fmt::format("{}-{}", folder.string(), number);
    if (!fs::is_regular_file(candidate) && tryClaim(candidate))
      return candidate;
  }
}

} // namespace mote::io
