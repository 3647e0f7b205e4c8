#include "compiler/driver/aot/Outputs.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/raw_ostream.h"

#include <fmt/format.h>

namespace mote::aot {
namespace {

namespace fs = llvm::sys::fs;

std::string escapeForMake(const std::string &path) {
  if (llvm::StringRef(path).contains('\n'))
    throw std::runtime_error(fmt::format("a Makefile cannot name `{}`, which has a line break", path));
  std::string escaped;
  for (const char c : path) {
    if (c == '$')
      escaped += '$';
    else if (llvm::StringRef(" \t#:").contains(c))
      escaped += '\\';
    escaped += c;
  }
  return escaped;
}

} // namespace

std::string readFile(const std::string &path) {
  const auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    throw std::system_error(file.getError(), "cannot read " + path);
  return (*file)->getBuffer().str();
}

void checkReplaceable(const std::string &path, llvm::function_ref<bool(llvm::StringRef)> isOwn) {
  const auto isExpendable = [&](llvm::StringRef bytes) { return bytes.empty() || isOwn(bytes); };
  if (fs::exists(path) && !(fs::is_regular_file(path) && isExpendable(readFile(path))))
    throw std::runtime_error(fmt::format(
        "{} is in the way, and `mote build` did not write it; move it, or choose another name", path));
}

void writeTogether(const std::vector<Output> &outputs) {
  // LLVM's TempFile cannot be used, since it takes any `%` in a folder's name for a place to fill in.
  const auto partial = [&](const Output &output) {
    return fmt::format("{}.{}.partial", output.path, llvm::sys::Process::getProcessId());
  };
  const llvm::scope_exit removePartials([&] {
    for (const Output &output : outputs)
      std::ignore = fs::remove(partial(output));
  });
  const auto check = [](std::error_code error, const Output &output) {
    if (error)
      throw std::system_error(error, "cannot write " + output.path);
  };
  for (const Output &output : outputs) {
    std::error_code error;
    llvm::raw_fd_ostream out(partial(output), error);
    check(error, output);
    out << output.bytes;
    out.close();
    error = out.error();
    out.clear_error();
    check(error, output);
  }
  for (const Output &output : outputs)
    check(fs::rename(partial(output), output.path), output);
}

std::string writeMakeRule(const std::vector<std::string> &targets, const std::vector<std::string> &sources) {
  const auto list = [](const std::vector<std::string> &paths) {
    return llvm::join(llvm::map_range(paths, escapeForMake), " ");
  };
  std::string rule = fmt::format("{}: {}\n", list(targets), list(sources));
  for (const std::string &source : sources)
    rule += escapeForMake(source) + ":\n";
  return rule;
}

bool isMakeRule(llvm::StringRef text) {
  return llvm::Regex("^[^\n]+\\.so [^\n]+\\.h: [^\n]*\n([^\n]+:\n)*$").match(text);
}

} // namespace mote::aot
