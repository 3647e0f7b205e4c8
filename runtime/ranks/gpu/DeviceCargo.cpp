#include "runtime/ranks/gpu/DeviceCargo.h"

#include <numeric>
#include <set>

namespace mote::runtime::gpu {

static const Purpose kPurpose{"what the ranks exchange", {}};

/// The columns come after some bytes in the device's `question`.
static const int32_t *uploadColumns(Device &device, const std::vector<int> &columns,
                                    std::span<const std::byte> first = {}) {
  std::vector<std::byte> bytes(first.begin(), first.end());
  std::ranges::copy(std::as_bytes(std::span(columns)), std::back_inserter(bytes));
  return reinterpret_cast<const int32_t *>(device.upload(device.question, bytes, kPurpose) + first.size());
}

std::vector<int> allColumnsOf(const abi::Record &record) {
  std::vector<int> columns(record.columns.size());
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

DeviceCargo::DeviceCargo(DeviceWorld &world, int grid, std::vector<int> given)
    : columns(std::move(given)), world(world), info(world.description.grids[grid]), grid(world.grids[grid]) {
  for (const int column : columns)
    cellBytes += abi::sizeOf(info.record.columns[column].type);
}

size_t DeviceCargo::move(std::span<const Box> boxes, const std::byte *values, bool toHost) const {
  if (boxes.empty())
    return 0;
  const int64_t side = grid.isSparse() ? info.levelSides.back() : abi::binSide(grid.rank());
  const Lattice blocks{grid.isSparse() ? Index{} : toIndex(info.origin),
                       Lattice::ofCubes(grid.rank(), side).sides};
  std::vector<CellBox> items;
  size_t bytes = 0;
  for (const Box &box : boxes) {
    CellBox &item = items.emplace_back(CellBox{.block = grid.placeOf(box.low).block,
                                               .firstWord = values || toHost ? int64_t(bytes / 4) : -1});
    const Index first = grid.isSparse() ? blocks.lowAt(box.low) : blocks.origin;
    for (int axis = 0; axis < kMaxAxes; ++axis) {
      item.low[axis] = int32_t(box.low[axis] - first[axis]);
      item.size[axis] = int32_t(box.size(axis));
    }
    bytes += bytesOf(box);
  }

  Device &device = world.device;
  grid.makeRoom(values ? std::ssize(boxes) : 0);
  grid.view(/*ordered=*/false, /*written=*/values != nullptr);
  const int32_t *listed = uploadColumns(device, columns, std::as_bytes(std::span(items)));
  MoveCells job{.grid = grid.storage(),
                .boxes = device.question.as<CellBox>(),
                .columns = listed,
                .count = std::ssize(items),
                .columnCount = std::ssize(columns),
                .flagSide = side,
                .words = device.answer.reserve<uint32_t>(device, values || toHost ? bytes / 4 : 0, kPurpose),
                .status = world.failures.status(),
                .toWords = toHost};
  std::ranges::copy(grid.isSparse() ? Box::cube({}, grid.rank(), side).strides() : toIndex(info.strides),
                    job.strides);
  if (!grid.isSparse())
    std::ranges::copy(blocks.numbersIn(boundsOf(info)).strides(), job.flagStrides);
  if (values)
    device.upload(job.words, values, bytes);
  device.run(job.count * kBlockThreads, job);
  return bytes;
}

std::vector<std::byte> DeviceCargo::download(std::span<const Box> boxes) const {
  const size_t bytes = move(boxes, nullptr, /*toHost=*/true);
  return world.device.download(world.device.answer.as<std::byte>(), bytes);
}

void DeviceCargo::upload(std::span<const Box> boxes, const std::byte *bytes) const {
  // Boxes with no columns still activate their blocks.
  static constexpr std::byte kNothing{};
  move(boxes, bytes ? bytes : &kNothing, /*toHost=*/false);
}

void DeviceCargo::zero(std::span<const Box> boxes) const { move(boxes, nullptr, /*toHost=*/false); }

void DeviceCargo::pack(std::span<const Box> boxes, Message &message) const {
  std::vector<uint8_t> present(boxes.size(), 1);
  std::vector<Box> sent;
  std::vector<Index> active = grid.isSparse() ? grid.listBlocks() : std::vector<Index>();
  std::ranges::sort(active);
  for (size_t number = 0; const Box &box : boxes) {
    if (grid.isSparse())
      present[number] = std::ranges::binary_search(
          active, Lattice::ofCubes(grid.rank(), info.levelSides.back()).lowAt(box.low));
    if (present[number++])
      sent.push_back(box);
  }
  message.putAll(present);
  message.putBytes(download(sent));
}

void DeviceCargo::unpack(std::span<const Box> boxes, Message &message) const {
  std::vector<Box> sent, absent;
  size_t bytes = 0;
  for (auto box = boxes.begin(); const uint8_t isPresent : message.takeAll<uint8_t>()) {
    bytes += isPresent ? bytesOf(*box) : 0;
    (isPresent ? sent : absent).push_back(*box++);
  }
  upload(sent, message.takeBytes(bytes));
  zero(absent);
}

std::vector<uint64_t> downloadRows(Device &device, DeviceSet &set, const std::vector<int> &columns,
                                   int64_t count, const int32_t *slots) {
  const SetStorage storage = set.storage();
  auto *rows = device.answer.reserve<uint64_t>(device, count * columns.size(), kPurpose);
  device.run(count, MoveRows{storage, slots, uploadColumns(device, columns), 0, count, std::ssize(columns),
                             rows, true});
  return device.download(rows, count * columns.size());
}

void uploadRows(Device &device, DeviceSet &set, const std::vector<int> &columns, int64_t first,
                std::span<const uint64_t> rows) {
  const SetStorage storage = set.storage();
  const int64_t count = std::ssize(rows) / std::ssize(columns);
  auto *words = device.answer.reserve<uint64_t>(device, rows.size(), kPurpose);
  device.upload(words, rows.data(), rows.size_bytes());
  device.run(count, MoveRows{storage, nullptr, uploadColumns(device, columns), first, count,
                             std::ssize(columns), words, false});
}

} // namespace mote::runtime::gpu
