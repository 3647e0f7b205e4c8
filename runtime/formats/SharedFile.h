// One file that all ranks write, each at its own offsets.
#pragma once

#include "runtime/base/Ranks.h"
#include "runtime/formats/File.h"

namespace mote::io {

/// The file is a row of sections. All ranks add the same ones, which takes no messages.
class SharedFile {
public:
  SharedFile(runtime::Ranks &ranks, File &file) : ranks(ranks), file(file) {}

  /// Adds a section that is the same on every rank.
  void writeOnce(std::span<const std::byte> bytes);
  void writeOnce(std::string_view text) { writeOnce(std::as_bytes(std::span(text))); }
  /// Adds a section of `whole` bytes, and gives the file, ready for those that follow the first `before`.
  File &section(int64_t before, int64_t whole);
  void synchronize() { file.synchronize(); }

  runtime::Ranks &ranks;

private:
  File &file;
  int64_t length = 0;
};

/// As `writeAtomically`. The file takes its name once all ranks have written theirs, and a failure on any is
/// thrown on all.
void writeTogether(runtime::Ranks &ranks, const std::filesystem::path &path,
                   runtime::FunctionRef<void(SharedFile &)> fill,
                   const BeforeReplacing &beforeReplacing = {});

} // namespace mote::io
