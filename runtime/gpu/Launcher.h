// Runs parallel loops as kernels. It waits only for logs, and for sparse grids that may overflow.
#pragma once

#include "runtime/gpu/Bins.h"
#include "runtime/gpu/DeviceWorld.h"

namespace mote::runtime::gpu {

class Launcher {
public:
  explicit Launcher(DeviceWorld &world) : world(world), device(world.device) {}

  /// One rank's part of a loop.
  struct Share {
    /// Has the members that choose the items, as abi::gpu::Launch describes them.
    Launch items{};
    /// Follows the loop's clears.
    std::function<void()> beforeBody;
  };

  /// With a share, the outcome has the totals and any failure, and `sortIntoBins` must have come first.
  /// Otherwise the totals stay on the device.
  void run(const LoopCall &call, uint64_t seed, Outcome &outcome, const Share *share = nullptr);
  /// Does nothing for a loop without tiles.
  void sortIntoBins(const LoopCall &call, uint64_t seed);
  /// Runs a loop's key kernel or its inspector.
  void runAside(const LoopCall &call, uint64_t seed, const std::string &kernel, Launch items, void *results);

private:
  struct Run : LoopCall {
    const abi::GpuLoop &plan;
    Outcome &outcome;
    const Share *share;
    Purpose purpose;
    Launch launch;
    int64_t blocks;
  };

  void execute(Run &run);
  void chooseElements(Run &run);
  void launch(const LoopCall &call, const Launch &settings, const std::string &kernel, Device::Shape shape);
  void launchBody(Run &run);
  void launchUntilItFits(Run &run);
  void reportEvents(const Run &run, const Status &status);
  void fetchTotals(const Run &run);

  DeviceWorld &world;
  Device &device;
  std::map<int, Bins> bins; ///< By set.
  DeviceBuffer log;
  std::vector<uint64_t> loggedWords;
};

} // namespace mote::runtime::gpu
