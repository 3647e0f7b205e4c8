// A source file, compiled and loaded: what the command and Python share.
#pragma once

#include "compiler/driver/Compilation.h"
#include "compiler/driver/Jit.h"
#include "runtime/base/Stopwatch.h"
#include "runtime/core/Program.h"

#include <set>
#include <utility>

namespace mote::tool {

struct SessionOptions {
  CompileOptions compile;
  /// Unset, the program is compiled for the device at hand.
  std::optional<int> gpuCapability;
  /// Its number, or a part of its name.
  std::string device;
  /// Unset, the program's `param frames`.
  std::optional<int64_t> frames;
  int threads = 0;
  uint64_t seed = 0;
  bool allowNan = false, overwrite = false, perfMap = false;
};

class Session {
public:
  /// ToRun is `main` if the program has one, and otherwise `init` and `frame`.
  enum class Kernels : uint8_t { ToRun, All };
  Session(const SessionOptions &options, runtime::RunOptions runOptions, Kernels kernels = Kernels::ToRun);

  bool has(std::string_view kernel) const;
  bool isSimulation() const { return !has("main"); }
  /// Calls one of those kernels, if the program has it, and drops its results.
  void call(std::string_view kernel);
  /// Throws a RunError if a simulation's state holds NaN, unless that is allowed. Frame 0 is `init`.
  void refuseNan(int64_t frame) const;

  const runtime::Program &program() const { return *loaded; }
  runtime::Program &program() { return *loaded; }
  const CompiledCode &code() const { return compiled; }
  const std::vector<DerivedKernel> &derivedKernels() const { return derived; }
  /// With the kernels to run, or on several ranks: see Compilation::fingerprint.
  const std::string &fingerprint() const { return hash; }
  /// The device that runs the loops, or nothing for the CPU.
  const std::string &gpuName() const { return gpu; }
  /// From reading the source until the code is linked.
  double compileSeconds() const { return secondsToLink; }
  int64_t frames() const { return frameCount; }

  /// What the kernels to run have loaded, and what they have saved since the last time, by canonical paths.
  const std::set<std::filesystem::path> &loadedFiles() const { return inputs; }
  std::set<std::filesystem::path> takeSavedFiles() { return std::exchange(outputs, {}); }

private:
  /// Compiles and links the program, and gives what is to run it.
  runtime::BackendFactory compile(const SessionOptions &options, runtime::RunOptions &runOptions,
                                  Kernels kernels);
  void requireSameOnAllRanks(const SessionOptions &options, runtime::Ranks &ranks) const;
  void watchFiles(runtime::RunOptions &runOptions, bool overwrite);

  std::set<std::filesystem::path> inputs, outputs;
  std::vector<std::string> entryPoints;
  std::string gpu, hash;
  std::vector<DerivedKernel> derived;
  CompiledCode compiled;
  std::unique_ptr<Jit> jit;
  std::unique_ptr<runtime::Program> loaded;
  double secondsToLink = 0;
  int64_t frameCount = 0;
};

} // namespace mote::tool
