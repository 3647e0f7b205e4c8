#include "tools/mote/CommandLine.h"

#include "runtime/core/Program.h"
#include "tools/lsp/Server.h"
#include "tools/mote/Commands.h"
#include "tools/mote/Excerpts.h"

#include "llvm/Support/raw_os_ostream.h"

#include <fmt/format.h>

#include <csignal>
#include <iostream>

namespace mote::tool {
namespace {

void dispatch(const Options &options) {
  switch (options.command) {
  case Command::Run:
    return options.verify ? verify(options) : run(options);
  case Command::Check:
    return Compilation(options.compile).check();
  case Command::Explain:
    return explain(options);
  case Command::Emit: {
    llvm::raw_os_ostream out(std::cout);
    return Compilation::print(options.compile, options.stage, out);
  }
  case Command::Bench:
    return bench(options);
  case Command::Build:
    return aot::buildLibrary(options.compile, options.library);
  case Command::Sample:
    return sample(options);
  case Command::New:
    return startFromExample(options);
  case Command::Examples:
    return listExamples();
  case Command::Lsp:
    return lsp::serve();
  }
}

int execute(const Options &options) {
  try {
    dispatch(options);
    if (std::fflush(stdout) != 0 || std::ferror(stdout))
      throw std::runtime_error("cannot write to standard output");
    return 0;
  } catch (const CompileError &error) {
    std::cerr << error.what();
  } catch (const runtime::RunError &error) {
    std::cerr << describeError(error.what(), error.trace);
  } catch (const std::bad_alloc &) {
    std::cerr << describeError("out of memory");
  } catch (const std::exception &error) {
    std::cerr << describeError(error.what());
  }
  return kProgramErrorStatus;
}

} // namespace

int runCommandLine(int argc, const char *const *argv) {
  // A limit on file size then fails like a full disk, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  const auto parsed = parseCommandLine(argc, argv);
  if (const auto *options = std::get_if<Options>(&parsed))
    return execute(*options);
  return *std::get_if<int>(&parsed);
}

} // namespace mote::tool
