#include "runtime/formats/Archive.h"

#include "runtime/formats/File.h"

#include <fmt/format.h>
#include <zstd.h>

#include <array>
#include <cstring>
#include <fstream>

namespace mote::io {
namespace {

struct Header {
  std::array<char, 8> magic{'M', 'O', 'T', 'E', 'C', 'K', 'P', 'T'};
  uint32_t version = 0;
};

/// Floats hardly compress, so the level need only squeeze out runs of zeros, and be quick.
constexpr int kCompressionLevel = -1;
constexpr size_t kBufferBytes = 1 << 20;

template <class T>
std::span<T, 1> one(T &value) {
  return std::span<T, 1>(&value, 1);
}

class Compressor {
public:
  explicit Compressor(File &file) : file(file) {
    if (!context)
      throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kCompressionLevel);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  }

  void write(std::span<const std::byte> bytes, ZSTD_EndDirective directive = ZSTD_e_continue) {
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    for (size_t held = 1; directive == ZSTD_e_end ? held > 0 : input.pos < input.size;) {
      ZSTD_outBuffer output{buffer.data(), buffer.size(), 0};
      held = ZSTD_compressStream2(context.get(), &output, &input, directive);
      if (ZSTD_isError(held))
        throw std::runtime_error(fmt::format("cannot compress: {}", ZSTD_getErrorName(held)));
      file.write(std::span(buffer).first(output.pos));
    }
  }

private:
  File &file;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::vector<std::byte> buffer = std::vector<std::byte>(kBufferBytes);
};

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
        refuse(ZSTD_getErrorName(result));
      hasEnded = result == 0;
      if (!hasEnded && input.size == 0 && output.pos == before)
        refuse("it is cut short");
    }
    return output.pos;
  }

  void readAll(std::span<std::byte> bytes) {
    if (read(bytes) < bytes.size())
      refuse("it ends within a part");
  }

private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw std::runtime_error(fmt::format("the checkpoint {} is damaged: {}", path.string(), cause));
  }

  std::istream &stream;
  const std::filesystem::path &path;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::vector<char> buffer = std::vector<char>(kBufferBytes);
  ZSTD_inBuffer input{};
  bool hasEnded = false;
};

uint32_t readVersion(std::istream &stream, const std::filesystem::path &path, uint32_t newest) {
  Header header;
  stream.read(reinterpret_cast<char *>(&header), sizeof header);
  if (!stream.eof() && !stream)
    throw std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  if (!stream || header.magic != Header().magic)
    throw std::runtime_error(fmt::format("{} is not a Mote checkpoint", path.string()));
  if (header.version < 1 || header.version > newest)
    throw std::runtime_error(
        fmt::format("the checkpoint {} has format version {}, and this Mote reads up to version {}",
                    path.string(), header.version, newest));
  return header.version;
}

} // namespace

void writeArchive(const std::filesystem::path &path, uint32_t version,
                  std::span<const std::span<const std::byte>> parts) {
  writeAtomically(path, [&](File &file) {
    Header header{.version = version};
    file.write(std::as_bytes(one(header)));
    Compressor compressor(file);
    for (const std::span<const std::byte> part : parts) {
      uint64_t length = part.size();
      compressor.write(std::as_bytes(one(length)));
      compressor.write(part);
    }
    compressor.write({}, ZSTD_e_end);
    file.synchronize();
  });
}

Archive readArchive(const std::filesystem::path &path, uint32_t newest) {
  std::ifstream stream(path, std::ios::binary);
  const uint32_t version = readVersion(stream, path, newest);
  Decompressor decompressor(stream, path);
  std::vector<std::vector<std::byte>> parts;
  for (uint64_t length = 0; decompressor.read(std::as_writable_bytes(one(length))) == sizeof length;)
    // A length cannot be trusted before the checksum, so a part grows only as its bytes arrive.
    for (std::vector<std::byte> &part = parts.emplace_back(); part.size() < length;) {
      const size_t done = part.size(), size = std::min(length, std::max(2 * done, kBufferBytes));
      part.reserve(size);
      part.resize(size);
      decompressor.readAll(std::span(part).subspan(done));
    }
  return {version, std::move(parts)};
}

} // namespace mote::io
