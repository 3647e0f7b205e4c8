#include "compiler/frontend/support/Source.h"

#include "compiler/frontend/support/Diagnostics.h"
#include "compiler/frontend/support/Limits.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <filesystem>

namespace mote::frontend {

Source::Source(std::string name, llvm::StringRef contents) : name(std::move(name)), lineStarts{0} {
  contents.consume_front(kByteOrderMark);
  while (!contents.empty()) {
    if (contents.consume_front("\r\n") || contents.consume_front("\r") || contents.consume_front("\n")) {
      text += '\n';
      lineStarts.push_back(text.size());
    } else {
      text += contents.front();
      contents = contents.drop_front();
    }
  }
}

unsigned Location::line() const {
  const std::vector<uint32_t> &starts = source->lineStarts;
  return std::upper_bound(starts.begin(), starts.end(), begin) - starts.begin();
}

Location Location::following() const {
  const auto next = uint32_t(std::min(source->text.find_first_not_of(" \t", end), source->text.size()));
  return {source, next, next};
}

std::string identityOf(const std::string &path) {
  std::error_code error;
  const std::string real = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  return error ? path : real;
}

Source readSource(const std::string &path, Location requester) {
  llvm::sys::fs::file_status status;
  if (const std::error_code error = llvm::sys::fs::status(path, status))
    throw Problem(requester, Diag::CannotRead, path, error.message());
  // A pipe or a device might never end.
  if (!llvm::sys::fs::is_regular_file(status))
    throw Problem(requester, Diag::CannotRead, path, "it is not a regular file");
  if (status.getSize() > limits::kSourceBytes)
    throw Problem(requester, Diag::SourceTooLarge, path, limits::kSourceBytes >> 20);
  const auto buffer = llvm::MemoryBuffer::getFile(path);
  if (!buffer)
    throw Problem(requester, Diag::CannotRead, path, buffer.getError().message());
  return {path, (*buffer)->getBuffer()};
}

Source sourceFromText(const std::string &name, llvm::StringRef text) {
  if (text.size() > limits::kSourceBytes)
    throw Problem({}, Diag::SourceTooLarge, name, limits::kSourceBytes >> 20);
  return {name, text};
}

} // namespace mote::frontend
