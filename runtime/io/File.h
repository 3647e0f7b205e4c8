// Writing files, where every failure is an exception that gives the path and the cause.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <span>
#include <string_view>

namespace mote::io {

class File {
public:
  /// Creates or empties the file. Errors speak of `shownPath`, if there is one.
  explicit File(const std::filesystem::path &path, const std::filesystem::path &shownPath = {});
  File(const File &) = delete;
  File &operator=(const File &) = delete;
  ~File();

  /// Writes are not buffered.
  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void seek(int64_t offset);
  /// Waits until what has been written is on the disk.
  void synchronize();
  void close();

private:
  void check(bool succeeded) const;
  void releaseCache() const;

  std::filesystem::path shownPath;
  std::FILE *stream;
  int64_t written = 0;
};

/// Makes a file appear whole or not at all. Until then it has kPartialSuffix after its name.
void writeAtomically(const std::filesystem::path &path, const std::function<void(File &)> &fill);
inline constexpr const char *kPartialSuffix = ".partial";

} // namespace mote::io
