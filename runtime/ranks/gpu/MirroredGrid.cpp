#include "runtime/ranks/gpu/MirroredGrid.h"

#include "runtime/grids/DenseGrid.h"

namespace mote::runtime::gpu {

MirroredGrid::MirroredGrid(DeviceWorld &world, int number, Grid &host, Ranks &ranks, Team &team,
                           Partition::Pointer partition)
    : split(host, ranks, team, std::move(partition)), world(world), number(number),
      device(world.grids[number]) {}

void MirroredGrid::copy(std::span<const Box> boxes, bool toHost) {
  constexpr size_t kBoxesAtOnce = 1024;
  const Cargo ofHost(split.local, split.team);
  const DeviceCargo ofDevice(world, number, allColumnsOf(split.local.description().record));
  for (size_t first = 0; first < boxes.size(); first += kBoxesAtOnce) {
    const std::span<const Box> some = boxes.subspan(first, std::min(kBoxesAtOnce, boxes.size() - first));
    Message message;
    toHost ? ofDevice.pack(some, message) : ofHost.pack(some, message);
    toHost ? ofHost.unpack(some, message) : ofDevice.unpack(some, message);
  }
}

SplitGrid &MirroredGrid::onHost(bool changes) {
  if (newer == Newer::Device) {
    const std::vector<Box> boxes = ownBoxes();
    split.local.clear();
    copy(boxes, /*toHost=*/true);
    for (const Box &box : boxes)
      device.isSparse() ? void() : split.local.touch(box);
    newer = Newer::Neither;
    singleReads = 0;
  }
  newer = changes ? Newer::Host : newer;
  return split;
}

DeviceGrid &MirroredGrid::onDevice(bool changes) {
  if (newer == Newer::Host) {
    device.clear();
    copy(split.ownWrittenCells(), /*toHost=*/false);
    // The ghosts are gone.
    split.noteAnyChange();
    newer = Newer::Neither;
  }
  if (changes) {
    newer = Newer::Device;
    singleReads = 0;
  }
  return device;
}

void MirroredGrid::conform(const Partition::Pointer &partition) {
  if (partition != split.local.partition())
    onHost(/*changes=*/true).conform(partition);
}

std::vector<Box> MirroredGrid::blocksOnDevice(bool own) {
  const Grid &grid = split.local;
  std::vector<Box> boxes;
  for (const Index &low : onDevice(/*changes=*/false).listBlocks())
    if (grid.owns(low) == own) {
      const Box block = grid.blockLattice().around(Box::around(low));
      boxes.push_back(device.isSparse() ? block : block.within(grid.bounds()));
    }
  return boxes;
}

std::vector<Box> MirroredGrid::ownBoxes() {
  if (const DenseGrid *dense = split.local.asDense())
    return {dense->ownBricks().begin(), dense->ownBricks().end()};
  return blocksOnDevice(/*own=*/true);
}

std::vector<Box> MirroredGrid::foreignBlocks() { return blocksOnDevice(/*own=*/false); }

void MirroredGrid::fetchAllBlocks(const DeviceCargo &cargo) {
  const std::vector<Box> own = ownBoxes();
  Message message;
  message.putAll(own);
  cargo.pack(own, message);
  for (int from = 0; Message &sent : split.ranks.gatherAll(std::move(message)))
    if (from++ != split.ranks.rank())
      cargo.unpack(sent.takeAll<Box>(), sent);
}

uint64_t MirroredGrid::readEntry(const Index &index, int column) {
  // A few probes between two loops are not worth a copy of all the cells.
  constexpr int64_t kMostSingleReads = 64;
  if (newer != Newer::Device || ++singleReads > kMostSingleReads)
    return onHost(/*changes=*/false).readEntry(index, column);
  const char *entry = split.local.owns(index) ? device.find(index, column, nullptr) : nullptr;
  return split.ranks.most(entry ? world.device.readBits(entry, split.local.columnSize(column)) : 0);
}

void MirroredGrid::copyColumns(int source, int target, int count) {
  onDevice(/*changes=*/true).copyColumns(source, target, count);
  split.noteWrite(target, count);
}

void MirroredGrid::clear() {
  device.clear();
  split.clear();
  newer = Newer::Neither;
}

} // namespace mote::runtime::gpu
