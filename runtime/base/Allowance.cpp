#include "runtime/base/Allowance.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

namespace mote::runtime {
namespace {

namespace fs = std::filesystem;

/// The first two numbers of a file. One that is missing, or is written `max`, reads as 0.
std::array<double, 2> numbersIn(const fs::path &file) {
  std::array<double, 2> numbers{};
  std::ifstream(file) >> numbers[0] >> numbers[1];
  return numbers;
}

void tighten(std::optional<double> &limit, double value) {
  if (value > 0 && std::isfinite(value))
    limit = std::min(limit.value_or(value), value);
}

const ControlGroupLimits &ownControlGroups() {
  static const ControlGroupLimits limits = readControlGroups();
  return limits;
}

MemoryLimit findMemoryLimit(int sharers) {
  MemoryLimit least{uint64_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE), "the machine's memory"};
  auto lower = [&](double bytes, const char *setBy) {
    if (bytes < double(least.bytes))
      least = {uint64_t(bytes), setBy};
  };
  if (const std::optional<double> bytes = ownControlGroups().bytes)
    lower(*bytes, "the memory of this job or container");
  if (sharers > 1)
    least = {least.bytes / sharers, "this rank's share of the memory on its machine"};
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0)
    lower(double(space.rlim_cur), "what `ulimit -v` allows");
  if (rlimit data{}; getrlimit(RLIMIT_DATA, &data) == 0)
    lower(double(data.rlim_cur), "what `ulimit -d` allows");
  return least;
}

MemoryLimit &memoryLimit() {
  static MemoryLimit limit = findMemoryLimit(1);
  return limit;
}

} // namespace

ControlGroupLimits readControlGroups(const fs::path &membership, const fs::path &mounts) {
  ControlGroupLimits limits;
  std::ifstream lines(membership);
  // Lines are like "4:cpu,cpuacct:/slurm/job7". Version 2 names no controller.
  for (std::string number, controllers, group; std::getline(lines, number, ':') &&
                                               std::getline(lines, controllers, ':') &&
                                               std::getline(lines, group);) {
    // A container may see its own group at the mount's root, which is the last folder tried.
    for (fs::path below = fs::path(group).relative_path();; below = below.parent_path()) {
      const fs::path folder = mounts / controllers / below;
      const auto [quota, period] = numbersIn(folder / "cpu.max");
      tighten(limits.cores, quota / period);
      tighten(limits.cores,
              numbersIn(folder / "cpu.cfs_quota_us")[0] / numbersIn(folder / "cpu.cfs_period_us")[0]);
      tighten(limits.bytes, numbersIn(folder / "memory.max")[0]);
      tighten(limits.bytes, numbersIn(folder / "memory.limit_in_bytes")[0]);
      if (below.empty())
        break;
    }
  }
  return limits;
}

int allowedCores() {
  std::optional<double> cores = ownControlGroups().cores;
  // Room for 8,192 cores, the most that Linux takes.
  std::array<cpu_set_t, 8> mask{};
  if (sched_getaffinity(0, sizeof mask, mask.data()) == 0)
    tighten(cores, CPU_COUNT_S(sizeof mask, mask.data()));
  // Of a list such as "8,2", the first is for the outermost level.
  if (const char *asked = std::getenv("OMP_NUM_THREADS"))
    tighten(cores, double(std::strtol(asked, nullptr, 10)));
  return int(std::ceil(cores.value_or(1)));
}

const MemoryLimit &allowedMemory() { return memoryLimit(); }

void shareMemoryAmong(int processes) { memoryLimit() = findMemoryLimit(processes); }

} // namespace mote::runtime
