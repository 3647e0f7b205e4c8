// Zip archives, through libzip. Large ones use zip64.
#pragma once

#include "runtime/formats/File.h"

#include <vector>

struct zip;

namespace mote::io {

using ZipHandle = std::unique_ptr<zip, void (*)(zip *)>;

class ZipReader {
public:
  struct Member {
    std::string name;
    uint64_t size = 0, index = 0;
    bool isStored = false;
  };

  /// The bytes must outlive the reader. Refuses an archive whose members declare more than it can hold.
  explicit ZipReader(std::string_view bytes);

  const std::vector<Member> &members() const { return listed; }
  /// A member's bytes from `begin` up to `end`, or as many as it has. To verify its checksum takes reading
  /// all.
  std::string read(const Member &member, uint64_t begin, uint64_t end, bool verifies = false);

private:
  ZipHandle archive;
  std::vector<Member> listed;
};

/// A member to write, in parts so that large data need not be copied.
struct ZipEntry {
  std::string name, header;
  std::span<const std::byte> data;
  /// How many more bytes follow, which are not at hand yet.
  int64_t laterBytes = 0;
};

/// Gives the next piece of the entries' later bytes, which may be empty, and lasts until the next call.
using ZipFetcher = std::function<std::span<const std::byte>()>;

/// Members are stored uncompressed and with a fixed date, so equal data gives equal files.
void writeZip(File &file, std::span<const ZipEntry> entries, const ZipFetcher &fetch);

} // namespace mote::io
