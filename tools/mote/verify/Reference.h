// A build that another is compared with. It runs on a thread of its own, so that it can stop inside a kernel.
#pragma once

#include "compiler/driver/Jit.h"
#include "compiler/transforms/instrumentation/LoopReport.h"
#include "runtime/core/Program.h"

#include <limits>
#include <semaphore>
#include <thread>

namespace mote::tool {

using instrumentation::LoopReport;

/// What a build has done since it was last compared.
struct Stretch {
  std::vector<LoopReport> loops;
  std::vector<std::string> lines;
};

class Reference {
public:
  static constexpr int64_t kKernelEnd = std::numeric_limits<int64_t>::max();

  Reference(const Jit &code, uint64_t seed);
  ~Reference();

  /// Readies a call, which `resume` starts. The last call must have ended.
  void prepare(std::string kernel);
  /// Runs in the background until `count` loops have started and ended, or the kernel ends.
  void resume(int64_t count);
  void wait();

  // These are for between `wait` and `resume`.
  bool hasEnded() const { return !thread.joinable(); }
  /// What the kernel threw, or null.
  std::exception_ptr failure() const { return thrown; }
  const Stretch &stretch() const { return latest; }
  runtime::Program &program() { return loaded; }

private:
  void receive(std::string_view line);
  void pause();

  runtime::Program loaded;
  std::thread thread;
  std::binary_semaphore resumed{0}, paused{0};
  int64_t reached = 0, goal = 0;
  bool running = false, returned = false, cancelled = false;
  std::exception_ptr thrown;
  Stretch latest;
};

} // namespace mote::tool
