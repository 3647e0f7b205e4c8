#include "compiler/driver/Target.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

#include <stdexcept>

namespace mote {
namespace {

llvm::StringMap<bool> featuresOf(const llvm::Triple &triple, const std::string &cpu) {
  std::string error;
  const llvm::Target *backend = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!backend)
    throw std::runtime_error(error);
  const auto describe = [&](llvm::StringRef name) {
    return std::unique_ptr<llvm::MCSubtargetInfo>(backend->createMCSubtargetInfo(triple, name, ""));
  };
  llvm::StringMap<bool> features;
  if (describe("")->isCPUStringValid(cpu))
    for (const llvm::SubtargetFeatureKV &feature : describe(cpu)->getEnabledProcessorFeatures())
      features[feature.Key] = true;
  if (features.empty() || (triple.isX86() && !features.contains("64bit")))
    throw std::runtime_error("`" + cpu +
                             "` is no 64-bit processor that LLVM knows; try x86-64-v2, x86-64-v3 (AVX2), "
                             "x86-64-v4 (AVX-512), or a model such as znver4");
  return features;
}

} // namespace

Target findTarget(const std::string &cpu, std::optional<int> lanes) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();

  const llvm::Triple triple(llvm::sys::getProcessTriple());
  const bool isNative = cpu.empty() || cpu == "native";
  const llvm::StringMap<bool> features = isNative ? llvm::sys::getHostCPUFeatures() : featuresOf(triple, cpu);
  std::vector<std::string> flags;
  for (const auto &[name, present] : features)
    flags.push_back((present ? "+" : "-") + name.str());
  llvm::sort(flags);

  Target target{.triple = triple,
                .cpu = isNative ? llvm::sys::getHostCPUName().str() : cpu,
                .features = llvm::join(flags, ",")};
  const bool avx512 = features.lookup("avx512f");
  target.lanes = lanes.value_or(avx512 ? 16 : features.lookup("avx") ? 8 : 4);
  // LLVM splits plain vectors that are too wide, but not intrinsics or calls. glibc's 8-lane math needs AVX2.
  const int intrinsicLanes = avx512 ? 16 : features.lookup("avx2") ? 8 : 4;
  target.x86 = target.triple.getArch() == llvm::Triple::x86_64 && target.lanes <= intrinsicLanes;
  return target;
}

} // namespace mote
