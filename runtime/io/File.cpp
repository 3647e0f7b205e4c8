#include "runtime/io/File.h"

#include <cerrno>
#include <fcntl.h>
#include <system_error>
#include <unistd.h>
#include <utility>

namespace mote::io {

static constexpr int64_t kWindowBytes = 4 << 20;

File::File(const std::filesystem::path &path, const std::filesystem::path &shownPath)
    : shownPath(shownPath.empty() ? path : shownPath), stream(std::fopen(path.c_str(), "wb")) {
  check(stream != nullptr);
  std::setvbuf(stream, nullptr, _IONBF, 0);
}

File::~File() {
  if (stream)
    std::fclose(stream);
}

void File::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const size_t size = std::min<size_t>(bytes.size(), kWindowBytes - written % kWindowBytes);
    check(std::fwrite(bytes.data(), 1, size, stream) == size);
    bytes = bytes.subspan(size);
    if ((written += int64_t(size)) % kWindowBytes == 0)
      releaseCache();
  }
}

/// Fresh pages of the system's cache can cost more than computing a frame's data, and would push out the
/// user's. So each window starts for the disk, and the one before it is dropped once it is there.
void File::releaseCache() const {
  const int descriptor = fileno(stream);
  const int64_t last = written - kWindowBytes, earlier = last - kWindowBytes;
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

void File::seek(int64_t offset) { check(std::fseek(stream, offset, SEEK_SET) == 0); }

void File::synchronize() { check(fsync(fileno(stream)) == 0); }

void File::close() { check(std::fclose(std::exchange(stream, nullptr)) == 0); }

void File::check(bool succeeded) const {
  if (const int cause = errno; !succeeded)
    throw std::system_error(cause, std::generic_category(), "cannot write " + shownPath.string());
}

void writeAtomically(const std::filesystem::path &path, const std::function<void(File &)> &fill) {
  const std::filesystem::path partial = path.string() + kPartialSuffix;
  try {
    File file(partial, path);
    fill(file);
    file.close();
    std::filesystem::rename(partial, path);
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove(partial, ignored);
    throw;
  }
}

} // namespace mote::io
