// A set of particles with stable ids, stored bin by bin.
#pragma once

#include "runtime/device/Team.h"
#include "runtime/fields/Arrangement.h"
#include "runtime/particles/ChunkPool.h"
#include "runtime/particles/SlotIndex.h"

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

  int32_t slotAt(int64_t position) const {
    return chunks[position / abi::kChunkLanes] * abi::kChunkLanes + int32_t(position % abi::kChunkLanes);
  }
};

class ParticleSet {
public:
  static constexpr int64_t kMaxPieceParticles = 4096;

  /// A bin, or a part of a large one.
  struct Piece {
    Bin *bin;
    int64_t firstChunk; ///< In the listing's `chunks`.
    int64_t count;
  };

  /// All particles in storage order.
  struct Listing {
    std::vector<int32_t> chunks; ///< With abi::kPrefetchChunks more at the end.
    std::vector<Piece> pieces;
    std::vector<int64_t> workBefore; ///< A running total over the pieces, for Team::forEach.

    int64_t chunkCount() const { return std::ssize(chunks) - abi::kPrefetchChunks; }

    template <class Visit>
    void forEachSlot(const Piece &piece, Visit visit) const {
      for (int64_t position = 0; position < piece.count; ++position)
        visit(int32_t(chunks[piece.firstChunk + position / abi::kChunkLanes] * abi::kChunkLanes +
                      position % abi::kChunkLanes));
    }
  };

  ParticleSet(const abi::Set &description, abi::SetView &view, Team &team);
  ParticleSet(const ParticleSet &) = delete;

  const abi::Set &description() const { return info; }
  const ChunkPool &storage() const { return pool; }
  int64_t count() const { return view.count; }
  int64_t firstUnusedId() const { return nextId; }
  /// If not, every chunk of the listing is full but the last.
  bool isBinned() const { return !bins.empty(); }
  const Listing &listing();

  /// Takes the columns from 1 on, as far as they are given, and returns the new id.
  int32_t emit(std::span<const uint64_t> values);
  /// Does nothing if there is no such particle.
  void remove(int32_t id);
  /// Replaces all particles with new ones at their defaults. `idAt` must rise, and `laterId` be above them
  /// all.
  void restart(int64_t particles, FunctionRef<int32_t(int64_t)> idAt, int64_t laterId);
  void copyColumns(int source, int target, int count);
  /// Stores a set that is not binned in the order of `slots`, which are replaced with the new ones.
  void reorder(std::span<int32_t> slots);

  /// Built on first use and then kept current, so a loop may use it once serial code has asked for it.
  SlotIndex &slotIndex();
  std::vector<SlotIndex::Entry> listById();

  /// Calls `visit(slot)` in storage order.
  template <class Visit>
  void forEachSlot(Visit visit) {
    const Listing &all = listing();
    for (const Piece &piece : all.pieces)
      all.forEachSlot(piece, visit);
  }

  /// Stamps, which change whenever one of the columns is written, particles are added or removed, or any
  /// particle's slot changes.
  uint64_t lastWrite(std::span<const int> columns);
  uint64_t lastMembershipChange() const { return membershipStamp; }
  uint64_t lastMove() const { return moveStamp; }
  void noteWrite(int column) { written[column] = 1; }

  /// Records what a task has learnt about a bin's keys.
  void noteKeys(Bin &bin, const Box &seen, bool drifted);

  SetArrangement arrangement();
  /// `keyRank` is that of the saved family's bins.
  void arrange(const SetArrangement &saved, int keyRank);

private:
  friend class Binner;

  int32_t appendSlot(Bin &bin);
  /// Fills a slot with the bin's last particle. Threads may do this to different bins at once.
  void fillHole(Bin &bin, int32_t slot);
  void releaseSpareChunks(Bin &bin);
  /// Forgets which slots are in use, and leaves their contents.
  void releaseSlots();
  /// The two lists may overlap.
  void moveParticles(std::span<const int32_t> sources, std::span<const int32_t> targets);

  const abi::Set &info;
  abi::SetView &view;
  Team &team;
  ChunkPool pool;
  int64_t nextId = 0;

  std::map<Index, Bin> bins;
  Bin loose; ///< The particles that have no bin yet.
  std::vector<Bin *> binOfChunk;
  int family = -1;
  bool hasStaleBins = false;
  uint64_t sampledWrite = 0;

  std::optional<SlotIndex> index;
  Listing listed;
  uint64_t listedMove = 0;

  std::vector<uint8_t> written;
  std::vector<uint64_t> writeStamps;
  uint64_t clock = 1, membershipStamp = 0, moveStamp = 0;
};

} // namespace mote::runtime
