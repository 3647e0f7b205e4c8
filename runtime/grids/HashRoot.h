// The root of an unbounded grid.
#pragma once

#include "runtime/base/Box.h"

#include <atomic>
#include <memory>
#include <vector>

namespace mote::runtime {

/// A hash table from positions to children that any number of threads may read, without a lock, while one
/// adds.
class HashRoot {
public:
  /// `absent` is the child at every position that has none.
  explicit HashRoot(std::byte *absent) : absent(absent) { clear(); }

  std::byte *find(const Index &position) const;
  /// The pointer to a position's child, which is `absent` if it is new. It may move at the next call.
  std::byte *&entry(const Index &position);

  /// These two need there to be no readers.
  void clear();
  void freeOutgrownTables();

private:
  using Key = std::array<int32_t, abi::kMaxRank>;
  struct Entry {
    Key key;
    std::byte *child; ///< Null while the entry is unused.
  };
  using Table = std::vector<Entry>;

  /// The key's entry or the unused one where it belongs, and the child that was read there.
  static std::pair<Entry *, std::byte *> probe(Table &table, const Key &key);
  void rehash();

  std::byte *absent;
  std::vector<std::unique_ptr<Table>> tables; ///< The last is current; a reader may still be in the others.
  std::atomic<Table *> current;
  size_t usedEntries = 0;
};

} // namespace mote::runtime
