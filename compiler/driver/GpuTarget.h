#pragma once

#include <array>

namespace mote {

/// The architectures that PTX is written for, as 75 for sm_75. A driver translates it for later ones.
inline constexpr std::array kGpuCapabilities{75, 80, 86, 89, 90};

struct GpuTarget {
  int capability = kGpuCapabilities.front();
  bool emulated = false;
};

} // namespace mote
