#include "compiler/driver/GpuTarget.h"

#include <fmt/format.h>

namespace mote {

std::string GpuPlan::name() const {
  constexpr std::array kBins{"small", "usual", "large"};
  return fmt::format("{},{},{}", sumsInWarps ? "warps" : "tiles", threads, kBins.at(binDoublings + 1));
}

std::vector<GpuPlan> GpuPlan::all() {
  std::vector<GpuPlan> plans;
  for (const bool sumsInWarps : {false, true})
    for (const int threads : {abi::gpu::kBlockThreads, abi::gpu::kBlockThreads / 2})
      for (const int binDoublings : {0, -1, 1})
        plans.push_back({sumsInWarps, threads, binDoublings});
  return plans;
}

std::optional<GpuPlan> GpuPlan::named(std::string_view name) {
  for (const GpuPlan &plan : all())
    if (plan.name() == name)
      return plan;
  return std::nullopt;
}

} // namespace mote
