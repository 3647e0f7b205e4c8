#include "runtime/fields/Tiles.h"

#include "runtime/device/Simd.h"

namespace mote::runtime {
namespace {

/// As many nodes as a node has columns make a square, which is transposed at once.
constexpr int kGroup = abi::kNodeColumns;
template <class T>
using Quad = Vector<T, kGroup>;
template <class T>
using Square = std::array<Quad<T>, kGroup>;

template <class T>
[[gnu::always_inline]] inline Square<T> transpose(const Square<T> &rows) {
  Quad<T> a = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
  Quad<T> b = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
  Quad<T> c = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
  Quad<T> d = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
  return {__builtin_shufflevector(a, c, 0, 1, 4, 5), __builtin_shufflevector(a, c, 2, 3, 6, 7),
          __builtin_shufflevector(b, d, 0, 1, 4, 5), __builtin_shufflevector(b, d, 2, 3, 6, 7)};
}

/// Calls `visit(grid, begin, end)` for each range of a tile's columns that belong to one grid.
template <class Visit>
void forEachGrid(const abi::Tile &tile, Grids grids, Visit visit) {
  for (int begin = 0, end = 0, count = int(tile.columns.size()); begin < count; begin = end) {
    while (end < count && tile.columns[end].grid == tile.columns[begin].grid)
      ++end;
    visit(*grids[tile.columns[begin].grid], begin, end);
  }
}

/// Writes columns `begin` to `end` - 1 of the nodes. The first range of a tile also zeroes the other columns.
template <class T>
void fillPiece(const abi::Tile &tile, int begin, int end, const Grid &grid, const Grid::Piece &piece,
               const TileRegion &region) {
  static constexpr T kZero{};
  // A column with no source reads that of the first, and masks it out.
  std::array<const T *, kGroup> sources;
  Quad<T> kept = 0;
  sources.fill(&kZero);
  if (piece.hasCells) {
    Grid::Cell cell = grid.find(piece.target);
    for (int column = 0; column < kGroup; ++column) {
      bool wanted = column >= begin && column < end;
      sources[column] =
          reinterpret_cast<T *>(grid.address(cell, tile.columns[wanted ? column : begin].column));
      kept[column] = wanted ? ~T{} : 0;
    }
  }

  const Index strides = piece.hasCells ? piece.strides : Index{};
  const int64_t length = piece.box.size(region.rank - 1), step = strides[region.rank - 1];
  T *const first = reinterpret_cast<T *>(region.nodes) +
                   kGroup * offsetOf(piece.box.low, region.cells.low, region.strides);
  forEachRow(region.rank, piece.box, region.strides, strides, [=](int64_t nodeRow, int64_t cellRow) {
    T *nodes = first + kGroup * nodeRow;
    auto put = [&](int64_t node, Quad<T> values) {
      T *target = nodes + kGroup * node;
      store(target, begin ? (values & kept) | load<Quad<T>>(target) : values & kept);
    };
    int64_t done = 0;
    for (; step && done + kGroup <= length; done += kGroup) {
      Square<T> columns;
      for (int column = 0; column < kGroup; ++column)
        columns[column] = load<Quad<T>>(sources[column] + cellRow + done);
      Square<T> group = transpose(columns);
      for (int node = 0; node < kGroup; ++node)
        put(done + node, group[node]);
    }
    for (; done < length; ++done) {
      int64_t cell = cellRow + done * step;
      put(done, Quad<T>{sources[0][cell], sources[1][cell], sources[2][cell], sources[3][cell]});
    }
  });
}

template <class T>
void drain(int columnCount, const TileRegion &region, T *planes) {
  const int64_t length = region.cells.size(region.rank - 1), planeCells = region.cells.volume();
  T *const first = reinterpret_cast<T *>(region.nodes);
  forEachRow(
      region.rank, region.cells, region.strides, region.cells.strides(), [=](int64_t nodeRow, int64_t row) {
        auto take = [&](int64_t node) {
          T *source = first + kGroup * (nodeRow + node);
          auto values = load<Quad<T>>(source);
          store(source, Quad<T>(0));
          return values;
        };
        int64_t done = 0;
        for (; done + kGroup <= length; done += kGroup) {
          Square<T> columns = transpose<T>({take(done), take(done + 1), take(done + 2), take(done + 3)});
          for (int column = 0; column < kGroup; ++column)
            if (column < columnCount)
              store(planes + column * planeCells + row + done, columns[column]);
        }
        for (; done < length; ++done) {
          Quad<T> values = take(done);
          for (int column = 0; column < columnCount; ++column)
            planes[column * planeCells + row + done] = values[column];
        }
      });
}

template <class T>
void addPiece(const Patch &patch, int begin, int end, const Grid &grid, const Grid::Piece &piece) {
  const int rank = grid.rank();
  const int64_t length = piece.box.size(rank - 1), step = piece.strides[rank - 1];
  const Index strides = patch.cells.strides();
  const Grid::Cell cell = grid.find(piece.target);
  for (int column = begin; column < end; ++column) {
    T *const cells = reinterpret_cast<T *>(grid.address(cell, patch.tile->columns[column].column));
    const T *const plane = reinterpret_cast<const T *>(patch.planes) + column * patch.cells.volume() +
                           offsetOf(piece.box.low, patch.cells.low, strides);
    forEachRow(rank, piece.box, piece.strides, strides, [=](int64_t cellRow, int64_t patchRow) {
      T *target = cells + cellRow;
      const T *source = plane + patchRow;
      // Rows are a few groups long, too short to repay unrolling.
      int64_t done = 0;
#pragma nounroll
      for (; step && done + kGroup <= length; done += kGroup)
        store(target + done, load<Quad<T>>(target + done) + load<Quad<T>>(source + done));
#pragma clang loop vectorize(disable) unroll(disable)
      for (; done < length; ++done)
        target[done * step] += source[done];
    });
  }
}

} // namespace

void fillTile(const abi::Tile &tile, const TileRegion &region, Grids grids) {
  auto *fill = abi::sizeOf(tile.type) == 4 ? fillPiece<uint32_t> : fillPiece<uint64_t>;
  forEachGrid(tile, grids, [&](const Grid &grid, int begin, int end) {
    grid.forEachPiece(region.cells, {},
                      [&](const Grid::Piece &piece) { fill(tile, begin, end, grid, piece, region); });
  });
}

void drainTile(const abi::Tile &tile, const TileRegion &region, std::byte *planes) {
  if (abi::sizeOf(tile.type) == 4)
    drain(int(tile.columns.size()), region, reinterpret_cast<uint32_t *>(planes));
  else
    drain(int(tile.columns.size()), region, reinterpret_cast<uint64_t *>(planes));
}

void touchPatch(const Patch &patch, Grids grids) {
  forEachGrid(*patch.tile, grids, [&](Grid &grid, int, int) {
    grid.forEachPiece(patch.cells, {}, [&](const Grid::Piece &piece) {
      if (!piece.hasCells)
        return;
      Box cells = Box::around(piece.target);
      for (int axis = 0; axis < grid.rank(); ++axis)
        if (piece.strides[axis])
          cells.high[axis] = cells.low[axis] + piece.box.size(axis);
      grid.touch(cells);
    });
  });
}

void addPatch(const Patch &patch, Slab slab, Grids grids) {
  // Integers are added as unsigned, which wraps.
  abi::Scalar type = patch.tile->type;
  auto *add = type == abi::Scalar::F32   ? addPiece<float>
              : type == abi::Scalar::F64 ? addPiece<double>
              : type == abi::Scalar::I64 ? addPiece<uint64_t>
                                         : addPiece<uint32_t>;
  forEachGrid(*patch.tile, grids, [&](const Grid &grid, int begin, int end) {
    grid.forEachPiece(patch.cells, slab, [&](const Grid::Piece &piece) {
      if (piece.hasCells)
        add(patch, begin, end, grid, piece);
    });
  });
}

} // namespace mote::runtime
