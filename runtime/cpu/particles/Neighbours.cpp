#include "runtime/cpu/particles/Neighbours.h"

#include "runtime/core/Events.h"

#include <cmath>
#include <fmt/format.h>

namespace mote::runtime {
namespace {

/// Few enough that their chunks stay in the first-level cache from one column to the next.
constexpr int64_t kRecordsPerTask = 256;
/// Longer lists are not kept, or a radius that spans the set would take memory by the square of its size.
constexpr size_t kKeptCandidatesPerLane = 512;
/// Lists are kept for batches that start at a multiple of this, the narrowest SIMD width.
constexpr int64_t kBatchAlignment = 4;

using QueryBytes = std::array<std::byte, (kMaxSearchRank + 1) * sizeof(abi::Row)>;

/// Copies a query's rows without the lanes that are masked out.
template <class T>
std::span<const std::byte> packQuery(uint32_t mask, std::span<const abi::Row> rows, QueryBytes &storage) {
  std::byte *next = storage.data();
  auto append = [&](const auto &value) { store(std::exchange(next, next + sizeof value), value); };
  for (const abi::Row &row : rows) {
    if (std::popcount(mask) == abi::kChunkLanes)
      append(load<std::array<T, abi::kChunkLanes>>(&row));
    else
      forEachBit(mask, [&](int lane) { append(getLane<T>(row, lane)); });
  }
  return {storage.data(), next};
}

template <class T>
void gatherColumn(const ColumnView &view, std::span<const int32_t> slots, std::byte *target,
                  size_t recordBytes) {
  const ColumnView column = view; // A copy, which the stores cannot alias.
  for (int32_t slot : slots) {
    store(target, load<T>(column[slot]));
    target += recordBytes;
  }
}

} // namespace

Neighbours::Neighbours(const abi::Description &description,
                       std::span<const std::unique_ptr<ParticleSet>> sets, Team &team)
    : description(description), sets(sets), team(team), loopOrders(description.loops.size()),
      searches(description.searches.size()) {}

Purpose Neighbours::purposeOf(const abi::Search &info) const {
  return {"searching set `" + description.sets[info.set].name + "`", info.trace};
}

Neighbours::Search Neighbours::searchOver(const std::shared_ptr<SearchTree> &tree) {
  const SearchTree::Key &key = tree->key();
  return {.tree = tree,
          .laneBytes = size_t(key.rank + 1) * key.set->storage().column(key.positionColumn).size};
}

bool Neighbours::attach(std::shared_ptr<SearchTree> &user, const SearchTree::Key &key) {
  bool changes = !user || user->key() != key;
  if (changes) {
    auto shared = std::ranges::find(trees, key, &SearchTree::key);
    user = shared != trees.end() ? *shared : trees.emplace_back(SearchTree::create(key, team));
    std::erase_if(trees, [](const auto &tree) { return tree.use_count() == 1; });
  }
  user->update();
  return changes;
}

void Neighbours::prepare(int index, const double *period) {
  const abi::Search &info = description.searches[index];
  ParticleSet &set = *sets[info.set];
  SearchTree::Key key{&set, info.positionColumn, info.rank, {}};
  std::copy_n(period, info.rank, key.period.begin());

  Search &search = searches[index];
  if (attach(search.tree, key))
    search = searchOver(search.tree);
  const SearchTree &tree = *search.tree;
  if (std::optional<int32_t> id = tree.firstNonFiniteId())
    throw positionNotFinite(description, info, *id);

  uint64_t lastWrite = set.lastWrite(info.columns);
  if (search.packedOrder != tree.orderVersion() || search.packedWrite != lastWrite)
    pack(info, search);
  search.packedOrder = tree.orderVersion();
  search.packedWrite = lastWrite;
  search.preparedVersion = tree.version();
  if (std::ranges::count(preparedSinceLoop, index) == 0)
    preparedSinceLoop.push_back(index);
}

void Neighbours::pack(const abi::Search &info, Search &search) {
  const ChunkPool &storage = sets[info.set]->storage();
  std::span<const int32_t> slots = search.tree->slots();
  size_t recordBytes = 0;
  for (int column : info.columns)
    recordBytes += storage.column(column).size;
  if (size_t bytes = (slots.size() + 1) * recordBytes; bytes > search.records.size())
    search.records.grow(bytes + bytes / 8, purposeOf(info));

  team.forRanges(std::ssize(slots), kRecordsPerTask, 4 * std::ssize(info.columns),
                 [&](int64_t begin, int64_t end) {
                   std::byte *target = search.records.data() + begin * recordBytes;
                   for (int index : info.columns) {
                     const ColumnView &column = storage.column(index);
                     auto *gather = column.size == 4 ? gatherColumn<uint32_t> : gatherColumn<uint64_t>;
                     gather(column, slots.subspan(begin, end - begin), target, recordBytes);
                     target += column.size;
                   }
                 });
}

std::span<const int32_t> Neighbours::orderFor(int index) {
  const abi::Loop &loop = description.loops[index];
  SearchTree::Key key{
      sets[loop.owner].get(), loop.orderColumn, description.searches[loop.orderSearch].rank, {}};
  if (const auto &searched = searches[loop.orderSearch].tree)
    key.period = searched->key().period;
  attach(loopOrders[index], key);
  return loopOrders[index]->slots();
}

void Neighbours::beginLoop(int64_t positions) {
  for (int index : preparedSinceLoop) {
    Search &search = searches[index];
    if (std::ssize(search.lists) * kBatchAlignment >= positions)
      continue;
    search.lists.resize(ceilDiv(positions, kBatchAlignment));
    search.queries.grow(ByteCount(positions + kBatchAlignment + abi::kChunkLanes) * search.laneBytes,
                        purposeOf(description.searches[index]));
  }
  preparedSinceLoop.clear();
}

const Neighbours::List *Neighbours::findKept(const SearchTree &tree, int64_t batch, uint32_t mask,
                                             std::span<const std::byte> query) const {
  for (const Search &search : searches) {
    if (search.tree.get() != &tree || search.preparedVersion != tree.version() ||
        batch / kBatchAlignment >= std::ssize(search.lists))
      continue;
    const List &list = search.lists[batch / kBatchAlignment];
    if (list.treeVersion == tree.version() && list.mask == mask &&
        std::memcmp(search.queries.data() + batch * search.laneBytes, query.data(), query.size()) == 0)
      return &list;
  }
  return nullptr;
}

abi::Candidates Neighbours::find(Cursor &cursor, int index, int64_t batch, uint32_t mask,
                                 const abi::Row *rows) {
  Search &search = searches[index];
  const SearchTree &tree = *search.tree;
  auto answer = [&](const std::vector<int32_t> &positions) {
    return abi::Candidates{search.records.data(), positions.data(), std::ssize(positions)};
  };

  bool keeps =
      batch >= 0 && batch % kBatchAlignment == 0 && batch / kBatchAlignment < std::ssize(search.lists);
  QueryBytes storage;
  std::span<const std::byte> query;
  if (keeps) {
    std::span used(rows, tree.key().rank + 1);
    query = search.laneBytes == used.size() * sizeof(float) ? packQuery<uint32_t>(mask, used, storage)
                                                            : packQuery<uint64_t>(mask, used, storage);
    if (const List *list = findKept(tree, batch, mask, query))
      return answer(list->positions);
  }

  std::span<const int32_t> found = tree.find(mask, rows, cursor.scratch);
  if (!keeps || found.size() > kKeptCandidatesPerLane * std::popcount(mask)) {
    cursor.unkept.resize(searches.size());
    cursor.unkept[index].assign(found.begin(), found.end());
    return answer(cursor.unkept[index]);
  }
  List &list = search.lists[batch / kBatchAlignment];
  list.treeVersion = tree.version();
  list.mask = mask;
  std::ranges::copy(query, search.queries.data() + batch * search.laneBytes);
  // With some room to spare, a list that varies from step to step is seldom moved.
  if (found.size() > list.positions.capacity())
    list.positions.reserve(found.size() + found.size() / 8);
  list.positions.assign(found.begin(), found.end());
  return answer(list.positions);
}

} // namespace mote::runtime
