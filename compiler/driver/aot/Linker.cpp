#include "compiler/driver/aot/Linker.h"

#include "compiler/driver/LibraryFolder.h"
#include "compiler/driver/VectorMath.h"
#include "compiler/driver/aot/Outputs.h"
#include "compiler/driver/aot/RuntimeFacts.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/StringSaver.h"

#include <fmt/format.h>

namespace mote::aot {
namespace {

namespace fs = std::filesystem;

/// The program's path and its first arguments, as in CC="ccache gcc".
std::vector<std::string> findCompiler() {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char *> words;
  llvm::cl::TokenizeGNUCommandLine(llvm::sys::Process::GetEnv("CC").value_or(""), saver, words);
  if (words.empty())
    words.push_back("cc");
  const llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName(words.front());
  if (!path || !llvm::sys::fs::can_execute(*path))
    throw std::runtime_error(fmt::format(
        "linking a library takes a C compiler, but there is no `{}`; install gcc or clang, or set CC",
        words.front()));
  std::vector<std::string> command(words.begin(), words.end());
  command.front() = *path;
  return command;
}

fs::path findRuntime() {
  fs::path runtime = findLibraryFolder() / kRuntimeFile;
  if (!fs::exists(runtime))
    throw std::runtime_error(fmt::format("the runtime library {} is missing", runtime.string()));
  if (runtime.string().find(':') != std::string::npos)
    throw std::runtime_error(
        fmt::format("the loader cannot find {}, whose path has a colon", runtime.string()));
  return runtime;
}

} // namespace

Linker::Linker() : compiler(findCompiler()), runtime(findRuntime()) {}

std::string Linker::link(const std::string &soname, const std::string &glue, const std::string &object,
                         const std::vector<std::string> &functions) const {
  llvm::SmallString<128> scratch;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("mote-build", scratch))
    throw std::system_error(error, "cannot make a temporary folder");
  const llvm::scope_exit removeScratch([&] { std::ignore = llvm::sys::fs::remove_directories(scratch); });
  const auto at = [&](const char *file) { return fmt::format("{}/{}", scratch.c_str(), file); };
  writeTogether(
      {{at("Runtime.h"), std::string(kRuntimeHeader)},
       {at("Types.h"), std::string(kTypesHeader)},
       {at("Glue.c"), glue},
       {at("Program.o"), object},
       {at("Exports.map"), fmt::format("{{ global: {}; local: *; }};\n", fmt::join(functions, "; "))}});

  std::vector<std::string> command = compiler;
  // glibc's -lm brings in libmvec where it is needed.
  command.insert(command.end(), {"-shared", "-fPIC", "-o", at("Library.so"), at("Glue.c"), at("Program.o"),
                                 runtime.string(), "-lm"});
  std::string searchPath = "$ORIGIN:" + runtime.parent_path().string();
  if (const std::optional<fs::path> sleef = findNeededSleef()) {
    command.insert(command.end(), {"-Wl,--as-needed", sleef->string()});
    searchPath += ":" + sleef->parent_path().string();
  }
  // Unlike -Wl, this does not split a path at its commas.
  for (const std::string &option : {"--soname=" + soname, "--version-script=" + at("Exports.map"),
                                    "--rpath=" + searchPath, std::string("--enable-new-dtags")})
    command.insert(command.end(), {"-Xlinker", option});

  const std::string log = at("Log.txt");
  std::string failure;
  if (llvm::sys::ExecuteAndWait(command.front(), llvm::to_vector_of<llvm::StringRef>(command), std::nullopt,
                                {llvm::StringRef(), log, log}, 0, 0, &failure) != 0)
    throw std::runtime_error(fmt::format("{} could not link {}:\n{}{}", command.front(), soname,
                                         llvm::StringRef(readFile(log)).trim().str(), failure));
  return readFile(at("Library.so"));
}

} // namespace mote::aot
