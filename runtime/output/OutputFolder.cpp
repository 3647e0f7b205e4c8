#include "runtime/output/OutputFolder.h"

#include <fmt/format.h>

#include <fcntl.h>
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

OutputFolder OutputFolder::claim(const fs::path &folder, bool mayHoldFiles) {
  if (mayHoldFiles)
    create(folder / kFramesName);
  else if (!tryClaim(folder))
    throw std::runtime_error(
        fmt::format("the folder {} is not empty; name another, or add --overwrite to replace its results{}",
                    folder.string(), fs::exists(folder / kRunName) ? ", or go on with --resume" : ""));
  return OutputFolder(folder);
}

OutputFolder OutputFolder::claimNumbered(const fs::path &folder) {
  for (int64_t number = 1;; ++number) {
    const fs::path candidate = number == 1 ? folder.string() : fmt::format("{}-{}", folder.string(), number);
    if (!fs::is_regular_file(candidate) && tryClaim(candidate))
      return OutputFolder(candidate);
  }
}

} // namespace mote::io
