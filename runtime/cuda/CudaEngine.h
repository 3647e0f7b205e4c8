// Runs a program with its loops on a GPU and its serial code on the host.
#pragma once

#include "runtime/cuda/Launcher.h"
#include "runtime/program/Engine.h"

namespace mote::runtime::cuda {

class CudaEngine final : public Engine {
public:
  CudaEngine(const abi::Description &description, const abi::GpuLoops &loops, Device &device,
             const RunOptions &options, std::span<LoopTime> times);

  void runKernel(abi::KernelFunction kernel, const void *arguments, void *results) override;
  std::future<Snapshot> requestSet(int set) override;
  std::future<Snapshot> requestGrid(int grid) override;
  const std::byte *globals() const override { return world.globals.data(); }
  int64_t particleCount(int set) const override { return world.sets.at(set).count(); }
  GridUsage gridUsage(int grid) override;

private:
  DeviceWorld world;
  Launcher launcher;
};

} // namespace mote::runtime::cuda
