// A set of particles with stable ids, stored bin by bin.
//
// If it is split, each bin lies on one rank, and the loose particles are dealt out in whole pieces. So its
// pieces are those that one process would have.
#pragma once

#include "runtime/base/Partition.h"
#include "runtime/base/Slices.h"
#include "runtime/base/Team.h"
#include "runtime/core/Arrangement.h"
#include "runtime/core/Keeping.h"
#include "runtime/core/SlotIndex.h"
#include "runtime/core/Storage.h"
#include "runtime/cpu/particles/ChunkPool.h"

#include <map>
#include <optional>

namespace mote::runtime {

/// The particles whose keys lay in one block of cells when they were last looked at.
struct Bin {
  Index low{};                 ///< The least key that belongs here.
  std::vector<int32_t> chunks; ///< All full but the last.
  int64_t count = 0;
  Box seen = Box::nothing(); ///< The keys met since then, as far as they are within the margin.
  bool stale = false;
  int32_t change = -1; ///< For the Binner, while it works.

  int32_t slotAt(int64_t position) const {
    return chunks[position / abi::kChunkLanes] * abi::kChunkLanes + int32_t(position % abi::kChunkLanes);
  }
};

class ParticleSet final : public StoredSet {
public:
  static constexpr int64_t kMaxPieceParticles = 4096;

  /// A bin, or a part of a large one.
  struct Piece {
    Bin *bin;
    int64_t firstChunk; ///< In the listing's `chunks`.
    int64_t firstInBin, count;
  };

  /// All particles in storage order.
  struct Listing {
    std::vector<int32_t> chunks; ///< With abi::kPrefetchChunks more at the end.
    std::vector<Piece> pieces;
    std::vector<int64_t> workBefore; ///< A running total over the pieces, for Team::forEach.

    int64_t chunkCount() const { return std::ssize(chunks) - abi::kPrefetchChunks; }
  };

  /// The slots of the particles that go to each other rank, and of those that come from it, in the same order
  /// at both ends.
  struct Crossings {
    std::map<int, std::vector<int32_t>> leaving, arriving;
  };

  /// Only a set that `canBeSplit` is, and only if there are several ranks.
  ParticleSet(const abi::Set &description, abi::SetView &view, Team &team, Ranks &all, bool canBeSplit);

  /// Those that hold parts of it.
  Ranks &ranks;
  /// Whether it could be split. It is then stored in the order of its search tree.
  const bool hasOneOrder;
  bool isSplit() const override { return !ranks.isAlone(); }
  /// The particles on this rank.
  int64_t held() const { return heldCount; }

  std::future<Snapshot> read(const Fields &fields) override;
  void write(const Incoming &values) override;
  void copyColumns(int source, int target, int count) override;
  void remove(const Index &element) override { removeAll({&element, 1}); }
  void removeAll(std::span<const Index> elements) override;
  bool mayHoldNan(std::span<const int> columns) override;
  Id emit(std::span<const uint64_t> values) override;
  void replace(const Incoming &particles, Id laterId) override;
  void adoptSlices(const Incoming &slice, Id laterId) override;

  const ChunkPool &storage() const { return pool; }
  /// If not, every chunk of the listing is full but the last.
  bool isBinned() const { return count() > looseSlices.length(); }
  const std::map<Index, Bin> &heldBins() const { return bins; }
  const Partition::Pointer &partitionOfBins() const { return partition; }
  /// The slot of a particle on this rank, or SlotIndex::kAbsent.
  int32_t findHeld(Id id);
  Bin &binAt(const Index &low) { return bins.at(low); }
  /// Where this rank's loose particles start among all.
  int64_t firstLoose() const { return looseSlices.begin(ranks.rank()); }
  bool isLoose(const Bin &bin) const { return &bin == &loose; }
  const Listing &listing();

  /// Stores a set that is not binned in the order of `slots`, which are replaced with the new ones.
  void reorder(std::span<int32_t> slots);

  /// Built on first use, and then kept current.
  SlotIndex &slotIndex();
  /// Readies it for a loop, and shows it in the view.
  void shareSlotIndex();
  /// For loops, which must not build it.
  SlotIndex &builtSlotIndex() { return index.value(); }
  SlotIndex listById();

  /// Calls `visit(slot)` in storage order.
  template <class Visit>
  void forEachSlot(Visit visit) {
    forEachChunk(/*shared=*/false, [&](int32_t firstSlot, int64_t count) {
      for (int32_t slot = firstSlot; slot < firstSlot + count; ++slot)
        visit(slot);
    });
  }

  /// A stamp that changes whenever particles are added or removed.
  uint64_t lastMembershipChange() const { return membershipStamp; }
  /// Whether no particle has gone since that stamp was given.
  bool hasOnlyGrownSince(uint64_t membership) const { return membership >= removalStamp; }
  /// Whether a particle may have changed its slot since `lastMove` gave this stamp.
  bool hasMovedSince(uint64_t move) const {
    return (moveStamp == emitStamp ? moveBeforeEmits : moveStamp) > move;
  }

