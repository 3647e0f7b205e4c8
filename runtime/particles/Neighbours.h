// The state behind a program's `near` loops: trees, packed records and the lists of candidates.
#pragma once

#include "runtime/particles/SearchTree.h"

namespace mote::runtime {

class Neighbours {
  /// The candidates of one batch, with the query that they answer.
  struct List {
    int search = -1;
    uint32_t mask = 0;
    uint64_t treeVersion = 0;
    std::vector<std::byte> query;
    std::vector<int32_t> positions;
  };

public:
  /// What each worker needs of its own.
  class Cursor {
    friend class Neighbours;
    QueryScratch scratch;
    /// Per search, the list in use. A nested search may meanwhile evict it from its batch.
    std::vector<std::shared_ptr<List>> held;
  };

  Neighbours(const abi::Description &description, std::span<const std::unique_ptr<ParticleSet>> sets,
             Team &team);

  /// See abi::Services::prepareSearch.
  void prepare(int search, const double *period);
  /// The slots of a loop's set, in the order that its `orderColumn` asks for.
  std::span<const int32_t> orderFor(int loop);
  /// Lets the lists of batches below this position be kept.
  void reserveBatches(int64_t count);

  /// See abi::Services::findCandidates. Threads may ask at once, for different batches.
  abi::Candidates find(Cursor &cursor, int search, int64_t batch, uint32_t mask, const abi::Row *rows);

private:
  static constexpr int kListsPerBatch = 4;
  using Batch = std::array<std::shared_ptr<List>, kListsPerBatch>;

  /// What the searches over the same positions and period share.
  struct Space {
    std::unique_ptr<SearchTree> tree;
    std::vector<std::unique_ptr<Batch>> batches;
  };

  struct Search {
    std::shared_ptr<Space> space;
    Mapping records;
    uint64_t packedOrder = 0, packedWrite = 0;
  };

  /// Points `user` to the up-to-date space for a key, and returns whether that is another than before.
  bool attach(std::shared_ptr<Space> &user, const SearchTree::Key &key);
  void pack(const abi::Search &info, Search &search);
  static std::shared_ptr<List> &chooseVictim(Batch &batch, int search, uint64_t treeVersion);

  const abi::Description &description;
  std::span<const std::unique_ptr<ParticleSet>> sets;
  Team &team;
  std::vector<std::shared_ptr<Space>> spaces;
  std::vector<Search> searches;
  std::vector<std::shared_ptr<Space>> loopOrders;
};

} // namespace mote::runtime
