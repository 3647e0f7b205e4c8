// One life of a program on some device, from its initial state until it is destroyed or fails.
#pragma once

#include "runtime/abi/Abi.h"
#include "runtime/fields/Arrangement.h"
#include "runtime/program/Incoming.h"
#include "runtime/program/Poller.h"
#include "runtime/program/Program.h"

namespace mote::runtime {

using Fields = std::vector<abi::Field>;

/// Program describes most of these.
class Engine {
public:
  Engine(const abi::Description &description, const RunOptions &options)
      : description(description), options(options), poller(options.poll) {}
  virtual ~Engine() = default;

  virtual void runKernel(abi::KernelFunction kernel, const void *arguments, void *results) = 0;
  virtual std::future<Snapshot> requestSet(int set, const Fields &fields) = 0;
  virtual std::future<Snapshot> requestGrid(int grid, const Fields &fields) = 0;
  virtual std::byte *globals() = 0;
  virtual int64_t particleCount(int set) const = 0;
  virtual int64_t nextId(int set) const = 0;
  virtual GridUsage gridUsage(int grid) = 0;
  /// Quick scans, which may also see storage that belongs to no element.
  virtual bool setMayHoldNan(int set) = 0;
  virtual bool gridMayHoldNan(int grid) = 0;

  virtual void writeSet(int set, const Incoming &values) = 0;
  /// Takes the columns from 1 on.
  virtual void emit(int set, std::span<const uint64_t> values) = 0;
  /// Later ids start at `nextId`, or after the new ones if that is later.
  virtual void replaceSet(int set, const Incoming &particles, int64_t nextId) = 0;
  virtual void writeGrid(int grid, const Incoming &values) = 0;
  virtual void clearGrid(int grid) = 0;
  void writeGlobals(const Incoming &values);

  /// Only the CPU promises the same bits, and so has one. `arrange` takes what `arrangement` gave for the
  /// same state.
  virtual Arrangement arrangement() { return {}; }
  virtual void arrange(const Arrangement &arrangement) {}

  /// Carries out a `save` or a `load`.
  void transferFile(const abi::Event &event, const abi::Row *rows);

  const abi::Description &description;
  const RunOptions &options;
  Poller poller;
};

} // namespace mote::runtime
