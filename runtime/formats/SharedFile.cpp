#include "runtime/formats/SharedFile.h"

#include "runtime/base/Agreement.h"

namespace mote::io {

void SharedFile::writeOnce(std::span<const std::byte> bytes) {
  if (ranks.isFirst())
    section(0, std::ssize(bytes)).write(bytes);
  else
    length += std::ssize(bytes);
}

File &SharedFile::section(int64_t before, int64_t whole) {
  file.seek(std::exchange(length, length + whole) + before);
  return file;
}

void writeTogether(runtime::Ranks &ranks, const std::filesystem::path &path,
                   runtime::FunctionRef<void(SharedFile &)> fill, const BeforeReplacing &beforeReplacing) {
  std::optional<File> file;
  ranks.onFirst([&] { file.emplace(path); });
  const std::string begun = fromFirst(ranks, file ? file->presentPath().string() : "");
  ranks.together([&] { file ? void() : void(file.emplace(path, begun)); });
  ranks.together([&] {
    SharedFile shared(ranks, *file);
    fill(shared);
    file->close();
  });
  ranks.together([&] {
    if (beforeReplacing)
      beforeReplacing(path);
    file->publish();
  });
}

} // namespace mote::io
