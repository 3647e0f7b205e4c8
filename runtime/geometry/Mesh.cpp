#include "runtime/geometry/Mesh.h"

#include "runtime/formats/Codecs.h"
#include "runtime/formats/Numbers.h"
#include "runtime/formats/Text.h"

#include <algorithm>
#include <cmath>

namespace mote::geometry {
namespace {

using io::excerpt;
using io::refuse;
using io::takeWord;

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

/// Cuts off one convex corner after another. A fan's triangles would reach outside a concave polygon.
void addPolygon(Mesh &mesh, std::span<const size_t> all) {
  constexpr size_t kMostCutCorners = 2000;
  if (all.size() < 3)
    refuse("a face needs three vertices, and this has {}", all.size());
  if (all.size() == 3)
    return mesh.triangles.push_back({all[0], all[1], all[2]});
  std::vector<size_t> corners(all.begin(), all.end());
  const auto at = [&](size_t corner) { return mesh.vertices[corners[corner % corners.size()]]; };
  Point normal{};
  for (size_t corner = 2; corner < corners.size(); ++corner)
    normal = normal + cross(at(corner - 1) - at(0), at(corner) - at(0));
  const auto turn = [&](const Point &a, const Point &b, const Point &c) {
    return dot(cross(b - a, c - a), normal);
  };
  const auto isEar = [&](size_t corner) {
    const Point a = at(corner - 1), b = at(corner), c = at(corner + 1);
    for (size_t other = corner + 2; other + 1 < corner + corners.size(); ++other)
      if (const Point p = at(other);
          p != a && p != b && p != c && std::min({turn(a, b, p), turn(b, c, p), turn(c, a, p)}) >= 0)
        return false;
    return turn(a, b, c) > 0;
  };
  for (size_t corner = 1, misses = 0;
       corners.size() > 3 && corners.size() <= kMostCutCorners && misses < corners.size();
       corner = corner % corners.size() + 1) {
    if (misses = isEar(corner) ? 0 : misses + 1; misses > 0)
      continue;
    mesh.triangles.push_back(
        {corners[corner - 1], corners[corner % corners.size()], corners[(corner + 1) % corners.size()]});
    corners.erase(corners.begin() + int64_t(corner % corners.size()));
  }
  // What is left may cross itself. A fan's triangles then overlap in pairs, which a count of crossings
  // ignores.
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
      mesh.vertices.push_back({{corner[0], corner[1], corner[2]}});
    }
    mesh.triangles.push_back({3 * triangle, 3 * triangle + 1, 3 * triangle + 2});
  }
  return mesh;
}

Mesh readPly(std::string_view bytes) {
  const abi::Record record{.fields = {{"x", abi::Scalar::F64, {3}}}};
  const abi::OwnerView owner{.name = "vertices", .record = &record};
  std::vector<size_t> corners, ends;
  const runtime::Snapshot vertices =
      io::readPlyWithFaces(bytes, io::ColumnMap(owner), [&](std::span<const size_t> face) {
        if (face.size() < 3)
          refuse("a face needs three vertices, and this has {}", face.size());
        corners.insert(corners.end(), face.begin(), face.end());
        ends.push_back(corners.size());
      });
  const runtime::FieldData *positions = findField(vertices, "x");
  if (!positions)
    refuse("the vertices have no `x`, `y` and `z`");
  Mesh mesh;
  for (int64_t vertex = 0; vertex < vertices.count; ++vertex)
    for (const double coordinate :
         mesh.vertices.emplace_back(runtime::load<Point>(&positions->bytes[vertex * sizeof(Point)])))
      if (!(std::abs(coordinate) <= kMaxCoordinate))
        refuse("vertex {}: {} is not a coordinate", vertex, coordinate);
  for (size_t start = 0; const size_t end : ends) {
    addPolygon(mesh, std::span(corners).subspan(start, end - start));
    start = end;
  }
  return mesh;
}

/// A binary file may start with `solid` too, but has a zero byte in its count or in its first triangles.
bool isBinaryStl(std::string_view bytes) {
  return !bytes.starts_with("\xFF\xFE") && bytes.substr(0, 1024).find('\0') != bytes.npos;
}

} // namespace

Bounds Mesh::bounds() const {
  Bounds box;
  for (const auto &triangle : triangles)
    for (const size_t vertex : triangle)
      box.include(vertices[vertex]);
  return box;
}

Mesh readMesh(std::string_view bytes, std::string_view ending) {
  if (!isMeshEnding(ending))
    refuse("the name must end in .obj, .stl or .ply");
  Mesh mesh = ending == ".obj"     ? readObj(bytes)
              : ending == ".ply"   ? readPly(bytes)
              : isBinaryStl(bytes) ? readBinaryStl(bytes)
                                   : readTextStl(bytes);
  if (mesh.triangles.empty())
    refuse("the file has no faces");
  return mesh;
}

} // namespace mote::geometry
