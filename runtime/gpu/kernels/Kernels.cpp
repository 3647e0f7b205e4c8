#include "runtime/gpu/kernels/Jobs.h"

namespace mote::abi::gpu {
namespace {

template <class Real>
Real positionOf(const Tree &tree, int64_t slot, int axis) {
  return at<Real>(tree.set.data, offsetOf(tree.set, slot, tree.set.columns[tree.positionColumn + axis]));
}

template <class Real>
Real *boxOf(const Tree &tree, int64_t node) {
  return reinterpret_cast<Real *>(tree.boxes) + node * 2 * tree.rank;
}

template <class Visit>
void withReal(const Tree &tree, Visit visit) {
  if (tree.isDouble)
    visit(double{});
  else
    visit(float{});
}

template <class Real>
void fitLeaf(const FitNodes &job, int64_t leaf) {
  const Tree &tree = job.tree;
  const int64_t end = lesser((leaf + 1) * kLeafParticles, tree.set.count);
  Real *box = boxOf<Real>(tree, tree.leaves + leaf);
  float size = 0;
  for (int axis = 0; axis < tree.rank; ++axis) {
    Real low = __builtin_inf(), high = -low;
    for (int64_t position = leaf * kLeafParticles; position < end; ++position) {
      const Real along = positionOf<Real>(tree, job.order[position], axis);
      if (!__builtin_isfinite(along) && mayRun(*job.status, job.launch))
        reportFailure(*job.status, job.launch, read(tree.set, job.order[position], tree.set.columns[0]));
      low = lesser(low, along);
      high = greater(high, along);
    }
    box[axis] = low;
    box[tree.rank + axis] = high;
    size = greater(size, float(high - low));
  }
  if (!job.growth)
    job.sortedSizes[leaf] = size;
  else if (const float sorted = job.sortedSizes[leaf]; size > FitNodes::kSwollen * sorted)
    __atomic_fetch_add(job.growth, uint64_t{size > FitNodes::kBurst * sorted} << 32 | 1, __ATOMIC_RELAXED);
}

template <class Real>
void fitNode(const Tree &tree, int64_t node) {
  const Real *left = boxOf<Real>(tree, 2 * node), *right = boxOf<Real>(tree, 2 * node + 1);
  Real *box = boxOf<Real>(tree, node);
  for (int axis = 0; axis < tree.rank; ++axis) {
    box[axis] = lesser(left[axis], right[axis]);
    box[tree.rank + axis] = greater(left[tree.rank + axis], right[tree.rank + axis]);
  }
}

/// The particles of the bin that starts at a sorted item, or 0 if none does.
int64_t sizeOfBinAt(const Binning &binning, const uint64_t *keys, int64_t item) {
  const auto isElsewhere = [&](int64_t other) {
    return (keys[other] ^ keys[item]) >> binning.rank * binning.sideBits != 0;
  };
  return item == 0 || isElsewhere(item - 1) ? firstWhere(item, binning.count, isElsewhere) - item : 0;
}

} // namespace

MOTE_KERNEL moteCopyWords(CopyWords job) {
  using Quad [[clang::ext_vector_type(4)]] = uint32_t;
  const auto move = [&]<class T>(T filler, int64_t item) {
    reinterpret_cast<T *>(job.target)[item] =
        job.source ? reinterpret_cast<const T *>(job.source)[item] : filler;
  };
  const uint64_t addresses = reinterpret_cast<uint64_t>(job.target) | reinterpret_cast<uint64_t>(job.source);
  const int64_t quads = addresses % sizeof(Quad) ? 0 : job.count / 4;
  forEach(quads, [&](int64_t item) { move(Quad(uint32_t(job.filler)), item); });
  forEach(job.count - 4 * quads, [&](int64_t item) { move(uint32_t(job.filler), 4 * quads + item); });
}

MOTE_KERNEL moteAppendParticles(AppendParticles job) {
  forEach(job.set.count - job.first, [&](int64_t item) {
    for (int64_t number = 0; number < job.set.columnCount; ++number) {
      const ColumnShape column = job.set.columns[number];
      write(job.set.data, offsetOf(job.set, job.first + item, column), column.size,
            number == 0 ? job.firstId + item : job.values[item * job.stride + number]);
    }
  });
}

MOTE_KERNEL moteGatherParticles(GatherParticles job) {
  forEach(job.set.count, [&](int64_t slot) {
    const int32_t source = job.order[slot];
    for (int64_t number = 0; number < job.set.columnCount; ++number) {
      const ColumnShape column = job.set.columns[number];
      write(job.target, offsetOf(job.set, slot, column), column.size, read(job.set, source, column));
    }
  });
}

MOTE_KERNEL moteTransposeField(TransposeField job) {
  forEach(job.set.count * job.columns, [&](int64_t item) {
    write(
        job.target, item * job.size, int(job.size),
        read(job.set, job.order[item / job.columns], job.set.columns[job.firstColumn + item % job.columns]));
  });
}

MOTE_KERNEL moteCopyParticleColumns(CopyParticleColumns job) {
  forEach(job.set.count, [&](int64_t slot) {
    for (int64_t number = 0; number < job.columns; ++number) {
      const ColumnShape target = job.set.columns[job.target + number];
      write(job.set.data, offsetOf(job.set, slot, target), target.size,
            read(job.set, slot, job.set.columns[job.source + number]));
    }
  });
}

MOTE_KERNEL moteKeyById(KeyById job) {
  forEach(job.set.count, [&](int64_t slot) {
    job.pairs.keys[slot] = read(job.set, slot, job.set.columns[0]);
    job.pairs.values[slot] = int32_t(slot);
  });
}

MOTE_KERNEL moteMarkRemoved(MarkRemoved job) {
  forEach(job.count, [&](int64_t item) {
    const int32_t slot = findSlot(job.set, job.ids[item]);
    if (slot >= 0 && !__atomic_exchange_n(&job.keys[slot], 1, __ATOMIC_RELAXED))
      __atomic_fetch_add(job.marked, 1, __ATOMIC_RELAXED);
  });
}

MOTE_KERNEL moteEnumerate(Enumerate job) {
  forEach(job.count, [&](int64_t item) { job.values[item] = int32_t(item); });
}

MOTE_KERNEL moteKeyByBin(KeyByBin job) {
  const Binning &binning = job.binning;
  forEach(binning.count, [&](int64_t slot) {
    uint64_t bin = 0, cell = 0;
    for (int axis = 0; axis < binning.rank; ++axis) {
      const auto index = uint32_t(binning.cells[slot * binning.rank + axis]);
      bin = bin << binning.binBits | (index >> binning.sideBits & ((uint64_t{1} << binning.binBits) - 1));
      cell = cell << binning.sideBits | (index & ((1U << binning.sideBits) - 1));
    }
    job.pairs.keys[slot] = bin << binning.rank * binning.sideBits | cell;
    job.pairs.values[slot] = int32_t(slot);
  });
}

MOTE_KERNEL moteCountPieces(CountPieces job) {
  const int32_t most = job.binning.pieceParticles;
  forEach(job.binning.count, [&](int64_t item) {
    job.counts[item] = int32_t((sizeOfBinAt(job.binning, job.keys, item) + most - 1) / most);
  });
}

MOTE_KERNEL moteListPieces(ListPieces job) {
  const Binning &binning = job.binning;
  forEach(binning.count, [&](int64_t item) {
    const int32_t first = item > 0 ? job.totals[item - 1] : 0, pieces = job.totals[item] - first;
    if (item + 1 == binning.count)
      job.pieces[first + pieces].first = int32_t(binning.count);
    const int64_t size = pieces ? sizeOfBinAt(binning, job.keys, item) : 0;
    for (int32_t number = 0; number < pieces; ++number) {
      Piece &piece = job.pieces[first + number];
      piece.first = int32_t(item + size * number / pieces / kMaxWarpLanes * kMaxWarpLanes);
      for (int axis = 0; axis < binning.rank; ++axis)
        piece.low[axis] =
            binning.cells[int64_t{job.order[item]} * binning.rank + axis] & -(1 << binning.sideBits);
    }
  });
}

MOTE_KERNEL moteSpreadPieces(SpreadPieces job) {
  for (int32_t piece = blockNumber(); piece < job.totals[job.count - 1]; piece += blockCount()) {
    const int32_t first = job.pieces[piece].first, size = job.pieces[piece + 1].first - first;
    const int32_t warps = size / kMaxWarpLanes;
    for (int32_t item = threadNumber(); item < size; item += kBlockThreads) {
      const int32_t warp = item / kMaxWarpLanes;
      job.spread[first + item] =
          job.order[first + (warp < warps ? item % kMaxWarpLanes * warps + warp : item)];
    }
  }
}

MOTE_KERNEL moteFitNodes(FitNodes job) {
  int64_t nodes = lesser<int64_t>(job.width, kBlockThreads), first = job.width + blockNumber() * nodes;
  if (job.width == job.tree.leaves && threadNumber() < nodes)
    withReal(job.tree, [&]<class Real>(Real) { fitLeaf<Real>(job, first - job.width + threadNumber()); });
  for (int level = kBlockThreads; level > 1; level /= 2) {
    barrier();
    nodes /= 2;
    first /= 2;
    if (threadNumber() < nodes)
      withReal(job.tree, [&]<class Real>(Real) { fitNode<Real>(job.tree, first + threadNumber()); });
  }
}

MOTE_KERNEL moteKeyByPosition(KeyByPosition job) {
  const int rank = job.tree.rank, bits = KeyByPosition::kBits / rank;
  withReal(job.tree, [&]<class Real>(Real) {
    forEach(job.tree.set.count, [&](int64_t slot) {
      const Real *root = boxOf<Real>(job.tree, 1);
      double side = 0;
      for (int axis = 0; axis < rank; ++axis)
        side = greater(side, double(root[rank + axis]) - root[axis]);
      uint64_t code = 0;
      for (int axis = 0; axis < rank; ++axis) {
        const double part = (double(positionOf<Real>(job.tree, slot, axis)) - root[axis]) / side;
        const uint64_t cells = uint64_t{1} << bits;
        const uint64_t cell = part > 0 ? lesser(uint64_t(lesser(part, 1.0) * double(cells)), cells - 1) : 0;
        for (int bit = 0; bit < bits; ++bit)
          code |= (cell >> bit & 1) << (bit * rank + axis);
      }
      job.pairs.keys[slot] = code;
      job.pairs.values[slot] = int32_t(slot);
    });
  });
}

MOTE_KERNEL motePackRecords(PackRecords job) {
  forEach(job.set.count, [&](int64_t position) {
    int64_t next = position * job.recordBytes;
    for (int64_t number = 0; number < job.columnCount; ++number) {
      const ColumnShape column = job.set.columns[job.columns[number]];
      const uint64_t bits = read(job.set, job.order[position], column);
      // Records have no gaps, so an 8-byte value may not be aligned.
      for (int byte = 0; byte < column.size; byte += 4, next += 4)
        at<uint32_t>(job.records, next) = uint32_t(bits >> 8 * byte);
    }
  });
}

MOTE_KERNEL moteLookUpBlock(FindBlock job) {
  forEach(1, [&](int64_t) {
    *job.found =
        job.status ? activateBlock(job.grid, job.place, *job.status) : findBlock(job.grid, job.place);
  });
}

MOTE_KERNEL moteCopyInBlocks(CopyInBlocks job) {
  const int64_t words = job.bytes / 4;
  forEach(job.grid.view.counts->used * words, [&](int64_t item) {
    char *word =
        job.grid.view.data + job.grid.view.slots[item / words] * job.grid.blockBytes + item % words * 4;
    at<uint32_t>(word, job.target) = job.source < 0 ? 0 : at<uint32_t>(word, job.source);
  });
}

MOTE_KERNEL moteEmptyBlocks(EmptyBlocks job) {
  const GridView &grid = job.grid.view;
  for (uint32_t number = blockNumber(); number < grid.counts->used; number += blockCount()) {
    const int64_t slot = grid.slots[number];
    for (int64_t byte = int64_t{4} * threadNumber(); byte < job.grid.blockBytes;
         byte += int64_t{4} * kBlockThreads)
      at<uint32_t>(grid.data, slot * job.grid.blockBytes + byte) = 0;
    if (threadNumber() == 0) {
      grid.table[slot] = 0;
      grid.keys[slot].words[0] = grid.keys[slot].words[1] = 0;
    }
  }
}

MOTE_KERNEL moteZeroCells(ZeroCells job) {
  const GridStorage &grid = job.grid;
  forEach(job.count, [&](int64_t item) {
    const CellPlace &cell = job.cells[item];
    const int32_t block = grid.view.places ? findBlock(grid.view, cell.block) : 0;
    for (int64_t number = 0; block >= 0 && number < grid.columnCount; ++number) {
      const ColumnShape column = grid.columns[number];
      write(grid.view.data,
            block * grid.blockBytes + column.offset * grid.planeCells + cell.position * column.size,
            column.size, 0);
    }
  });
}

MOTE_KERNEL moteFlagActiveBlocks(FlagActiveBlocks job) {
  const GridStorage &grid = job.grid;
  const int64_t plane = grid.columns[job.column].offset * grid.planeCells;
  forEach(grid.view.counts->used * grid.planeCells, [&](int64_t item) {
    const int64_t block = item / grid.planeCells;
    if (at<uint32_t>(grid.view.data,
                     grid.view.slots[block] * grid.blockBytes + plane + item % grid.planeCells * 4))
      __atomic_store_n(&job.flags[block], 1, __ATOMIC_RELAXED);
  });
}

MOTE_KERNEL moteFlagNan(FlagNan job) {
  forEach(job.count, [&](int64_t item) {
    const int64_t lane = item % job.groupElements, nth = item / job.groupElements;
    const int64_t group = (job.groups ? job.groups[nth] : nth) * job.groupElements * job.recordBytes;
    for (int64_t number = 0; number < job.columnCount; ++number) {
      const ColumnShape column = job.columns[number];
      const int64_t offset = group + column.offset * job.groupElements + lane * column.size;
      if (column.size == 4 ? __builtin_isnan(at<float>(job.data, offset))
                           : __builtin_isnan(at<double>(job.data, offset)))
        __atomic_store_n(job.found, 1, __ATOMIC_RELAXED);
    }
  });
}

MOTE_KERNEL moteGatherBlocks(GatherBlocks job) {
  const GridView &source = job.source.view, &target = job.target;
  const int64_t count = job.count < 0 ? source.counts->used : job.count, bytes = job.source.blockBytes;
  if (target.counts && blockNumber() == 0 && threadNumber() == 0)
    target.counts->used = target.counts->settled = uint32_t(count);
  for (int64_t number = blockNumber(); number < count; number += blockCount()) {
    const int64_t chosen = job.order ? job.order[number] : number, from = slotOfBlock(source, chosen);
    const BlockPlace &place = source.places[chosen];
    const int32_t slot = target.keys ? claimBlock(target, place, [] { return false; }).slot : int32_t(number);
    if (threadNumber() == 0)
      listBlock(target, uint32_t(number), slot, place);
    for (int64_t byte = int64_t{4} * threadNumber(); byte < bytes; byte += int64_t{4} * kBlockThreads)
      at<uint32_t>(target.data, slot * bytes + byte) = at<uint32_t>(source.data, from * bytes + byte);
  }
}

} // namespace mote::abi::gpu
