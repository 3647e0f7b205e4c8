// The command line, once parsed.
#pragma once

#include "compiler/aot/Library.h"
#include "runtime/io/Recorder.h"

#include <array>
#include <variant>

namespace mote::tool {

enum class Command : uint8_t { Run, Check, Explain, Emit, Bench, Build, Sample, New, Examples, Lsp };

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

struct Options {
  CommandLine commandLine;
  Command command{};
  CompileOptions compile;
  /// Unless --gpu-arch is given, a program that runs is compiled for the device at hand.
  std::optional<int> gpuCapability;

  std::optional<int64_t> frames;
  int threads = 0;
  uint64_t seed = 0;
  bool allowNan = false;

  bool noOutput = false, overwrite = false;
  std::optional<std::string> outputFolder, resumeFolder;
  /// Infinite for none.
  double checkpointSeconds = 300;
  io::RecorderOptions recorder;
  bool verify = false;

  Stage stage{};
  std::optional<std::string> jsonPath, comparePath;
  bool ablate = false, perfMap = false;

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
