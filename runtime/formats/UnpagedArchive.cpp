// Versions 1 and 2: one Zstandard frame with its checksum, which holds each part as a u64 length and that
// many bytes.
#include "runtime/formats/ArchiveLayout.h"

#include <zstd.h>

namespace mote::io {
namespace {

constexpr size_t kBufferBytes = 1 << 20;

class Decompressor {
public:
  Decompressor(std::istream &stream, const std::filesystem::path &path) : stream(stream), path(path) {
    if (!context)
      throw std::bad_alloc();
  }

  /// Gives less than is asked for only at the frame's end, once its checksum has been verified.
  size_t read(std::span<std::byte> bytes) {
    ZSTD_outBuffer output{bytes.data(), bytes.size(), 0};
    while (output.pos < output.size && !hasEnded) {
      if (input.pos == input.size)
        input = {buffer.data(), size_t(stream.read(buffer.data(), std::ssize(buffer)).gcount()), 0};
      const size_t before = output.pos, result = ZSTD_decompressStream(context.get(), &output, &input);
      if (ZSTD_isError(result))
        refuseDamaged(path, ZSTD_getErrorName(result));
      hasEnded = result == 0;
      if (!hasEnded && input.size == 0 && output.pos == before)
        refuseDamaged(path, "it is cut short");
    }
    return output.pos;
  }

  void readAll(std::span<std::byte> bytes) {
    if (read(bytes) < bytes.size())
      refuseDamaged(path, "it ends within a part");
  }

private:
  std::istream &stream;
  const std::filesystem::path &path;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::vector<char> buffer = std::vector<char>(kBufferBytes);
  ZSTD_inBuffer input{};
  bool hasEnded = false;
};

struct UnpagedArchive : Archive {
  size_t partCount() const override { return parts.size(); }
  int64_t lengthOf(size_t part) const override { return std::ssize(parts.at(part)); }
  void take(size_t part, int64_t begin, std::span<std::byte> bytes) override {
    const std::vector<std::byte> whole = std::move(parts.at(part));
    std::copy_n(whole.begin() + begin, bytes.size(), bytes.begin());
  }

  std::vector<std::vector<std::byte>> parts;
};

} // namespace

std::unique_ptr<Archive> readUnpagedArchive(std::istream &stream, const std::filesystem::path &path) {
  Decompressor decompressor(stream, path);
  auto archive = std::make_unique<UnpagedArchive>();
  for (uint64_t length = 0; decompressor.read(std::as_writable_bytes(one(length))) == sizeof length;)
    // A length cannot be trusted before the checksum, so a part grows only as its bytes arrive.
    for (std::vector<std::byte> &part = archive->parts.emplace_back(); part.size() < length;) {
      const size_t done = part.size(), size = std::min(length, std::max(2 * done, kBufferBytes));
      part.reserve(size);
      part.resize(size);
      decompressor.readAll(std::span(part).subspan(done));
    }
  return archive;
}

} // namespace mote::io
