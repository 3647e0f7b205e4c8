// The command line, once parsed.
#pragma once

#include "compiler/driver/Compilation.h"
#include "runtime/io/Recorder.h"

#include <array>
#include <variant>

namespace mote::tool {

enum class Command : uint8_t { Run, Check, Explain, Emit, Bench };

inline constexpr int kProgramErrorStatus = 1, kUsageErrorStatus = 2;

inline constexpr std::array<std::pair<const char *, Optimization>, 5> kOptimizationNames = {
    {{"fold", Optimization::Fold},
     {"bls", Optimization::Bls},
     {"factor", Optimization::Factor},
     {"fuse", Optimization::Fuse},
     {"vectorize", Optimization::Vectorize}}};

struct Options {
  Command command{};
  CompileOptions compile;
  /// Unless --gpu-arch is given, a program that runs is compiled for the device at hand.
  std::optional<int> gpuCapability;

  std::optional<int64_t> frames;
  int threads = 0;
  uint64_t seed = 0;

  bool noOutput = false, overwrite = false;
  std::optional<std::string> outputFolder;
  io::RecorderOptions recorder;

  Stage stage{};
  std::optional<std::string> jsonPath, comparePath;
  bool ablate = false, perfMap = false;
};

/// Gives an exit status instead if it has already answered, with help or with an error.
std::variant<Options, int> parseCommandLine(int argc, const char *const *argv);

} // namespace mote::tool
