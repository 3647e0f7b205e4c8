// Finds out, whenever the host next looks, whether a kernel has failed and why.
#pragma once

#include "runtime/abi/GpuDescription.h"
#include "runtime/cuda/Device.h"
#include "runtime/fields/Box.h"

#include <optional>

namespace mote::runtime::cuda {

/// A record of a kernel's, as Gpu.h lays it out.
struct LoggedEvent {
  /// `words` starts with the record.
  LoggedEvent(const abi::Description &description, std::span<const uint64_t> words);

  auto moment() const { return std::pair(event->phase, element); }

  const abi::Event *event;
  Index element;
  std::span<const uint64_t> values;
};

class Failures {
public:
  struct Failure {
    RunError error;
    std::pair<int, Index> moment;
  };

  Failures(const abi::Description &description, const abi::GpuLoops &loops, Device &device);

  gpu::Status *status() const { return statusBuffer.as<gpu::Status>(); }
  char *slots() const { return slotBuffer.as(); }

  /// These give the number of a launch that is about to be queued.
  uint64_t expectLoop(int loop) { return expect({false, loop}); }
  uint64_t expectSearch(int search) { return expect({true, search}); }

  /// Waits for the device.
  gpu::Status readStatus() { return device.download(status(), 1)[0]; }
  std::optional<Failure> failureOf(const gpu::Status &current);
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
  Failure failureOfLoop(int loop);

  const abi::Description &description;
  const abi::GpuLoops &loops;
  Device &device;
  Buffer statusBuffer, slotBuffer;
  std::vector<Origin> unchecked; ///< Launch k is entry k - 1.
};

} // namespace mote::runtime::cuda
