// A spatial index that needs no cell size, so radii may differ per particle and space is unbounded.
#pragma once

#include "runtime/cpu/particles/Ghosts.h"

#include <memory>

namespace mote::runtime {

inline constexpr int kMaxSearchRank = 3;
inline constexpr int64_t kSearchParticlesPerTask = 4096;

/// A length per axis, or 0 where the axis does not wrap.
using Period = std::array<double, kMaxSearchRank>;

/// One thread's work space for queries.
struct QueryScratch {
  /// A leaf or node, with a bit for each lane that reaches it.
  struct Hit {
    uint32_t index, lanes;
  };
  std::vector<Hit> frontier, next;
  /// What each lane has found, one lane after another.
  std::vector<int32_t> found;
};

/// See abi::Services::findCandidates.
struct SearchQuery {
  const abi::Search &search;
  uint32_t mask;
  const abi::Row *rows;
};

/// The length by which a skin counts as thick or thin.
double typicalRadius(const SearchQuery &query, int realBytes);

/// The set is ordered along a curve, and cut into leaves of 16 particles. Bounding boxes are kept 16 to a
/// node, and tested at once. As particles move the boxes follow them, and the order is renewed when they have
/// grown enough to repay it. A set that has one order is sorted whenever particles come or go. In another,
/// new ones join at the end, where each run of a power of four is sorted once it is full.
///
/// Over a split set it has this rank's leaves, between ghosts of those before and after them that are within
/// reach.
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
  /// Readies it for the queries of a search with an extent. It must follow each `update`.
  virtual void updateExtents(const abi::Search &search) = 0;
  /// Has the next `update` sort afresh if particles have come since the last, as it would after a checkpoint.
  void forgetGrowth();

  /// This rank's particles in tree order, readable to a whole chunk.
  std::span<const int32_t> slots() const { return std::span(slotList).first(ids.size()); }
  /// The ghosts before those, those, and the ghosts after them. Together they have the positions of records.
  struct Stretch {
    const ChunkPool &storage;
    std::span<const int32_t> slots;
    int64_t first;
  };
  std::array<Stretch, 3> stretches() const {
    const int64_t own = std::ssize(ghosts.slotsBefore());
    return {{{ghosts.storage(), ghosts.slotsBefore(), 0},
             {source.set->storage(), slots(), own},
             {ghosts.storage(), ghosts.slotsAfter(), own + std::ssize(ids)}}};
  }
  int64_t recordCount() const {
    return std::ssize(ghosts.slotsBefore()) + std::ssize(ids) + std::ssize(ghosts.slotsAfter());
  }
  /// A counter that rises by one with each new order.
  uint64_t orderVersion() const { return orders + ghostChanges; }
  /// The positions before this one are as in the order before.
  int64_t firstReordered() const { return reorderedFrom; }

  /// Within one epoch, the difference of two readings bounds how far any particle has moved in between, plus
  /// how much its extent has grown.
  struct Odometer {
    uint64_t epoch = 0;
    double distance = 0;
    /// Changes with the ghosts, and so with the positions of records.
    uint64_t numbering = 0;
  };
  Odometer odometer() const { return travel; }
  /// The least id with a position that is not finite. The tree holds such a particle at 0.
  std::optional<Id> firstNonFiniteId() const { return nonFiniteId; }

  /// Fills `rows` as abi::Candidates says, with all that is in range or less than `skin` beyond it.
  virtual void find(const SearchQuery &query, double skin, QueryScratch &scratch,
                    std::vector<int32_t> &rows) const = 0;
  /// The bytes per lane that `keep` writes.
  virtual size_t keptBytes() const = 0;
  virtual void keep(const SearchQuery &query, std::byte *kept) const = 0;
  /// How much farther than a kept query this one reaches in any of its lanes. Infinite if it is much smaller.
  virtual double overreach(const SearchQuery &query, const std::byte *kept) const = 0;

  /// Coordinates are wrapped. With nothing inside, `low` is above `high`.
  struct Bounds {
    std::array<double, kMaxSearchRank> low, high;
  };
  virtual Bounds boundsOfOwn() const = 0;
  virtual Bounds boundsOf(const SearchQuery &query, double skin) const = 0;
  /// Visits those of this rank's leaves from which `find` might list anything.
  virtual void forEachLeafNear(const SearchQuery &query, double skin, QueryScratch &scratch,
                               FunctionRef<void(int32_t leaf)> visit) const = 0;
  const Ghosts::Lists &sentLeaves() const { return ghosts.sent(); }
  /// See Ghosts::send.
  void sendLeaves(Ghosts::Lists changed);
  void refreshGhosts(std::span<const int> wanted) { ghosts.refresh(wanted); }

  TreeArrangement arrangement() const;
  /// Takes a new tree.
  void arrange(const TreeArrangement &saved);

  /// All that decides its later orders.
  struct Kept {
    Key key;
    /// Null if it would be built anew.
    std::shared_ptr<const std::vector<Id>> ids;
    std::shared_ptr<const std::vector<double>> sortedLengths;
    double waste = 0;
    bool hasSeenPositions = false;
  };
  Kept keep();
  /// Follows its set's `bringBack`. The work is left to the next `update`, if there is one.
  void bringBack(const Kept &kept);

protected:
  SearchTree(const Key &key, Team &team);

  /// Orders `slotList` from a position on.
  virtual void sort(int64_t first) = 0;
  /// Stores a split set in the tree's order.
  virtual void sortAcrossRanks() = 0;
  /// Makes leaves and nodes, and fits those from a position on. Unless they have just been sorted, only the
  /// ghosts are new.
  virtual void makeBoxes(int64_t first, bool justSorted) = 0;
  /// Fits the boxes, and returns by what factor the leaves have grown, on average, since they were sorted.
  virtual double fit() = 0;
  void addTravel(double distance);

  Key source;
  Team &team;
  std::vector<int32_t> slotList;
  std::vector<Id> ids;
  std::vector<double> sortedLengths; ///< Per leaf of this rank, the sum of its box's sides.
  Ghosts ghosts;
  std::optional<Id> nonFiniteId;

private:
  bool mustRebuild() const;
  bool hasGrown() const;
  void listStoredSlots();
  void rebuild();
  void append();
  void findMovedSlots();
  void adoptKept();
  /// Makes `slotList` the tree's order from a position on.
  void adoptOrder(int64_t first);

  std::vector<int> columns;
  uint64_t seenWrite = 0, seenMembership = 0, seenMove = 0, orders = 0, ghostChanges = 0;
  int64_t reorderedFrom = 0;
  Odometer travel;
  double lastStep = 0;
  double waste = 0;
  /// The order that was last kept or brought back. It is the tree's own if `keptOrder` is `orders`.
  Kept kept;
  uint64_t keptOrder = 0;
  bool isWaiting = false, needsFit = false;
};

} // namespace mote::runtime
