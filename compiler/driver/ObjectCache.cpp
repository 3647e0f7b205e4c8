#include "compiler/driver/ObjectCache.h"

#include "compiler/driver/VectorMath.h"

#include "llvm-c/Core.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/CachePruning.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <link.h>

namespace mote {
namespace {

constexpr size_t kHashBytes = 16, kHashDigits = 2 * kHashBytes;
constexpr uint64_t kMaxCacheBytes = uint64_t{256} << 20, kMaxCacheFiles = 4096;

std::string hashOf(llvm::ArrayRef<llvm::StringRef> parts) {
  llvm::BLAKE3 hash;
  for (const llvm::StringRef part : parts) {
    hash.update(fmt::format("{}:", part.size()));
    hash.update(part);
  }
  return llvm::toHex(hash.final<kHashBytes>(), /*LowerCase=*/true);
}

/// The notes that hold the linker's hash, if this is the program or Python module with this code in it.
llvm::StringRef findOwnBuildId(const dl_phdr_info &object) {
  // A note's type, NT_GNU_BUILD_ID, and its owner.
  constexpr auto kBuildId = llvm::StringLiteral::withInnerNUL("\3\0\0\0GNU\0");
  const auto ownAddress = reinterpret_cast<uintptr_t>(&findOwnBuildId);
  const llvm::ArrayRef segments(object.dlpi_phdr, object.dlpi_phnum);
  const auto startOf = [&](const Elf64_Phdr &segment) { return object.dlpi_addr + segment.p_vaddr; };
  if (std::ranges::none_of(segments, [&](const Elf64_Phdr &segment) {
        return segment.p_type == PT_LOAD && ownAddress - startOf(segment) < segment.p_memsz;
      }))
    return {};
  for (const Elf64_Phdr &segment : segments)
    if (const llvm::StringRef notes(std::bit_cast<const char *>(startOf(segment)), segment.p_memsz);
        segment.p_type == PT_NOTE && notes.contains(kBuildId))
      return notes;
  return {};
}

/// The linker's hash with LLVM's version. Empty if the linker left none. It is read from memory, since an
/// upgrade may have replaced the file, and where the loader says, since repairing a wheel moves segments.
std::string compilerIdentity() {
  llvm::StringRef notes;
  dl_iterate_phdr(
      [](dl_phdr_info *object, size_t, void *result) -> int {
        return !(*static_cast<llvm::StringRef *>(result) = findOwnBuildId(*object)).empty();
      },
      &notes);
  unsigned major = 0, minor = 0, patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  return notes.empty() ? "" : hashOf({notes, fmt::format("{}.{}.{}", major, minor, patch)});
}

} // namespace

std::optional<std::string> cacheFolder() {
  if (auto chosen = llvm::sys::Process::GetEnv("MOTE_CACHE_DIR"); chosen && !chosen->empty())
    return chosen;
  llvm::SmallString<128> folder;
  if (!llvm::sys::path::cache_directory(folder))
    return std::nullopt;
  llvm::sys::path::append(folder, "mote");
  return std::string(folder);
}

CacheEntry::CacheEntry(llvm::StringRef folder, llvm::ArrayRef<std::string> inputs) : folder(folder) {
  static const std::string compiler = compilerIdentity();
  if (compiler.empty())
    return;
  // Machines with different versions of glibc may share a home folder.
  llvm::SmallVector<llvm::StringRef> parts{compiler, findNeededSleef() ? "SLEEF" : "glibc"};
  parts.append(inputs.begin(), inputs.end());
  key = hashOf(parts);
  // pruneCache touches only files with this prefix.
  path = fmt::format("{}/llvmcache-{}", this->folder, key);
}

/// Covers the key too, so that a sound entry under the wrong name is rejected.
std::string CacheEntry::checksum(llvm::StringRef object) const { return hashOf({key, object}); }

std::optional<std::string> CacheEntry::load() const {
  // Volatile files are read and not mapped, so another process cannot change them after the check.
  const auto file = llvm::MemoryBuffer::getFile(path, false, false, /*IsVolatile=*/true);
  if (!file)
    return std::nullopt;
  const llvm::StringRef bytes = (*file)->getBuffer(), object = bytes.substr(kHashDigits);
  if (bytes.take_front(kHashDigits) != checksum(object))
    return std::nullopt;
  return object.str();
}

void CacheEntry::store(llvm::StringRef object) const {
  llvm::SmallString<128> temporary;
  if (path.empty() || llvm::sys::fs::create_directories(folder) ||
      llvm::sys::fs::createUniqueFile(path + ".%%%%%%%%", temporary))
    return;
  const llvm::FileRemover unlessRenamed(temporary);
  std::ofstream out(temporary.c_str(), std::ios::binary);
  out << checksum(object) << std::string_view(object);
  out.close();
  if (!out || llvm::sys::fs::rename(temporary, path))
    return;
  llvm::pruneCache(folder, {.Interval = std::chrono::seconds(0),
                            .Expiration = std::chrono::days(30),
                            .MaxSizeBytes = kMaxCacheBytes,
                            .MaxSizeFiles = kMaxCacheFiles});
}

} // namespace mote
