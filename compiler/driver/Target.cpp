#include "compiler/driver/Target.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

namespace mote {

Target findTarget(const std::string &cpu, std::optional<int> lanes) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();

  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  std::vector<std::string> flags;
  for (const auto &[name, present] : features)
    flags.push_back((present ? "+" : "-") + name.str());
  llvm::sort(flags);

  Target target{.triple = llvm::Triple(llvm::sys::getProcessTriple()),
                .cpu = llvm::sys::getHostCPUName().str(),
                .features = llvm::join(flags, ",")};
  const bool avx512 = features.lookup("avx512f");
  target.lanes = lanes.value_or(avx512 ? 16 : features.lookup("avx") ? 8 : 4);
  // LLVM splits plain vectors that are too wide, but not intrinsics or calls. glibc's 8-lane math needs AVX2.
  const int intrinsicLanes = avx512 ? 16 : features.lookup("avx2") ? 8 : 4;
  target.x86 = target.triple.getArch() == llvm::Triple::x86_64 && target.lanes <= intrinsicLanes;
  return target;
}

} // namespace mote
