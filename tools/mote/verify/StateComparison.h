// Compares one set, one grid or the globals between builds that started a loop from the same state.
#pragma once

#include "runtime/base/Snapshot.h"
#include "tools/mote/verify/Difference.h"

#include <set>

namespace mote::tool {

struct Tally {
  int64_t compared = 0, unequal = 0;
  /// The largest accepted difference, as a share of its bound.
  double closestCall = 0;
};

struct StateVersions {
  runtime::Snapshot optimized, plain;
  std::vector<runtime::Snapshot> perturbed;
  /// The columns that the optimized build has just written. Others may rightly hold old values, which say
  /// nothing of rounding, so the tally leaves their differences out.
  std::set<std::string> fresh;
};

/// The first difference in each column, or in which elements exist. Fields that a build lacks are left out.
std::vector<Difference> compareState(const abi::OwnerView &part, const StateVersions &versions, Tally &tally);

std::string qualifiedName(const abi::OwnerView &part, const abi::Field &field);

} // namespace mote::tool
