#include "tools/mote/sample/Mesh.h"

#include "runtime/formats/Numbers.h"
#include "runtime/formats/Text.h"

#include <algorithm>
#include <cmath>

namespace mote::tool {
namespace {

using io::excerpt;
using io::refuse;
using io::takeWord;

/// Keeps volumes finite.
constexpr double kMaxCoordinate = 1e30;

Point takePoint(std::string_view &line) {
  Point point;
  for (double &coordinate : point) {
    const std::string_view word = takeWord(line);
    if (word.empty())
      refuse("a vertex needs three coordinates");
    coordinate = io::parseDouble(word).value_or(NAN);
    if (!(std::abs(coordinate) <= kMaxCoordinate))
      refuse("{} is not a coordinate", excerpt(word));
  }
  return point;
}

/// Outside a concave polygon a fan's triangles overlap in pairs, which a count of crossings ignores.
void addPolygon(Mesh &mesh, std::span<const size_t> corners) {
  if (corners.size() < 3)
    refuse("a face needs three vertices, and this has {}", corners.size());
  for (size_t corner = 2; corner < corners.size(); ++corner)
    mesh.triangles.push_back({corners[0], corners[corner - 1], corners[corner]});
}

/// Calls `read(keyword, rest)` for each line, joined to the next if it ends in a backslash.
template <typename Read>
void readStatements(std::string_view bytes, Read read) {
  io::Lines lines(bytes);
  std::string statement;
  while (const auto line = lines.next()) {
    statement += io::trim(line->substr(0, line->find('#')));
    if (statement.ends_with('\\') && !lines.rest().empty()) {
      statement.back() = ' ';
      continue;
    }
    try {
      std::string_view rest = statement;
      const std::string keyword = io::lowercase(takeWord(rest));
      read(keyword, rest);
    } catch (const io::FormatError &error) {
      refuse("line {}: {}", lines.number(), error.what());
    }
    statement.clear();
  }
}

/// A corner is `v`, `v/vt` or `v/vt/vn`, where `v` counts from 1, or back from -1.
size_t parseCorner(std::string_view word, int64_t vertices) {
  const bool backwards = word.starts_with('-');
  const auto number = io::parseCount(word.substr(0, word.find('/')).substr(backwards));
  if (!number || *number < 1 || *number > vertices)
    refuse("{} is not one of the {} vertices so far", excerpt(word), vertices);
  return backwards ? vertices - *number : *number - 1;
}

Mesh readObj(std::string_view bytes) {
  Mesh mesh;
  readStatements(bytes, [&](const std::string &keyword, std::string_view rest) {
    if (keyword == "v")
      mesh.vertices.push_back(takePoint(rest));
    if (keyword != "f")
      return;
    std::vector<size_t> corners;
    for (std::string_view word = takeWord(rest); !word.empty(); word = takeWord(rest))
      corners.push_back(parseCorner(word, std::ssize(mesh.vertices)));
    addPolygon(mesh, corners);
  });
  return mesh;
}

Mesh readTextStl(std::string_view bytes) {
  Mesh mesh;
  std::vector<size_t> corners;
  bool inSolid = false;
  readStatements(bytes, [&](const std::string &keyword, std::string_view rest) {
    if (keyword == "vertex") {
      corners.push_back(mesh.vertices.size());
      mesh.vertices.push_back(takePoint(rest));
    } else if (keyword == "endloop") {
      addPolygon(mesh, corners);
      corners.clear();
    } else if (keyword == "solid" || keyword == "endsolid" || keyword == "end") {
      inSolid = keyword == "solid";
    }
  });
  if (inSolid)
    refuse("the file is cut short before `endsolid`");
  return mesh;
}

/// After 80 bytes of text and a count, each triangle has a normal, three corners and 2 spare bytes.
Mesh readBinaryStl(std::string_view bytes) {
  constexpr size_t kCountOffset = 80, kHeaderBytes = 84, kTriangleBytes = 50;
  using Corners = std::array<std::array<float, 3>, 3>;
  if (bytes.size() < kHeaderBytes)
    refuse("the file is cut short in its header");
  const size_t count = runtime::load<uint32_t>(&bytes[kCountOffset]);
  if (const size_t present = (bytes.size() - kHeaderBytes) / kTriangleBytes; present != count)
    refuse("the header declares {} triangles, but the file holds {}", count, present);
  Mesh mesh;
  for (size_t triangle = 0; triangle < count; ++triangle) {
    const char *corners = &bytes[kHeaderBytes + triangle * kTriangleBytes + 3 * sizeof(float)];
    for (const auto &corner : runtime::load<Corners>(corners)) {
      for (const float coordinate : corner)
        if (!(std::abs(coordinate) <= kMaxCoordinate))
          refuse("triangle {}: {} is not a coordinate", triangle + 1, coordinate);
      mesh.vertices.push_back({corner[0], corner[1], corner[2]});
    }
    mesh.triangles.push_back({3 * triangle, 3 * triangle + 1, 3 * triangle + 2});
  }
  return mesh;
}

/// A binary file may start with `solid` too, but has a zero byte in its count or in its first triangles.
bool isBinaryStl(std::string_view bytes) {
  return !bytes.starts_with("\xFF\xFE") && bytes.substr(0, 1024).find('\0') != bytes.npos;
}

} // namespace

Bounds::Bounds(const Mesh &mesh) : low(mesh.vertices[mesh.triangles[0][0]]), high(low) {
  for (const auto &triangle : mesh.triangles)
    for (const size_t vertex : triangle)
      for (size_t axis = 0; axis < 3; ++axis) {
        low[axis] = std::min(low[axis], mesh.vertices[vertex][axis]);
        high[axis] = std::max(high[axis], mesh.vertices[vertex][axis]);
      }
}

double Bounds::longestSide() const {
  return std::max({high[0] - low[0], high[1] - low[1], high[2] - low[2]});
}

Mesh readMesh(std::string_view bytes, std::string_view ending) {
  if (ending != ".obj" && ending != ".stl")
    refuse("the name must end in .obj or .stl");
  Mesh mesh = ending == ".obj"     ? readObj(bytes)
              : isBinaryStl(bytes) ? readBinaryStl(bytes)
                                   : readTextStl(bytes);
  if (mesh.triangles.empty())
    refuse("the file has no faces");
  return mesh;
}

} // namespace mote::tool
