// The members of sets, trees and searches that set columns aside and bring them back. Columns are copied
// chunk by chunk as they lie, so the particles first go back to the slots that they had.
#include "runtime/base/Simd.h"
#include "runtime/cpu/particles/Neighbours.h"

#include <algorithm>
#include <atomic>
#include <set>

namespace mote::runtime {

static constexpr int64_t kLanes = abi::kChunkLanes;

struct ParticleSet::Kept {
  struct Keys {
    Box seen;
    bool stale;
  };
  std::shared_ptr<const Layout> layout;
  std::vector<Keys> keys;
  int64_t nextId;
  int family;
  std::vector<int> sampledColumns;
  bool isSampled;
};

std::shared_ptr<const ParticleSet::Layout> ParticleSet::layout() {
  if (std::exchange(layoutMove, moveStamp) == moveStamp)
    return knownLayout;
  const auto made =
      std::make_shared<Layout>(Layout{.count = count(), .looseSlices = looseSlices, .partition = partition});
  made->groups.reserve(bins.size() + 1);
  for (const auto &[low, bin] : bins)
    made->groups.push_back({low, bin.count});
  made->groups.push_back({{}, loose.count});
  const Listing &all = listing();
  made->chunks.assign(all.chunks.begin(), all.chunks.begin() + all.chunkCount());
  made->ids.assign(made->chunks.size() * kLanes, SlotIndex::kAbsent);
  const ColumnView ids = pool.column(0);
  for (const Piece &piece : all.pieces)
    for (int64_t done = 0; done < piece.count; done += kLanes) {
      const std::byte *first = ids[int32_t(all.chunks[piece.firstChunk + done / kLanes] * kLanes)];
      for (int64_t lane = 0; lane < std::min(kLanes, piece.count - done); ++lane)
        made->ids[piece.firstChunk * kLanes + done + lane] =
            Id(loadBits(first + lane * ids.laneBytes, ids.size));
    }
  return knownLayout = made;
}

/// The particles of `layout` that do not have the same slot in `other`, by id.
static std::vector<SlotIndex::Entry> listMoved(const auto &layout, const auto &other, int64_t chunkCount) {
  std::vector<int32_t> placeInOther(chunkCount, -1);
  for (int32_t place = 0; const int32_t chunk : other.chunks)
    placeInOther[chunk] = place++;
  std::vector<SlotIndex::Entry> moved;
  for (const Id *ids = layout.ids.data(); const int32_t chunk : layout.chunks) {
    const Id *others = placeInOther[chunk] < 0 ? nullptr : &other.ids[placeInOther[chunk] * kLanes];
    if (!others || !std::equal(ids, ids + kLanes, others))
      for (int32_t lane = 0; lane < kLanes; ++lane)
        if (ids[lane] != SlotIndex::kAbsent && (!others || others[lane] != ids[lane]))
          moved.push_back({ids[lane], int32_t(chunk * kLanes + lane)});
    ids += kLanes;
  }
  std::ranges::sort(moved, {}, &SlotIndex::Entry::id);
  return moved;
}

bool ParticleSet::adoptLayout(const std::shared_ptr<const Layout> &wanted) {
  const std::shared_ptr<const Layout> present = layout();
  std::vector<SlotIndex::Entry> leaving = listMoved(*present, *wanted, view.capacity / kLanes), returning;
  std::vector<int32_t> sources, targets;
  auto next = leaving.begin();
  for (const SlotIndex::Entry particle : listMoved(*wanted, *present, view.capacity / kLanes)) {
    next = std::ranges::find_if(next, leaving.end(), [&](auto other) { return other.id >= particle.id; });
    if (next == leaving.end() || next->id != particle.id) {
      returning.push_back(particle);
      continue;
    }
    sources.push_back(std::exchange(next++->slot, SlotIndex::kAbsent));
    targets.push_back(particle.slot);
  }
  std::erase_if(leaving, [](SlotIndex::Entry particle) { return particle.slot == SlotIndex::kAbsent; });
  const Crossings crossings = findCrossings(leaving, returning);
  const bool hasSameParticles = !ranks.any(!returning.empty() || !leaving.empty());
  if (!hasSameParticles)
    index.reset();
  moveParticles(sources, targets, crossings);
  for (const SlotIndex::Entry particle : returning)
    for (size_t number = 0; number < pool.columnCount(); ++number)
      storeBits(pool.column(number)[particle.slot], pool.column(number).size, number == 0 ? particle.id : 0);

  bins.clear();
  pool.use(wanted->chunks);
  homeOfChunk.resize(view.capacity / kLanes);
  view.count = wanted->count;
  looseSlices = wanted->looseSlices;
  partition = wanted->partition;
  heldCount = 0;
  for (auto chunk = wanted->chunks.begin(); const Layout::Group &group : wanted->groups) {
    Bin &bin = &group == &wanted->groups.back() ? loose : bins.try_emplace(bins.end(), group.low)->second;
    bin = {.low = group.low, .chunks = {chunk, chunk + ceilDiv(group.count, kLanes)}, .count = group.count};
    chunk += std::ssize(bin.chunks);
    for (int32_t place = 0; const int32_t own : bin.chunks)
      homeOfChunk[own] = {&bin, place++};
    heldCount += group.count;
  }
  if (!hasSameParticles)
    removalStamp = membershipStamp = moveStamp;
  knownLayout = wanted;
  layoutMove = moveStamp;
  return hasSameParticles;
}

/// A tape is read long after it is written, so it goes past the caches. A fence must follow.
static void streamOut(std::byte *kept, const std::byte *entries, int64_t bytes) {
  using Word = Quad<int32_t>;
  if ((reinterpret_cast<uintptr_t>(kept) | bytes) % sizeof(Word) != 0)
    return void(std::memcpy(kept, entries, bytes));
  for (int64_t done = 0; done < bytes; done += sizeof(Word))
    __builtin_nontemporal_store(load<Word>(entries + done), reinterpret_cast<Word *>(kept + done));
}

static void streamIn(std::byte *entries, const std::byte *kept, int64_t bytes) {
  constexpr int64_t kAhead = 4096;
  for (int64_t done = 0; done < bytes; done += kCacheLineBytes)
    __builtin_prefetch(kept + done + kAhead);
  std::memcpy(entries, kept, bytes);
}

void ParticleSet::transfer(std::span<const int> columns, std::byte *bytes, bool toBytes) {
  // Columns that follow each other in a chunk are one run. Where lanes lie apart, each is a run of its own.
  struct Run {
    std::byte *first;
    int64_t chunkStride, bytes;
  };
  std::vector<Run> runs;
  int64_t chunkBytes = 0;
  const int64_t pieces = info.layout == abi::SetLayout::Aos ? kLanes : 1;
  for (int64_t lane = 0; lane < pieces; ++lane)
    for (const int number : columns) {
      const ColumnView &column = pool.column(number);
      const Run run{column[int32_t(lane)], column.chunkBytes, column.size * kLanes / pieces};
      if (!runs.empty() && runs.back().first + runs.back().bytes == run.first &&
          runs.back().chunkStride == run.chunkStride)
        runs.back().bytes += run.bytes;
      else
        runs.push_back(run);
      chunkBytes += run.bytes;
    }
  const Listing &all = listing();
  const auto copyPiece = [&](int, int64_t number) {
    const Piece &piece = all.pieces[number];
    std::byte *kept = bytes + piece.firstChunk * chunkBytes;
    for (const int32_t chunk : std::span(all.chunks).subspan(piece.firstChunk, ceilDiv(piece.count, kLanes)))
      for (const Run &run : runs) {
        std::byte *entries = run.first + chunk * run.chunkStride;
        toBytes ? streamOut(kept, entries, run.bytes) : streamIn(entries, kept, run.bytes);
        kept += run.bytes;
      }
    std::atomic_thread_fence(std::memory_order_seq_cst);
  };
  team.forEach(std::ssize(all.pieces), team.isWorthSharing(double(held()) * double(columns.size())),
               copyPiece, all.workBefore);
}

KeptSize ParticleSet::sizeToKeep(std::span<const int> columns) {
  const size_t chunks = listing().chunkCount();
  KeptSize size{0, sizeof(Kept) + sizeof(Layout) + chunks * (kLanes + 1) * sizeof(int32_t) +
                       (bins.size() + 1) * (sizeof(Kept::Keys) + sizeof(Layout::Group))};
  for (const int column : columns)
    size.bytes += chunks * kLanes * pool.column(column).size;
  return size;
}

Note ParticleSet::keep(std::span<const int> columns, std::byte *bytes) {
  const auto kept = std::make_shared<Kept>(
      Kept{layout(), {}, nextId, family, sampledColumns, sampledWrite == lastWrite(sampledColumns)});
  kept->keys.reserve(bins.size());
  for (const auto &[low, bin] : bins)
    kept->keys.push_back({bin.seen, bin.stale});
  transfer(columns, bytes, /*toBytes=*/true);
  return kept;
}

void ParticleSet::bringBack(std::span<const int> columns, const Note &note, const std::byte *bytes) {
  const auto &kept = *static_cast<const Kept *>(note.get());
  if (layoutMove != moveStamp || knownLayout != kept.layout)
    adoptLayout(kept.layout);
  hasStaleBins = false;
  for (auto keys = kept.keys.begin(); auto &[low, bin] : bins) {
    bin.seen = keys->seen;
    bin.stale = keys++->stale;
    hasStaleBins |= bin.stale;
  }
  nextId = kept.nextId;
  family = kept.family;
  transfer(columns, const_cast<std::byte *>(bytes), /*toBytes=*/false);
  for (const int column : columns)
    noteWrite(column);
  sampledColumns = kept.sampledColumns;
  sampledWrite = kept.isSampled ? lastWrite(sampledColumns) : ~uint64_t{0};
}

SearchTree::Kept SearchTree::keep() {
  if (mustRebuild())
    return {source};
  if (!isWaiting && std::exchange(keptOrder, orders) != orders) {
    kept.ids = std::make_shared<std::vector<Id>>(ids);
    kept.sortedLengths = std::make_shared<std::vector<double>>(sortedLengths);
  }
  return {source, kept.ids, kept.sortedLengths, waste, seenWrite == source.set->lastWrite(columns)};
}

void SearchTree::bringBack(const Kept &wanted) {
  if (!wanted.ids) {
    seenMembership = 0;
    return;
  }
  // Its boxes have yet to follow whatever positions have come back.
  needsFit |= seenWrite != source.set->lastWrite(columns);
  isWaiting |= kept.ids != wanted.ids || keptOrder != orders;
  if (source.set->hasOneOrder)
    seenMove = source.set->lastMove();
  kept = wanted;
  waste = wanted.waste;
  seenWrite = wanted.hasSeenPositions ? source.set->lastWrite(columns) : ~uint64_t{0};
  seenMembership = source.set->lastMembershipChange();
}

void SearchTree::adoptKept() {
  if (source.set->hasOneOrder) {
    listStoredSlots();
  } else {
    const SlotIndex &index = source.set->slotIndex();
    slotList.resize(kept.ids->size());
    std::ranges::transform(*kept.ids, slotList.begin(), [&](Id id) { return index.find(id); });
  }
  adoptOrder(0);
  sortedLengths = *kept.sortedLengths;
  keptOrder = orders;
  needsFit = false;
}

std::vector<Neighbours::KeptTree> Neighbours::keep(const ParticleSet &set) {
  std::vector<KeptTree> kept;
  for (const std::shared_ptr<SearchTree> &tree : trees) {
    if (tree->key().set != &set)
      continue;
    KeptTree &added = kept.emplace_back(KeptTree{tree->keep()});
    for (size_t user = 0; user < searches.size() + loopOrders.size(); ++user)
      if (treeOfUser(user) == tree)
        added.users.push_back(user);
  }
  return kept;
}

size_t Neighbours::sizeToKeep(const ParticleSet &set) const {
  // By the fields that are searched, since which trees there are may depend on what has been repeated.
  std::set<int> fields;
  for (const abi::Search &search : description.searches)
    if (sets[search.set].get() == &set)
      fields.insert(search.positionColumn);
  for (const abi::Loop &loop : description.loops)
    if (loop.orderColumn >= 0 && sets[loop.owner].get() == &set)
      fields.insert(loop.orderColumn);
  return fields.size() * (sizeof(KeptTree) + set.held() * sizeof(int32_t) + set.held() / 2);
}

void Neighbours::bringBack(const ParticleSet &set, std::span<const KeptTree> kept, Return what) {
  const auto findKept = [&](const SearchTree &tree) {
    return std::ranges::find(kept, tree.key(), [](const KeptTree &each) { return each.tree.key; });
  };
  if (what == Return::Everything) {
    std::vector<std::shared_ptr<SearchTree>> wanted(searches.size() + loopOrders.size());
    for (const auto &[saved, users] : kept) {
      const auto found = std::ranges::find(trees, saved.key, &SearchTree::key);
      const auto tree =
          found != trees.end() ? *found : trees.emplace_back(SearchTree::create(saved.key, team));
      for (const size_t user : users)
        wanted[user] = tree;
    }
    for (size_t user = 0; user < wanted.size(); ++user) {
      const std::shared_ptr<SearchTree> &present = treeOfUser(user);
      if (present == wanted[user] || (present && present->key().set != &set))
        continue;
      if (user < searches.size())
        searches[user] = {};
      treeOfUser(user) = wanted[user];
    }
    std::erase_if(trees,
                  [&](const auto &tree) { return tree->key().set == &set && findKept(*tree) == kept.end(); });
  }
  for (const std::shared_ptr<SearchTree> &tree : trees)
    if (const auto saved = findKept(*tree);
        saved != kept.end() && (saved->tree.ids || what == Return::Everything || set.hasOneOrder))
      tree->bringBack(saved->tree);
}

} // namespace mote::runtime
