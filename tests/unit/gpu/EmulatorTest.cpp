// Kernels and host code with deliberate mistakes, each of which the emulator must report.
#include "runtime/gpu/emulator/Emulator.h"

#include "runtime/abi/Emulation.h"
#include "runtime/gpu/Device.h"

#include <gmock/gmock.h>

namespace mote::emulator {
namespace {

using abi::emulation::Access;
using abi::emulation::Intrinsic;
using runtime::gpu::DeviceBuffer;
using testing::HasSubstr;

std::function<void()> body;
std::array<std::byte, abi::gpu::kMaxSharedBytes> sharedBytes alignas(8);
const abi::emulation::Kernel kKernel{"test", [](const void *) { body(); }, sizeof(uint64_t),
                                     abi::gpu::kBlockThreads};
abi::emulation::Image image{{}, sharedBytes.data(), &kKernel, 1};

uint32_t call(Intrinsic which, uint32_t first = 0, uint32_t second = 0, uint32_t third = 0) {
  return image.hooks.intrinsic(uint32_t(which), first, second, third);
}
uint32_t thread() { return call(Intrinsic::ThreadNumber); }
uint32_t &word(void *address, Access access) {
  return *static_cast<uint32_t *>(image.hooks.access(address, 4, 4, uint32_t(access)));
}

class Emulator : public testing::Test {
protected:
  void launch(std::function<void()> kernel) {
    body = std::move(kernel);
    const uint64_t argument = 0;
    device.launch("test", {.blocks = 1, .sharedBytes = 1024}, std::as_bytes(std::span(&argument, 1)));
  }

  std::string faultOf(std::function<void()> kernel) {
    launch(std::move(kernel));
    try {
      device.download(words, 1);
    } catch (const std::runtime_error &error) {
      return error.what();
    }
    return "";
  }

  runtime::gpu::Device device{driver(), findDevice(driver(), "0", 0), &image};
  DeviceBuffer buffer;
  uint32_t *words = buffer.reserve<uint32_t>(device, abi::gpu::kBlockThreads, {});
};

TEST_F(Emulator, RunsWarpOperationsAmongTheLanesOfTheirMask) {
  launch([&] {
    if (thread() < 3)
      word(words + thread(), Access::Write) = call(Intrinsic::ShuffleDown, 0b111, 10 * thread(), 1);
    else if (thread() < 6)
      word(words + thread(), Access::Write) = call(Intrinsic::Ballot, 0b111000, thread() % 2);
  });
  EXPECT_THAT(device.download(words, 6), testing::ElementsAre(10, 20, ~0U, 0b101000, 0b101000, 0b101000));
}

TEST_F(Emulator, RunsNothingUntilTheHostWaits) {
  int runs = 0;
  launch([&] { ++runs; });
  EXPECT_EQ(runs, 0);
  device.download(words, 1);
  EXPECT_EQ(runs, abi::gpu::kBlockThreads);
}

TEST_F(Emulator, ReportsABarrierThatAThreadSkips) {
  EXPECT_THAT(faultOf([] { thread() != 7 ? call(Intrinsic::Barrier) : 0; }),
              HasSubstr("deadlock: thread 0 waits at a barrier that thread 7 never reaches"));
}

TEST_F(Emulator, ReportsThreadsAtDifferentBarriers) {
  EXPECT_THAT(faultOf([] { call(Intrinsic::Barrier, thread() / 128); }), HasSubstr("deadlock"));
}

TEST_F(Emulator, ReportsAFullMaskInDivergentCode) {
  EXPECT_THAT(faultOf([] { thread() % 2 ? call(Intrinsic::Ballot, ~0U) : 0; }),
              HasSubstr("not all lanes of its mask"));
}

TEST_F(Emulator, ReportsALaneOutsideItsOwnMask) {
  EXPECT_THAT(faultOf([] { call(Intrinsic::Ballot, 1); }), HasSubstr("is not in the mask"));
}

TEST_F(Emulator, ReportsARaceOnSharedMemory) {
  EXPECT_THAT(faultOf([] { word(sharedBytes.data(), Access::Write); }), HasSubstr("a race on byte 0"));
}

TEST_F(Emulator, ReportsSharedMemoryBeyondTheLaunchs) {
  EXPECT_THAT(faultOf([] { word(&sharedBytes[1024], Access::Write); }), HasSubstr("the launch has 1024"));
}

TEST_F(Emulator, ReportsAnAccessPastAnAllocation) {
  EXPECT_THAT(faultOf([&] { word(words + thread() + 1, Access::Read); }),
              HasSubstr("thread 255: an access to 4 bytes at offset 1024"));
}

TEST_F(Emulator, ReportsAMisalignedAccess) {
  EXPECT_THAT(faultOf([&] { word(buffer.as() + 2, Access::Read); }), HasSubstr("not aligned"));
}

TEST_F(Emulator, ReportsAHostPointerInAKernel) {
  uint32_t onHost = 0;
  EXPECT_THAT(faultOf([&] { word(&onHost, Access::Read); }), HasSubstr("is not a device address"));
}

TEST_F(Emulator, ReportsReleasedMemory) {
  uint32_t *const stale = DeviceBuffer().reserve<uint32_t>(device, 1, {});
  EXPECT_THAT(faultOf([&] { word(stale, Access::Read); }), HasSubstr("has been released"));
}

/// The contexts on this thread's stack, which is left empty.
std::vector<runtime::gpu::Context> takeContexts() {
  std::vector<runtime::gpu::Context> stack;
  for (runtime::gpu::Context top; driver().popContext(&top) == runtime::gpu::kSuccess;)
    stack.push_back(top);
  return stack;
}

TEST(Device, LeavesTheCallersContextCurrent) {
  int somewhere = 0;
  const auto theirs = reinterpret_cast<runtime::gpu::Context>(&somewhere);
  const auto expectTheirs = [&] {
    EXPECT_THAT(takeContexts(), testing::ElementsAre(theirs));
    driver().pushContext(theirs);
  };
  driver().pushContext(theirs);
  {
    runtime::gpu::Device device(driver(), findDevice(driver(), "0", 0), &image);
    expectTheirs();
    DeviceBuffer items, totals;
    device.runningTotals(device.upload<int32_t>(items, {1, 2}, {}), totals.reserve<int32_t>(device, 2, {}), 2,
                         {});
    EXPECT_THAT(device.download(totals.as<int32_t>(), 2), testing::ElementsAre(1, 3));
    expectTheirs();
    device.receive(*device.send(4, {}, [&](char *) { expectTheirs(); }));
    EXPECT_THROW(device.download(totals.as<int32_t>(), 3), std::runtime_error);
    expectTheirs();
  }
  EXPECT_THAT(takeContexts(), testing::ElementsAre(theirs));
}

TEST_F(Emulator, CrashesAHostThatFollowsADevicePointer) {
  EXPECT_DEATH(*static_cast<volatile uint32_t *>(words) = 1, "");
}

} // namespace
} // namespace mote::emulator
