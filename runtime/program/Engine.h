// One life of a program on some device, from its initial state until it is destroyed or fails.
#pragma once

#include "runtime/abi/Abi.h"
#include "runtime/program/Program.h"

namespace mote::runtime {

/// Program describes these.
class Engine {
public:
  virtual ~Engine() = default;

  virtual void runKernel(abi::KernelFunction kernel, const void *arguments, void *results) = 0;
  virtual std::future<Snapshot> requestSet(int set) = 0;
  virtual std::future<Snapshot> requestGrid(int grid) = 0;
  virtual const std::byte *globals() const = 0;
  virtual int64_t particleCount(int set) const = 0;
  virtual GridUsage gridUsage(int grid) = 0;
};

} // namespace mote::runtime
