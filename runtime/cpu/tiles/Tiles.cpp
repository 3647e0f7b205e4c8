#include "runtime/cpu/tiles/Tiles.h"

#include "runtime/base/Simd.h"

#include <numeric>

namespace mote::runtime {
namespace {

/// As many nodes as a node has columns make a square, which is transposed at once.
constexpr int kGroup = abi::kNodeColumns;
static_assert(kGroup == kQuad);

/// Calls `visit` with a row's length, as a constant if it is one of the usual ones. Rows are so short that a
/// loop along them costs more than its work.
template <int64_t Usual = kGroup, class Visit>
void withRowLength(int64_t length, Visit visit) {
  if constexpr (Usual > 6 * kGroup)
    visit(length);
  else if (length == Usual)
    withWidestVectors([&] { [[clang::always_inline]] visit(std::integral_constant<int64_t, Usual>()); });
  else
    withRowLength<Usual + kGroup>(length, visit);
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

/// The nodes that stand for a piece of a region.
template <class T>
T *nodesOf(const TileRegion &region, const Grid::Piece &piece) {
  return reinterpret_cast<T *>(region.nodes) +
         kGroup * offsetOf(piece.box.low, region.cells.low, region.strides);
}

/// Fills whole nodes from consecutive cells of one grid.
template <class T>
void fillByTransposing(const abi::Tile &tile, const Grid &grid, const Grid::Piece &piece,
                       const TileRegion &region) {
  const auto columnCount = int(tile.columns.size());
  const Grid::Cell cell = grid.find(piece.target);
  std::array<const T *, kGroup> sources{};
  for (int column = 0; column < columnCount; ++column)
    sources[column] = reinterpret_cast<T *>(grid.address(cell, tile.columns[column].column));
  T *const first = nodesOf<T>(region, piece);
  withRowLength(piece.box.size(region.rank - 1), [&](auto length) {
    forEachRow(region.rank, piece.box, region.strides, piece.strides, [=](int64_t nodeRow, int64_t cellRow) {
      for (int64_t done = 0; done < length; done += kGroup) {
        Square<T> columns;
        for (int column = 0; column < kGroup; ++column)
          columns[column] = column < columnCount ? load<Quad<T>>(sources[column] + cellRow + done) : 0;
        store(first + kGroup * (nodeRow + done), transpose(columns));
      }
    });
  });
}

/// Writes columns `begin` to `end` - 1 of the nodes. The last range of a tile also zeroes the unused columns.
template <class T>
void fillPiece(const abi::Tile &tile, int begin, int end, const Grid &grid, const Grid::Piece &piece,
               const TileRegion &region) {
  const int64_t length = piece.box.size(region.rank - 1), step = piece.strides[region.rank - 1];
  const bool isLast = end == std::ssize(tile.columns);
  if (piece.hasCells && begin == 0 && isLast && step && length % kGroup == 0)
    return fillByTransposing<T>(tile, grid, piece, region);

  const Grid::Cell cell = piece.hasCells ? grid.find(piece.target) : Grid::Cell{};
  for (int column = begin; column < (isLast ? kGroup : end); ++column) {
    T *const target = nodesOf<T>(region, piece) + column;
    const T *const source = piece.hasCells && column < end
                                ? reinterpret_cast<T *>(grid.address(cell, tile.columns[column].column))
                                : nullptr;
    forEachRow(region.rank, piece.box, region.strides, piece.strides, [=](int64_t nodeRow, int64_t cellRow) {
#pragma clang loop vectorize(disable) unroll(disable)
      for (int64_t node = 0; node < length; ++node)
        target[kGroup * (nodeRow + node)] = source ? source[cellRow + node * step] : 0;
    });
  }
}

/// Sums each row's lines into plain nodes at the row's start, and zeroes the rest of it.
template <class T, int Cells>
void foldLines(const TileRegion &region) {
  using Line = std::array<Quad<T>, std::bit_ceil(unsigned(Cells))>;
  const int64_t length = region.cells.size(region.rank - 1);
  withWidestVectors([&] {
    forEachRow(region.rank, region.cells, region.strides, region.strides, [&](int64_t row, int64_t) {
      std::byte *const nodes = region.nodes + row * sizeof(Quad<T>);
      std::array<Quad<T>, Cells> sums{};
      for (int64_t cell = 0; cell < length; ++cell) {
        std::byte *const line = nodes + cell * sizeof(Line);
        for (int ahead = 0; ahead < Cells; ++ahead) {
          const auto part = load<Quad<T>>(line + ahead * sizeof(Quad<T>));
          sums[ahead] = ahead + 1 < Cells ? sums[ahead + 1] + part : part;
        }
        store(line, Line{});
        store(nodes + cell * sizeof(Quad<T>), sums[0]);
      }
    });
  });
}

template <class T>
void foldLines(const TileRegion &region) {
  if (region.lineCells == 2)
    foldLines<T, 2>(region);
  else if (region.lineCells == 3)
    foldLines<T, 3>(region);
  else
    foldLines<T, 4>(region);
}

template <class T>
void drain(int columnCount, const TileRegion &region, T *planes) {
  const int64_t planeCells = region.cells.volume();
  T *const first = reinterpret_cast<T *>(region.nodes);
  withRowLength(region.cells.size(region.rank - 1), [&](auto length) {
    forEachRow(region.rank, region.cells, region.strides, region.cells.strides(),
               [=](int64_t nodeRow, int64_t row) {
                 T *nodes = first + kGroup * nodeRow;
                 int64_t done = 0;
                 for (; done + kGroup <= length; done += kGroup) {
                   Square<T> columns = transpose(load<Square<T>>(nodes + kGroup * done));
                   for (int column = 0; column < kGroup; ++column)
                     if (column < columnCount)
                       store(planes + column * planeCells + row + done, columns[column]);
                 }
                 for (; done < length; ++done)
                   for (int column = 0; column < kGroup; ++column)
                     if (column < columnCount)
                       planes[column * planeCells + row + done] = nodes[kGroup * done + column];
                 std::fill_n(nodes, kGroup * length, 0);
               });
  });
}

/// Adds values of type T to columns of type Sum.
template <class T, class Sum = T>
void addPiece(const Patch &patch, int begin, int end, const Grid &grid, const Grid::Piece &piece) {
  const int rank = grid.rank();
  const Index strides = patch.cells.strides();
  const Grid::Cell cell = grid.find(piece.target);
  const T *const planes =
      reinterpret_cast<const T *>(patch.planes) + offsetOf(piece.box.low, patch.cells.low, strides);
  const int64_t planeCells = patch.cells.volume(), count = end - begin;
  std::array<Sum *, kGroup> targets{};
  for (int column = 0; column < count; ++column)
    targets[column] = reinterpret_cast<Sum *>(grid.address(cell, patch.tile->columns[begin + column].column));

  auto addRows = [&](auto addRow) __attribute__((always_inline)) {
    forEachRow(rank, piece.box, piece.strides, strides, [=](int64_t cellRow, int64_t patchRow) {
      for (int column = 0; column < kGroup; ++column)
        if (column < count)
          addRow(targets[column] + cellRow, planes + (begin + column) * planeCells + patchRow);
    });
  };
  if (const int64_t length = piece.box.size(rank - 1); !piece.strides[rank - 1])
    return addRows([=](Sum *target, const T *source) {
      *target = Sum(*target + std::accumulate(source, source + length, T{}));
    });
  withRowLength(piece.box.size(rank - 1), [&](auto length) {
    addRows([=](Sum *__restrict target, const T *__restrict source) {
      for (int64_t done = 0; done < length; ++done)
        target[done] = Sum(target[done] + source[done]);
    });
  });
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
  if (region.lineCells > 1 && tile.type == abi::Scalar::F32)
    foldLines<float>(region);
  else if (region.lineCells > 1)
    foldLines<double>(region);
  if (abi::sizeOf(tile.type) == 4)
    drain(int(tile.columns.size()), region, reinterpret_cast<uint32_t *>(planes));
  else
    drain(int(tile.columns.size()), region, reinterpret_cast<uint64_t *>(planes));
}

void touchPatch(const Patch &patch, Grids grids) {
  forEachGrid(*patch.tile, grids, [&](Grid &grid, int, int) {
    grid.forEachPiece(patch.cells, {}, [&](const Grid::Piece &piece) {
      if (piece.hasCells)
        grid.touch(piece.cells());
    });
  });
}

void addPatch(const Patch &patch, const Slab &slab, Grids grids) {
  const abi::Scalar type = patch.tile->type;
  forEachGrid(*patch.tile, grids, [&](const Grid &grid, int begin, int end) {
    const bool isSame = grid.columnSize(patch.tile->columns[begin].column) == abi::sizeOf(type);
    // Integers are added as unsigned, which wraps.
    auto *add = type == abi::Scalar::F32   ? (isSame ? addPiece<float> : addPiece<float, double>)
                : type == abi::Scalar::F64 ? (isSame ? addPiece<double> : addPiece<double, float>)
                : type == abi::Scalar::I64 ? addPiece<uint64_t>
                                           : addPiece<uint32_t>;
    grid.forEachPiece(patch.cells, slab, [&](const Grid::Piece &piece) {
      if (piece.hasCells)
        add(patch, begin, end, grid, piece);
    });
  });
}

} // namespace mote::runtime
