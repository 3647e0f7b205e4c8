#pragma once

#include "runtime/abi/GpuDescription.h"

#include <array>
#include <optional>

namespace mote {

/// The architectures that PTX is written for, as 75 for sm_75. A driver translates it for later ones.
inline constexpr std::array kGpuCapabilities{75, 80, 86, 89, 90};

enum class GpuApi : uint8_t { Cuda, Emulator, OpenCl };

inline constexpr std::array<std::pair<const char *, GpuApi>, 3> kGpuTargetNames{
    {{"cuda", GpuApi::Cuda}, {"cuda-emulated", GpuApi::Emulator}, {"opencl", GpuApi::OpenCl}}};

/// The choices for tiled loops that only timing can make.
struct GpuPlan {
  bool sumsInWarps = false;
  int threads = abi::gpu::kBlockThreads;
  /// -1 halves the side of a bin.
  int binDoublings = 0;

  /// As in "tiles,256,usual".
  std::string name() const;
  /// The default comes first.
  static std::vector<GpuPlan> all();
  static std::optional<GpuPlan> named(std::string_view name);
};

struct GpuTarget {
  explicit GpuTarget(GpuApi api = GpuApi::Cuda)
      : api(api), features(api == GpuApi::OpenCl ? abi::GpuFeatures() : abi::kCudaFeatures) {}

  GpuApi api;
  int capability = kGpuCapabilities.front();
  abi::GpuFeatures features;
  /// Unset, the one that the cache has for the device and the program, or else the default.
  std::optional<GpuPlan> plan;
  /// Empty if no device is at hand.
  std::string deviceName;
};

} // namespace mote
