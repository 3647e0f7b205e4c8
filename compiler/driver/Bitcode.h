// Device code that is built into the compiler, so that using a GPU takes no toolkit.
#pragma once

#include <string_view>

namespace mote {

/// The files of runtime/gpu/kernels.
std::string_view helperBitcode();
std::string_view kernelBitcode();
std::string_view rankKernelBitcode();
std::string_view sortKernelBitcode();
std::string_view totalKernelBitcode();
/// NVIDIA's math library. Empty in a build without the toolkit.
std::string_view libdeviceBitcode();

} // namespace mote
