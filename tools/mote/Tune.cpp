#include "tools/mote/Commands.h"
#include "tools/mote/Measurement.h"
#include "tools/mote/Progress.h"
#include "tools/session/Gpus.h"
#include "tools/session/Launch.h"

#include <fmt/format.h>

namespace mote::tool {

GpuPlan tune(const Options &options) {
  if (!launchedRanks().isAlone())
    throw std::runtime_error("--tune takes one process; give the ranks its winner with --gpu-plan");
  CompileOptions aimed = options.compile;
  const abi::GpuFeatures features = aimAtDevice(aimed.gpu.value(), options.device, /*turn=*/0).features;
  if (std::ranges::all_of(Compilation(aimed).describe().loops,
                          [](const abi::Loop &loop) { return loop.family < 0; })) {
    fmt::print("No loop has block-local storage, so there is nothing to tune.\n\n");
    return {};
  }

  std::pair<double, GpuPlan> best{INFINITY, {}};
  fmt::print("{:>18} {:>14}\n", "--gpu-plan", "fastest frame");
  for (const GpuPlan &plan : GpuPlan::all()) {
    if (plan.sumsInWarps && !features.hasDivergentWarps)
      continue;
    Options trial = options;
    trial.compile.gpu.value().plan = plan;
    const double seconds = measureFrames(trial, {.print = [](std::string_view) {}})["fastest_frame_seconds"];
    fmt::print("{:>18} {:>14}\n", plan.name(), spellSeconds(seconds));
    std::fflush(stdout);
    if (seconds < best.first)
      best = {seconds, plan};
  }
  const bool isKept = Compilation(aimed).rememberGpuPlan(best.second);
  fmt::print("{} is fastest{}.\n\n", best.second.name(),
             isKept ? ", and later runs of this program on this device will use it"
                    : ", but the cache cannot keep it; give it with --gpu-plan");
  return best.second;
}

} // namespace mote::tool
