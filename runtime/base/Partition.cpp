#include "runtime/base/Partition.h"

#include <cmath>

namespace mote::runtime {
namespace {

using Load = Partition::Load;

/// Puts the loads in the curve's order, joins those in one place, and gives their total.
double lineUp(int axes, std::vector<Load> &loads) {
  std::ranges::sort(
      loads, [&](const Index &a, const Index &b) { return Partition::precedes(axes, a, b); }, &Load::place);
  std::vector<Load> joined;
  double total = 0;
  for (const Load &load : loads) {
    if (joined.empty() || joined.back().place != load.place)
      joined.push_back({load.place, 0});
    joined.back().work += load.work;
    total += load.work;
  }
  loads = std::move(joined);
  return total;
}

/// Joins neighbouring loads. Each rank does so at other places, in case all have much the same.
std::vector<Load> coarsen(const Ranks &ranks, std::span<const Load> loads, double total) {
  constexpr double kLoadsPerRank = 256;
  std::vector<Load> fewer;
  double before = 0, lastStep = -1;
  for (const Load &load : loads) {
    const double step = std::floor(kLoadsPerRank * before / total + double(ranks.rank()) / ranks.size());
    if (std::exchange(lastStep, step) != step)
      fewer.push_back({load.place, 0});
    fewer.back().work += load.work;
    before += load.work;
  }
  return fewer;
}

} // namespace

Partition::Pointer Partition::balance(Ranks &ranks, int parts, int axes, std::vector<Load> loads) {
  double total = lineUp(axes, loads);
  if (!ranks.isAlone()) {
    loads = ranks.join(coarsen(ranks, loads, total));
    total = lineUp(axes, loads);
  }
  const auto partition = std::make_shared<Partition>();
  partition->axes = axes;
  for (double before = 0; const Load &load : loads) {
    const double middle = std::exchange(before, before + load.work) + load.work / 2;
    while (std::ssize(partition->cuts) + 1 < parts &&
           middle * parts >= double(partition->cuts.size() + 1) * total)
      partition->cuts.push_back(load.place);
  }
  return partition;
}

} // namespace mote::runtime
