// Sequences whose items are dealt out to the ranks in order.
#pragma once

#include "runtime/base/Box.h"
#include "runtime/base/Ranks.h"

namespace mote::runtime {

/// Where each rank's slice of a sequence starts, and then its length.
class Slices {
public:
  explicit Slices(std::vector<int64_t> starts) : starts(std::move(starts)) {}
  /// As equal as whole multiples of `unit` can be.
  static Slices even(int64_t length, int ranks, int64_t unit = 1) {
    std::vector<int64_t> starts(ranks + 1);
    for (int rank = 0; rank <= ranks; ++rank)
      starts[rank] =
          std::min(length, int64_t((ByteCount(ceilDiv(length, unit)) * rank + ranks - 1) / ranks) * unit);
    return Slices(std::move(starts));
  }

  int64_t length() const { return starts.back(); }
  int64_t begin(int rank) const { return starts[rank]; }
  int64_t end(int rank) const { return starts[rank + 1]; }
  int64_t size(int rank) const { return end(rank) - begin(rank); }
  int holderOf(int64_t position) const {
    return int(std::upper_bound(starts.begin(), starts.end() - 1, position) - starts.begin()) - 1;
  }
  int64_t largest() const {
    int64_t most = 0;
    for (int rank = 0; rank + 1 < std::ssize(starts); ++rank)
      most = std::max(most, size(rank));
    return most;
  }
  /// Cuts the sequence short, or adds to the slice that holds its end.
  void resize(int64_t wanted) {
    const int64_t before = length();
    for (int64_t &start : starts | std::views::drop(1))
      start = start == before ? wanted : std::min(start, wanted);
  }
  bool operator==(const Slices &) const = default;

private:
  std::vector<int64_t> starts;
};

/// Each list as a message to its rank.
template <class T>
Mail mailOf(std::map<int, std::vector<T>> lists) {
  Mail mail;
  for (auto &[rank, items] : lists)
    mail[rank].putAll(std::exchange(items, {}));
  return mail;
}

/// Gives this rank's slice by `wanted`, of a sequence of which it has the slice by `present`. Each element is
/// `width` items.
template <class T>
std::vector<T> reslice(Ranks &ranks, std::vector<T> items, const Slices &present, const Slices &wanted,
                       int64_t width = 1) {
  if (present == wanted)
    return items;
  Mail mail;
  const int64_t first = present.begin(ranks.rank());
  for (int64_t from = first, to = 0; from < present.end(ranks.rank()); from = to) {
    const int holder = wanted.holderOf(from);
    to = std::min(wanted.end(holder), present.end(ranks.rank()));
    mail[holder].putAll(std::span(items).subspan((from - first) * width, (to - from) * width));
  }
  items = std::vector<T>();
  mail = ranks.exchange(std::move(mail));
  items.reserve(wanted.size(ranks.rank()) * width);
  for (auto &[from, message] : mail) {
    const std::span<const T> more = message.takeAll<T>();
    items.insert(items.end(), more.begin(), more.end());
  }
  return items;
}

/// Gives every rank the same few of all ranks' items, evenly spaced.
template <class ItemAt>
auto sampleAll(Ranks &ranks, int64_t count, ItemAt itemAt) {
  constexpr int64_t kSamplesPerRank = 64;
  const int64_t stride = ranks.sum(count) / (kSamplesPerRank * ranks.size()) + 1;
  std::vector<decltype(itemAt(0))> samples;
  for (int64_t number = stride * ranks.rank() / ranks.size(); number < count; number += stride)
    samples.push_back(itemAt(number));
  return ranks.join(std::move(samples));
}

/// Sorts the items of all ranks, and leaves each with a slice of roughly equal size. `sort` takes a vector.
/// It must be a total order, and carry along an item's `isCut`.
template <class T, class Sort>
void sortAcross(Ranks &ranks, std::vector<T> &items, Sort sort) {
  if (ranks.isAlone())
    return sort(items);
  std::vector<T> samples = sampleAll(ranks, std::ssize(items), [&](int64_t number) { return items[number]; });
  sort(samples);
  for (size_t rank = 1; !samples.empty() && std::cmp_less(rank, ranks.size()); ++rank)
    items.emplace_back(samples[samples.size() * rank / ranks.size()]).isCut = true;
  sort(items);

  Mail mail;
  auto from = items.begin();
  for (int rank = 0; from != items.end(); ++rank) {
    const auto to = std::find_if(from, items.end(), [](const T &item) { return item.isCut; });
    if (to != from)
      mail[rank].putAll(std::span(from, to));
    from = to + (to != items.end());
  }
  items = std::vector<T>();
  mail = ranks.exchange(std::move(mail));
  for (auto &[rank, message] : mail) {
    const std::span<const T> more = message.takeAll<T>();
    items.insert(items.end(), more.begin(), more.end());
  }
  if (std::exchange(mail, {}).size() > 1)
    sort(items);
}

} // namespace mote::runtime
