#include "runtime/gpu/kernels/RankKernels.h"

#include "runtime/gpu/kernels/Jobs.h"

namespace mote::abi::gpu {
namespace {

int32_t cellOf(double coordinate, const AxisCuts &cuts) {
  constexpr double kFarthest = 1 << 30;
  double cell = coordinate * cuts.scale;
  if (cuts.period > 0) {
    const double turns = coordinate / cuts.period;
    cell = lesser((turns - __builtin_floor(turns)) * cuts.cells, cuts.cells - 1);
  }
  return __builtin_isnan(cell) ? 0 : int32_t(greater(-kFarthest, lesser(__builtin_floor(cell), kFarthest)));
}

void moveCell(const MoveCells &job, const CellBox &box, int32_t block, int64_t cell, int64_t cells) {
  int64_t position = 0, flag = 0;
  for (int64_t axis = kMaxAxes, left = cell; axis-- > 0; left /= box.size[axis]) {
    const int64_t index = box.low[axis] + left % box.size[axis];
    position += index * job.strides[axis];
    flag += index / job.flagSide * job.flagStrides[axis];
  }
  const GridStorage &grid = job.grid;
  if (!grid.view.places && !job.toWords && box.firstWord >= 0)
    grid.view.table[flag] = 1;
  for (int64_t number = 0, first = box.firstWord; number < job.columnCount; ++number) {
    const ColumnShape column = grid.columns[job.columns[number]];
    const int64_t entry = block * grid.blockBytes + column.offset * grid.planeCells + position * column.size;
    for (int byte = 0; byte < column.size; byte += 4) {
      const int64_t word = first + (cell * column.size + byte) / 4;
      if (job.toWords)
        job.words[word] = block < 0 ? 0 : at<uint32_t>(grid.view.data, entry + byte);
      else if (block >= 0)
        at<uint32_t>(grid.view.data, entry + byte) = box.firstWord < 0 ? 0 : job.words[word];
    }
    first += cells * column.size / 4;
  }
}

} // namespace

MOTE_KERNEL moteMoveRows(MoveRows job) {
  forEach(job.count, [&](int64_t item) {
    const int64_t slot = job.slots ? job.slots[item] : job.first + item;
    for (int64_t number = 0; number < job.columnCount; ++number) {
      const ColumnShape column = job.set.columns[job.columns[number]];
      uint64_t &word = job.rows[item * job.columnCount + number];
      if (job.toRows)
        word = read(job.set, slot, column);
      else
        write(job.set.data, offsetOf(job.set, slot, column), column.size, word);
    }
  });
}

MOTE_KERNEL moteMoveCells(MoveCells job) {
  const GridView &view = job.grid.view;
  // A thread block takes a box.
  forEach(job.count * kBlockThreads, [&](int64_t item) {
    const CellBox &box = job.boxes[item / kBlockThreads];
    const int64_t cells = int64_t{box.size[0]} * box.size[1] * box.size[2] * box.size[3];
    if (item % kBlockThreads >= cells)
      return;
    int32_t block = 0;
    if (view.places)
      block = job.toWords || box.firstWord < 0 ? findBlock(view, box.block)
                                               : activateBlock(view, box.block, *job.status);
    for (int64_t cell = item % kBlockThreads; cell < cells; cell += kBlockThreads)
      moveCell(job, box, block, cell, cells);
  });
}

MOTE_KERNEL moteCountKeys(CountKeys job) {
  forEach(job.count, [&](int64_t item) {
    BlockPlace place{};
    for (int axis = 0; axis < kMaxAxes; ++axis)
      place.axes[axis] = axis < job.rank ? job.keys[item * job.stride + axis] >> job.sideBits : 0;
    if (const int32_t number = job.numbers[item] = activateBlock(job.cells, place, *job.status); number >= 0)
      __atomic_fetch_add(&at<int32_t>(job.cells.data, int64_t{4} * number), 1, __ATOMIC_RELAXED);
  });
}

MOTE_KERNEL moteKeyByCell(KeyByCell job) {
  forEach(job.count, [&](int64_t slot) {
    job.pairs.keys[slot] = job.table[job.numbers[slot]];
    job.pairs.values[slot] = int32_t(slot);
  });
}

MOTE_KERNEL motePlacePoints(PlacePoints job) {
  forEach(job.count, [&](int64_t item) {
    for (int axis = 0; axis < job.rank; ++axis) {
      double coordinate = 0;
      if (job.queries) {
        coordinate = job.queries[item * job.stride + axis];
      } else {
        const ColumnShape column = job.set.columns[job.positionColumn + axis];
        const int64_t offset = offsetOf(job.set, item, column);
        coordinate = column.size == 4 ? at<float>(job.set.data, offset) : at<double>(job.set.data, offset);
      }
      job.keys[item * job.rank + axis] = cellOf(coordinate, job.cuts[axis]);
    }
    const double radius = job.queries ? job.queries[item * job.stride + job.rank] : 0;
    // Positive doubles are in the order of their bits.
    if (const auto bits = __builtin_bit_cast(uint64_t, radius);
        radius > 0 && __builtin_isfinite(radius) && bits > __atomic_load_n(job.radius, __ATOMIC_RELAXED))
      __atomic_fetch_max(job.radius, bits, __ATOMIC_RELAXED);
  });
}

} // namespace mote::abi::gpu
