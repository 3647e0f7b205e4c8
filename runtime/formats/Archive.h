// A file of numbered parts, versioned, compressed and checksummed:
//
//   8 bytes   "MOTECKPT"
//   u32       the format's version
//   the rest  one Zstandard frame with its checksum, holding each part as a u64 length and that many bytes
//
// All numbers are little-endian.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

namespace mote::io {

/// The file appears whole or not at all, and is on the disk when this returns.
void writeArchive(const std::filesystem::path &path, uint32_t version,
                  std::span<const std::span<const std::byte>> parts);

struct Archive {
  uint32_t version;
  std::vector<std::vector<std::byte>> parts;
};

/// Throws, naming the file, unless it is whole and of a version from 1 to `newest`.
Archive readArchive(const std::filesystem::path &path, uint32_t newest);

} // namespace mote::io
