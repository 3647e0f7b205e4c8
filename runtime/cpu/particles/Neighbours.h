// The state behind a program's `near` loops: trees, packed records and the lists of candidates.
#pragma once

#include "runtime/core/LoopTime.h"
#include "runtime/cpu/particles/SearchTree.h"

namespace mote::runtime {

/// Each search keeps the last list that it made for each batch. A batch first tries those of all searches
/// over the same tree, so that loops share their lists. A list reaches a *skin* farther than it
/// must, and serves until the particles may have moved that far. Generated code tests each candidate, so no
/// result depends on a skin.
class Neighbours {
public:
  /// What each worker needs of its own.
  class Cursor {
    friend class Neighbours;
    QueryScratch scratch;
    std::vector<std::vector<int32_t>> unkept; ///< Per search, the list in use if no batch keeps it.
  };

  Neighbours(const abi::Description &description, std::span<const std::unique_ptr<ParticleSet>> sets,
             Team &team);

  void beginKernel();
  /// See abi::Services::prepareSearch.
  /// Over a split set, `complete` must follow once the tree has the ghosts that the loop needs.
  void prepare(int search, const double *period);
  void complete(int search);
  SearchTree &treeOf(int search) { return *searches[search].tree; }
  /// The slots of a loop's set, in the order that its `orderColumn` asks for.
  std::span<const int32_t> orderFor(int loop);
  /// Changes with that order.
  uint64_t orderVersionFor(int loop) const { return loopOrders[loop]->odometer().epoch; }
  /// Lets the searches that were prepared for this loop keep lists for batches below a position.
  void beginLoop(int64_t positions);

  /// See abi::Services::findCandidates. Threads may ask at once, for different batches.
  abi::Candidates find(Cursor &cursor, int search, int64_t batch, uint32_t mask, const abi::Row *rows,
                       ChoreTimes *chores);

  SearchArrangement arrangement() const;
  /// Takes new searches, over sets that have been arranged.
  void arrange(const SearchArrangement &saved);

  /// The trees over one set, with the searches and loops that use each.
  struct KeptTree {
    SearchTree::Kept tree;
    std::vector<size_t> users;
  };
  std::vector<KeptTree> keep(const ParticleSet &set);
  /// As many bytes as that may take.
  size_t sizeToKeep(const ParticleSet &set) const;
  /// Follows the set's own `bringBack`.
  void bringBack(const ParticleSet &set, std::span<const KeptTree> kept, Return what);

private:
  struct List {
    SearchTree::Odometer madeAt;
    uint32_t mask = 0;
    /// How much of its skin had gone when it was last used, and how often that was.
    double skin = 0, worn = 0;
    int64_t uses = 0;
    std::vector<int32_t> positions;
  };

  struct Search {
    std::shared_ptr<SearchTree> tree;
    Mapping records;
    uint64_t packedOrder = 0, packedWrite = 0;

    std::vector<List> lists;
    Mapping queries; ///< What the lists answer, at SearchTree::keptBytes per position in the loop.
  };

  /// Points `user` to the up-to-date tree for a key, and returns whether that is another than before.
  bool attach(std::shared_ptr<SearchTree> &user, const SearchTree::Key &key);
  void pack(const abi::Search &info, Search &search);
  /// The searches' trees, and then the loops'.
  std::shared_ptr<SearchTree> &treeOfUser(size_t user) {
    return user < searches.size() ? searches[user].tree : loopOrders[user - searches.size()];
  }
  /// How much of a list's skin has gone, for this query; infinite if there is no telling.
  static double wearOf(const Search &search, const SearchQuery &query, int64_t batch);
  const List *findKept(const SearchQuery &query, const SearchTree &tree, int64_t batch);
  int rankOfOrder(const abi::Loop &loop) const;
  Purpose purposeOf(const abi::Search &info) const;

  const abi::Description &description;
  std::span<const std::unique_ptr<ParticleSet>> sets;
  Team &team;
  std::vector<std::shared_ptr<SearchTree>> trees, loopOrders;
  std::vector<Search> searches;
  std::vector<int> preparedSinceLoop;
};

} // namespace mote::runtime
