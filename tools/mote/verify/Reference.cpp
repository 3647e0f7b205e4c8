#include "tools/mote/verify/Reference.h"

#include "runtime/cpu/CpuBackend.h"

#include <utility>

namespace mote::tool {

Reference::Reference(const Jit &code, uint64_t seed)
    : loaded([&](const std::string &name) { return code.find(name); }, runtime::startOnCpu,
             {.threads = 1, .seed = seed, .print = [this](std::string_view line) { receive(line); }}) {}

Reference::~Reference() {
  wait();
  if (hasEnded())
    return;
  cancelled = true;
  resumed.release();
  thread.join();
}

void Reference::prepare(std::string kernel) {
  returned = false;
  thread = std::thread([this, kernel = std::move(kernel)] {
    resumed.acquire();
    try {
      if (!cancelled)
        loaded.call(kernel);
    } catch (...) {
      thrown = std::current_exception();
    }
    returned = true;
    paused.release();
  });
}

void Reference::resume(int64_t count) {
  latest = {};
  goal = count;
  running = !hasEnded() && reached < goal;
  if (running)
    resumed.release();
}

void Reference::wait() {
  if (!std::exchange(running, false))
    return;
  paused.acquire();
  if (returned)
    thread.join();
}

void Reference::receive(std::string_view line) {
  std::optional<LoopReport> report = instrumentation::parseLoopReport(line);
  if (!report) {
    latest.lines.emplace_back(line);
    return;
  }
  reached = report->count;
  latest.loops.push_back(std::move(*report));
  if (reached >= goal)
    pause();
}

void Reference::pause() {
  paused.release();
  resumed.acquire();
  if (cancelled)
    throw std::runtime_error("the comparison has ended");
}

} // namespace mote::tool
