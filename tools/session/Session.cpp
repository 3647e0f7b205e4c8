#include "tools/session/Session.h"

#include "runtime/base/Agreement.h"
#include "runtime/base/Allowance.h"
#include "runtime/base/FloatSettings.h"
#include "runtime/cpu/CpuBackend.h"
#include "runtime/gpu/GpuBackend.h"
#include "runtime/ranks/SplitBackend.h"
#include "runtime/ranks/gpu/SplitGpuBackend.h"
#include "tools/session/EarlierFiles.h"
#include "tools/session/Gpus.h"
#include "tools/session/Launch.h"

#include <fmt/format.h>

#include <algorithm>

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

/// 0 leaves it to the runtime.
int defaultThreads(const runtime::Ranks &ranks) {
  return ranks.isAlone() || std::getenv("OMP_NUM_THREADS")
             ? 0
             : std::clamp(runtime::allowedCores() / ranks.sharingCores(), 1, runtime::Team::kMaxThreads);
}

} // namespace

Session::Session(const SessionOptions &options, runtime::RunOptions runOptions, Kernels kernels) {
  runtime::Ranks &ranks = launchedRanks();
  runOptions.ranks = &ranks;
  runtime::BackendFactory startBackend;
  ranks.together([&] { startBackend = compile(options, runOptions, kernels); });
  requireSameOnAllRanks(options, ranks);
  if (kernels == Kernels::ToRun)
    watchFiles(runOptions, options.overwrite);
  runOptions.allowNan = options.allowNan;
  runOptions.threads = options.threads ? options.threads : defaultThreads(ranks);
  runOptions.seed = options.seed;
  ranks.together([&] {
    loaded = std::make_unique<runtime::Program>([this](const std::string &name) { return jit->find(name); },
                                                std::move(startBackend), std::move(runOptions));
  });
  frameCount = options.frames.value_or(loaded->description().frames);
}

runtime::BackendFactory Session::compile(const SessionOptions &options, runtime::RunOptions &runOptions,
                                         Kernels kernels) {
  // The compiler folds constants.
  const runtime::DefaultFloatSettings floats;
  CompileOptions compile = options.compile;
  runtime::BackendFactory startBackend = runtime::startOnCpu;
  compile.forRanks = !runOptions.ranks->isAlone();
  if (compile.forRanks)
    startBackend = runtime::startOnRanks;
  if (!isFirstLaunched())
    compile.printIrAfterAll = compile.timePasses = false;
  if (compile.gpu) {
    const runtime::gpu::Driver &driver = driverOf(compile.gpu->api);
    const runtime::gpu::DeviceInfo device =
        aimAtDevice(*compile.gpu, options.device, runOptions.ranks->turnOnMachine());
    startBackend =
        compile.forRanks ? runtime::gpu::startOnRanks(driver, device) : runtime::gpu::startOn(driver, device);
    gpu = device.name;
    compile.gpu->capability = options.gpuCapability.value_or(compile.gpu->capability);
  }
  const runtime::Stopwatch stopwatch;
  {
    Compilation compilation(compile);
    if (kernels == Kernels::ToRun)
      entryPoints = findEntryPoints(compilation, options.compile.path);
    if (kernels == Kernels::ToRun || !runOptions.ranks->isAlone())
      hash = compilation.fingerprint();
    derived = compilation.derivedKernels();
    runOptions.firstValues = compilation.takeFirstValues();
    compiled = std::move(compilation).compile(entryPoints);
  }
  jit = std::make_unique<Jit>(compiled.object);
  jit->find(abi::kDescriptionSymbol); // The first look-up links the object.
  secondsToLink = stopwatch.seconds();
  if (options.perfMap)
    jit->writePerfMap(compiled.object);
  return startBackend;
}

void Session::requireSameOnAllRanks(const SessionOptions &options, runtime::Ranks &ranks) const {
  using runtime::Agreement;
  const CompileOptions &given = options.compile;
  // The fingerprint covers the globals' first values.
  Agreement(ranks).add(hash).require("programs or params");
  Agreement(ranks).add(std::span(&options.seed, 1)).require("seeds");
  Agreement(ranks)
      .add(given.disabled)
      .add(std::array{given.strictMath, given.checkFinite, options.allowNan, given.gpu.has_value()})
      .require("options");
  // They must cut a set that all of them hold into the same pieces.
  Agreement(ranks).add(gpu).require("kinds of GPU");
  if (!Agreement(ranks).add(compiled.cpu).add(std::span(&compiled.lanes, 1)).holds())
    throw std::runtime_error("the ranks have different processors, and would not compute the same bits; name "
                             "one that all can run, as in --cpu x86-64-v3");
}

void Session::watchFiles(runtime::RunOptions &runOptions, bool overwrite) {
  runOptions.beforeLoad = [this](const std::filesystem::path &path) { inputs.insert(identityOf(path)); };
  runOptions.beforeReplacing = [this, overwrite](const std::filesystem::path &path) {
    if (!overwrite && isFirstLaunched())
      moveEarlierFileAside(path);
    outputs.insert(identityOf(path));
  };
}

bool Session::has(std::string_view kernel) const { return std::ranges::count(entryPoints, kernel) > 0; }

void Session::call(std::string_view kernel) {
  if (has(kernel))
    loaded->call(kernel);
}

void Session::refuseNan(int64_t frame) const {
  if (const std::optional<runtime::Nan> nan = isSimulation() ? loaded->findUnwantedNan() : std::nullopt)
    throw runtime::RunError(
        fmt::format("{} after {}; --check-finite finds where it arises, and --allow-nan lets it pass",
                    nan->description, frame > 0 ? fmt::format("frame {}", frame) : "`init`"),
        nan->declaration);
}

} // namespace mote::tool
