// Finds out, whenever the host next looks, whether a kernel has failed and why.
#pragma once

#include "runtime/abi/GpuDescription.h"
#include "runtime/core/Backend.h"
#include "runtime/gpu/Device.h"

namespace mote::runtime::gpu {

/// `words` starts with a kernel's record, as Gpu.h lays it out.
LoggedEvent readEvent(const abi::Description &description, const uint64_t *words);

class Failures {
public:
  Failures(const abi::Description &description, const abi::GpuLoops &loops, Device &device);

  Status *status() const { return statusBuffer.as<Status>(); }
  char *slots() const { return slotBuffer.as(); }

  /// These give the number of a launch that is about to be queued.
  uint64_t expectLoop(int loop) { return expect({false, loop}); }
  uint64_t expectSearch(int search) { return expect({true, search}); }

  /// Waits for the device.
  Status readStatus() { return device.download(status(), 1)[0]; }
  /// Adds the failures of a loop that has failed.
  void report(int loop, Buffer<LoggedEvent> &events);
  /// Throws the first failure. It waits for the device unless no launch that could fail is outstanding.
  void check();
  /// Forgets all that kernels have reported.
  void reset();

private:
  struct Origin {
    bool isSearch;
    int number;
  };

  uint64_t expect(Origin origin);

  const abi::Description &description;
  const abi::GpuLoops &loops;
  Device &device;
  DeviceBuffer statusBuffer, slotBuffer;
  std::vector<uint64_t> slotWords;
  std::vector<Origin> unchecked; ///< Launch k is entry k - 1.
};

} // namespace mote::runtime::gpu
