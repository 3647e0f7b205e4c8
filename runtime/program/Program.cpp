#include "runtime/program/Program.h"

#include "runtime/cuda/CudaEngine.h"
#include "runtime/program/Checkpoint.h"
#include "runtime/program/Machine.h"
#include "runtime/program/Nans.h"
#include "runtime/program/Snapshots.h"

#include <fmt/format.h>
#include <map>
#include <numeric>

namespace mote::runtime {
namespace {

size_t countEntries(const std::vector<abi::Value> &values) {
  size_t count = 0;
  for (const abi::Value &value : values)
    count += std::reduce(value.shape.begin(), value.shape.end(), int64_t{1}, std::multiplies());
  return count;
}

} // namespace

class Program::State {
public:
  State(const std::function<void *(const std::string &)> &findSymbol, RunOptions runOptions)
      : options(std::move(runOptions)), firstSeed(options.seed), team(options.threads) {
    auto require = [&](const std::string &name) {
      void *address = findSymbol(name);
      if (!address)
        throw std::invalid_argument(fmt::format("the compiled code has no symbol `{}`", name));
      return address;
    };
    description = abi::fromJson(static_cast<const char *>(require(abi::kDescriptionSymbol)));
    for (const abi::Kernel &kernel : description.kernels)
      kernels.push_back(reinterpret_cast<abi::KernelFunction>(require(kernel.function)));
    if (options.gpu) {
      gpuLoops = abi::gpuLoopsFromJson(static_cast<const char *>(require(abi::kGpuDescriptionSymbol)));
      device.emplace(*options.gpu, require(abi::kGpuImageSymbol));
    } else {
      for (const abi::Loop &loop : description.loops)
        loops.push_back({reinterpret_cast<abi::LoopFunction>(require(loop.function)),
                         reinterpret_cast<abi::LoopFunction>(
                             loop.windows.empty() ? nullptr : require(loop.keyFunction))});
    }
    if (options.timeLoops)
      times.resize(description.loops.size());
    if (!options.print)
      options.print = [](std::string_view line) { fmt::print("{}\n", line); };
    machine = createEngine();
  }

  std::unique_ptr<Engine> createEngine() {
    if (device)
      return std::make_unique<cuda::CudaEngine>(description, gpuLoops, *device, options, times);
    return std::make_unique<Machine>(description, loops, options, team, times);
  }

  void startAfresh() {
    machine.reset();
    options.seed = firstSeed;
    machine = createEngine();
    for (const auto &[name, value] : hostsGlobals)
      machine->writeGlobals({description.globals, value, "the program"});
  }

  /// Runs something that leaves the state invalid if it throws.
  template <class Change>
  void change(Change action) {
    Engine &engine = validMachine();
    isFreeOfNan = false;
    try {
      action(engine);
    } catch (...) {
      machine.reset();
      throw;
    }
  }

  Engine &validMachine() const {
    if (!machine)
      throw RunError("the program's state is invalid after an error; call `init` or load a checkpoint", {});
    return *machine;
  }

