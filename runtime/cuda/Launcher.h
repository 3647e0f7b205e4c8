// Runs parallel loops as kernels. It waits only for totals, for logs, and for sparse grids that may overflow.
#pragma once

#include "runtime/cuda/Bins.h"
#include "runtime/cuda/DeviceWorld.h"

namespace mote::runtime::cuda {

class Launcher {
public:
  /// `times` has an entry per loop, or none if loops are not timed.
  Launcher(DeviceWorld &world, std::span<LoopTime> times);

  /// See abi::Services::runLoop.
  void run(int index, const void *captures, const int64_t *box, void *results);
  /// Waits for the loops so far, and adds up their times.
  void collectTimes();

private:
  struct Run {
    int index;
    const abi::Loop &loop;
    const abi::GpuLoop &plan;
    std::span<const uint64_t> captures;
    Purpose purpose;
    gpu::Launch launch;
    int64_t blocks;
  };

  struct Timing {
    Owned<Marker> start, end;
    int loop;
  };

  void execute(Run &run, const int64_t *box);
  void chooseElements(Run &run, const int64_t *box);
  void launch(Run &run, const std::string &kernel, int64_t blocks, int64_t sharedBytes);
  void launchBody(Run &run);
  void launchUntilItFits(Run &run);
  std::vector<std::span<char>> writtenState(const Run &run);
  void replayLog(const gpu::Status &status);
  void foldTotals(const Run &run, uint64_t *results);

  DeviceWorld &world;
  Device &device;
  std::span<LoopTime> times;
  std::vector<Bins> bins; ///< Per set.
  Buffer totals, log, backup;
  std::vector<Timing> timings;
  size_t timingsInUse = 0;
};

} // namespace mote::runtime::cuda
