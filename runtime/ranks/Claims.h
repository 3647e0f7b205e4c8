// Gets a search over a split set the ghosts that it needs.
//
// Each rank *claims* all that lies within a margin of its queries, and the others send the leaves that they
// have there. The claims hold until the queries and the particles together may have used that margin up.
#pragma once

#include "runtime/cpu/particles/SearchTree.h"

#include <atomic>

namespace mote::runtime {

class Claims {
public:
  explicit Claims(const abi::Search &search);

  /// Starts a pass of the inspector that checks the claims, or one that makes new ones.
  void begin(SearchTree &searched, int64_t tasks, bool renews);
  /// See abi::Services::noteQuery. Threads may call it at once, for different tasks.
  void note(int64_t task, uint32_t mask, const abi::Row *rows);
  bool haveExpired() const { return expired; }
  /// Whether they hold for queries that have the same radii, and have moved no farther than the particles.
  bool surelyHold() const;
  /// Follows a pass that makes new claims.
  void send();

  /// For a search whose queries are not known.
  static void claimEverything(SearchTree &searched);

private:
  struct Claim {
    uint32_t mask;
    double margin;
  };
  struct alignas(kCacheLineBytes) OfTask {
    std::vector<Claim> claims;
    std::vector<std::byte> queries;
    size_t next = 0;
  };

  uint32_t soundLanes(uint32_t mask, const abi::Row *rows) const;
  size_t queryBytes() const { return tree->keptBytes() * search.lanes; }
  std::array<abi::Row, kMaxSearchRank + 1> rowsOf(const std::byte *kept) const;
  Mail addressClaims() const;
  std::optional<std::vector<int32_t>> leavesFor(int rank, Message &claims) const;

  /// Without its extent, which only ever narrows it.
  abi::Search search;
  SearchTree *tree = nullptr;
  int realBytes = 0;
  SearchTree::Odometer madeAt;
  double leastMargin = 0;
  std::vector<OfTask> ofTasks;
  bool isRenewing = false;
  std::atomic<bool> expired = true;
};

} // namespace mote::runtime
