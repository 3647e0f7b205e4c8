// A spatial index that needs no cell size, so radii may differ per particle and space is unbounded.
#pragma once

#include "runtime/cpu/particles/ParticleSet.h"

#include <memory>

namespace mote::runtime {

inline constexpr int kMaxSearchRank = 3;

/// A length per axis, or 0 where the axis does not wrap.
using Period = std::array<double, kMaxSearchRank>;

/// One thread's work space for queries.
struct QueryScratch {
  /// A leaf or node with a bit for each lane that reaches it, or a leaf with a bit for each particle found.
  struct Hit {
    uint32_t index, bits;
  };
  std::vector<Hit> frontier, next, found;
  std::vector<int32_t> positions;
};

/// The set is ordered by median splits into leaves of 16 particles, such that 16 consecutive leaves, 256 and
/// so on are subtrees too. Bounding boxes are kept 16 to a node, and tested at once. As particles move the
/// boxes follow them, and the order is renewed when they have grown enough to repay it.
class SearchTree {
public:
  struct Key {
    ParticleSet *set;
    int positionColumn, rank;
    Period period;

    bool operator==(const Key &) const = default;
  };

  static std::unique_ptr<SearchTree> create(const Key &key, Team &team);
  SearchTree(const SearchTree &) = delete;
  virtual ~SearchTree() = default;

  const Key &key() const { return source; }

  /// Catches up with the set, and may move its particles to other slots.
  void update();

  /// The particles in tree order, readable to a whole chunk.
  std::span<const int32_t> slots() const { return std::span(slotList).first(ids.size()); }
  /// Counters that change with the order, and with the order or the positions.
  uint64_t orderVersion() const { return orders; }
  uint64_t version() const { return fits; }
  /// The least id with a position that is not finite. The tree holds such a particle at 0.
  std::optional<int32_t> firstNonFiniteId() const { return nonFiniteId; }

  /// The ascending positions in tree order of at least all particles in range of some lane, held in
  /// `scratch`. `rows` has the centres per axis, then the radii.
  virtual std::span<const int32_t> find(uint32_t mask, const abi::Row *rows, QueryScratch &scratch) const = 0;

  TreeArrangement arrangement() const;
  /// Takes a new tree.
  void arrange(const TreeArrangement &saved);

protected:
  SearchTree(const Key &key, Team &team);

  /// Orders `slotList`.
  virtual void sort() = 0;
  /// Makes empty leaves and nodes for `ids`.
  virtual void makeBoxes() = 0;
  /// Fits the boxes, and returns by what factor the leaves have grown, on average, since they were sorted.
  virtual double fit(bool justSorted) = 0;

  Key source;
  Team &team;
  std::vector<int32_t> slotList;
  std::vector<int32_t> ids;
  std::vector<double> sortedLengths; ///< Per leaf, the sum of its box's sides.
  std::optional<int32_t> nonFiniteId;

private:
  void rebuild();
  /// Makes `slotList` the tree's order. The boxes must then be fitted.
  void adoptOrder();

  std::vector<int> columns;
  uint64_t seenWrite = 0, seenMembership = 0, seenMove = 0;
  uint64_t orders = 0, fits = 0;
  double waste = 0;
};

} // namespace mote::runtime
