#include "runtime/formats/File.h"

#include <cerrno>
#include <fcntl.h>
#include <system_error>
#include <unistd.h>
#include <utility>

namespace mote::io {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kWindowBytes = 4 << 20;
/// A number follows it if that name is taken.
constexpr std::string_view kPartialSuffix = ".partial";

fs::path folderOf(const fs::path &path) { return fs::absolute(path).parent_path(); }

/// Some file systems cannot synchronize a folder, and nor can a pipe.
bool flush(int descriptor) { return fsync(descriptor) == 0 || errno == EINVAL; }

/// Only hints, so that many files can share one wait for the disk.
bool startFlush(int descriptor) {
  sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
  return true;
}

void applyToFile(const fs::path &path, bool (&action)(int descriptor)) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0 && (errno == ENOENT || errno == EACCES))
    return;
  const int cause = descriptor >= 0 && action(descriptor) ? 0 : errno;
  if (descriptor >= 0)
    close(descriptor);
  if (cause != 0)
    throw std::system_error(cause, std::generic_category(), "cannot write " + path.string());
}

} // namespace

File::File(fs::path target) : path(std::move(target)) {
  std::error_code ignored;
  const fs::file_status earlier = fs::status(path, ignored);
  if (fs::is_other(earlier)) {
    stream = std::fopen(path.c_str(), "wbe");
  } else {
    int attempts = 0;
    do {
      partial = path;
      partial += kPartialSuffix;
      partial += ++attempts > 1 ? std::to_string(attempts) : "";
      stream = std::fopen(partial.c_str(), "wbxe");
    } while (!stream && errno == EEXIST);
  }
  check(stream != nullptr);
  std::setvbuf(stream, nullptr, _IONBF, 0);
  // A private file stays private.
  if (fs::is_regular_file(earlier))
    fs::permissions(partial, earlier.permissions() & fs::perms::all, ignored);
}

File::File(fs::path target, const fs::path &begun) : path(std::move(target)) {
  const int descriptor = open(begun.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0 && errno == ENOENT)
    throw std::runtime_error("cannot write " + path.string() +
                             ": it must be on a file system that all ranks share");
  check(descriptor >= 0 && (stream = fdopen(descriptor, "wb")));
  std::setvbuf(stream, nullptr, _IONBF, 0);
}

File::~File() {
  if (stream)
    std::fclose(stream);
  if (!partial.empty())
    unlink(partial.c_str());
}

void File::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const size_t size = std::min<size_t>(bytes.size(), kWindowBytes - position % kWindowBytes);
    check(std::fwrite(bytes.data(), 1, size, stream) == size);
    bytes = bytes.subspan(size);
    if ((position += int64_t(size)) % kWindowBytes == 0)
      releaseCache();
  }
}

/// Fresh pages of the system's cache can cost more than computing a frame's data, and would push out the
/// user's. So each window starts for the disk, and the one before it is dropped once it is there.
void File::releaseCache() const {
  const int descriptor = fileno(stream);
  const int64_t last = position - kWindowBytes, earlier = last - kWindowBytes;
  sync_file_range(descriptor, last, kWindowBytes, SYNC_FILE_RANGE_WRITE);
  if (earlier < 0)
    return;
  // Waiting takes a write's error, which a later fsync would then not report.
  constexpr unsigned kWriteAndWait =
      SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
  check(sync_file_range(descriptor, earlier, kWindowBytes, kWriteAndWait) == 0 ||
        (errno != EIO && errno != ENOSPC));
  posix_fadvise(descriptor, earlier, kWindowBytes, POSIX_FADV_DONTNEED);
}

void File::seek(int64_t offset) {
  // A pipe cannot seek even to where it is.
  if (std::exchange(position, offset) != offset)
    check(std::fseek(stream, offset, SEEK_SET) == 0);
}

void File::synchronize() {
  check(flush(fileno(stream)));
  isDurable = true;
}

void File::close() { check(std::fclose(std::exchange(stream, nullptr)) == 0); }

void File::publish() {
  if (partial.empty())
    return;
  check(std::rename(partial.c_str(), path.c_str()) == 0);
  partial.clear();
  if (isDurable)
    applyToFile(folderOf(path), flush);
}

void File::check(bool succeeded) const {
  if (const int cause = errno; !succeeded)
    throw std::system_error(cause, std::generic_category(), "cannot write " + path.string());
}

void writeAtomically(const fs::path &path, const std::function<void(File &)> &fill,
                     const BeforeReplacing &beforeReplacing) {
  File file(path);
  fill(file);
  file.close();
  if (beforeReplacing)
    beforeReplacing(path);
  file.publish();
}

std::string_view publishedName(std::string_view name) {
  const std::string_view unnumbered = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return unnumbered.ends_with(kPartialSuffix) ? name.substr(0, unnumbered.size() - kPartialSuffix.size())
                                              : name;
}

void synchronizeFiles(const std::set<fs::path> &paths) {
  std::set<fs::path> folders;
  for (const fs::path &path : paths) {
    applyToFile(path, startFlush);
    folders.insert(folderOf(path));
  }
  for (const fs::path &path : paths)
    applyToFile(path, flush);
  for (const fs::path &folder : folders)
    applyToFile(folder, flush);
}

} // namespace mote::io
