#include "runtime/geometry/HeightMap.h"

#include "runtime/formats/DecimalMarks.h"
#include "runtime/formats/Npy.h"
#include "runtime/formats/Zip.h"

#include <map>
#include <ranges>

namespace mote::geometry {
namespace {

using io::excerpt;
using io::refuse;

/// NaN stands for no height.
double checkHeight(double height, const auto &place) {
  if (std::abs(height) > kMaxCoordinate)
    refuse("{}: {} is not a height", place(), height);
  return height;
}

double parseNumber(std::string cell, io::DecimalMarks &marks, int64_t line, size_t column) {
  std::optional<double> number;
  if (io::isValueWithEitherMark(cell)) {
    marks.normalize(cell, line);
    number = io::parseDouble(cell);
  }
  if (!number)
    refuse("line {}, column {}: {} is not a number; a height map has nothing else, not even names", line,
           column + 1, excerpt(cell));
  return *number;
}

auto placeInText(int64_t line, size_t column) {
  return [=] { return fmt::format("line {}, column {}", line, column + 1); };
}

class EsriReader {
public:
  explicit EsriReader(std::string_view bytes) : lines(bytes), bytesInFile(double(bytes.size())) {}

  HeightMap read() && {
    std::optional<std::string_view> line = readHeader();
    HeightMap map;
    for (const size_t axis : {0, 1}) {
      const std::string letter = axis == 0 ? "x" : "y", count = axis == 0 ? "ncols" : "nrows";
      const double cells = need(count);
      if (!(cells >= 1 && cells <= bytesInFile && cells == std::floor(cells)))
        refuse("`{}` is {}, which is no count that the file could hold", count, cells);
      map.counts[axis] = int64_t(cells);
      map.spacing[axis] = need(header.contains("d" + letter) ? "d" + letter : "cellsize");
      if (map.spacing[axis] <= 0)
        refuse("the size of a cell must be above zero, not {}", map.spacing[axis]);
      if (header.contains(letter + "llcenter") && header.contains(letter + "llcorner"))
        refuse("the header has both `{0}llcorner` and `{0}llcenter`", letter);
      map.origin[axis] = header.contains(letter + "llcenter")
                             ? need(letter + "llcenter")
                             : need(letter + "llcorner") + map.spacing[axis] / 2;
    }
    const std::vector<double> heights = readHeights(line, map.counts);
    // The file's rows run from the north.
    for (int64_t east = 0; east < map.counts[0]; ++east)
      for (int64_t north = 0; north < map.counts[1]; ++north)
        map.heights.push_back(heights[(map.counts[1] - 1 - north) * map.counts[0] + east]);
    return map;
  }

private:
  /// Gives the first line of heights.
  std::optional<std::string_view> readHeader() {
    static constexpr std::array kKeys{"ncols",     "nrows",    "xllcorner", "yllcorner", "xllcenter",
                                      "yllcenter", "cellsize", "dx",        "dy",        "nodata_value"};
    while (const auto line = lines.next()) {
      std::string_view rest = *line;
      const std::string key = io::lowercase(io::takeWord(rest));
      if (io::isValueWithEitherMark(key))
        return line;
      if (std::ranges::count(kKeys, key) == 0)
        refuse("line {}: {} is no part of an ESRI grid's header", lines.number(), excerpt(key));
      if (!header.try_emplace(key, parseNumber(std::string(io::trim(rest)), marks, lines.number(), 1)).second)
        refuse("line {}: `{}` is given twice", lines.number(), key);
    }
    return std::nullopt;
  }

  double need(const std::string &key) const {
    if (!header.contains(key) || !(std::abs(header.at(key)) <= kMaxCoordinate))
      refuse("the header needs a finite `{}`", key);
    return header.at(key);
  }

