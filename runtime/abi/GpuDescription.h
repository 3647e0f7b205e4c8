// What the compiler tells a GPU's runtime, besides the Description. Compiled code holds it as JSON.
#pragma once

#include "runtime/abi/Gpu.h"

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace mote::abi {

inline constexpr const char *kGpuDescriptionSymbol = "mote_gpu_description";
/// What to hand to the driver: PTX, a SpirvImage, or the emulator's Image.
inline constexpr const char *kGpuImageSymbol = "mote_gpu_image";

/// What differs between devices and decides the code. The defaults suit any that Mote accepts.
struct GpuFeatures {
  int64_t sharedBytes = 32 << 10;
  /// Whether it has atomic addition of these, and rounds the quotients and roots of `f32` correctly.
  bool addsF32 = false, addsF64 = false, dividesExactly = false;
  /// Whether the lanes of a warp can vote and shuffle while others are elsewhere.
  bool hasDivergentWarps = false;
};

/// What every device from sm_75 on grants without being asked.
inline constexpr GpuFeatures kCudaFeatures{gpu::kMaxSharedBytes, true, true, true, true};

/// One of the views of Gpu.h, or a grid's Extent, in a kernel's argument.
struct GpuView {
  /// A grid's `Before` view shows it as it was when the loop began, while the loop clears it or adds to it.
  enum class Kind : uint8_t { Set, Grid, GridBefore, Search, Extent };
  Kind kind{};
  int number = 0;
  bool written = false;
  /// The loop finds particles by id, or counts through a sparse grid's cells.
  bool indexed = false;
};

/// Where one of a loop's totals stays on the device.
struct GpuTotal {
  int slot = 0;
  /// The column of the global that gets it, or -1. It is then combined with the bits of `start`, or if it
  /// `continues`, with the global's value.
  int global = -1;
  bool continues = false;
  uint64_t start = 0;
};

struct GpuLoop {
  int64_t captures = 0;
  std::vector<GpuView> views;
  std::vector<GpuTotal> totals;
  int64_t sharedBytes = 0;
  int threads = 0;          ///< Of a block.
  bool sumsInWarps = false; ///< So particles of one cell should be side by side, and otherwise apart.
  int binSide = 0;          ///< In cells; a power of two, or 0 if the loop has no tiles.
  int keyRank = 0;          ///< The axes of a bin.
  bool logs = false;        ///< It prints, emits or removes.
  int64_t failureWords = 0; ///< Of its largest failure, or 0 if it cannot fail.

  /// The 8-byte words of the row that Loop::inspector writes for each item. By access, the word at which its
  /// anchor starts, with an i32 per axis; and by search, that of its `at` and radius, as f64.
  int64_t inspectedWords = 0;
  std::map<int, int64_t> anchorWords, queryWords;
};

/// An entry for each loop of the Description.
using GpuLoops = std::vector<GpuLoop>;

std::string toJson(const GpuLoops &loops);
GpuLoops gpuLoopsFromJson(std::string_view json);

} // namespace mote::abi
