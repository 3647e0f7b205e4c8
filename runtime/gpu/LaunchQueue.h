// Holds launches back until something must follow them. A sequence of kernels that keeps coming is then
// replayed as a graph, with only the launches that have changed set anew.
#pragma once

#include "runtime/gpu/Driver.h"

namespace mote::runtime::gpu {

/// Its context must be current in all but `add`.
class LaunchQueue {
public:
  struct Launch {
    Kernel kernel;
    unsigned blocks, threads, sharedBytes;
    std::vector<std::byte> argument;

    bool operator==(const Launch &) const = default;
  };

  explicit LaunchQueue(const Driver &driver) : driver(driver) {}

  /// Gives whether it is time to submit.
  bool add(Launch launch);
  Result submit(Stream stream);
  /// No replay may be running.
  Result releaseGraphs();

private:
  struct Sequence {
    int submissions = 0;
    Graph graph = nullptr;
    Replay replay = nullptr;
    std::vector<Node> nodes;
    std::vector<Launch> settings;
  };

  Result replay(Sequence &sequence, std::vector<Launch> &launches, Stream stream);

  const Driver &driver;
  std::vector<Launch> held;
  std::map<std::vector<Kernel>, Sequence> sequences;
};

} // namespace mote::runtime::gpu
