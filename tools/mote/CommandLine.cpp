#include "tools/mote/CommandLine.h"

#include "runtime/base/Agreement.h"
#include "runtime/core/Program.h"
#include "tools/lsp/Server.h"
#include "tools/mote/Commands.h"
#include "tools/mote/Excerpts.h"
#include "tools/mote/StopSignals.h"
#include "tools/session/Gpus.h"
#include "tools/session/Launch.h"

#include "llvm/Support/raw_os_ostream.h"

#include <fmt/format.h>

#include <csignal>
#include <iostream>
#include <unistd.h>

namespace mote::tool {
namespace {

bool runs(const Options &options) {
  return options.command == Command::Run || options.command == Command::Bench;
}

void dispatch(const Options &options) {
  switch (options.command) {
  case Command::Run:
    return options.verify ? verify(options) : run(options);
  case Command::Check:
    return Compilation(options.compile).check();
  case Command::Explain:
    return explain(options);
  case Command::Emit: {
    if (options.stage == Stage::Spirv && isatty(STDOUT_FILENO))
      throw std::runtime_error("SPIR-V is binary; send it to a file, or through `spirv-dis`");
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
  case Command::Devices:
    return listDevices();
  case Command::Lsp:
    return lsp::serve();
  case Command::MpiSource:
    return fmt::print("{}", kMpiSource);
  }
}

void carryOut(Options options) {
  // What only compiles needs no device, unless it is told of one.
  if (std::optional<GpuTarget> &gpu = options.compile.gpu; gpu && !options.device.empty() && !runs(options)) {
    aimAtDevice(*gpu, options.device, /*turn=*/0);
    gpu->capability = options.gpuCapability.value_or(gpu->capability);
  }
  dispatch(options);
  if (std::fflush(stdout) != 0 || std::ferror(stdout))
    throw std::runtime_error("cannot write to standard output");
}

void carryOutTogether(const Options &options, runtime::Ranks &ranks) {
  runtime::Agreement agreement(ranks);
  for (std::string_view last; const std::string &word : options.commandLine)
    if (std::exchange(last, word) != "--threads" && !word.starts_with("--threads"))
      agreement.add(word);
  agreement.require("command lines");
  if (!ranks.isAlone() && (options.verify || options.show))
    throw std::runtime_error(
        fmt::format("{} takes one process, and not several ranks", options.verify ? "--verify" : "--show"));
  carryOut(options);
}

/// All that the other ranks would print, the first does.
void silence() {
  std::ignore = std::freopen("/dev/null", "w", stdout);
  std::cerr.setstate(std::ios::badbit);
}

int execute(const Options &options) {
  try {
    if (runs(options)) {
      runtime::Ranks &ranks = launchedRanks();
      ranks.together([&] { carryOutTogether(options, ranks); });
      raiseDeferredSignal();
    } else if (isFirstLaunched()) {
      carryOut(options);
    }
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
  if (!isFirstLaunched())
    silence();
  const auto parsed = parseCommandLine(argc, argv);
  if (const auto *options = std::get_if<Options>(&parsed))
    return execute(*options);
  // Another rank's failure would have the launcher end the first before that has said why.
  return isFirstLaunched() ? *std::get_if<int>(&parsed) : 0;
}

} // namespace mote::tool
