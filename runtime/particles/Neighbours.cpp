#include "runtime/particles/Neighbours.h"

#include <cmath>
#include <fmt/format.h>

namespace mote::runtime {
namespace {

/// Few enough that their chunks stay in the first-level cache from one column to the next.
constexpr int64_t kRecordsPerTask = 256;
/// Longer lists are not kept, or a radius that spans the set would take memory by the square of its size.
constexpr size_t kKeptCandidatesPerLane = 512;

/// A query's rows without the lanes that are masked out.
class PackedQuery {
public:
  PackedQuery(uint32_t mask, const abi::Row *rows, int rowCount, int size) {
    for (const abi::Row &row : std::span(rows, rowCount)) {
      if (mask & (mask + 1)) {
        forEachBit(mask, [&](int lane) { append(&row.bytes[size_t(lane) * size], size); });
      } else {
        append(row.bytes.data(), size_t(std::bit_width(mask)) * size);
      }
    }
  }

  std::span<const std::byte> bytes() const { return std::span(storage).first(length); }
  bool operator==(std::span<const std::byte> other) const {
    return other.size() == length && std::memcmp(other.data(), storage.data(), length) == 0;
  }

private:
  void append(const std::byte *source, size_t count) {
    std::memcpy(storage.data() + std::exchange(length, length + count), source, count);
  }

  std::array<std::byte, (kMaxSearchRank + 1) * sizeof(abi::Row)> storage;
  size_t length = 0;
};

template <class T>
void gatherColumn(ColumnView column, std::span<const int32_t> slots, std::byte *target, size_t recordBytes) {
  for (int32_t slot : slots) {
    store(target, load<T>(column[slot]));
    target += recordBytes;
  }
}

} // namespace

Neighbours::Neighbours(const abi::Description &description,
                       std::span<const std::unique_ptr<ParticleSet>> sets, Team &team)
    : description(description), sets(sets), team(team), searches(description.searches.size()),
      loopOrders(description.loops.size()) {}

bool Neighbours::attach(std::shared_ptr<Space> &user, const SearchTree::Key &key) {
  bool changes = !user || user->tree->key() != key;
  if (changes) {
    auto shared = std::ranges::find(spaces, key, [](const auto &space) { return space->tree->key(); });
    user = shared != spaces.end()
               ? *shared
               : spaces.emplace_back(std::make_shared<Space>(SearchTree::create(key, team)));
    std::erase_if(spaces, [](const auto &space) { return space.use_count() == 1; });
  }
  user->tree->update();
  return changes;
}

void Neighbours::prepare(int index, const double *period) {
  const abi::Search &info = description.searches[index];
  ParticleSet &set = *sets[info.set];
  SearchTree::Key key{&set, info.positionColumn, info.rank, {}};
  for (int axis = 0; axis < info.rank; ++axis) {
    if (!std::isfinite(period[axis]) || period[axis] < 0)
      throw RunError(fmt::format("a period must be finite and not negative, but it is {}", period[axis]),
                     info.trace);
    key.period[axis] = period[axis];
  }

  Search &search = searches[index];
  bool newSpace = attach(search.space, key);
  const SearchTree &tree = *search.space->tree;
  if (std::optional<int32_t> id = tree.firstNonFiniteId())
    throw RunError(fmt::format("a position that `near` searches is not finite (particle {} of `{}`)", *id,
                               set.description().name),
                   info.trace);

  uint64_t lastWrite = set.lastWrite(info.columns);
  if (newSpace || search.packedOrder != tree.orderVersion() || search.packedWrite != lastWrite)
    pack(info, search);
  search.packedOrder = tree.orderVersion();
  search.packedWrite = lastWrite;
}

void Neighbours::pack(const abi::Search &info, Search &search) {
  const ParticleSet &set = *sets[info.set];
  std::span<const int32_t> slots = search.space->tree->slots();
  size_t recordBytes = 0;
  for (int column : info.columns)
    recordBytes += set.storage().column(column).size;
  if (size_t bytes = (slots.size() + 1) * recordBytes; bytes > search.records.size())
    search.records.grow(bytes + bytes / 8, {"searching set `" + set.description().name + "`", info.trace});

  team.forRanges(std::ssize(slots), kRecordsPerTask, 4 * std::ssize(info.columns),
                 [&](int64_t begin, int64_t end) {
                   std::byte *target = search.records.data() + begin * recordBytes;
                   for (int index : info.columns) {
                     const ColumnView &column = set.storage().column(index);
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
  if (const auto &searched = searches[loop.orderSearch].space)
    key.period = searched->tree->key().period;
  attach(loopOrders[index], key);
  return loopOrders[index]->tree->slots();
}

void Neighbours::reserveBatches(int64_t count) {
  for (const Search &search : searches)
    if (search.space && std::ssize(search.space->batches) < count)
      search.space->batches.resize(count);
}

/// A search that asks something new has no more use for its own list.
std::shared_ptr<Neighbours::List> &Neighbours::chooseVictim(Batch &batch, int search, uint64_t treeVersion) {
  return *std::ranges::min_element(batch, {}, [&](const std::shared_ptr<List> &list) {
    return !list ? 2 : list->search == search ? 0 : list->treeVersion != treeVersion ? 1 : 3;
  });
}

abi::Candidates Neighbours::find(Cursor &cursor, int search, int64_t position, uint32_t mask,
                                 const abi::Row *rows) {
  const abi::Search &info = description.searches[search];
  Space &space = *searches[search].space;
  const SearchTree &tree = *space.tree;
  cursor.held.resize(searches.size());
  std::shared_ptr<List> &held = cursor.held[search];
  auto answer = [&] {
    return abi::Candidates{searches[search].records.data(), held->positions.data(),
                           std::ssize(held->positions)};
  };

  Batch *batch = nullptr;
  PackedQuery query(mask, rows, info.rank + 1, sets[info.set]->storage().column(info.positionColumn).size);
  if (position >= 0 && position < std::ssize(space.batches)) {
    std::unique_ptr<Batch> &lists = space.batches[position];
    if (!lists)
      lists = std::make_unique<Batch>();
    batch = lists.get();
    for (const std::shared_ptr<List> &list : *batch)
      if (list && list->treeVersion == tree.version() && list->mask == mask && query == list->query) {
        held = list;
        return answer();
      }
  }

  std::span<const int32_t> found = tree.find(mask, rows, cursor.scratch);
  bool keeps = batch && found.size() <= kKeptCandidatesPerLane * std::popcount(mask);
  if (keeps)
    held.reset();
  std::shared_ptr<List> &list = keeps ? chooseVictim(*batch, search, tree.version()) : held;
  if (list.use_count() != 1)
    list = std::make_shared<List>();
  list->search = search;
  list->mask = mask;
  list->treeVersion = tree.version();
  list->query.assign(query.bytes().begin(), query.bytes().end());
  // With some room to spare, a list that varies from step to step is seldom moved.
  if (found.size() > list->positions.capacity())
    list->positions.reserve(found.size() + found.size() / 8);
  list->positions.assign(found.begin(), found.end());
  held = list;
  return answer();
}

} // namespace mote::runtime
