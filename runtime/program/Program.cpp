#include "runtime/program/Program.h"

#include "runtime/cuda/CudaEngine.h"
#include "runtime/program/Machine.h"
#include "runtime/program/Snapshots.h"

#include <fmt/format.h>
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
      : options(std::move(runOptions)), team(options.threads) {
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
    start();
  }

  void start() {
    if (device)
      machine = std::make_unique<cuda::CudaEngine>(description, gpuLoops, *device, options, times);
    else
      machine = std::make_unique<Machine>(description, loops, options, team, times);
  }

  Engine &validMachine() const {
    if (!machine)
      throw RunError("the program's state is invalid after an error; call `init` to start again", {});
    return *machine;
  }

  RunOptions options;
  Team team;
  abi::Description description;
  std::vector<abi::KernelFunction> kernels;
  std::vector<LoopCode> loops;
  std::vector<LoopTime> times;
  std::vector<uint64_t> results;
  abi::GpuLoops gpuLoops;
  std::optional<cuda::Device> device;
  std::unique_ptr<Engine> machine; ///< Null after an error.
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

  if (!state->machine && name == "init")
    state->start();
  Engine &machine = state->validMachine();
  state->results.assign(resultCount, 0);
  try {
    machine.runKernel(state->kernels[kernel - kernels.begin()], arguments.data(), state->results.data());
  } catch (const std::bad_alloc &) {
    state->machine.reset();
    throw RunError(fmt::format("out of memory in kernel `{}`", name), {});
  } catch (...) {
    state->machine.reset();
    throw;
  }
  std::copy_n(state->results.begin(), results.size(), results.begin());
}

std::future<Snapshot> Program::requestSet(int set) const { return state->validMachine().requestSet(set); }
std::future<Snapshot> Program::requestGrid(int grid) const { return state->validMachine().requestGrid(grid); }

Snapshot Program::readGlobals() const {
  return snapshotOfGlobals(state->description.globals, state->validMachine().globals());
}

int Program::threads() const { return state->team.size(); }
int64_t Program::particleCount(int set) const { return state->validMachine().particleCount(set); }
GridUsage Program::gridUsage(int grid) const { return state->validMachine().gridUsage(grid); }

std::span<const LoopTime> Program::loopTimes() const { return state->times; }
void Program::resetLoopTimes() { std::ranges::fill(state->times, LoopTime{}); }

} // namespace mote::runtime