  /// Records what a task has learnt about a bin's keys.
  void noteKeys(Bin &bin, const Box &seen, bool drifted);

  // Splitting.cpp
  /// Puts loose particles at places among all the loose ones, which are then dealt out by `wanted`. Those
  /// that are not listed must be left with the same rank and slot.
  void placeLoose(std::span<const int32_t> slots, std::span<const int64_t> places, const Slices &wanted);
  Slices evenSlices(int64_t length) const { return Slices::even(length, ranks.size(), kMaxPieceParticles); }
  /// Deals the loose particles out anew if a rank has too many, with room for `more` at the end.
  void balanceLoose(int64_t more = 0);
  /// Sends the bins to their owners.
  void moveBins(const Partition::Pointer &wanted);
  /// Adds `total` particles, of which this rank brings the values of those with the given `numbers`.
  void emitAll(int64_t total, std::span<const int64_t> numbers,
               FunctionRef<std::span<const uint64_t>(size_t)> valuesOf);

  /// `keyRank` is that of the family's bins.
  SetArrangement arrangement(FunctionRef<int(int family)> keyRank);
  void arrange(SetArrangement saved, int keyRank);

  // Keeping.cpp: as in Backend
  KeptSize sizeToKeep(std::span<const int> columns);
  Note keep(std::span<const int> columns, std::byte *bytes);
  void bringBack(std::span<const int> columns, const Note &note, const std::byte *bytes);

private:
  friend class Binner;

  struct Layout {
    /// The loose particles come last.
    struct Group {
      Index low;
      int64_t count;
    };
    std::vector<Group> groups;
    std::vector<int32_t> chunks;
    /// By lane of those chunks, and SlotIndex::kAbsent in the idle ones.
    std::vector<Id> ids;
    int64_t count;
    Slices looseSlices;
    Partition::Pointer partition;
  };
  struct Kept;
  /// Which particle is in which slot and bin. It is shared until one moves.
  std::shared_ptr<const Layout> layout();
  /// Gives whether it has the same particles.
  bool adoptLayout(const std::shared_ptr<const Layout> &wanted);
  /// Pairs the particles that some rank has and another wants, and leaves the rest in the two lists.
  Crossings findCrossings(std::vector<SlotIndex::Entry> &offered, std::vector<SlotIndex::Entry> &wanted);
  std::vector<int32_t> slotsToRemove(std::span<const Index> elements);
  void fillSlot(int32_t slot, Id id, std::span<const uint64_t> values);
  void noteEmits(int64_t emitted);
  void transfer(std::span<const int> columns, std::byte *bytes, bool toBytes);

  template <class Visit>
  void forEachChunk(bool shared, Visit visit) {
    const Listing &all = listing();
    team.forEach(std::ssize(all.pieces), shared, [&](int, int64_t number) {
      const Piece &piece = all.pieces[number];
      for (int64_t done = 0; done < piece.count; done += abi::kChunkLanes)
        visit(all.chunks[piece.firstChunk + done / abi::kChunkLanes] * abi::kChunkLanes,
              std::min<int64_t>(abi::kChunkLanes, piece.count - done));
    });
  }
  /// Replaces all particles with new ones at their defaults. `idAt` takes a position among all, and must
  /// rise.
  void restart(int64_t particles, FunctionRef<Id(int64_t)> idAt);
  /// Takes or gives back chunks, and leaves their contents.
  void resize(Bin &bin, int64_t count);
  /// Forgets which slots are in use, and leaves their contents.
  void releaseSlots();
  /// Any of the lists may overlap.
  void moveParticles(std::span<const int32_t> sources, std::span<const int32_t> targets,
                     const Crossings &crossings = {});

  Team &team;
  ChunkPool pool;

  std::map<Index, Bin> bins;
  Bin loose; ///< The particles that have no bin yet.
  Slices looseSlices = evenSlices(0);
  /// Where the bins lie, if that is known.
  Partition::Pointer partition;
  int64_t heldCount = 0;
  /// The bin of each chunk in use, and its place there.
  std::vector<std::pair<Bin *, int32_t>> homeOfChunk;
  int family = -1;
  bool hasStaleBins = false;
  uint64_t sampledWrite = 0, membershipStamp = 0, removalStamp = 0, emitStamp = 0, moveBeforeEmits = 0;

  std::optional<SlotIndex> index;
  Listing listed;
  uint64_t listedMove = 0, sharedMove = 0;
  /// What `findHeld` has found without an index, since `foundMove`.
  std::map<Id, int32_t> foundSlots;
  uint64_t foundMove = 0;
  std::shared_ptr<const Layout> knownLayout;
  uint64_t layoutMove = 0;
  /// Those of which `sampledWrite` is the stamp.
  std::vector<int> sampledColumns;
};

} // namespace mote::runtime
