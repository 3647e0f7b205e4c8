#include "runtime/ranks/gpu/Census.h"

#include "runtime/gpu/kernels/RankKernels.h"

namespace mote::runtime::gpu {

static const Purpose kPurpose{"the division among the ranks", {}};

void Census::take(const Keys &keys, int side) {
  counted = keys.count;
  GridView view{};
  for (;; capacity *= 4) {
    const int64_t size = 2 * capacity;
    view = {tallies.reserve(device, size * sizeof(int32_t), kPurpose),
            table.reserve<int32_t>(device, size, kPurpose),
            blockKeys.reserve<BlockKey>(device, size, kPurpose),
            slots.reserve<int32_t>(device, size, kPurpose),
            places.reserve<BlockPlace>(device, size, kPurpose),
            counts.reserve<BlockCounts>(device, 1, kPurpose),
            uint32_t(capacity),
            uint32_t(size),
            /*overflowBit=*/1};
    auto *report = status.reserve<Status>(device, 1, kPurpose);
    for (const DeviceBuffer *buffer : {&tallies, &blockKeys, &counts, &status})
      device.fill(buffer->as(), 0, buffer->size());
    device.run(counted,
               CountKeys{view, report, keys.first, numbers.reserve<int32_t>(device, counted, kPurpose),
                         counted, keys.stride, keys.rank, std::countr_zero(unsigned(side))});
    if (!device.download(report, 1)[0].outOfBlocks)
      break;
  }
  const size_t used = device.download(view.counts, 1)[0].used;
  const std::vector<int32_t> inEach = device.download(tallies.as<int32_t>(), view.slotCount);
  slotOfCell = device.download(view.slots, used);
  found.clear();
  for (const BlockPlace &place : device.download(view.places, used)) {
    Cell &cell = found.emplace_back(Cell{{}, inEach[slotOfCell[found.size()]]});
    std::ranges::transform(place.axes, cell.low.begin(), [&](int64_t along) { return along * side; });
  }
}

const int32_t *Census::sortBy(std::span<const int32_t> chosen) {
  std::vector<int32_t> keyOfCell(2 * capacity);
  for (int32_t key = 0; const int32_t cell : chosen)
    keyOfCell[slotOfCell[cell]] = ++key;
  device.run(counted, KeyByCell{numbers.as<int32_t>(), device.upload(device.question, keyOfCell, kPurpose),
                                counted, device.unsorted(counted, kPurpose)});
  return device.sort(counted, int(std::bit_width(chosen.size() | 1)), kPurpose).values;
}

} // namespace mote::runtime::gpu
