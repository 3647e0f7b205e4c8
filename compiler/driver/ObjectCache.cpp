#include "compiler/driver/ObjectCache.h"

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

#include <elf.h>
#include <fstream>

[[gnu::visibility("hidden")]] extern const Elf64_Ehdr kOwnElfHeader asm("__ehdr_start");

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

/// The linker's hash of the program or Python module that holds this code, with LLVM's version. Empty if the
/// linker left none. It is read from memory, since an upgrade may have replaced the file.
std::string compilerIdentity() {
  // A note's type, NT_GNU_BUILD_ID, and its owner.
  constexpr auto kBuildId = llvm::StringLiteral::withInnerNUL("\3\0\0\0GNU\0");
  const auto *image = reinterpret_cast<const char *>(&kOwnElfHeader);
  unsigned major = 0, minor = 0, patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  for (const Elf64_Phdr &segment : llvm::ArrayRef(
           reinterpret_cast<const Elf64_Phdr *>(image + kOwnElfHeader.e_phoff), kOwnElfHeader.e_phnum))
    if (const llvm::StringRef notes(image + segment.p_offset, segment.p_filesz);
        segment.p_type == PT_NOTE && notes.contains(kBuildId))
      return hashOf({notes, fmt::format("{}.{}.{}", major, minor, patch)});
  return {};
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
  llvm::SmallVector<llvm::StringRef> parts{compiler};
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
