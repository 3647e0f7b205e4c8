// A set of particles with stable ids, stored bin by bin.
#pragma once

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

  ParticleSet(const abi::Set &description, abi::SetView &view, Team &team);

  std::future<Snapshot> read(const Fields &fields) override;
  void write(const Incoming &values) override;
  void copyColumns(int source, int target, int count) override;
  void remove(const Index &element) override;
  bool mayHoldNan(std::span<const int> columns) override;
  int32_t emit(std::span<const uint64_t> values) override;
  void replace(const Incoming &particles, int64_t laterId) override;

  const ChunkPool &storage() const { return pool; }
  /// If not, every chunk of the listing is full but the last.
  bool isBinned() const { return !bins.empty(); }
  const Listing &listing();

  /// Stores a set that is not binned in the order of `slots`, which are replaced with the new ones.
  void reorder(std::span<int32_t> slots);

  /// Built on first use, and then kept current.
  SlotIndex &slotIndex();
  /// Readies it for a loop, and shows it in the view.
  void shareSlotIndex();
  /// For loops, which must not build it.
  SlotIndex &builtSlotIndex() { return index.value(); }
  std::vector<SlotIndex::Entry> listById();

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

  SetArrangement arrangement();
  /// `keyRank` is that of the saved family's bins.
  void arrange(const SetArrangement &saved, int keyRank);

  // Keeping.cpp: as in Backend
  KeptSize sizeToKeep(std::span<const int> columns);
  Note keep(std::span<const int> columns, std::byte *bytes);
  void bringBack(std::span<const int> columns, const Note &note, const std::byte *bytes);

private:
  friend class Binner;

  struct Layout;
  struct Kept;
  /// Which particle is in which slot and bin. It is shared until one moves.
  std::shared_ptr<const Layout> layout();
  void adoptLayout(const std::shared_ptr<const Layout> &wanted);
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
  /// Replaces all particles with new ones at their defaults. `idAt` must rise.
  void restart(int64_t particles, FunctionRef<int32_t(int64_t)> idAt);
  int32_t appendSlot(Bin &bin);
  /// Takes or gives back chunks, and leaves their contents.
  void resize(Bin &bin, int64_t count);
  /// Forgets which slots are in use, and leaves their contents.
  void releaseSlots();
  /// The two lists may overlap.
  void moveParticles(std::span<const int32_t> sources, std::span<const int32_t> targets);

  Team &team;
  ChunkPool pool;

  std::map<Index, Bin> bins;
  Bin loose; ///< The particles that have no bin yet.
  std::vector<Bin *> binOfChunk;
  int family = -1;
  bool hasStaleBins = false;
  uint64_t sampledWrite = 0, membershipStamp = 0, removalStamp = 0, emitStamp = 0, moveBeforeEmits = 0;

  std::optional<SlotIndex> index;
  Listing listed;
  uint64_t listedMove = 0, sharedMove = 0;
  std::shared_ptr<const Layout> knownLayout;
  uint64_t layoutMove = 0;
  /// Those of which `sampledWrite` is the stamp.
  std::span<const int> sampledColumns;
};

} // namespace mote::runtime
