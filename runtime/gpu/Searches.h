// The trees that `near` searches, on the device. When positions change the boxes are fitted anew, and the
// particles are sorted again only once the boxes have swollen.
#pragma once

#include "runtime/gpu/DeviceSet.h"
#include "runtime/gpu/Failures.h"

#include <deque>

namespace mote::runtime::gpu {

class Searches {
public:
  Searches(const abi::Description &description, std::deque<DeviceSet> &sets, Device &device,
           Failures &failures)
      : description(description), sets(sets), device(device), failures(failures),
        searches(description.searches.size()) {}

  void prepare(int search);
  SearchView view(int search) const;
  /// The slots in the order of the search's tree.
  const int32_t *order(int search) const { return searches[search].tree->order.as<int32_t>(); }
  /// For serial code, which tests every particle.
  abi::Candidates everyRecord(int search);

private:
  /// A set's lastMove and lastWrite.
  using Stamp = std::pair<uint64_t, uint64_t>;

  struct Tree {
    explicit Tree(Device &device) : growth(device) {}

    DeviceBuffer boxes, order, sortedSizes;
    int64_t count = 0, leaves = 0;
    Stamp stamp{};
    DriftCounter growth;
    /// Stale boxes make a search quadratic if the particles jump about. So a tree is sorted at every change
    /// until they are seen not to, and for longer each time that they have.
    int64_t cautiousSorts = 3 * int64_t{DriftCounter::kPeriod}, caution = cautiousSorts;
  };

  struct Search {
    Tree *tree = nullptr;
    DeviceBuffer columns, records;
    Stamp stamp{}, downloaded{};
    std::vector<char> hostRecords;
    std::vector<int32_t> hostPositions;
  };

  void update(Tree &tree, int search, bool hasOtherSlots);
  static bool needsSorting(Tree &tree);

  const abi::Description &description;
  std::deque<DeviceSet> &sets;
  Device &device;
  Failures &failures;
  std::map<std::pair<int, int>, Tree> trees; ///< By set and position column.
  std::vector<Search> searches;
};

} // namespace mote::runtime::gpu
