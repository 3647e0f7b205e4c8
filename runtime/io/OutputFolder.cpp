#include "runtime/io/OutputFolder.h"

#include "runtime/io/File.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <regex>
#include <sys/file.h>
#include <unistd.h>
#include <utility>

namespace mote::io {
namespace {

namespace fs = std::filesystem;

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

/// Calls `visit(path, name, number)` for each frame, whole or not.
template <class Visit>
void forEachFrame(const fs::path &folder, Visit visit) {
  const std::regex frameName(
      fmt::format(R"((.+)_(\d{{6,18}})\.(vt[pi]|ply|npz|csv)(\{}.*)?)", kPartialSuffix));
  for (const fs::directory_entry &entry : fs::directory_iterator(folder / kFramesName)) {
    const std::string name = entry.path().filename();
    if (std::smatch match; std::regex_match(name, match, frameName))
      visit(entry.path(), match.str(1), std::stoll(match.str(2)));
  }
}

void removeResults(const fs::path &folder) {
  // What a run is resumed from goes first, so that a kill cannot leave it with frames missing.
  if (fs::remove(folder / kRunName))
    for (const char *name : {kCheckpointName, kTimesName})
      fs::remove(folder / name);
  forEachFrame(folder, [&](const fs::path &path, const std::string &name, int64_t) {
    fs::remove(folder / seriesPath(name));
    fs::remove(path);
  });
  fs::remove(folder / kAnimationName);
  fs::remove(folder / kLastPictureName);
}

} // namespace

fs::path seriesPath(std::string_view name) { return fmt::format("{}.pvd", name); }

fs::path framePath(std::string_view name, int64_t frame, std::string_view extension) {
  return fs::path(kFramesName) / fmt::format("{}_{:06}{}", name, frame, extension);
}

OutputFolder::OutputFolder(fs::path path)
    : folder(std::move(path)), lock(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (lock < 0)
    throw std::system_error(errno, std::generic_category(), "cannot open the folder " + folder.string());
  // Some network file systems have no locks, which is no reason to refuse a run.
  if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock);
    throw std::runtime_error(fmt::format("another run is writing to the folder {}", folder.string()));
  }
}

OutputFolder::OutputFolder(OutputFolder &&other) noexcept
    : folder(std::move(other.folder)), lock(std::exchange(other.lock, -1)) {}

OutputFolder::~OutputFolder() {
  if (lock >= 0)
    close(lock);
}

OutputFolder OutputFolder::claim(const fs::path &folder, bool overwrite) {
  if (overwrite)
    create(folder / kFramesName);
  else if (!tryClaim(folder))
    throw std::runtime_error(
        fmt::format("the folder {} is not empty; name another, or add --overwrite to replace its results{}",
                    folder.string(), fs::exists(folder / kRunName) ? ", or go on with --resume" : ""));
  OutputFolder claimed(folder);
  if (overwrite)
    removeResults(folder);
  return claimed;
}

OutputFolder OutputFolder::claimNumbered(const fs::path &folder) {
  for (int64_t number = 1;; ++number) {
    const fs::path candidate = number == 1 ? folder.string() : fmt::format("{}-{}", folder.string(), number);
    if (!fs::is_regular_file(candidate) && tryClaim(candidate))
      return OutputFolder(candidate);
  }
}

void OutputFolder::removeFramesFrom(int64_t first) const {
  create(folder / kFramesName);
  forEachFrame(folder, [&](const fs::path &path, const std::string &, int64_t number) {
    if (number >= first)
      fs::remove(path);
  });
}

} // namespace mote::io
