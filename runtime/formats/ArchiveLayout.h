// What the files behind Archive.h share.
#pragma once

#include "runtime/formats/Archive.h"

#include <fstream>

namespace mote::io {

struct ArchiveHeader {
  std::array<char, 8> magic{'M', 'O', 'T', 'E', 'C', 'K', 'P', 'T'};
  uint32_t version = 0;
};

/// Before this version, all parts were in one Zstandard frame.
inline constexpr uint32_t kFirstPagedVersion = 3;

/// It follows the index, which has each part's length and then each page's size in the file.
struct ArchiveTrailer {
  uint64_t parts = 0, pages = 0, indexChecksum = 0;
  std::array<char, 8> magic = ArchiveHeader().magic;
};

uint64_t checksumOfIndex(std::span<const int64_t> index);

template <class T>
std::span<T, 1> one(T &value) {
  return std::span<T, 1>(&value, 1);
}

[[noreturn]] void refuseDamaged(const std::filesystem::path &path, std::string_view cause);

/// Reads all that follows the header of a file without pages.
std::unique_ptr<Archive> readUnpagedArchive(std::istream &stream, const std::filesystem::path &path);

} // namespace mote::io
