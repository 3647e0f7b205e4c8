// How many cores and how much memory this process may use, which on a cluster is less than the machine has.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace mote::runtime {

/// The least of `$OMP_NUM_THREADS`, the cores in the calling thread's affinity mask, and the CPU quota.
int allowedCores();

struct MemoryLimit {
  uint64_t bytes;
  const char *setBy; ///< To finish "the limit is ...", as in "the machine's memory".
};

/// The least of the machine's memory, the control groups' limits, and `ulimit -v` and `-d`.
const MemoryLimit &allowedMemory();
/// Leaves this process an equal part of the first two.
void shareMemoryAmong(int processes);

/// The tightest limits of a process's control groups, of either version, and of the groups above them.
struct ControlGroupLimits {
  std::optional<double> cores, bytes;
};
ControlGroupLimits readControlGroups(const std::filesystem::path &membership = "/proc/self/cgroup",
                                     const std::filesystem::path &mounts = "/sys/fs/cgroup");

} // namespace mote::runtime
