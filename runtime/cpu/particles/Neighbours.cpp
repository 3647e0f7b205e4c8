#include "runtime/cpu/particles/Neighbours.h"

#include "runtime/core/Events.h"
#include "runtime/cpu/particles/Records.h"

#include <cmath>
#include <fmt/format.h>

namespace mote::runtime {
namespace {

/// Longer lists are not kept, or a radius that spans the set would take memory by the square of its size.
constexpr size_t kMostKeptRows = 512;

/// A skin makes each use dearer by its volume, and the list last longer by its thickness. The sum is least at
/// about this root, since making a list costs as much as a few uses.
double chooseSkin(double radius, double wearPerUse, double lastWear) {
  const double skin = std::min(std::sqrt(radius * wearPerUse), radius / 3);
  return skin >= 2 * lastWear ? skin : 0;
}

} // namespace

Neighbours::Neighbours(const abi::Description &description,
                       std::span<const std::unique_ptr<ParticleSet>> sets, Team &team)
    : description(description), sets(sets), team(team), loopOrders(description.loops.size()),
      searches(description.searches.size()) {}

Purpose Neighbours::purposeOf(const abi::Search &info) const {
  return {"searching set `" + description.sets[info.set].name + "`", info.trace};
}

void Neighbours::beginKernel() {
  for (const std::shared_ptr<SearchTree> &tree : trees)
    tree->forgetGrowth();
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
    search = {search.tree};
  if (std::optional<Id> id = search.tree->firstNonFiniteId())
    throw positionNotFinite(description, info, *id);
  if (!set.isSplit())
    complete(index);
}

void Neighbours::complete(int index) {
  const abi::Search &info = description.searches[index];
  Search &search = searches[index];
  search.tree->refreshGhosts(info.columns);
  if (info.extentColumn >= 0) {
    search.tree->refreshGhosts({&info.extentColumn, 1});
    search.tree->updateExtents(info);
  }
  pack(info, search);
  if (info.loop >= 0)
    preparedSinceLoop.push_back(index);
}

void Neighbours::pack(const abi::Search &info, Search &search) {
  // Whole quads of records are written, and generated code reads past the last.
  constexpr size_t kSpareRecords = 8;
  const SearchTree &tree = *search.tree;
  const uint64_t lastWrite = sets[info.set]->lastWrite(info.columns);
  const bool written = std::exchange(search.packedWrite, lastWrite) != lastWrite;
  const uint64_t lastOrder = std::exchange(search.packedOrder, tree.orderVersion());
  if (!written && lastOrder == tree.orderVersion())
    return;
  if (size_t bytes = (tree.recordCount() + kSpareRecords) * info.recordBytes; bytes > search.records.size())
    search.records.grow(bytes + bytes / 8, purposeOf(info));
  const bool keepsStart = !written && lastOrder + 1 == tree.orderVersion();
  packRecords(info, tree, keepsStart ? tree.firstReordered() : 0, search.records.data(), team);
}

int Neighbours::rankOfOrder(const abi::Loop &loop) const {
  if (loop.orderSearch >= 0)
    return description.searches[loop.orderSearch].rank;
  const std::vector<abi::Field> &fields = description.sets[loop.owner].record.fields;
  return int(entryCount(*std::ranges::find(fields, loop.orderColumn, &abi::Field::firstColumn)));
}

std::span<const int32_t> Neighbours::orderFor(int index) {
  const abi::Loop &loop = description.loops[index];
  SearchTree::Key key{sets[loop.owner].get(), loop.orderColumn, rankOfOrder(loop), {}};
  if (loop.orderSearch >= 0 && searches[loop.orderSearch].tree)
    key.period = searches[loop.orderSearch].tree->key().period;
  // A second tree would undo the order of the first. This loop's own search has the last word.
  for (const bool isOwn : {false, true})
    for (size_t number = 0; key.set->hasOneOrder && number < searches.size(); ++number)
      if (const SearchTree *tree = searches[number].tree.get();
          tree && tree->key().set == key.set && (description.searches[number].loop == index) == isOwn)
        key = tree->key();
  attach(loopOrders[index], key);
  return loopOrders[index]->slots();
}

void Neighbours::beginLoop(int64_t positions) {
  for (int index : preparedSinceLoop) {
    const abi::Search &info = description.searches[index];
    Search &search = searches[index];
    if (info.lanes == 1 || std::ssize(search.lists) * info.lanes >= positions)
      continue;
    search.lists.resize(ceilDiv(positions, info.lanes));
    search.queries.grow(ByteCount(positions + int64_t{2} * abi::kChunkLanes) * search.tree->keptBytes(),
                        purposeOf(info));
  }
  preparedSinceLoop.clear();
}

double Neighbours::wearOf(const Search &search, const SearchQuery &query, int64_t batch) {
  const SearchTree &tree = *search.tree;
  const List &list = search.lists[batch / query.search.lanes];
  if (list.madeAt.epoch != tree.odometer().epoch || query.mask & ~list.mask)
    return INFINITY;
  return tree.odometer().distance - list.madeAt.distance +
         tree.overreach(query, search.queries.data() + batch * tree.keptBytes());
}

const Neighbours::List *Neighbours::findKept(const SearchQuery &query, const SearchTree &tree,
                                             int64_t batch) {
  const auto shapeOf = [](const abi::Search &info) {
    return std::tuple(info.lanes, info.extentColumn, info.extentScale);
  };
  for (size_t index = 0; index < searches.size(); ++index) {
    Search &search = searches[index];
    if (search.tree.get() != &tree || shapeOf(description.searches[index]) != shapeOf(query.search) ||
        batch / query.search.lanes >= std::ssize(search.lists))
      continue;
    List &list = search.lists[batch / query.search.lanes];
    // Generated code looks further ahead, but cannot for the first rows.
    constexpr size_t kFirstPositions = 256;
    for (size_t position = 0; position < std::min(kFirstPositions, list.positions.size());
         position += abi::kChunkLanes)
      __builtin_prefetch(&list.positions[position]);
    if (const double wear = wearOf(search, query, batch);
        wear <= list.skin && list.madeAt.numbering == tree.odometer().numbering) {
      list.worn = wear;
      ++list.uses;
      return &list;
    }
  }
  return nullptr;
}

abi::Candidates Neighbours::find(Cursor &cursor, int index, int64_t batch, uint32_t mask,
                                 const abi::Row *rows, ChoreTimes *chores) {
  const SearchQuery query{description.searches[index], mask, rows};
  const int lanes = query.search.lanes;
  Search &search = searches[index];
  const SearchTree &tree = *search.tree;
  const auto answer = [&](const std::vector<int32_t> &positions) {
    return abi::Candidates{search.records.data(), positions.data(), std::ssize(positions) / lanes};
  };
  const auto fill = [&](std::vector<int32_t> &positions, double skin) {
    timeChore(chores, Chore::List, [&] { tree.find(query, skin, cursor.scratch, positions); });
  };

  cursor.unkept.resize(searches.size());
  std::vector<int32_t> &unkept = cursor.unkept[index];
  if (batch < 0 || batch / lanes >= std::ssize(search.lists)) {
    fill(unkept, 0);
    return answer(unkept);
  }
  if (const List *list = findKept(query, tree, batch))
    return answer(list->positions);

  List &list = search.lists[batch / lanes];
  if (list.madeAt.epoch == tree.odometer().epoch) {
    const double wear = wearOf(search, query, batch);
    list.skin =
        chooseSkin(typicalRadius(query, tree.key().set->storage().column(tree.key().positionColumn).size),
                   wear / double(list.uses), wear - list.worn);
  }
  fill(list.positions, list.skin);
  if (list.positions.size() > kMostKeptRows * lanes) {
    unkept = std::move(list.positions);
    list = {};
    return answer(unkept);
  }
  list = {tree.odometer(), mask, list.skin, 0, 1, std::move(list.positions)};
  tree.keep(query, search.queries.data() + batch * tree.keptBytes());
  return answer(list.positions);
}

} // namespace mote::runtime
