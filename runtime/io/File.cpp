#include "runtime/io/File.h"

#include <cerrno>
#include <system_error>
#include <unistd.h>
#include <utility>

namespace mote::io {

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
  check(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), stream) == bytes.size());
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
