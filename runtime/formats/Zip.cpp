#include "runtime/formats/Zip.h"

#include "runtime/formats/ColumnMap.h"
#include "runtime/formats/Text.h"

#include <zip.h>

namespace mote::io {
namespace {

/// Deflate spends at least 2 bits on 258 bytes.
constexpr uint64_t kMaxDeflateRatio = 1032;
/// 1 January 1980, the first date that the format has.
constexpr uint16_t kDosDate = 1 << 5 | 1;
constexpr size_t kBufferBytes = 1 << 18;

/// Takes over the source. The handle is null if it holds no archive.
ZipHandle open(zip_source_t *source, int flags) {
  if (!source)
    throw std::bad_alloc();
  ZipHandle archive(zip_open_from_source(source, flags, nullptr), zip_discard);
  if (!archive)
    zip_source_free(source);
  return archive;
}

/// An exception cannot pass through libzip, so it is kept in `failure`.
template <class Source>
zip_int64_t callback(void *self, void *data, zip_uint64_t size, zip_source_cmd_t command) {
  auto &source = *static_cast<Source *>(self);
  try {
    return source.obey(command, data, size);
  } catch (...) {
    source.failure = std::current_exception();
    return -1;
  }
}

/// A File as libzip's destination. It gathers libzip's small writes.
struct Sink {
  int64_t obey(zip_source_cmd_t command, void *data, uint64_t size) {
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
      return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_TELL_WRITE:
      return offset;
    case ZIP_SOURCE_WRITE:
      buffer.append(static_cast<const char *>(data), size);
      offset += static_cast<int64_t>(size);
      if (buffer.size() >= kBufferBytes)
        flush();
      return static_cast<int64_t>(size);
    case ZIP_SOURCE_SEEK_WRITE:
      // It goes back to a member's header, and on again, by offsets from the start.
      flush();
      file.seek(offset = static_cast<zip_source_args_seek_t *>(data)->offset);
      return 0;
    case ZIP_SOURCE_COMMIT_WRITE:
      flush();
      return 0;
    case ZIP_SOURCE_ERROR:
      return -1;
    default:
      return 0;
    }
  }

  void flush() {
    file.write(buffer);
    buffer.clear();
  }

  File &file;
  std::string buffer;
  int64_t offset = 0;
  std::exception_ptr failure;
};

/// An entry as libzip's source, which can be read once.
struct Content {
  int64_t obey(zip_source_cmd_t command, void *data, uint64_t size) {
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
      return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_STAT: {
      auto &facts = *static_cast<zip_stat_t *>(data);
      facts.size = facts.comp_size = entry.header.size() + entry.data.size() + entry.laterBytes;
      facts.comp_method = ZIP_CM_STORE;
      facts.valid |= ZIP_STAT_SIZE | ZIP_STAT_COMP_SIZE | ZIP_STAT_COMP_METHOD;
      return sizeof facts;
    }
    case ZIP_SOURCE_READ:
      return read({static_cast<std::byte *>(data), size});
    case ZIP_SOURCE_ERROR:
      return -1;
    default:
      return 0;
    }
  }

  int64_t read(std::span<std::byte> bytes) {
    if (piece.empty())
      piece = std::exchange(nextPiece, {});
    for (; piece.empty() && fetched < entry.laterBytes; fetched += std::ssize(piece))
      piece = fetch();
    const size_t size = std::min(bytes.size(), piece.size());
    std::copy_n(piece.begin(), size, bytes.begin());
    piece = piece.subspan(size);
    return int64_t(size);
  }

  const ZipEntry &entry;
  const ZipFetcher &fetch;
  std::exception_ptr &failure;
  std::span<const std::byte> piece = std::as_bytes(std::span(entry.header)), nextPiece = entry.data;
  int64_t fetched = 0;
};