  std::vector<double> readHeights(std::optional<std::string_view> line, std::array<int64_t, 2> counts) {
    constexpr double kUsualGap = -9999;
    const double gap = header.contains("nodata_value") ? header.at("nodata_value") : kUsualGap;
    std::vector<double> heights;
    std::vector<std::pair<int64_t, int64_t>> widths;
    for (; line; line = lines.next()) {
      size_t column = 0;
      for (std::string_view word = io::takeWord(*line); !word.empty(); word = io::takeWord(*line), ++column) {
        const double height = parseNumber(std::string(word), marks, lines.number(), column);
        // Writers round the mark of a gap differently in the header and among the heights.
        heights.push_back(height == gap || std::abs(height - gap) <= 1e-6 * std::abs(gap)
                              ? NAN
                              : checkHeight(height, placeInText(lines.number(), column)));
      }
      widths.emplace_back(lines.number(), column);
    }
    marks.check(/*hasSemicolons=*/false);
    // Rows may be wrapped. But a line for each column, of a row each, is a header with the two counts
    // swapped.
    const bool isWhole = double(heights.size()) == double(counts[0]) * double(counts[1]);
    const bool hasLinePerRow = std::ssize(widths) == counts[1] ||
                               (isWhole && counts[0] > 1 && counts[1] > 1 && std::ssize(widths) == counts[0]);
    for (const auto [number, width] : widths)
      if (hasLinePerRow && width != counts[0])
        refuse("line {}: the row has {} heights, but `ncols` is {}", number, width, counts[0]);
    if (!isWhole)
      refuse("line {}: the file ends after {} heights, but the header declares {} by {}", lines.number(),
             heights.size(), counts[0], counts[1]);
    return heights;
  }

