// One source file on its way to machine code: what tools see of the compiler.
#pragma once

#include "compiler/driver/GpuTarget.h"
#include "compiler/driver/Instrumentation.h"
#include "runtime/abi/Description.h"

#include "llvm/Support/raw_ostream.h"

#include <map>
#include <memory>
#include <optional>
#include <stdexcept>

namespace mote {

/// The program has errors. The message is all their diagnostics, each line ended.
class CompileError : public std::runtime_error {
public:
  using runtime_error::runtime_error;
};

enum class Optimization : uint8_t { Fold, Bls, Factor, Fuse, Vectorize };
enum class Stage : uint8_t { Ast, Mote, Optimized, Llvm, Asm, Ptx, Spirv };

struct CompileOptions {
  /// Mote source, or the `mote` dialect if it ends in `.mlir`.
  std::string path;
  /// Stands for the file's contents. `path` then only names it, and says where its imports are.
  std::optional<std::string> text;
  /// Stand for the contents of imported files, by their real paths.
  std::map<std::string, std::string> unsavedFiles;
  /// Each `-D name=value`, as typed.
  std::vector<std::string> definitions;
  std::optional<unsigned> realBits;
  std::vector<Optimization> disabled;
  bool strictMath = false;
  bool checkFinite = false;
  std::optional<int> lanes;
  /// The processor to compile for, by LLVM's name. Empty for this machine's.
  std::string cpu;
  /// Unset, the loops run on the CPU.
  std::optional<GpuTarget> gpu;
  /// Whether several processes will share the state. The results are the same.
  bool forRanks = false;
  Watch watch = Watch::None;
  /// Shared libraries that register passes. They bypass the cache.
  std::vector<std::string> passPlugins;
  AddedPasses addedPasses;
  bool useCache = true;
  /// These write to standard error, and bypass the cache.
  bool printIrAfterAll = false, timePasses = false;
};

struct CompiledCode {
  std::string object;
  bool fromCache = false;
  std::string cpu;
  int lanes = 0;
  GpuPlan gpuPlan;
};

/// A kernel that `gradient` or `tangent` has made of `primal`. Fields have their owners' names in front.
struct DerivedKernel {
  std::string name, primal;
  bool isGradient = false;
  std::vector<std::string> wrt, of;
};

class Compilation {
public:
  /// Runs the front end.
  explicit Compilation(const CompileOptions &options);
  ~Compilation();

  /// The names of a kernel's arguments, if there is such a kernel.
  std::optional<std::vector<std::string>> argumentsOf(const std::string &kernel) const;
  std::vector<DerivedKernel> derivedKernels() const;
  /// The program's file and its imports, among other sources such as `<command line>`.
  const std::vector<std::string> &sourceNames() const;

  /// Changes with what the program does, but not with its comments or layout. Runs store it.
  std::string fingerprint() const;

  /// Has the cache keep a plan for this program on the target's device. Gives whether there is a cache.
  bool rememberGpuPlan(const GpuPlan &plan) const;

  /// Takes the global `var`s' first values out of the code, so that it is the same for any `-D` of them.
  /// Gives their bits, which the runtime must be told.
  std::map<std::string, std::vector<uint64_t>> takeFirstValues();

  /// These consume the module. Empty `entryPoints` means every kernel.
  CompiledCode compile(std::vector<std::string> entryPoints) &&;
  abi::Description describe() &&;
  /// Throws what only the passes find: that a derivative cannot be taken.
  void check() &&;

  static void print(const CompileOptions &options, Stage stage, llvm::raw_ostream &out);

private:
  class State;
  std::unique_ptr<State> state;
};

} // namespace mote
