// Runs a program with its loops on a GPU and its serial code on the host.
#pragma once

#include "runtime/core/Life.h"
#include "runtime/gpu/Launcher.h"

namespace mote::runtime::gpu {

class GpuBackend : public Backend {
public:
  GpuBackend(Life &life, Device &device);

  StoredSet &set(int number) override { return world.sets.at(number); }
  StoredGrid &grid(int number) override { return world.grids.at(number); }
  void remakeGrid(int number) override { world.grids.at(number).remake(); }

  void runKernel(abi::KernelFunction kernel, const void *arguments, void *results) override;
  void prepareSearch(int search, const double *) override { world.searches.prepare(search); }
  void run(const LoopCall &call, Outcome &outcome) override {
    launcher.run(call, life.setting.options.seed, outcome);
  }
  void wait() override { world.totals.fetch(); }
  void time(FunctionRef<void()> work, double &seconds) override;

  KeptSize sizeToKeep(const abi::Part &part) override;
  Note keep(const abi::Part &part, std::byte *bytes) override;
  void bringBack(const abi::Part &part, const Note &note, const std::byte *bytes, Return what) override;

protected:
  Life &life;
  abi::Services services;
  DeviceWorld world;
  Launcher launcher;

private:
  struct Timing {
    Owned<Marker> start, end;
    double *seconds;
  };

  void collectTimes();

  std::vector<Timing> timings;
  size_t timingsInUse = 0;
};

/// For one program, whose lives share the device and its loaded kernels.
template <class Kind = GpuBackend>
BackendFactory startOn(const Driver &driver, DeviceInfo info) {
  return [&driver, info = std::move(info), device = std::shared_ptr<Device>()](Life &life) mutable {
    if (!device)
      device =
          std::make_shared<Device>(driver, info, life.setting.require<const void *>(abi::kGpuImageSymbol));
    return std::make_unique<Kind>(life, *device);
  };
}

} // namespace mote::runtime::gpu
