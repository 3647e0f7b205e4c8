// Writing files, where every failure is an exception that gives the path and the cause.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <set>
#include <span>
#include <string_view>

namespace mote::io {

/// A file that appears whole or not at all. Until it is published it has a partial name that nothing else
/// had, and is removed with this object. A device or a pipe is written directly.
class File {
public:
  explicit File(std::filesystem::path path);
  /// Joins in a file that another process has begun, and that is that one's to publish or remove.
  File(std::filesystem::path path, const std::filesystem::path &begun);
  File(const File &) = delete;
  File &operator=(const File &) = delete;
  ~File();

  /// Where it is until it is published, from the root.
  std::filesystem::path presentPath() const { return absolute(partial.empty() ? path : partial); }

  /// Writes are not buffered.
  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void seek(int64_t offset);
  /// Waits until what has been written is on the disk. `publish` then does the same for the name.
  void synchronize();
  void close();
  /// Gives it its name, in place of any file that has it. It may still be open.
  void publish();

private:
  void check(bool succeeded) const;
  void releaseCache() const;

  std::filesystem::path path, partial;
  std::FILE *stream = nullptr;
  int64_t position = 0;
  bool isDurable = false;
};

/// Told of a file that has been written in full, just before it takes its name.
using BeforeReplacing = std::function<void(const std::filesystem::path &)>;

void writeAtomically(const std::filesystem::path &path, const std::function<void(File &)> &fill,
                     const BeforeReplacing &beforeReplacing = {});

/// The name that a partial file was meant to get. Any other name is given back.
std::string_view publishedName(std::string_view name);

/// Waits until these files and their names are on the disk. Those that are gone are passed over.
void synchronizeFiles(const std::set<std::filesystem::path> &paths);

} // namespace mote::io
