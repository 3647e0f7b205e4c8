#include "runtime/formats/ArchiveLayout.h"

#include "runtime/base/Box.h"
#include "runtime/formats/Pages.h"

#include <fmt/format.h>
#include <zstd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace mote::io {
namespace {

using runtime::ceilDiv;

/// Of a Zstandard frame that holds anything. It keeps a small file from declaring a vast part.
constexpr int64_t kLeastFrameBytes = 10;

class PagedArchive : public Archive {
public:
  PagedArchive(std::ifstream opened, std::filesystem::path path, runtime::Team &team)
      : stream(std::move(opened)), path(std::move(path)), team(team) {
    readIndex();
  }

  size_t partCount() const override { return lengths.size(); }
  int64_t lengthOf(size_t part) const override { return lengths.at(part); }
  void take(size_t part, int64_t begin, std::span<std::byte> bytes) override;

private:
  void readIndex();
  void readAt(int64_t offset, std::span<std::byte> bytes);
  void decompress(std::span<const std::byte> frame, std::span<std::byte> page) const;

  std::ifstream stream;
  std::filesystem::path path;
  runtime::Team &team;
  /// Of each part.
  std::vector<int64_t> lengths, firstPages;
  /// Of each page, and then of the index.
  std::vector<int64_t> offsets{sizeof(ArchiveHeader)};
};

void PagedArchive::readAt(int64_t offset, std::span<std::byte> bytes) {
  if (stream.seekg(offset).read(reinterpret_cast<char *>(bytes.data()), std::ssize(bytes)))
    return;
  if (stream.eof())
    refuseDamaged(path, "it is cut short");
  throw std::system_error(errno, std::generic_category(), "cannot read " + path.string());
}

void PagedArchive::readIndex() {
  ArchiveTrailer trailer{.magic = {}};
  const int64_t end = int64_t(stream.seekg(0, std::ios::end).tellg()) - int64_t(sizeof trailer);
  if (end >= offsets.front())
    readAt(end, std::as_writable_bytes(one(trailer)));
  if (trailer.magic != ArchiveTrailer().magic)
    refuseDamaged(path, "it is cut short");

  const auto require = [&](bool holds) { holds ? void() : refuseDamaged(path, "its index is wrong"); };
  const uint64_t room = (end - offsets.front()) / sizeof(int64_t);
  require(trailer.parts <= room && trailer.pages <= room - trailer.parts);
  std::vector<int64_t> index(trailer.parts + trailer.pages);
  const int64_t start = end - int64_t(std::span(index).size_bytes());
  readAt(start, std::as_writable_bytes(std::span(index)));
  require(checksumOfIndex(index) == trailer.indexChecksum);

  for (const int64_t size : std::span(index).last(trailer.pages)) {
    require(size >= kLeastFrameBytes && size <= start - offsets.back());
    offsets.push_back(offsets.back() + size);
  }
  int64_t pages = 0;
  for (const int64_t length : std::span(index).first(trailer.parts)) {
    require(length >= 0 && length <= (int64_t(trailer.pages) - pages) * Pages::kBytes);
    lengths.push_back(length);
    firstPages.push_back(std::exchange(pages, pages + ceilDiv(length, Pages::kBytes)));
  }
  require(offsets.back() == start && std::cmp_equal(pages, trailer.pages));
}

void PagedArchive::decompress(std::span<const std::byte> frame, std::span<std::byte> page) const {
  const size_t size = ZSTD_decompress(page.data(), page.size(), frame.data(), frame.size());
  if (size != page.size())
    refuseDamaged(path, ZSTD_isError(size) ? ZSTD_getErrorName(size) : "a page is too short");
}

void PagedArchive::take(size_t part, int64_t begin, std::span<std::byte> bytes) {
  const int64_t length = std::exchange(lengths.at(part), 0), end = begin + std::ssize(bytes);
  const int64_t endPage = bytes.empty() ? 0 : ceilDiv(end, Pages::kBytes);
  const int64_t *places = &offsets[firstPages[part]];
  std::vector<std::byte> frames;
  for (int64_t first = begin / Pages::kBytes; first < endPage; first += team.size()) {
    const int64_t count = std::min<int64_t>(team.size(), endPage - first);
    frames.resize(places[first + count] - places[first]);
    readAt(places[first], frames);
    team.forEach(count, count > 1, [&](int, int64_t task) {
      const int64_t page = first + task;
      const int64_t low = page * Pages::kBytes, high = std::min(low + Pages::kBytes, length);
      const auto frame =
          std::span(frames).subspan(places[page] - places[first], places[page + 1] - places[page]);
      if (low >= begin && high <= end)
        return decompress(frame, bytes.subspan(low - begin, high - low));
      std::vector<std::byte> whole(high - low);
      decompress(frame, whole);
      const int64_t from = std::max(low, begin);
      std::copy_n(&whole[from - low], std::min(high, end) - from, &bytes[from - begin]);
    });
  }
}

uint32_t readVersion(std::istream &stream, const std::filesystem::path &path, uint32_t newest) {
  ArchiveHeader header;
  stream.read(reinterpret_cast<char *>(&header), sizeof header);
  if (!stream.eof() && !stream)
    throw std::system_error(errno, std::generic_category(), "cannot read " + path.string());
  if (!stream || header.magic != ArchiveHeader().magic)
    throw std::runtime_error(fmt::format("{} is not a Mote checkpoint", path.string()));
  if (header.version < 1 || header.version > newest)
    throw std::runtime_error(
        fmt::format("the checkpoint {} has format version {}, and this Mote reads up to version {}",
                    path.string(), header.version, newest));
  return header.version;
}

} // namespace

uint64_t checksumOfIndex(std::span<const int64_t> index) {
  return XXH3_64bits(index.data(), index.size_bytes());
}

void refuseDamaged(const std::filesystem::path &path, std::string_view cause) {
  throw std::runtime_error(fmt::format("the checkpoint {} is damaged: {}", path.string(), cause));
}

std::unique_ptr<Archive> Archive::open(const std::filesystem::path &path, uint32_t newest,
                                       runtime::Team &team) {
  std::ifstream stream(path, std::ios::binary);
  const uint32_t version = readVersion(stream, path, newest);
  std::unique_ptr<Archive> archive = version < kFirstPagedVersion
                                         ? readUnpagedArchive(stream, path)
                                         : std::make_unique<PagedArchive>(std::move(stream), path, team);
  archive->version = version;
  return archive;
}

} // namespace mote::io
