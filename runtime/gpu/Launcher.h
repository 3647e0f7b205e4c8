// Runs parallel loops as kernels. It waits only for totals, for logs, and for sparse grids that may overflow.
#pragma once

#include "runtime/gpu/Bins.h"
#include "runtime/gpu/DeviceWorld.h"

namespace mote::runtime::gpu {

class Launcher {
public:
  explicit Launcher(DeviceWorld &world) : world(world), device(world.device), bins(world.sets.size()) {}

  void run(const LoopCall &call, uint64_t seed, Outcome &outcome);

private:
  struct Run : LoopCall {
    const abi::GpuLoop &plan;
    Outcome &outcome;
    Purpose purpose;
    Launch launch;
    int64_t blocks;
  };

  void execute(Run &run);
  void chooseElements(Run &run);
  void launch(Run &run, const std::string &kernel, int64_t blocks, int64_t sharedBytes);
  void launchBody(Run &run);
  void launchUntilItFits(Run &run);
  std::vector<std::span<char>> writtenState(const Run &run);
  void reportEvents(const Run &run, const Status &status);
  void foldTotals(const Run &run);

  DeviceWorld &world;
  Device &device;
  std::vector<Bins> bins; ///< Per set.
  DeviceBuffer totals, log, backup;
  std::vector<uint64_t> loggedWords;
};

} // namespace mote::runtime::gpu
