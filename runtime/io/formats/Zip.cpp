#include "runtime/io/formats/Zip.h"

#include "runtime/io/formats/Schema.h"
#include "runtime/io/formats/Text.h"

#include <minizip/unzip.h>
#include <minizip/zip.h>

namespace mote::io {
namespace {

/// Deflate spends at least 2 bits on 258 bytes.
constexpr uint64_t kMaxDeflateRatio = 1032;
constexpr uint64_t kPieceBytes = 1 << 30, kZip64Bytes = 0xFFFF'FFFF;
constexpr size_t kMaxNameBytes = 1024;

/// The callbacks that a stream has whether it is read or written.
template <typename Stream>
zlib_filefunc64_def callbacksOf(Stream &stream) {
  return {.zopen64_file = [](void *self, const void *, int) { return self; },
          .ztell64_file = [](void *self, void *) -> ZPOS64_T { return static_cast<Stream *>(self)->offset; },
          .zclose_file = [](void *, void *) { return 0; },
          .zerror_file = [](void *, void *) { return 0; },
          .opaque = &stream};
}

unzFile openToRead(ZipReader::Cursor &cursor) {
  zlib_filefunc64_def callbacks = callbacksOf(cursor);
  callbacks.zread_file = [](void *self, void *, void *buffer, uLong size) -> uLong {
    auto &[bytes, offset] = *static_cast<ZipReader::Cursor *>(self);
    const size_t copied = bytes.copy(static_cast<char *>(buffer), size, offset);
    offset += copied;
    return copied;
  };
  callbacks.zseek64_file = [](void *self, void *, ZPOS64_T distance, int origin) -> long {
    auto &[bytes, offset] = *static_cast<ZipReader::Cursor *>(self);
    const uint64_t start = origin == ZLIB_FILEFUNC_SEEK_END   ? bytes.size()
                           : origin == ZLIB_FILEFUNC_SEEK_CUR ? offset
                                                              : 0;
    if (distance > bytes.size() - start)
      return -1;
    offset = start + distance;
    return 0;
  };
  return unzOpen2_64("", &callbacks);
}

template <typename Action>
bool attempt(void *self, Action action) {
  auto &sink = *static_cast<ZipWriter::Sink *>(self);
  try {
    if (!sink.failure)
      action(sink);
  } catch (...) {
    sink.failure = std::current_exception();
  }
  return !sink.failure;
}

zipFile openToWrite(ZipWriter::Sink &sink) {
  zlib_filefunc64_def callbacks = callbacksOf(sink);
  callbacks.zwrite_file = [](void *self, void *, const void *buffer, uLong size) -> uLong {
    const auto write = [&](ZipWriter::Sink &out) {
      out.file.write({static_cast<const std::byte *>(buffer), size});
      out.offset += size;
    };
    return attempt(self, write) ? size : 0;
  };
  // In a new archive minizip seeks only from the start.
  callbacks.zseek64_file = [](void *self, void *, ZPOS64_T offset, int) -> long {
    return attempt(self, [&](ZipWriter::Sink &out) { out.file.seek(out.offset = offset); }) ? 0 : -1;
  };
  return zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &callbacks);
}

} // namespace

ZipReader::ZipReader(std::string_view bytes) : cursor{bytes}, archive(openToRead(cursor), unzClose) {
  unz_global_info64 directory{};
  if (!archive || unzGetGlobalInfo64(archive.get(), &directory) != UNZ_OK)
    refuse("the archive has no directory at its end, so it is cut short or damaged");
  if (directory.number_entry > kMaxColumns)
    refuse("the archive has {} members, and the limit is {}", directory.number_entry, kMaxColumns);
  // Members that overlap would let a small file expand without bound.
  uint64_t bytesLeft = bytes.size();
  for (uint64_t number = 0; number < directory.number_entry; ++number) {
    unz_file_info64 info{};
    unz64_file_pos place{};
    char name[kMaxNameBytes + 1] = {};
    if ((number == 0 ? unzGoToFirstFile : unzGoToNextFile)(archive.get()) != UNZ_OK ||
        unzGetCurrentFileInfo64(archive.get(), &info, name, kMaxNameBytes, nullptr, 0, nullptr, 0) !=
            UNZ_OK ||
        unzGetFilePos64(archive.get(), &place) != UNZ_OK)
      refuse("entry {} of the archive's directory is damaged", number + 1);
    if ((info.flag & 1) || (info.compression_method != 0 && info.compression_method != Z_DEFLATED))
      refuse("{} is encrypted, or compressed otherwise than by NumPy", excerpt(name));
    if (info.compressed_size > bytesLeft ||
        info.uncompressed_size > info.compressed_size * (info.compression_method ? kMaxDeflateRatio : 1))
      refuse("{} declares {} bytes, more than the archive can hold", excerpt(name), info.uncompressed_size);
    bytesLeft -= info.compressed_size;
    listed.push_back({name, info.uncompressed_size, place.pos_in_zip_directory, place.num_of_file});
  }
}

std::string ZipReader::read(const Member &member, uint64_t limit) {
  const unz64_file_pos place{member.directoryOffset, member.number};
  if (unzGoToFilePos64(archive.get(), &place) != UNZ_OK || unzOpenCurrentFile(archive.get()) != UNZ_OK)
    refuse("its entry in the archive is damaged");
  const uint64_t size = std::min(limit, member.size);
  checkFitsInMemory(static_cast<double>(size));
  std::string bytes(size, '\0');
  for (uint64_t done = 0; done < size;) {
    const int count = unzReadCurrentFile(archive.get(), &bytes[done], std::min(size - done, kPieceBytes));
    if (count <= 0)
      refuse("its data is damaged or cut short");
    done += count;
  }
  if (unzCloseCurrentFile(archive.get()) != UNZ_OK)
    refuse("its checksum is wrong, so the data is damaged");
  return bytes;
}

ZipWriter::ZipWriter(File &file)
    : sink{file}, archive(openToWrite(sink), [](void *open) { return zipClose(open, nullptr); }) {
  check(archive ? ZIP_OK : ZIP_INTERNALERROR);
}

void ZipWriter::add(const std::string &name, std::string_view header, std::span<const std::byte> data) {
  const zip_fileinfo info{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  check(zipOpenNewFileInZip64(archive.get(), name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr,
                              /*method=*/0,
                              /*level=*/0, /*zip64=*/header.size() + data.size() >= kZip64Bytes));
  check(zipWriteInFileInZip(archive.get(), header.data(), header.size()));
  for (uint64_t done = 0; done < data.size(); done += kPieceBytes)
    check(zipWriteInFileInZip(archive.get(), &data[done], std::min(data.size() - done, kPieceBytes)));
  check(zipCloseFileInZip(archive.get()));
}

void ZipWriter::finish() { check(zipClose(archive.release(), nullptr)); }

void ZipWriter::check(int status) const {
  if (sink.failure)
    std::rethrow_exception(sink.failure);
  if (status != ZIP_OK)
    refuse("minizip failed with status {}", status);
}

} // namespace mote::io
