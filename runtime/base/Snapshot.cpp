#include "runtime/base/Snapshot.h"
#include "runtime/base/Slices.h"

#include <fmt/format.h>

#include <algorithm>
#include <queue>

namespace mote::runtime {

const FieldData *findField(const Snapshot &snapshot, std::string_view name) {
  for (const FieldData &data : snapshot.fields)
    if (data.field.name == name)
      return &data;
  return nullptr;
}

double entryAt(const FieldData &data, int64_t position) {
  return withType(data.field.type,
                  [&]<class T>(T) { return double(load<T>(&data.bytes[position * sizeof(T)])); });
}

int64_t cellIndex(const abi::Grid &grid, const Snapshot &snapshot, int64_t cell, size_t axis) {
  const size_t rank = grid.origin.size();
  if (!snapshot.indices.empty())
    return snapshot.indices[cell * rank + axis];
  cell += snapshot.before;
  for (size_t later = axis + 1; later < rank; ++later)
    cell /= grid.shape[later];
  return grid.origin[axis] + cell % grid.shape[axis];
}

std::string nameElement(const abi::OwnerView &owner, const Snapshot &snapshot, int64_t element) {
  if (!owner.grid)
    return fmt::format("particle {}", snapshot.indices[element]);
  std::vector<int64_t> cell(owner.grid->origin.size());
  for (size_t axis = 0; axis < cell.size(); ++axis)
    cell[axis] = cellIndex(*owner.grid, snapshot, element, axis);
  return fmt::format("cell [{}]", fmt::join(cell, ", "));
}

Fields chooseFields(const abi::Record &record, std::span<const std::string> names) {
  Fields fields;
  std::ranges::copy_if(record.fields, std::back_inserter(fields), [&](const abi::Field &field) {
    return !field.hidden && (names.empty() || std::ranges::count(names, field.name) > 0);
  });
  for (const std::string &name : names)
    if (std::ranges::count(fields, name, &abi::Field::name) == 0)
      throw std::invalid_argument("there is no field `" + name + "`");
  return fields;
}

Snapshot blankSnapshot(const Fields &fields, int64_t count) {
  Snapshot snapshot{count, {}, {}};
  for (const abi::Field &field : fields)
    snapshot.fields.push_back(
        {field, std::vector<std::byte>(count * entryCount(field) * abi::sizeOf(field.type))});
  return snapshot;
}

Snapshot joinSlices(Ranks &ranks, Snapshot slice) {
  Snapshot whole{slice.wholeCount(), ranks.join(std::move(slice.indices)), std::move(slice.fields)};
  for (FieldData &data : whole.fields)
    data.bytes = ranks.join(std::move(data.bytes));
  return whole;
}

Snapshot sliceOf(const Ranks &ranks, Snapshot whole) {
  if (ranks.isAlone() || whole.count == 0)
    return whole;
  const Slices slices = Slices::even(whole.count, ranks.size());
  const int64_t begin = slices.begin(ranks.rank()), end = slices.end(ranks.rank());
  const auto cut = [&]<class T>(std::vector<T> &items) {
    const int64_t width = std::ssize(items) / whole.count;
    items = std::vector<T>(items.begin() + begin * width, items.begin() + end * width);
  };
  cut(whole.indices);
  for (FieldData &data : whole.fields)
    cut(data.bytes);
  return {end - begin, std::move(whole.indices), std::move(whole.fields), begin, whole.count - end};
}

/// Where to cut this rank's elements, so that all ranks cut at the same indices and the slices are about
/// equal.
static Slices cutAlike(Ranks &ranks, const Snapshot &own, int width) {

  const auto keyOf = [&](int64_t element) {
    Index key{};
    std::copy_n(&own.indices[element * width], width, key.begin());
    return key;
  };
  const auto elements = std::views::iota(int64_t{0}, own.count);
  std::vector<Index> samples = sampleAll(ranks, own.count, keyOf);
  std::ranges::sort(samples);
  std::vector<int64_t> starts(ranks.size() + 1, own.count);
  for (size_t rank = 0; !samples.empty() && rank + 1 < starts.size(); ++rank)
    starts[rank] =
        rank == 0
            ? 0
            : std::ranges::lower_bound(elements, samples[samples.size() * rank / ranks.size()], {}, keyOf) -
                  elements.begin();
  return Slices(std::move(starts));
}

Snapshot mergeIntoSlices(Ranks &ranks, Snapshot own, int width) {
  if (ranks.isAlone())
    return own;
  const Slices cuts = cutAlike(ranks, own, width);
  const auto deliver = [&]<class T>(std::vector<T> &items, int64_t itemsPerElement) {
    Mail mail;
    for (int rank = 0; rank < ranks.size(); ++rank)
      if (cuts.size(rank) > 0)
        mail[rank].putAll(
            std::span(items).subspan(cuts.begin(rank) * itemsPerElement, cuts.size(rank) * itemsPerElement));
    items = std::vector<T>();
    return ranks.exchange(std::move(mail));
  };

  // Each sender's elements are in order, and so go to rising places.
  struct Run {
    std::span<const int64_t> left;
    std::vector<int64_t> places;
  };
  std::vector<Run> runs;
  Mail keys = deliver(own.indices, width);
  for (auto &[from, message] : keys)
    runs.push_back({message.takeAll<int64_t>()});
  const auto isLater = [&](const Run *a, const Run *b) {
    return std::ranges::lexicographical_compare(b->left.first(width), a->left.first(width));
  };
  std::priority_queue<Run *, std::vector<Run *>, decltype(isLater)> next(isLater);
  for (Run &run : runs)
    next.push(&run);
  for (own.count = 0; !next.empty(); ++own.count) {
    Run *run = next.top();
    next.pop();
    own.indices.insert(own.indices.end(), run->left.begin(), run->left.begin() + width);
    run->places.push_back(own.count);
    if (run->left = run->left.subspan(width); !run->left.empty())
      next.push(run);
  }
  keys.clear();

  for (auto &[field, bytes] : own.fields) {
    const int64_t size = entryCount(field) * abi::sizeOf(field.type);
    Mail values = deliver(bytes, size);
    bytes.resize(own.count * size);
    for (auto run = runs.begin(); auto &[from, message] : values)
      for (const std::byte *source = message.takeAll<std::byte>().data(); const int64_t place : run++->places)
        std::memcpy(bytes.data() + place * size, std::exchange(source, source + size), size);
  }
  const Slices slices(ranks.startsOf(own.count));
  own.before = slices.begin(ranks.rank());
  own.after = slices.length() - slices.end(ranks.rank());
  return own;
}

} // namespace mote::runtime
