#include "runtime/gpu/emulator/ThreadBlock.h"

#include "runtime/gpu/emulator/Fault.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace mote::emulator {
namespace {

// Boost's `fiber` unwinds a stack that it abandons, which compiled kernels do not allow.
namespace context = boost::context::detail;
using abi::emulation::Access;

constexpr int kWarpLanes = abi::gpu::kMaxWarpLanes;
constexpr size_t kStackBytes = 256 << 10;
/// A thread gives way before one in this many global atomics, so that claims are contended.
constexpr uint32_t kAtomicsPerTurn = 3;
/// One in this many groups of lanes is split, as independent thread scheduling allows at any time.
constexpr uint32_t kGroupsPerSplit = 7;
/// What a shuffle reads from a lane outside its mask: a NaN.
constexpr uint32_t kUndefined = ~0U;

bool lies(const void *address, const void *start, size_t bytes) {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start) < bytes;
}

template <class Visit>
void forEachLane(uint32_t lanes, Visit visit) {
  for (; lanes; lanes &= lanes - 1)
    visit(uint32_t(std::countr_zero(lanes)));
}

} // namespace

ThreadBlock::~ThreadBlock() {
  for (Thread &thread : threads)
    boost::context::protected_fixedsize_stack(kStackBytes).deallocate(thread.stack);
}

abi::emulation::Hooks ThreadBlock::hooks() {
  return {[](uint32_t which, uint32_t first, uint32_t second, uint32_t third) {
            return running->intrinsic(Intrinsic(which), {first, second, third});
          },
          [](void *address, uint64_t bytes, uint32_t alignment, uint32_t access) {
            return running->access(address, bytes, alignment, Access(access));
          }};
}

uint64_t ThreadBlock::run(const Launch &next) {
  while (threads.size() < next.threads)
    threads.push_back({boost::context::protected_fixedsize_stack(kStackBytes).allocate()});
  running = this;
  launch = &next;
  backwards = !backwards;
  try {
    for (block = 0; block < next.blocks; ++block)
      runBlock();
  } catch (const Fault &error) {
    throw Fault(fmt::format("kernel {}, block {}: {}", next.kernel->name, block, error.what()));
  }
  return std::exchange(reachedBytes, 0);
}

void ThreadBlock::runBlock() {
  shared.beginBlock(launch->sharedBytes);
  for (Thread &thread : std::span(threads).first(launch->threads)) {
    // Stacks that all started at the same offset in a page would evict each other from the cache.
    const size_t stagger = numberOf(thread) % kWarpLanes * 128;
    thread.context =
        context::make_fcontext(static_cast<char *>(thread.stack.sp) - stagger, kStackBytes - stagger, start);
    thread.state = Thread::State::Ready;
  }
  const uint32_t warps = launch->threads / kWarpLanes;
  for (bool moved = true; moved || passBarrier();) {
    moved = false;
    for (uint32_t turn = 0; turn < warps; ++turn)
      moved |= runWarp(
          std::span(threads).subspan(size_t{backwards ? warps - 1 - turn : turn} * kWarpLanes, kWarpLanes));
  }
}

bool ThreadBlock::runWarp(Warp warp) {
  for (bool moved = false;; moved = true) {
    bool gaveWay = false;
    for (int turn = 0; turn < kWarpLanes; ++turn) {
      Thread &thread = warp[backwards ? kWarpLanes - 1 - turn : turn];
      if (thread.state != Thread::State::Ready)
        continue;
      resume(thread);
      moved = true;
      gaveWay |= thread.state == Thread::State::Ready;
    }
    // Other warps then contend with the thread that gave way.
    if (gaveWay)
      return true;
    if (!completeCollectives(warp) && !formActiveGroups(warp))
      return moved;
  }
}

uint32_t ThreadBlock::lanesWaitingLike(Warp warp, const Thread &model) {
  uint32_t lanes = 0;
  for (int lane = 0; lane < kWarpLanes; ++lane)
    lanes |= uint32_t{warp[lane].state == Thread::State::Waiting && warp[lane].waitsIn == model.waitsIn &&
                      warp[lane].operands[0] == model.operands[0]}
             << lane;
  return lanes;
}

uint32_t ThreadBlock::resultOf(Warp warp, uint32_t lane) {
  const auto &[mask, value, distance] = warp[lane].operands;
  if (warp[lane].waitsIn == Intrinsic::ShuffleDown) {
    const uint32_t source = lane + distance % kWarpLanes;
    return source >= kWarpLanes ? value : mask >> source & 1 ? warp[source].operands[1] : kUndefined;
  }
  uint32_t votes = 0;
  forEachLane(mask, [&](uint32_t other) { votes |= warp[other].operands[1] << other; });
  return votes;
}

