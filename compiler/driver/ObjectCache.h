// Compiled code kept on disk. A cache that cannot be read or written only costs time, so nothing here fails.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace mote {

/// $MOTE_CACHE_DIR, or else `mote` in the user's cache folder.
std::optional<std::string> cacheFolder();

/// The place of one object in the cache. The file holds a checksum, then the object.
class CacheEntry {
public:
  /// `inputs` must determine the object, given the compiler and LLVM, which are part of every key.
  CacheEntry(llvm::StringRef folder, llvm::ArrayRef<std::string> inputs);

  std::optional<std::string> load() const;
  /// Replaces the entry atomically, and drops the entries unused for longest if the cache is too large.
  void store(llvm::StringRef object) const;

private:
  std::string checksum(llvm::StringRef object) const;

  std::string folder, key, path;
};

} // namespace mote
