#include "runtime/abi/GpuDescription.h"

#include <nlohmann/json.hpp>

namespace mote::abi {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuView, kind, number, written, indexed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuTotal, slot, global, continues, start)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GpuLoop, captures, views, totals, sharedBytes, threads, sumsInWarps,
                                   binSide, keyRank, logs, failureWords, inspectedWords, anchorWords,
                                   queryWords)

std::string toJson(const GpuLoops &loops) { return nlohmann::json(loops).dump(); }

GpuLoops gpuLoopsFromJson(std::string_view json) { return nlohmann::json::parse(json).get<GpuLoops>(); }

} // namespace mote::abi
