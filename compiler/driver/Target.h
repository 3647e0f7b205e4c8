// The processor that code is generated for.
#pragma once

#include "llvm/TargetParser/Triple.h"

#include <optional>
#include <string>

namespace mote {

struct Target {
  llvm::Triple triple;
  std::string cpu, features;
  /// As in PipelineOptions.
  int lanes = 4;
  bool x86 = false;
};

/// A processor by LLVM's name, or with none this machine's. It has its own vector width unless `lanes` gives
/// one.
Target findTarget(const std::string &cpu, std::optional<int> lanes);

} // namespace mote
