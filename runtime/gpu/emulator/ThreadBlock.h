// Runs the threads of a block as fibers. A warp runs as far ahead of the others as it can, and its lanes run
// one at a time, so nothing works by grace of lockstep.
#pragma once

#include "runtime/gpu/emulator/DeviceMemory.h"
#include "runtime/gpu/emulator/SharedMemory.h"

#include <boost/context/detail/fcontext.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include <optional>
#include <span>
#include <string>

namespace mote::emulator {

struct Launch {
  const abi::emulation::Kernel *kernel;
  std::byte *shared;
  std::vector<std::byte> argument;
  uint32_t blocks, threads, sharedBytes;
};

class ThreadBlock {
public:
  explicit ThreadBlock(const DeviceMemory &memory) : memory(memory) {}
  ThreadBlock(const ThreadBlock &) = delete;
  ~ThreadBlock();

  /// They act on the block that is running.
  static abi::emulation::Hooks hooks();
  /// Runs each block in turn, and throws the first fault. Gives the bytes that it has reached of global
  /// memory.
  uint64_t run(const Launch &next);

private:
  using Intrinsic = abi::emulation::Intrinsic;

  struct Thread {
    enum class State : uint8_t { Ready, Waiting, Done };
    boost::context::stack_context stack;
    boost::context::detail::fcontext_t context;
    State state;
    Intrinsic waitsIn;
    std::array<uint32_t, 3> operands;
    uint32_t result;
  };
  using Warp = std::span<Thread>;

  void runBlock();
  /// These give whether any thread got further.
  bool runWarp(Warp warp);
  bool completeCollectives(Warp warp);
  bool formActiveGroups(Warp warp);
  /// Gives false once all threads are done.
  bool passBarrier();
  static uint32_t lanesWaitingLike(Warp warp, const Thread &model);
  static uint32_t resultOf(Warp warp, uint32_t lane);
  void resume(Thread &thread);

  /// These run on a thread's fiber.
  static void start(boost::context::detail::transfer_t from);
  void suspend(Thread::State state);
  uint32_t intrinsic(Intrinsic which, const std::array<uint32_t, 3> &operands);
  void *access(void *address, uint64_t bytes, uint32_t alignment, abi::emulation::Access kind);
  void *translate(void *address, uint64_t bytes, uint32_t alignment, abi::emulation::Access kind);
  int numberOf(const Thread &thread) const { return int(&thread - threads.data()); }

  static inline ThreadBlock *running = nullptr;
  const DeviceMemory &memory;
  SharedMemory shared;
  std::vector<Thread> threads;
  const Launch *launch = nullptr;
  uint32_t block = 0;
  Thread *current = nullptr;
  boost::context::detail::fcontext_t scheduler = nullptr;
  std::optional<std::string> fault;
  bool backwards = false;
  uint32_t atomics = 0, groups = 0;
  uint64_t reachedBytes = 0;
};

} // namespace mote::emulator
