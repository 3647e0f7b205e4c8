#include "runtime/ranks/Deliveries.h"

namespace mote::runtime {

void Deliveries::begin(const abi::Loop &running) {
  loop = &running;
  tiles.clear();
  for (const abi::Window &window : loop->windows)
    for (const abi::Tile &tile : window.tiles)
      tiles.push_back(&tile);
  patches.clear();
  parcels.clear();
  reposted.clear();
  blocksByAddress.clear();
  madeParcels = 0;
  madeItems = false;
}

/// By rank, a box around the part of a patch that it needs. Patches may first be summed in blocks, which then
/// reach all their cells, so a rank needs what lands in any block where it has one.
static void findShares(const Grid &grid, const Patch &patch, int self, std::map<int, Box> &shares) {
  const Lattice sums = Lattice::ofCubes(grid.rank(), abi::binSide(grid.rank()));
  if (grid.ownsAll(sums.around(patch.cells)))
    return;
  grid.forEachPiece(patch.cells, {}, [&](const Grid::Piece &piece) {
    if (!piece.hasCells)
      return;
    grid.units().cut(sums.around(piece.cells()).within(grid.bounds()), [&](const Box &part) {
      const int owner = grid.ownerOf(part.low);
      if (owner == self)
        return;
      const Box cells = sums.around(part).within(piece.cells());
      Box share = piece.box;
      for (int axis = 0; axis < grid.rank(); ++axis)
        if (piece.strides[axis]) {
          share.low[axis] += cells.low[axis] - piece.target[axis];
          share.high[axis] = share.low[axis] + cells.size(axis);
        }
      shares.try_emplace(owner, share).first->second.include(share);
    });
  });
}

void Deliveries::sendPatch(const TaskKey &task, const Patch &patch, Address messageTo) {
  patches.push_back({task, patch});
  std::map<int, Box> shares;
  for (int last = -1; const abi::GridColumn column : patch.tile->columns)
    if (std::exchange(last, column.grid) != column.grid)
      findShares(*world.grids[column.grid], patch, world.ranks.rank(), shares);

  const int rank = world.grids[patch.tile->columns.front().grid]->rank();
  const int64_t size = abi::sizeOf(patch.tile->type);
  for (const auto &[owner, cells] : shares) {
    Message &message = messageTo(owner);
    message.put(task);
    message.put(std::ranges::find(tiles, patch.tile) - tiles.begin());
    message.put(cells);
    std::byte *target = message.extend(patchBytes(*patch.tile, cells));
    const std::byte *plane =
        patch.planes + offsetOf(cells.low, patch.cells.low, patch.cells.strides()) * size;
    const int64_t rowBytes = cells.size(rank - 1) * size;
    for (size_t column = 0; column < patch.tile->columns.size();
         ++column, plane += patch.cells.volume() * size)
      forEachRow(rank, cells, patch.cells.strides(), {}, [&](int64_t row, int64_t) {
        std::memcpy(std::exchange(target, target + rowBytes), plane + row * size, rowBytes);
      });
  }
}

void Deliveries::takePatch(Message &message) {
  const auto task = message.take<TaskKey>();
  const abi::Tile *tile = tiles[message.take<ptrdiff_t>()];
  const auto cells = message.take<Box>();
  patches.push_back({task, {tile, cells, message.takeBytes(patchBytes(*tile, cells))}});
}

void Deliveries::routePatches(PatchRouter &router) {
  std::ranges::stable_sort(patches, {}, &KeyedPatch::task);
  for (const auto &[task, patch] : patches)
    router.add(patch, task.place[0]);
}

/// A target in a row's padding gives an index beyond the bounds.
static Index cellAt(const Grid &dense, int64_t target) {
  Index index = dense.bounds().low;
  for (int64_t axis = 0; axis < dense.rank(); target %= dense.strides()[axis++])
    index[axis] += target / dense.strides()[axis];
  return index;
}

/// Whether this rank has all the cells that are stored from one target to another. It may miss that.
static bool ownsTargets(const Grid &dense, int64_t first, int64_t last) {
  const Index low = cellAt(dense, first), high = cellAt(dense, last);
  Box cells = dense.bounds();
  for (int axis = 0; axis < dense.rank() && (axis == 0 || low[axis - 1] == high[axis - 1]); ++axis) {
    cells.low[axis] = low[axis];
    cells.high[axis] = std::min(cells.high[axis], high[axis] + 1);
  }
  return dense.ownsAll(cells);
}

Deliveries::Stretch Deliveries::stretchAt(int number, int column, int64_t target) {
  Grid &grid = *world.grids[number];
  if (SparseGrid *sparse = grid.asSparse()) {
    const auto [blocks, isNew] = blocksByAddress.try_emplace(number);
    if (isNew) {
      sparse->settle();
      std::ranges::copy(sparse->settledBlocks(), std::back_inserter(blocks->second));
      std::ranges::sort(blocks->second, {}, &SparseGrid::Block::data);
    }
    const auto startOf = [&](const SparseGrid::Block &block) { return sparse->targetOf(block.data, column); };
    const SparseGrid::Block &block = std::ranges::upper_bound(blocks->second, target, {}, startOf)[-1];
    return {startOf(block), startOf(block) + roundUp(sparse->cellsPerBlock(), abi::kChunkLanes),
            grid.ownerOf(block.low), block.low};
  }
  const Index index = cellAt(grid, target);
  if (!grid.bounds().contains(index))
    return {target, target + 1};
  const int last = grid.rank() - 1;
  const Box brick = grid.bricks().around(Box::around(index)).within(grid.bounds());
  return {target + brick.low[last] - index[last], target + brick.high[last] - index[last],
          grid.ownerOf(index)};
}

/// Gives nothing if all is this rank's.
std::map<int, Deliveries::Share> Deliveries::shareOut(const Scatters::Contents &contents) {
  const abi::Scatter &scatter = loop->scatters[contents.scatter];
  const bool isSparse = world.description.grids[scatter.owner.number].isSparse();
  if (!isSparse && ownsTargets(*world.grids[scatter.owner.number], contents.firstTarget, contents.lastTarget))
    return {};
  Stretch stretch;
  const auto forEachOwner = [&](auto visit) {
    for (int kind = 0; kind < 2; ++kind)
      for (size_t at = 0; at < contents.entries[kind].size(); at += contents.entryBytes[kind]) {
        const std::span<const std::byte> entry =
            contents.entries[kind].subspan(at, contents.entryBytes[kind]);
        const auto first = load<int64_t>(entry.data());
        std::array<int, abi::kChunkLanes> owners;
        auto end = owners.begin();
        for (int64_t target = first; target < first + Scatters::kTargetsPerEntry[kind];
             target = stretch.high) {
          if (target < stretch.low || target >= stretch.high)
            stretch = stretchAt(scatter.owner.number, scatter.column, target);
          if (stretch.owner >= 0 && std::find(owners.begin(), end, stretch.owner) == end)
            if (!visit(*end++ = stretch.owner, kind, entry))
              return false;
        }
      }
    return true;
  };
  std::map<int, Share> shares;
  if (forEachOwner([&](int owner, int, std::span<const std::byte>) { return owner == world.ranks.rank(); }))
    return shares;
  forEachOwner([&](int owner, int kind, std::span<const std::byte> entry) {
    Share &share = shares[owner];
    const auto added = share.entries[kind].insert(share.entries[kind].end(), entry.begin(), entry.end());
    if (isSparse) {
      store(&*added, load<int64_t>(&*added) - stretch.low);
      share.blocks.push_back(stretch.block);
    }
    return true;
  });
  return shares;
}

void Deliveries::sendParcels(const TaskKey &task, Scatters::Parcels made, Address messageTo) {
  int64_t number = 0;
  scatters.forEachParcel(made, [&](const Scatters::Contents &contents) {
    ++madeParcels;
    madeItems |= !contents.entries[1].empty();
    const auto send = [&](int rank, const auto &entries, std::span<const Index> blocks) {
      Message &message = messageTo(rank);
      message.put(task);
      message.put(std::array<int64_t, 2>{number, contents.scatter});
      message.putAll(entries[0]);
      message.putAll(entries[1]);
      message.putAll(blocks);
    };
    // Every rank has all of a set that is scattered into.
    const bool isForSet = loop->scatters[contents.scatter].owner.isSet();
    const std::map<int, Share> shares = isForSet ? std::map<int, Share>() : shareOut(contents);
    if (isForSet)
      send(kAllOthers, contents.entries, {});
    for (const auto &[owner, share] : shares)
      send(owner, share.entries, share.blocks);
    if (shares.empty())
      parcels.push_back({{task, number}, contents.whole.data(), 0, contents.whole.size()});
    ++number;
  });
}

void Deliveries::takeParcel(Message &message) {
  const auto task = message.take<TaskKey>();
  const auto [number, which] = message.take<std::array<int64_t, 2>>();
  const std::array entries{message.takeAll<std::byte>(), message.takeAll<std::byte>()};
  const std::span<const Index> blocks = message.takeAll<Index>();
  if (const abi::Scatter &scatter = loop->scatters[which]; !blocks.empty()) {
    SparseGrid &grid = *world.grids[scatter.owner.number]->asSparse();
    auto block = blocks.begin();
    for (int kind = 0; kind < 2; ++kind)
      for (size_t at = 0; at < entries[kind].size(); at += scatters.entryBytesOf(int(which))[kind]) {
        auto *target = const_cast<std::byte *>(&entries[kind][at]);
        store(target, load<int64_t>(target) + grid.targetOf(grid.activate(*block++).storage, scatter.column));
      }
  }
  const size_t start = reposted.size();
  scatters.repost(int(which), entries, reposted);
  parcels.push_back({{task, number}, nullptr, start, reposted.size() - start});
}

void Deliveries::applyParcels() {
  std::ranges::sort(parcels, {}, &KeyedParcel::key);
  std::vector<Scatters::Parcels> ordered;
  for (const KeyedParcel &parcel : parcels)
    ordered.emplace_back(parcel.first ? parcel.first : reposted.data() + parcel.start, parcel.words);
  scatters.apply(ordered, /*isLast=*/true);
}

} // namespace mote::runtime
