#include "runtime/base/Allowance.h"

#include <gmock/gmock.h>

#include <fstream>

namespace mote::runtime {
namespace {

namespace fs = std::filesystem;
using testing::Optional;

class ControlGroups : public testing::Test {
protected:
  void TearDown() override { fs::remove_all(root); }

  void write(const fs::path &file, const char *text) const {
    fs::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text << '\n';
  }
  ControlGroupLimits read(const char *membership) const {
    write("membership", membership);
    return readControlGroups(root / "membership", root);
  }

  fs::path root = fs::temp_directory_path() / ("mote-groups-" + std::to_string(getpid()));
};

TEST_F(ControlGroups, TheTightestAncestorCounts) {
  write("slurm/cpu.max", "800000 100000");
  write("slurm/job/cpu.max", "250000 100000");
  write("slurm/job/step/cpu.max", "max 100000");
  write("slurm/memory.max", "4000");
  write("slurm/job/step/memory.max", "max");
  write("slurm/other/memory.max", "1000");
  const ControlGroupLimits limits = read("0::/slurm/job/step");
  EXPECT_THAT(limits.cores, Optional(2.5));
  EXPECT_THAT(limits.bytes, Optional(4000));
}

TEST_F(ControlGroups, VersionOneInAContainerIsAtTheRoot) {
  write("cpu,cpuacct/cpu.cfs_quota_us", "300000");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000");
  write("memory/memory.limit_in_bytes", "8589934592");
  const ControlGroupLimits limits = read("4:memory:/docker/ab\n2:cpu,cpuacct:/docker/ab\n0::/");
  EXPECT_THAT(limits.cores, Optional(3));
  EXPECT_THAT(limits.bytes, Optional(8589934592));
}

TEST_F(ControlGroups, MayLimitNothing) {
  write("cpu/cpu.cfs_quota_us", "-1");
  write("cpu/cpu.cfs_period_us", "100000");
  const ControlGroupLimits limits = read("1:cpu:/");
  EXPECT_FALSE(limits.cores);
  EXPECT_FALSE(limits.bytes);
}

} // namespace
} // namespace mote::runtime
