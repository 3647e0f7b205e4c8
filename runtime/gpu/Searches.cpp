#include "runtime/gpu/Searches.h"

#include <numeric>

namespace mote::runtime::gpu {

bool Searches::needsSorting(Tree &tree) {
  constexpr int64_t kMostCaution = 1 << 12;
  const uint64_t grown = tree.growth.read().value_or(0), fitted = DriftCounter::kPeriod * tree.leaves;
  const uint64_t swollen = uint32_t(grown), burst = grown >> 32;
  if (16 * burst > fitted)
    tree.cautiousSorts = tree.caution = std::min(2 * tree.caution, kMostCaution);
  if (tree.cautiousSorts > 0)
    return tree.cautiousSorts-- > 0;
  if (4 * swollen > fitted)
    tree.growth.restart();
  return 4 * swollen > fitted;
}

void Searches::update(Tree &tree, int search, bool hasOtherSlots) {
  const abi::Search &info = description.searches[search];
  DeviceSet &set = sets[info.set];
  const int realBytes = abi::sizeOf(set.description().record.columns[info.positionColumn].type);
  tree.count = set.count();
  tree.leaves = int64_t(std::bit_ceil(uint64_t(ceilDiv(tree.count, kLeafParticles))));
  char *boxes =
      tree.boxes.reserve(device, ByteCount(2 * tree.leaves) * 2 * info.rank * realBytes, set.purpose);
  const abi::gpu::Tree shape{set.storage(),       boxes,     tree.leaves,
                             info.positionColumn, info.rank, realBytes == 8};
  auto *order = tree.order.reserve<int32_t>(device, tree.count, set.purpose);
  auto *sizes = tree.sortedSizes.reserve<float>(device, tree.leaves, set.purpose);
  const auto fit = [&](uint64_t *growth) {
    FitNodes job{shape, tree.leaves, order, failures.status(), failures.expectSearch(search), sizes, growth};
    do
      device.runBlocks(ceilDiv(job.width, kBlockThreads), job);
    while ((job.width /= kBlockThreads) > 1);
  };

  // A tree in any order has the bounds at its root, and the Morton codes need those.
  if (hasOtherSlots)
    device.run(tree.count, Enumerate{order, tree.count});
  fit(hasOtherSlots ? nullptr : tree.growth.word());
  if (!hasOtherSlots && !needsSorting(tree))
    return;
  device.run(tree.count, KeyByPosition{shape, device.unsorted(tree.count, set.purpose)});
  device.copy(order, device.sort(tree.count, KeyByPosition::kBits, set.purpose).values,
              tree.count * sizeof(int32_t));
  fit(nullptr);
}

void Searches::prepare(int number) {
  const abi::Search &info = description.searches[number];
  DeviceSet &set = sets[info.set];
  Search &search = searches[number];
  if (!search.tree) {
    search.tree = &trees.try_emplace({info.set, info.positionColumn}, device).first->second;
    device.upload(search.columns, info.columns, set.purpose);
  }
  set.flush();
  const auto renews = [&](Stamp &stamp, std::span<const int> columns) {
    const Stamp now{set.lastMove(), set.lastWrite(columns)};
    return std::exchange(stamp, now) != now;
  };
  const bool hasOtherSlots = search.tree->stamp.first != set.lastMove();
  if (renews(search.tree->stamp, std::span(info.columns).first(info.rank)))
    update(*search.tree, number, hasOtherSlots);
  if (renews(search.stamp, info.columns))
    device.run(set.count(), PackRecords{set.storage(), order(number), search.columns.as<int32_t>(),
                                        std::ssize(info.columns), info.recordBytes,
                                        search.records.reserve(
                                            device, ByteCount(set.count()) * info.recordBytes, set.purpose)});
}

SearchView Searches::view(int number) const {
  const Search &search = searches[number];
  if (!search.tree)
    return {};
  return {search.records.as(), search.tree->boxes.as(), search.tree->count, search.tree->leaves};
}

abi::Candidates Searches::everyRecord(int number) {
  failures.check();
  Search &search = searches[number];
  if (std::exchange(search.downloaded, search.stamp) != search.stamp) {
    search.hostRecords =
        device.download(search.records.as(), search.tree->count * description.searches[number].recordBytes);
    search.hostPositions.resize(search.tree->count);
    std::iota(search.hostPositions.begin(), search.hostPositions.end(), 0);
  }
  return {reinterpret_cast<const std::byte *>(search.hostRecords.data()), search.hostPositions.data(),
          std::ssize(search.hostPositions)};
}

} // namespace mote::runtime::gpu
