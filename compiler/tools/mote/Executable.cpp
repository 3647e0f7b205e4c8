#include "compiler/tools/mote/Executable.h"

#include "compiler/tools/mote/EarlierFiles.h"
#include "runtime/emulator/Emulator.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace mote::tool {
namespace {

std::vector<std::string> findEntryPoints(const Compilation &compilation, const std::string &path) {
  std::vector<std::string> names;
  const auto add = [&](const std::string &name) {
    const auto arguments = compilation.argumentsOf(name);
    if (arguments && !arguments->empty())
      throw std::runtime_error(
          fmt::format("{}: kernel `{}` cannot be run, because it takes the argument `{}`; "
                      "make that a `param` and set it with -D",
                      path, name, arguments->front()));
    if (arguments)
      names.push_back(name);
    return arguments.has_value();
  };
  if (add("main"))
    return names;
  add("init");
  if (!add("frame"))
    throw std::runtime_error(fmt::format(
        "{} has nothing to run: add `kernel main()`, or `kernel init()` and `kernel frame()`", path));
  return names;
}

} // namespace

Executable::Executable(const Options &options, runtime::RunOptions runOptions, Kernels kernels) {
  CompileOptions compile = options.compile;
  if (compile.gpu) {
    runOptions.gpu = compile.gpu->emulated ? &emulator::driver() : &runtime::cuda::loadDriver();
    const runtime::cuda::DeviceInfo device = runtime::cuda::findDevice(*runOptions.gpu);
    gpu = device.name;
    compile.gpu->capability = options.gpuCapability.value_or(
        *std::prev(std::ranges::upper_bound(kGpuCapabilities, device.capability)));
  }
  const Stopwatch stopwatch;
  {
    Compilation compilation(compile);
    if (kernels == Kernels::ToRun)
      entryPoints = findEntryPoints(compilation, options.compile.path);
    compiled = std::move(compilation).compile(entryPoints);
  }
  jit = std::make_unique<Jit>(compiled.object);
  jit->find(abi::kDescriptionSymbol); // The first look-up links the object.
  secondsToLink = stopwatch.seconds();
  if (options.perfMap)
    jit->writePerfMap(compiled.object);

  if (kernels == Kernels::ToRun)
    watchFiles(runOptions, options.overwrite);
  runOptions.allowNan = options.allowNan;
  runOptions.threads = options.threads;
  runOptions.seed = options.seed;
  loaded = std::make_unique<runtime::Program>([this](const std::string &name) { return jit->find(name); },
                                              std::move(runOptions));
  frameCount = options.frames.value_or(loaded->description().frames);
}

void Executable::watchFiles(runtime::RunOptions &runOptions, bool overwrite) {
  runOptions.beforeLoad = [this](const std::filesystem::path &path) { inputs.insert(identityOf(path)); };
  runOptions.beforeReplacing = [this, overwrite](const std::filesystem::path &path) {
    if (!overwrite)
      moveEarlierFileAside(path);
    outputs.insert(identityOf(path));
  };
}

bool Executable::has(std::string_view kernel) const { return std::ranges::count(entryPoints, kernel) > 0; }

void Executable::call(std::string_view kernel) {
  if (!has(kernel))
    return;
  size_t entries = 0;
  for (const abi::Value &result :
       std::ranges::find(loaded->description().kernels, kernel, &abi::Kernel::name)->results)
    entries += std::reduce(result.shape.begin(), result.shape.end(), int64_t{1}, std::multiplies());
  std::vector<uint64_t> results(entries);
  loaded->call(kernel, {}, results);
}

void Executable::refuseNan(int64_t frame) const {
  if (const std::optional<runtime::Nan> nan = isSimulation() ? loaded->findUnwantedNan() : std::nullopt)
    throw runtime::RunError(
        fmt::format("{} after {}; --check-finite finds where it arises, and --allow-nan lets it pass",
                    nan->description, frame > 0 ? fmt::format("frame {}", frame) : "`init`"),
        nan->declaration);
}

} // namespace mote::tool
