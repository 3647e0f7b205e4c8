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

/// This machine, with its own vector width unless `lanes` gives another.
Target hostTarget(std::optional<int> lanes);

} // namespace mote