  io::Lines lines;
  double bytesInFile;
  std::map<std::string, double> header;
  io::DecimalMarks marks;
};

HeightMap readTextMatrix(std::string_view bytes) {
  HeightMap map;
  io::DecimalMarks marks;
  io::Lines lines(bytes);
  char delimiter = 0;
  while (const auto line = lines.next()) {
    if (io::commentIn(*line))
      continue;
    for (const char candidate : {';', '\t', ',', ' '})
      delimiter =
          delimiter == 0 && (candidate == ' ' || line->find(candidate) != line->npos) ? candidate : delimiter;
    const io::Cells cells = io::splitCells(*line, delimiter);
    if (cells.empty())
      continue;
    if (map.counts[0]++ > 0 && std::ssize(cells) != map.counts[1])
      refuse("line {}: the row has {} heights, but the first has {}", lines.number(), cells.size(),
             map.counts[1]);
    map.counts[1] = std::ssize(cells);
    for (size_t column = 0; column < cells.size(); ++column)
      map.heights.push_back(checkHeight(parseNumber(cells[column], marks, lines.number(), column),
                                        placeInText(lines.number(), column)));
  }
  marks.check(delimiter == ';');
  const auto countsUp = [&](int64_t row) {
    return std::ranges::equal(std::span(map.heights).subspan(row * map.counts[1], map.counts[1]),
                              std::views::iota(int64_t{0}, map.counts[1]));
  };
  if (map.counts[0] > 1 && map.counts[1] > 3 && countsUp(0) && !countsUp(1))
    refuse("the first row counts 0, 1, 2 and so on, as a header that numbers the columns does; remove it, or "
           "use .npy if those are heights");
  return map;
}

HeightMap readNpyMatrix(std::string_view bytes) {
  const io::NpyHeader header = io::parseNpyHeader(bytes);
  const std::optional<io::NumberType> type = header.structured ? std::nullopt : header.members.front().type;
  if (!type || header.shape.empty() || header.shape.size() > 2)
    refuse("a height map is a matrix of numbers, but the array is {} of {}", io::shapeText(header.shape),
           header.structured ? "records" : excerpt(header.members.front().typeName));
  if (std::ssize(bytes) - header.dataOffset != header.dataBytes)
    refuse("the header declares {} bytes of data, but the file has {}", header.dataBytes,
           std::ssize(bytes) - header.dataOffset);
  HeightMap map{.counts = {header.shape[0], header.shape.size() == 2 ? header.shape[1] : 1}};
  for (int64_t i = 0; i < map.counts[0] && header.dataBytes > 0; ++i)
    for (int64_t j = 0; j < map.counts[1]; ++j) {
      const int64_t position = header.fortranOrder ? j * map.counts[0] + i : i * map.counts[1] + j;
      map.heights.push_back(
          checkHeight(double(io::decodeNumber(&bytes[header.dataOffset + position * type->bytes], *type)),
                      [&] { return fmt::format("entry [{}, {}]", i, j); }));
    }
  return map;
}

HeightMap readNpzMatrix(std::string_view bytes) {
  io::ZipReader archive(bytes);
  if (archive.members().size() != 1)
    refuse("a height map is one matrix, but the file has {} arrays", archive.members().size());
  const io::ZipReader::Member &only = archive.members().front();
  io::checkFitsInMemory(double(only.size));
  return readNpyMatrix(archive.read(only, 0, only.size, /*verifies=*/true));
}

} // namespace

double HeightMap::heightAt(double first, double second) const {
  std::array<int64_t, 2> low{}, high{};
  std::array<double, 2> share{first, second};
  for (const size_t axis : {0, 1}) {
    const double along =
        std::clamp((share[axis] - origin[axis]) / spacing[axis], 0.0, double(counts[axis] - 1));
    low[axis] = int64_t(along);
    high[axis] = int64_t(std::ceil(along));
    share[axis] = along - double(low[axis]);
  }
  const double middle = share[0] > share[1] ? at(high[0], low[1]) : at(low[0], high[1]);
  const auto [less, more] = std::ranges::minmax(share);
  return (1 - more) * at(low[0], low[1]) + (more - less) * middle + less * at(high[0], high[1]);
}

Bounds HeightMap::bounds() const {
  Bounds box;
  for (const double height : heights)
    if (!std::isnan(height))
      box.include({{origin[0], origin[1], height}});
  box.include({{origin[0] + double(counts[0] - 1) * spacing[0],
                origin[1] + double(counts[1] - 1) * spacing[1], box.low[2]}});
  return box;
}

Mesh HeightMap::toMesh(double margin) const {
  io::checkFitsInMemory(double(counts[0] + 2) * double(counts[1] + 2) * 3 * sizeof(Point));
  Mesh mesh;
  std::vector<bool> isKnown;
  for (int64_t i = -1; i <= counts[0]; ++i)
    for (int64_t j = -1; j <= counts[1]; ++j) {
      const int64_t row = std::clamp<int64_t>(i, 0, counts[0] - 1),
                    column = std::clamp<int64_t>(j, 0, counts[1] - 1);
      isKnown.push_back(!std::isnan(at(row, column)));
      mesh.vertices.push_back({{origin[0] + double(row) * spacing[0] + double(i - row) * margin,
                                origin[1] + double(column) * spacing[1] + double(j - column) * margin,
                                isKnown.back() ? at(row, column) : 0}});
      const size_t last = mesh.vertices.size() - 1, above = last - (counts[1] + 2);
      for (const size_t middle : {last - 1, above})
        if (i >= 0 && j >= 0 && isKnown[above - 1] && isKnown[middle] && isKnown[last])
          mesh.triangles.push_back({above - 1, middle, last});
    }
  return mesh;
}

HeightMap readHeightMap(std::string_view bytes, std::string_view ending) {
  if (ending != ".asc" && ending != ".npy" && ending != ".npz" && ending != ".csv")
    refuse("the name must end in .obj, .stl or .ply for a mesh, or in .asc, .npy, .npz or .csv for a height "
           "map");
  HeightMap map = ending == ".asc"   ? EsriReader(bytes).read()
                  : ending == ".npy" ? readNpyMatrix(bytes)
                  : ending == ".npz" ? readNpzMatrix(bytes)
                                     : readTextMatrix(bytes);
  if (std::ranges::all_of(map.heights, [](double height) { return std::isnan(height); }))
    refuse("the file has no heights");
  // One row is a profile along the first axis, as one column is.
  if (ending != ".asc" && map.counts[0] == 1)
    std::swap(map.counts[0], map.counts[1]);
  return map;
}

} // namespace mote::geometry
