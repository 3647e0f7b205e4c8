// A source file, compiled and loaded for `run` or `bench`.
#pragma once

#include "compiler/driver/Jit.h"
#include "compiler/tools/mote/Options.h"
#include "runtime/program/Program.h"

#include <chrono>
#include <set>
#include <utility>

namespace mote::tool {

class Stopwatch {
public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start).count(); }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

class Executable {
public:
  /// ToRun is `main` if the program has one, and otherwise `init` and `frame`.
  enum class Kernels : uint8_t { ToRun, All };
  Executable(const Options &options, runtime::RunOptions runOptions, Kernels kernels = Kernels::ToRun);

  bool has(std::string_view kernel) const;
  bool isSimulation() const { return !has("main"); }
  /// Calls one of those kernels, if the program has it, and drops its results.
  void call(std::string_view kernel);
  /// Throws a RunError if a simulation's state holds NaN, unless that is allowed. Frame 0 is `init`.
  void refuseNan(int64_t frame) const;

  const runtime::Program &program() const { return *loaded; }
  runtime::Program &program() { return *loaded; }
  const CompiledCode &code() const { return compiled; }
  /// The device that runs the loops, or nothing for the CPU.
  const std::string &gpuName() const { return gpu; }
  /// From reading the source until the code is linked.
  double compileSeconds() const { return secondsToLink; }
  int64_t frames() const { return frameCount; }

  /// What the kernels to run have loaded, and what they have saved since the last time, by canonical paths.
  const std::set<std::filesystem::path> &loadedFiles() const { return inputs; }
  std::set<std::filesystem::path> takeSavedFiles() { return std::exchange(outputs, {}); }

private:
  void watchFiles(runtime::RunOptions &runOptions, bool overwrite);

  std::set<std::filesystem::path> inputs, outputs;
  std::vector<std::string> entryPoints;
  std::string gpu;
  CompiledCode compiled;
  std::unique_ptr<Jit> jit;
  std::unique_ptr<runtime::Program> loaded;
  double secondsToLink = 0;
  int64_t frameCount = 0;
};

} // namespace mote::tool
