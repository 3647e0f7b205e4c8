// Makes sure that all ranks go on from the same values.
#pragma once

#include "runtime/base/Ranks.h"

namespace mote::runtime {

/// Gives every rank the first one's string or vector.
template <class Items>
Items fromFirst(Ranks &ranks, Items items) {
  if (ranks.isAlone())
    return items;
  Message message;
  if (ranks.isFirst())
    message.putAll(items);
  ranks.broadcast(message);
  const auto all = message.takeAll<typename Items::value_type>();
  return {all.begin(), all.end()};
}

/// Compares what each rank has been given by itself, and must be the same on all.
class Agreement {
public:
  explicit Agreement(Ranks &ranks) : ranks(ranks) {}

  Agreement &add(const std::ranges::contiguous_range auto &items) {
    const std::string_view bytes(reinterpret_cast<const char *>(std::data(items)),
                                 std::span(items).size_bytes());
    hash = ranks.isAlone() ? 0 : 31 * hash + std::hash<std::string_view>()(bytes);
    return *this;
  }

  bool holds() const {
    using Ends = std::array<size_t, 2>;
    const auto [least, most] = ranks.reduce(
        Ends{hash, hash}, [](Ends a, Ends b) { return Ends{std::min(a[0], b[0]), std::max(a[1], b[1])}; });
    return least == most;
  }
  /// Throws unless it holds. `what` is a plural, such as "programs".
  void require(const std::string &what) const {
    if (!holds())
      throw std::runtime_error(
          "the ranks were given different " + what +
          ", but they run one simulation together; with MOTE_MPI=off each runs one of its own");
  }

private:
  Ranks &ranks;
  size_t hash = 0;
};

} // namespace mote::runtime
