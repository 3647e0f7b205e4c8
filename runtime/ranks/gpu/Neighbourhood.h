// Divides a searched set among the ranks' GPUs, and gets a loop the ghosts that its queries may find. Space
// is cut into cells that are wider than any radius, so a query looks no further than the cells around its
// own.
#pragma once

#include "runtime/ranks/gpu/SplitSet.h"

#include <set>

namespace mote::runtime::gpu {

class Neighbourhood {
public:
  /// Takes any search over the set.
  Neighbourhood(DeviceWorld &world, SplitSet &set, const abi::Search &search);

  /// `period` has a length per axis.
  void setPeriod(const double *period);
  /// Sends the particles to the owners of their cells, and forgets the queries.
  void settle();
  /// Takes rows of `stride` words, which start with `at` and the radius.
  void noteQueries(int search, const double *rows, int64_t count, int64_t stride);
  /// Whether the cells suit the radii of all ranks' queries. If not they are changed, and it must be settled
  /// again.
  bool suits(std::span<const int> searches);
  /// Readies the searches' trees, with the ghosts in them. They are no part of the set afterwards.
  void prepare(std::span<const int> searches);

private:
  PlacePoints placing(int64_t count);
  void countParticles();
  void rebalance();
  std::map<int, std::vector<Index>> listWanted() const;
  void fetchGhosts(const std::vector<int> &columns);

  DeviceWorld &world;
  SplitSet &set;
  int rank, positionColumn;
  /// It has a bin's place for each cell.
  Partition::Pointer partition;
  /// 0 until there has been a query.
  double side = 0;
  std::array<double, 3> period{};
  int64_t settlings = 0;
  /// The largest of each search when it last ran, and on this rank since `settle`.
  std::map<int, double> radii, ownRadii;
  std::set<Index> queried;
  Census ofQueries;
  DeviceBuffer keys, radius;
};

} // namespace mote::runtime::gpu
