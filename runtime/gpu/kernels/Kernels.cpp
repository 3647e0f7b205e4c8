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

} // namespace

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

MOTE_KERNEL moteFlagPieces(FlagPieces job) {
  const int cellBits = job.binning.rank * job.binning.sideBits;
  forEach(job.binning.count, [&](int64_t item) {
    job.flags[item] =
        item % job.binning.pieceParticles == 0 || (job.keys[item] ^ job.keys[item - 1]) >> cellBits;
  });
}

MOTE_KERNEL moteListPieces(ListPieces job) {
  const Binning &binning = job.binning;
  forEach(binning.count, [&](int64_t item) {
    const int32_t total = job.totals[item];
    if (item + 1 == binning.count)
      job.pieces[total].first = int32_t(binning.count);
    if (item > 0 && job.totals[item - 1] == total)
      return;
    Piece &piece = job.pieces[total - 1];
    piece.first = int32_t(item);
    for (int axis = 0; axis < binning.rank; ++axis)
      piece.low[axis] =
          binning.cells[int64_t{job.order[item]} * binning.rank + axis] & -(1 << binning.sideBits);
  });
}

MOTE_KERNEL moteFitLeaves(FitLeaves job) {
  const Tree &tree = job.tree;
  withReal(tree, [&]<class Real>(Real) {
    forEach(tree.leaves * tree.rank, [&](int64_t item) {
      const int64_t leaf = item % tree.leaves, end = lesser((leaf + 1) * kLeafParticles, tree.set.count);
      const auto axis = int(item / tree.leaves);
      Real low = __builtin_inf(), high = -low;
      for (int64_t position = leaf * kLeafParticles; position < end; ++position) {
        const Real along = positionOf<Real>(tree, job.order[position], axis);
        if (!__builtin_isfinite(along) && mayRun(*job.status, job.launch))
          reportFailure(*job.status, job.launch, read(tree.set, job.order[position], tree.set.columns[0]));
        low = lesser(low, along);
        high = greater(high, along);
      }
      Real *box = boxOf<Real>(tree, tree.leaves + leaf);
      box[axis] = low;
      box[tree.rank + axis] = high;
    });
  });
}

MOTE_KERNEL moteFitLevel(FitLevel job) {
  const int rank = job.tree.rank;
  withReal(job.tree, [&]<class Real>(Real) {
    forEach(job.first, [&](int64_t item) {
      const int64_t node = job.first + item;
      const Real *left = boxOf<Real>(job.tree, 2 * node), *right = boxOf<Real>(job.tree, 2 * node + 1);
      Real *box = boxOf<Real>(job.tree, node);
      for (int axis = 0; axis < rank; ++axis) {
        box[axis] = lesser(left[axis], right[axis]);
        box[rank + axis] = greater(left[rank + axis], right[rank + axis]);
      }
    });
  });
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
    char *word = job.grid.view.data + item / words * job.grid.blockBytes + item % words * 4;
    at<uint32_t>(word, job.target) = job.source < 0 ? 0 : at<uint32_t>(word, job.source);
  });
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
    if (at<uint32_t>(grid.view.data, block * grid.blockBytes + plane + item % grid.planeCells * 4))
      __atomic_store_n(&job.flags[block], 1, __ATOMIC_RELAXED);
  });
}

MOTE_KERNEL moteFlagNan(FlagNan job) {
  forEach(job.count, [&](int64_t item) {
    const int64_t lane = item % job.groupElements, group = (item - lane) * job.recordBytes;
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
  const int64_t words = job.source.blockBytes / 4;
  forEach(job.count * words, [&](int64_t item) {
    at<uint32_t>(job.target.data, item * 4) =
        at<uint32_t>(job.source.view.data, (job.order[item / words] * words + item % words) * 4);
  });
  forEach(job.count, [&](int64_t block) {
    const BlockPlace &place = job.source.view.places[job.order[block]];
    for (int axis = 0; axis < kMaxAxes; ++axis)
      job.target.places[block].axes[axis] = place.axes[axis];
    for (uint32_t probe = hashOf(place);; ++probe) {
      int32_t empty = 0;
      if (__atomic_compare_exchange_n(&job.target.table[probe & job.target.tableMask], &empty,
                                      int32_t(block) + 1, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        break;
    }
  });
}

} // namespace mote::abi::gpu
