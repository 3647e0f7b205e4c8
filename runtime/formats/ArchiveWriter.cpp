#include "runtime/formats/ArchiveLayout.h"

#include "runtime/formats/Pages.h"
#include "runtime/formats/SharedFile.h"

#include <fmt/format.h>
#include <numeric>
#include <zstd.h>

namespace mote::io {
namespace {

/// Floats hardly compress, so the level need only squeeze out runs of zeros, and be quick.
constexpr int kCompressionLevel = -1;

class Compressor {
public:
  Compressor() {
    if (!context)
      throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kCompressionLevel);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  }

  void compress(std::span<const std::byte> page, std::vector<std::byte> &frame) {
    frame.resize(ZSTD_compressBound(page.size()));
    const size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(), page.data(), page.size());
    if (ZSTD_isError(size))
      throw std::runtime_error(fmt::format("cannot compress: {}", ZSTD_getErrorName(size)));
    frame.resize(size);
  }

private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

class Writer {
public:
  Writer(SharedFile &file, runtime::Team &team) : file(file), team(team), compressors(team.size()) {}

  void addPart(std::span<const std::byte> slice) {
    const Pages pages(file.ranks, slice);
    lengths.push_back(pages.wholeBytes());
    if (!file.ranks.isAlone())
      return addPages(pages, 0, pages.count());
    // With no other rank waiting to learn its offset, a few pages at a time are enough.
    for (int64_t first = 0; first < pages.count(); first += team.size())
      addPages(pages, first, std::min<int64_t>(team.size(), pages.count() - first));
  }

  void addIndex() {
    std::vector<int64_t> index = lengths;
    index.insert(index.end(), pageSizes.begin(), pageSizes.end());
    const ArchiveTrailer trailer{lengths.size(), pageSizes.size(), checksumOfIndex(index)};
    file.writeOnce(std::as_bytes(std::span(index)));
    file.writeOnce(std::as_bytes(one(trailer)));
  }

private:
  void addPages(const Pages &pages, int64_t first, int64_t count) {
    frames.resize(count);
    team.forEach(count, count > 1, [&](int thread, int64_t task) {
      compressors[thread].compress(pages[first + task], frames[task]);
    });
    std::vector<int64_t> sizes(count);
    std::ranges::transform(frames, sizes.begin(), std::ranges::ssize);
    sizes = file.ranks.join(std::move(sizes));
    pageSizes.insert(pageSizes.end(), sizes.begin(), sizes.end());
    file.ranks.together([&] {
      File &own = file.section(std::reduce(sizes.begin(), sizes.begin() + pages.before()),
                               std::reduce(sizes.begin(), sizes.end()));
      for (const std::vector<std::byte> &frame : frames)
        own.write(frame);
    });
  }

  SharedFile &file;
  runtime::Team &team;
  std::vector<Compressor> compressors;
  std::vector<std::vector<std::byte>> frames;
  std::vector<int64_t> lengths, pageSizes;
};

} // namespace

void writeArchive(const std::filesystem::path &path, uint32_t version,
                  std::span<const std::span<const std::byte>> parts, runtime::Ranks &ranks,
                  runtime::Team &team) {
  writeTogether(ranks, path, [&](SharedFile &file) {
    const ArchiveHeader header{.version = version};
    ranks.together([&] { file.writeOnce(std::as_bytes(one(header))); });
    Writer writer(file, team);
    for (const std::span<const std::byte> part : parts)
      writer.addPart(part);
    writer.addIndex();
    file.synchronize();
  });
}

} // namespace mote::io
