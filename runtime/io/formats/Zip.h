// Zip archives, through minizip. Members past 4 GiB use zip64.
#pragma once

#include "runtime/io/File.h"

#include <vector>

namespace mote::io {

class ZipReader {
public:
  struct Member {
    std::string name;
    uint64_t size = 0;
    uint64_t directoryOffset = 0, number = 0;
  };

  /// The bytes must outlive the reader. Refuses an archive whose members declare more than it can hold.
  explicit ZipReader(std::string_view bytes);

  const std::vector<Member> &members() const { return listed; }
  /// At most `limit` bytes from a member's start. Reading all of it verifies its checksum.
  std::string read(const Member &member, uint64_t limit);

  struct Cursor {
    std::string_view bytes;
    uint64_t offset = 0;
  };

private:
  Cursor cursor;
  std::unique_ptr<void, int (*)(void *)> archive;
  std::vector<Member> listed;
};

/// Members are stored uncompressed and with a fixed date, so equal data gives equal files.
class ZipWriter {
public:
  explicit ZipWriter(File &file);

  void add(const std::string &name, std::string_view header, std::span<const std::byte> data);
  void finish();

  struct Sink {
    File &file;
    uint64_t offset = 0;
    std::exception_ptr failure; ///< An exception cannot pass through minizip.
  };

private:
  void check(int status) const;

  Sink sink;
  std::unique_ptr<void, int (*)(void *)> archive;
};

} // namespace mote::io
