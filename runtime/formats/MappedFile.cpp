#include "runtime/formats/MappedFile.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace mote::io {

MappedFile::MappedFile(const std::filesystem::path &path) {
  std::error_code cause;
  length = std::filesystem::file_size(path, cause);
  if (cause)
    throw std::system_error(cause, "cannot read " + path.string());
  if (length == 0)
    return;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  start = file < 0 ? MAP_FAILED : mmap(nullptr, length, PROT_READ, MAP_PRIVATE, file, 0);
  cause = {errno, std::generic_category()};
  close(file);
  if (start == MAP_FAILED)
    throw std::system_error(cause, "cannot read " + path.string());
}

MappedFile::~MappedFile() {
  if (start)
    munmap(start, length);
}

} // namespace mote::io
