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
  std::future<Snapshot> requestSet(int set, const Fields &fields) override;
  std::future<Snapshot> requestGrid(int grid, const Fields &fields) override;
  std::byte *globals() override { return world.globals.data(); }
  int64_t particleCount(int set) const override { return world.sets.at(set).count(); }
  int64_t nextId(int set) const override { return world.sets.at(set).firstUnusedId(); }
  GridUsage gridUsage(int grid) override;
  bool setMayHoldNan(int set) override;
  bool gridMayHoldNan(int grid) override;

  void writeSet(int set, const Incoming &values) override;
  void emit(int set, std::span<const uint64_t> values) override { world.sets[set].emit(values); }
  void replaceSet(int set, const Incoming &particles, int64_t nextId) override;
  void writeGrid(int grid, const Incoming &values) override;
  void clearGrid(int grid) override;

private:
  bool scanForNan(const abi::Record &record, char *data, int64_t count, int64_t groupElements);

  DeviceWorld world;
  Launcher launcher;
  Buffer scannedColumns, nanFlag;
};

} // namespace mote::runtime::cuda