bool add(zip_t *archive, Content &content) {
  zip_source_t *source = zip_source_function(archive, callback<Content>, &content);
  const int64_t index = source ? zip_file_add(archive, content.entry.name.c_str(), source, 0) : -1;
  if (index < 0)
    zip_source_free(source);
  return index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_dostime(archive, index, 0, kDosDate, 0) == 0;
}

} // namespace

ZipReader::ZipReader(std::string_view bytes)
    : archive(open(zip_source_buffer_create(bytes.data(), bytes.size(), /*freep=*/0, nullptr), ZIP_RDONLY)) {
  if (!archive)
    refuse("the archive has no sound directory at its end, so it is cut short or damaged");
  const uint64_t count = zip_get_num_entries(archive.get(), 0);
  if (count > kMaxColumns)
    refuse("the archive has {} members, and the limit is {}", count, kMaxColumns);
  // Members that overlap would let a small file expand without bound.
  uint64_t bytesLeft = bytes.size();
  for (uint64_t index = 0; index < count; ++index) {
    zip_stat_t info;
    if (zip_stat_index(archive.get(), index, ZIP_FL_ENC_RAW, &info) != 0)
      refuse("entry {} of the archive's directory is damaged", index + 1);
    const bool isStored = info.comp_method == ZIP_CM_STORE;
    if (info.encryption_method != ZIP_EM_NONE || (!isStored && info.comp_method != ZIP_CM_DEFLATE))
      refuse("{} is encrypted, or compressed otherwise than by NumPy", excerpt(info.name));
    if (info.comp_size > bytesLeft || info.size > info.comp_size * (isStored ? 1 : kMaxDeflateRatio))
      refuse("{} declares {} bytes, more than the archive can hold", excerpt(info.name), info.size);
    bytesLeft -= info.comp_size;
    listed.push_back({info.name, info.size, index, isStored});
  }
}

std::string ZipReader::read(const Member &member, uint64_t begin, uint64_t end, bool verifies) {
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t *)> file(
      zip_fopen_index(archive.get(), member.index, 0), zip_fclose);
  if (!file)
    refuse("its entry in the archive is damaged");
  end = std::min(end, member.size);
  checkFitsInMemory(static_cast<double>(end - begin));
  std::string bytes(end - begin, '\0'), passed;
  const auto take = [&](uint64_t size, char *target) {
    passed.resize(target ? 0 : std::min<uint64_t>(size, kBufferBytes));
    for (uint64_t done = 0; done < size;) {
      const int64_t count = zip_fread(file.get(), target ? target + done : passed.data(),
                                      std::min<uint64_t>(size - done, kBufferBytes));
      if (count <= 0)
        refuse("its data is damaged or cut short");
      done += count;
    }
  };
  if (verifies || !member.isStored || zip_fseek(file.get(), int64_t(begin), SEEK_SET) != 0)
    take(begin, nullptr);
  take(bytes.size(), bytes.data());
  take(verifies ? member.size - end : 0, nullptr);
  // libzip compares the checksum when it meets the end.
  if (char extra = 0; verifies && zip_fread(file.get(), &extra, 1) != 0)
    refuse("its checksum is wrong, so the data is damaged");
  return bytes;
}

void writeZip(File &file, std::span<const ZipEntry> entries, const ZipFetcher &fetch) {
  Sink sink{file};
  std::vector<Content> contents;
  for (const ZipEntry &entry : entries)
    contents.push_back({entry, fetch, sink.failure});
  ZipHandle archive =
      open(zip_source_function_create(callback<Sink>, &sink, nullptr), ZIP_CREATE | ZIP_TRUNCATE);
  if (!archive)
    throw std::bad_alloc();
  for (Content &content : contents)
    if (!add(archive.get(), content))
      refuse("{}: {}", content.entry.name, zip_strerror(archive.get()));
  // Closing writes everything, and frees the archive only if that succeeds.
  if (zip_close(archive.get()) == 0)
    std::ignore = archive.release();
  if (sink.failure)
    std::rethrow_exception(sink.failure);
  if (archive)
    refuse("{}", zip_strerror(archive.get()));
}

} // namespace mote::io