  RunOptions options;
  /// A checkpoint brings its own.
  const uint64_t firstSeed;
  Team team;
  abi::Description description;
  std::vector<abi::KernelFunction> kernels;
  std::vector<LoopCode> loops;
  std::vector<LoopTime> times;
  std::vector<uint64_t> results;
  abi::GpuLoops gpuLoops;
  std::optional<cuda::Device> device;
  std::unique_ptr<Engine> machine; ///< Null after an error.
  /// The last value that the host has given each global.
  std::map<std::string, Snapshot> hostsGlobals;
  /// Whether `init` has run, here or before a checkpoint was taken.
  bool hasStarted = false;
  bool isFreeOfNan = false;
};

Program::Program(const std::function<void *(const std::string &)> &findSymbol, RunOptions options)
    : state(std::make_unique<State>(findSymbol, std::move(options))) {}

Program::~Program() = default;

const abi::Description &Program::description() const { return state->description; }

void Program::call(std::string_view name, std::span<const uint64_t> arguments, std::span<uint64_t> results) {
  const std::vector<abi::Kernel> &kernels = state->description.kernels;
  auto kernel = std::ranges::find(kernels, name, &abi::Kernel::name);
  if (kernel == kernels.end())
    throw std::invalid_argument(fmt::format("the program has no kernel `{}`", name));
  size_t argumentCount = countEntries(kernel->arguments), resultCount = countEntries(kernel->results);
  if (arguments.size() != argumentCount || (!results.empty() && results.size() != resultCount))
    throw std::invalid_argument(fmt::format("kernel `{}` takes {} numbers and gives {}, not {} and {}", name,
                                            argumentCount, resultCount, arguments.size(), results.size()));

  if (name == "init" && (std::exchange(state->hasStarted, true) || !state->machine))
    state->startAfresh();
  state->results.assign(resultCount, 0);
  try {
    state->change([&](Engine &engine) {
      engine.runKernel(state->kernels[kernel - kernels.begin()], arguments.data(), state->results.data());
    });
  } catch (const std::bad_alloc &) {
    throw RunError(fmt::format("out of memory in kernel `{}`", name), {});
  }
  std::copy_n(state->results.begin(), results.size(), results.begin());
}

std::future<Snapshot> Program::requestSet(int set, std::span<const std::string> fields) const {
  return state->validMachine().requestSet(set, chooseFields(description().sets.at(set).record, fields));
}

std::future<Snapshot> Program::requestGrid(int grid, std::span<const std::string> fields) const {
  return state->validMachine().requestGrid(grid, chooseFields(description().grids.at(grid).record, fields));
}

Snapshot Program::readGlobals() const {
  const abi::Record &record = description().globals;
  return snapshotOfGlobals(record, chooseFields(record, {}), state->validMachine().globals());
}

void Program::writeSet(int set, const Snapshot &values) {
  const abi::Set &info = description().sets.at(set);
  if (values.count != particleCount(set))
    throw std::invalid_argument(
        fmt::format("set `{}` has {} particles, not {}", info.name, particleCount(set), values.count));
  const Incoming incoming(info.record, values, "set `" + info.name + "`");
  state->change([&](Engine &engine) { engine.writeSet(set, incoming); });
}

int32_t Program::emit(int set, const Snapshot &values) {
  const abi::Set &info = description().sets.at(set);
  const Incoming incoming(info.record, values, "set `" + info.name + "`");
  const int64_t first = state->validMachine().nextId(set);
  if (values.count > std::numeric_limits<int32_t>::max() - first)
    throw std::invalid_argument(
        fmt::format("set `{}` has no ids left for {} more particles", info.name, values.count));
  state->change([&](Engine &engine) {
    std::vector<uint64_t> row = initialRow(info.record);
    for (int64_t element = 0; element < values.count; ++element) {
      incoming.fillRow(element, row);
      engine.emit(set, std::span(row).subspan(1));
    }
  });
  return int32_t(first);
}

void Program::replaceSet(int set, const Snapshot &values, int64_t nextId) {
  const Incoming incoming = Incoming::withIds(description().sets.at(set), values);
  state->change([&](Engine &engine) { engine.replaceSet(set, incoming, nextId); });
}

void Program::writeGrid(int grid, const Snapshot &values) {
  const Incoming incoming = Incoming::withCells(description().grids.at(grid), values);
  state->change([&](Engine &engine) { engine.writeGrid(grid, incoming); });
}

void Program::replaceGrid(int grid, const Snapshot &values) {
  const Incoming incoming = Incoming::withCells(description().grids.at(grid), values);
  state->change([&](Engine &engine) {
    engine.clearGrid(grid);
    engine.writeGrid(grid, incoming);
  });
}

void Program::writeGlobals(const Snapshot &values) {
  if (values.count != 1)
    throw std::invalid_argument(fmt::format("a global takes one value, not {}", values.count));
  const Incoming incoming(description().globals, values, "the program");
  for (const FieldData &data : values.fields)
    state->hostsGlobals[data.field.name] = {.count = 1, .fields = {data}};
  if (state->machine)
    state->change([&](Engine &engine) { engine.writeGlobals(incoming); });
}

std::optional<Nan> Program::findUnwantedNan() const {
  Engine &engine = state->validMachine();
  if (state->options.allowNan || state->isFreeOfNan)
    return std::nullopt;
  std::optional<Nan> nan = findNan(engine);
  state->isFreeOfNan = !nan;
  return nan;
}

void Program::allowNan(bool isAllowed) { state->options.allowNan = isAllowed; }

void Program::saveCheckpoint(const std::filesystem::path &path, std::string_view attachment) const {
  if (const std::optional<Nan> nan = findUnwantedNan())
    throw std::runtime_error(fmt::format(
        "{}, so the checkpoint {} is not written; `check_finite` or --check-finite finds where it "
        "arises, and `allow_nan` lets it pass",
        nan->description, path.string()));
  Checkpoint checkpoint = takeCheckpoint(state->validMachine());
  checkpoint.attachment = attachment;
  writeCheckpoint(path, checkpoint);
}

std::string Program::loadCheckpoint(const std::filesystem::path &path) {
  Checkpoint checkpoint = readCheckpoint(path);
  if (const std::string misfit = findMisfit(checkpoint, description()); !misfit.empty())
    throw std::runtime_error(
        fmt::format("the checkpoint {} does not fit the program: {}", path.string(), misfit));
  std::string attachment = std::move(checkpoint.attachment);
  const uint64_t seed = checkpoint.seed;
  std::unique_ptr<Engine> engine = state->createEngine();
  try {
    restoreCheckpoint(*engine, std::move(checkpoint));
  } catch (const std::invalid_argument &error) {
    throw std::runtime_error(fmt::format("the checkpoint {} is damaged: {}", path.string(), error.what()));
  }
  state->machine = std::move(engine);
  state->options.seed = seed;
  state->hasStarted = true;
  state->isFreeOfNan = false;
  return attachment;
}

int Program::threads() const { return state->team.size(); }
int64_t Program::particleCount(int set) const { return state->validMachine().particleCount(set); }
int64_t Program::nextId(int set) const { return state->validMachine().nextId(set); }
GridUsage Program::gridUsage(int grid) const { return state->validMachine().gridUsage(grid); }

std::span<const LoopTime> Program::loopTimes() const { return state->times; }
void Program::resetLoopTimes() { std::ranges::fill(state->times, LoopTime{}); }

} // namespace mote::runtime
