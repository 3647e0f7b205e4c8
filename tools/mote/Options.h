// The command line, once parsed.
#pragma once

#include "compiler/driver/aot/Library.h"
#include "runtime/output/Recorder.h"
#include "runtime/output/View.h"
#include "tools/session/Session.h"

#include <array>
#include <variant>

namespace mote::tool {

enum class Command : uint8_t {
  Run,
  Check,
  Explain,
  Emit,
  Bench,
  Build,
  Sample,
  New,
  Examples,
  Devices,
  Lsp,
  MpiSource
};

inline constexpr int kProgramErrorStatus = 1, kUsageErrorStatus = 2;

inline constexpr std::array<std::pair<const char *, Optimization>, 5> kOptimizationNames = {
    {{"fold", Optimization::Fold},
     {"bls", Optimization::Bls},
     {"factor", Optimization::Factor},
     {"fuse", Optimization::Fuse},
     {"vectorize", Optimization::Vectorize}}};

struct SampleOptions {
  std::string mesh, output;
  double spacing = 0;
};

/// The arguments, without the name of the command itself.
using CommandLine = std::vector<std::string>;

struct Options : SessionOptions {
  CommandLine commandLine;
  Command command{};

  bool noOutput = false;
  std::optional<std::string> outputFolder, resumeFolder;
  /// Infinite for none.
  double checkpointSeconds = 300;
  io::RecorderOptions recorder;
  io::View view;
  bool show = false;
  bool verify = false;

  Stage stage{};
  std::optional<std::string> jsonPath, comparePath;
  bool ablate = false, tune = false;
  std::optional<GpuPlan> gpuPlan;

  aot::LibraryOptions library;
  SampleOptions sample;
  /// For `mote new`.
  std::string solverName, exampleName = "mpm88";
};

/// Gives an exit status instead if it has already answered, with help or with an error.
std::variant<Options, int> parseCommandLine(int argc, const char *const *argv);

/// Changes just the options that a command line gives, and adds to its definitions. Throws if it is wrong.
Options overrideOptions(Options options, const CommandLine &commandLine);

} // namespace mote::tool
