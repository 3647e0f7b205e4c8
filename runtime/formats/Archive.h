// A file of numbered parts, versioned, compressed and checksummed. docs/checkpoints.md gives its bytes.
#pragma once

#include "runtime/base/Ranks.h"
#include "runtime/base/Team.h"

#include <filesystem>

namespace mote::io {

/// Each rank brings a slice of each part. The file is the same for any slices, appears whole or not at all,
/// and is on the disk when this returns.
void writeArchive(const std::filesystem::path &path, uint32_t version,
                  std::span<const std::span<const std::byte>> parts, runtime::Ranks &ranks,
                  runtime::Team &team);

/// Damage is an std::runtime_error that names the file, and a part that does not exist an std::out_of_range.
class Archive {
public:
  /// Throws unless the file is of a version from 1 to `newest`.
  static std::unique_ptr<Archive> open(const std::filesystem::path &path, uint32_t newest,
                                       runtime::Team &team);
  virtual ~Archive() = default;

  virtual size_t partCount() const = 0;
  virtual int64_t lengthOf(size_t part) const = 0;
  /// Fills `bytes` from a place in a part, which is empty from then on.
  virtual void take(size_t part, int64_t begin, std::span<std::byte> bytes) = 0;

  uint32_t version = 0;
};

} // namespace mote::io