bool ThreadBlock::completeCollectives(Warp warp) {
  bool completed = false;
  for (const Thread &thread : warp) {
    if (thread.state != Thread::State::Waiting || thread.waitsIn == Intrinsic::Barrier ||
        thread.waitsIn == Intrinsic::ActiveMask)
      continue;
    const uint32_t mask = thread.operands[0];
    if (!(mask >> numberOf(thread) % kWarpLanes & 1))
      throw Fault(fmt::format("thread {} is not in the mask {:#x} of its own warp operation",
                              numberOf(thread), mask));
    if ((lanesWaitingLike(warp, thread) & mask) != mask)
      continue;
    forEachLane(mask, [&](uint32_t lane) {
      warp[lane].result = resultOf(warp, lane);
      warp[lane].state = Thread::State::Ready;
    });
    completed = true;
  }
  return completed;
}

bool ThreadBlock::formActiveGroups(Warp warp) {
  bool formed = false;
  for (const Thread &thread : warp) {
    if (thread.state != Thread::State::Waiting || thread.waitsIn != Intrinsic::ActiveMask)
      continue;
    const uint32_t lanes = lanesWaitingLike(warp, thread);
    const uint32_t side = ++groups % kGroupsPerSplit == 0 ? groups * 0x9e3779b1U : 0;
    forEachLane(lanes, [&](uint32_t lane) {
      warp[lane].result = lanes & (side >> lane & 1 ? side : ~side);
      warp[lane].state = Thread::State::Ready;
    });
    formed = true;
  }
  return formed;
}

bool ThreadBlock::passBarrier() {
  const std::span all = std::span(threads).first(launch->threads);
  const auto waiting = std::ranges::find(all, Thread::State::Waiting, &Thread::state);
  if (waiting == all.end())
    return false;
  for (const Thread &thread : all) {
    if (thread.state == Thread::State::Waiting && thread.waitsIn != Intrinsic::Barrier)
      throw Fault(fmt::format(
          "deadlock: thread {} waits in a warp operation that not all lanes of its mask {:#x} reach",
          numberOf(thread), thread.operands[0]));
  }
  for (Thread &thread : all) {
    if (thread.state == Thread::State::Done || thread.operands[0] != waiting->operands[0])
      throw Fault(fmt::format("deadlock: thread {} waits at a barrier that thread {} never reaches",
                              numberOf(*waiting), numberOf(thread)));
    thread.state = Thread::State::Ready;
  }
  shared.passBarrier();
  return true;
}

void ThreadBlock::resume(Thread &thread) {
  current = &thread;
  thread.context = context::jump_fcontext(thread.context, nullptr).fctx;
  if (fault)
    throw Fault(fmt::format("thread {}: {}", numberOf(thread), *std::exchange(fault, std::nullopt)));
}

void ThreadBlock::start(context::transfer_t from) {
  running->scheduler = from.fctx;
  running->launch->kernel->function(running->launch->argument.data());
  running->suspend(Thread::State::Done);
}

void ThreadBlock::suspend(Thread::State state) {
  current->state = state;
  scheduler = context::jump_fcontext(scheduler, nullptr).fctx;
}

uint32_t ThreadBlock::intrinsic(Intrinsic which, const std::array<uint32_t, 3> &operands) {
  if (which == Intrinsic::ThreadNumber)
    return numberOf(*current);
  if (which == Intrinsic::BlockNumber)
    return block;
  if (which == Intrinsic::BlockCount)
    return launch->blocks;
  if (which == Intrinsic::LaneNumber)
    return numberOf(*current) % kWarpLanes;
  current->waitsIn = which;
  current->operands = operands;
  suspend(Thread::State::Waiting);
  return current->result;
}

void *ThreadBlock::translate(void *address, uint64_t bytes, uint32_t alignment, Access kind) {
  if (reinterpret_cast<uintptr_t>(address) & (alignment - 1))
    throw Fault(fmt::format("an access that is not aligned to {} bytes", alignment));
  if (lies(address, launch->shared, abi::gpu::kMaxSharedBytes)) {
    shared.check(static_cast<std::byte *>(address) - launch->shared, bytes, kind, numberOf(*current));
    return address;
  }
  const bool isPrivate =
      lies(address, static_cast<char *>(current->stack.sp) - kStackBytes, kStackBytes) ||
      (kind == Access::Read && lies(address, launch->argument.data(), launch->argument.size()));
  reachedBytes += isPrivate ? 0 : bytes;
  return isPrivate ? address : memory.translate(address, bytes);
}

void *ThreadBlock::access(void *address, uint64_t bytes, uint32_t alignment, Access kind) {
  if (kind == Access::Atomic && DeviceMemory::isDeviceAddress(address) && ++atomics % kAtomicsPerTurn == 0)
    suspend(Thread::State::Ready);
  try {
    return translate(address, bytes, alignment, kind);
  } catch (const Fault &error) {
    fault = error.what();
  }
  suspend(Thread::State::Done);
  return nullptr;
}

} // namespace mote::emulator
