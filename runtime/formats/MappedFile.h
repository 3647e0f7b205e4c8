// A file's bytes, of which only those that are looked at are read. The ranks of a machine share them.
#pragma once

#include <filesystem>
#include <string_view>

namespace mote::io {

class MappedFile {
public:
  explicit MappedFile(const std::filesystem::path &path);
  MappedFile(const MappedFile &) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char *>(start), length}; }

private:
  void *start = nullptr;
  size_t length = 0;
};

} // namespace mote::io
