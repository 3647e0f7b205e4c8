#include "runtime/ranks/Claims.h"

#include "runtime/base/Simd.h"

#include <numeric>

namespace mote::runtime {
namespace {

using Bounds = SearchTree::Bounds;

/// The margin as a share of the radius. New ghosts cost every list of neighbours, so they are taken from
/// farther out.
constexpr double kMargin = 0.25, kFartherOut = 2;

/// The boxes around the ranks' particles, and around ever larger groups of ranks.
class Neighbourhood {
public:
  Neighbourhood(const std::vector<Bounds> &ofRanks, const SearchTree::Key &key)
      : key(key), leaves(std::bit_ceil(ofRanks.size())),
        boxes(2 * leaves, Bounds{{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}}) {
    std::ranges::copy(ofRanks, boxes.begin() + ptrdiff_t(leaves));
    for (size_t node = leaves; --node > 0;)
      for (int axis = 0; axis < key.rank; ++axis) {
        boxes[node].low[axis] = std::min(boxes[2 * node].low[axis], boxes[2 * node + 1].low[axis]);
        boxes[node].high[axis] = std::max(boxes[2 * node].high[axis], boxes[2 * node + 1].high[axis]);
      }
  }

  void forEachRankNear(const Bounds &query, FunctionRef<void(int)> visit, size_t node = 1) const {
    for (int axis = 0; axis < key.rank; ++axis) {
      const auto meets = [&](double shift) {
        return query.low[axis] + shift <= boxes[node].high[axis] &&
               query.high[axis] + shift >= boxes[node].low[axis];
      };
      if (boxes[node].low[axis] > boxes[node].high[axis] ||
          !(meets(0) || meets(key.period[axis]) || meets(-key.period[axis])))
        return;
    }
    if (node >= leaves)
      return visit(int(node - leaves));
    forEachRankNear(query, visit, 2 * node);
    forEachRankNear(query, visit, 2 * node + 1);
  }

private:
  const SearchTree::Key &key;
  size_t leaves;
  std::vector<Bounds> boxes;
};

} // namespace

Claims::Claims(const abi::Search &given) : search(given) { search.extentColumn = -1; }

void Claims::begin(SearchTree &searched, int64_t tasks, bool renews) {
  tree = &searched;
  expired = madeAt.epoch != tree->odometer().epoch || tasks != std::ssize(ofTasks);
  realBytes = tree->key().set->storage().column(search.positionColumn).size;
  isRenewing = renews;
  if (renews) {
    ofTasks.resize(tasks);
    madeAt = tree->odometer();
  }
  for (OfTask &task : ofTasks) {
    task.next = 0;
    task.claims.resize(renews ? 0 : task.claims.size());
    task.queries.resize(renews ? 0 : task.queries.size());
  }
}

/// The loop fails, or does not search, in the others.
uint32_t Claims::soundLanes(uint32_t mask, const abi::Row *rows) const {
  const auto test = [&]<class T>(T) __attribute__((always_inline)) {
    for (int row = 0; row <= search.rank; ++row)
      mask &= maskOf(load<Lanes<T>>(&rows[row]) * 0 == 0);
    return mask & maskOf(load<Lanes<T>>(&rows[search.rank]) >= 0);
  };
  return withWidestVectors([&] { return realBytes == sizeof(float) ? test(float{}) : test(double{}); });
}

void Claims::note(int64_t number, uint32_t mask, const abi::Row *rows) {
  if (!isRenewing && expired.load(std::memory_order_relaxed))
    return;
  OfTask &task = ofTasks[number];
  const SearchQuery query{search, soundLanes(mask, rows), rows};
  if (isRenewing) {
    task.claims.push_back({query.mask, query.mask ? kMargin * typicalRadius(query, realBytes) : 0});
    // A kept query is read as whole vectors.
    task.queries.resize(task.claims.size() * queryBytes() + sizeof(abi::Row));
    return tree->keep(query, &task.queries[(task.claims.size() - 1) * queryBytes()]);
  }
  const size_t batch = task.next++;
  if (query.mask && (batch >= task.claims.size() || query.mask & ~task.claims[batch].mask ||
                     !(tree->odometer().distance - madeAt.distance +
                           tree->overreach(query, &task.queries[batch * queryBytes()]) <=
                       task.claims[batch].margin)))
    expired.store(true, std::memory_order_relaxed);
}

std::array<abi::Row, kMaxSearchRank + 1> Claims::rowsOf(const std::byte *kept) const {
  std::array<abi::Row, kMaxSearchRank + 1> rows{};
  const size_t rowBytes = size_t(search.lanes) * realBytes;
  for (int row = 0; row <= search.rank; ++row)
    std::memcpy(&rows[row], kept + row * rowBytes, rowBytes);
  return rows;
}

Mail Claims::addressClaims() const {
  Ranks &ranks = tree->key().set->ranks;
  const Neighbourhood neighbourhood(ranks.join(std::vector{tree->boundsOfOwn()}), tree->key());
  const size_t sentBytes = size_t(search.rank + 1) * search.lanes * realBytes;
  Mail mail;
  for (const OfTask &task : ofTasks)
    for (const std::byte *next = task.queries.data(); const Claim &claim : task.claims) {
      const std::byte *kept = std::exchange(next, next + queryBytes());
      if (!claim.mask)
        continue;
      const auto rows = rowsOf(kept);
      neighbourhood.forEachRankNear(
          tree->boundsOf({search, claim.mask, rows.data()}, kFartherOut * claim.margin), [&](int rank) {
            if (rank == ranks.rank())
              return;
            mail[rank].put(claim);
            mail[rank].putAll(std::span(kept, sentBytes));
          });
    }
  return mail;
}

/// Gives nothing if the rank has enough.
std::optional<std::vector<int32_t>> Claims::leavesFor(int rank, Message &claims) const {
  std::vector<uint8_t> isWanted(ceilDiv(tree->key().set->held(), abi::kChunkLanes));
  if (const auto sent = tree->sentLeaves().find(rank); sent != tree->sentLeaves().end())
    for (const int32_t leaf : sent->second)
      isWanted[leaf] = true;
  std::vector<std::pair<Claim, const std::byte *>> all;
  while (claims.hasMore())
    all.push_back({claims.take<Claim>(), claims.takeAll<std::byte>().data()});
  QueryScratch scratch;
  const auto forEachLeaf = [&](const Claim &claim, const std::byte *kept, double margin,
                               FunctionRef<void(int32_t)> visit) {
    const auto rows = rowsOf(kept);
    tree->forEachLeafNear({search, claim.mask, rows.data()}, margin, scratch, visit);
  };
  bool isLacking = false;
  for (const auto &[claim, kept] : all)
    if (!isLacking)
      forEachLeaf(claim, kept, claim.margin, [&](int32_t leaf) { isLacking |= !isWanted[leaf]; });
  if (!isLacking)
    return std::nullopt;
  for (const auto &[claim, kept] : all)
    forEachLeaf(claim, kept, kFartherOut * claim.margin, [&](int32_t leaf) { isWanted[leaf] = true; });
  std::vector<int32_t> leaves;
  for (int32_t leaf = 0; leaf < std::ssize(isWanted); ++leaf)
    if (isWanted[leaf])
      leaves.push_back(leaf);
  return leaves;
}

bool Claims::surelyHold() const {
  // The rest is for rounding.
  constexpr double kBothWays = 2.01;
  return !expired && kBothWays * (tree->odometer().distance - madeAt.distance) <= leastMargin;
}

void Claims::send() {
  leastMargin = INFINITY;
  for (const OfTask &task : ofTasks)
    for (const Claim &claim : task.claims)
      leastMargin = claim.mask ? std::min(leastMargin, claim.margin) : leastMargin;
  Ghosts::Lists changed;
  for (auto &[from, claims] : tree->key().set->ranks.exchange(addressClaims()))
    if (std::optional<std::vector<int32_t>> leaves = leavesFor(from, claims))
      changed[from] = std::move(*leaves);
  tree->sendLeaves(std::move(changed));
}

void Claims::claimEverything(SearchTree &searched) {
  const ParticleSet &set = *searched.key().set;
  if (!set.ranks.any(searched.recordCount() < set.count()))
    return;
  std::vector<int32_t> leaves(ceilDiv(set.held(), abi::kChunkLanes));
  std::iota(leaves.begin(), leaves.end(), 0);
  Ghosts::Lists all;
  for (int rank = 0; rank < set.ranks.size() && !leaves.empty(); ++rank)
    if (rank != set.ranks.rank())
      all[rank] = leaves;
  searched.sendLeaves(std::move(all));
}

} // namespace mote::runtime
