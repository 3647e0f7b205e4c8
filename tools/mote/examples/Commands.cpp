// `mote examples` and `mote new`.
#include "tools/mote/Commands.h"
#include "tools/mote/examples/Examples.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <fmt/format.h>

namespace mote::tool {
namespace {

using llvm::StringRef;

constexpr StringRef kExtension = ".mote";

/// The first sentence of the opening comment, less the citations in parentheses.
std::string summaryOf(const frontend::EmbeddedProgram &example) {
  const llvm::Regex citation(" \\([^)]* [0-9]{4}\\)");
  std::string line = StringRef(example.text).split('\n').first.ltrim("# ").str();
  while (citation.match(line))
    line = citation.sub("", line);
  return StringRef(line).split(". ").first.rtrim('.').str();
}

const frontend::EmbeddedProgram &findExample(StringRef typed) {
  constexpr unsigned kMostSlips = 2;
  StringRef name = llvm::sys::path::filename(typed);
  name.consume_back(kExtension);
  std::vector<std::string_view> near;
  for (const frontend::EmbeddedProgram &example : examples()) {
    if (name.equals_insensitive(example.name))
      return example;
    if (StringRef(example.name).contains_insensitive(name) ||
        name.edit_distance_insensitive(example.name) <= kMostSlips)
      near.push_back(example.name);
  }
  throw std::runtime_error(fmt::format("there is no example `{}`; {}", typed,
                                       near.empty()
                                           ? "`mote examples` lists them"
                                           : fmt::format("did you mean `{}`?", fmt::join(near, "` or `"))));
}

void writeNewFile(const std::string &path, StringRef text) {
  const auto require = [&](std::error_code error) {
    if (error)
      throw std::runtime_error(fmt::format("cannot write {}: {}", path, error.message()));
  };
  if (const StringRef folder = llvm::sys::path::parent_path(path); !folder.empty())
    require(llvm::sys::fs::create_directories(folder));
  std::error_code error;
  llvm::raw_fd_ostream out(path, error, llvm::sys::fs::CD_CreateNew);
  if (error == std::errc::file_exists)
    throw std::runtime_error(fmt::format("{} already exists; choose another name", path));
  require(error);

  llvm::FileRemover unlessWhole(path);
  out << text;
  out.close();
  error = out.error();
  out.clear_error();
  require(error);
  unlessWhole.releaseFile();
}

/// The path as one word of a shell's command, which no program takes for an option.
std::string asArgument(StringRef path) {
  const std::string word = (path.starts_with('-') ? "./" : "") + path.str();
  if (llvm::all_of(word, [](char each) { return llvm::isAlnum(each) || StringRef("_-./").contains(each); }))
    return word;
  return fmt::format("'{}'", llvm::join(llvm::split(word, '\''), R"('\'')"));
}

} // namespace

void listExamples() {
  size_t width = 0;
  for (const frontend::EmbeddedProgram &example : examples())
    width = std::max(width, example.name.size());
  for (const frontend::EmbeddedProgram &example : examples())
    fmt::print("{:{}}  {}\n", example.name, width, summaryOf(example));
}

void startFromExample(const Options &options) {
  const frontend::EmbeddedProgram &example = findExample(options.exampleName);
  StringRef name = options.solverName;
  name.consume_back(kExtension);
  if (llvm::is_contained({"", ".", "..", "/"}, llvm::sys::path::filename(name)))
    throw std::runtime_error(
        fmt::format("`{}` is no name for a file; try `mote new waves`", options.solverName));
  const std::string path = (name + kExtension).str();
  writeNewFile(path, example.text);
  fmt::print("Wrote {}, a copy of {}. Run it with:\n  mote run {}\n", path, example.name, asArgument(path));
}

} // namespace mote::tool
