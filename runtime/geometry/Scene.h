// A mesh in Embree's tree of boxes, for the crossings of lines and for nearest points.
#pragma once

#include "runtime/base/FunctionRef.h"
#include "runtime/geometry/Mesh.h"

#include <embree3/rtcore.h>

#include <memory>
#include <optional>

namespace mote::geometry {

/// The point of a triangle that is nearest to another point.
struct Foot {
  Point at;
  size_t triangle;
};

Point nearestOnTriangle(const Point &point, const std::array<Point, 3> &corners);

/// Any number of threads may ask it at once.
class Scene {
public:
  struct Crossing {
    double along;
    size_t triangle;
    int step; ///< 1 into the triangle's front, and -1 into its back.
  };

  /// The mesh needs a triangle, and must outlive the scene.
  explicit Scene(const Mesh &mesh);

  /// Where a whole line crosses the mesh, in order. At an edge, both triangles may count.
  void findCrossings(const Point &through, const Point &unitDirection,
                     std::vector<Crossing> &crossings) const;
  bool mayBeWithin(const Point &point, double radius) const;
  /// The nearest foot within `radius` that `counts`. A `guess` at it makes the search faster.
  std::optional<Foot> findNearest(const Point &point, double radius, const std::optional<Foot> &guess,
                                  runtime::FunctionRef<bool(const Foot &)> counts) const;

  const Mesh &mesh;
  const Bounds bounds;

private:
  /// Embree's numbers are `float`, so it gets the mesh around zero, at a size of 1.
  Point toScene(const Point &point) const { return (point - bounds.centre()) * (1 / size); }
  /// `visit` gives the radius that is left to search, or a negative number to stop.
  void forEachNear(const Point &point, double radius,
                   runtime::FunctionRef<double(size_t triangle)> visit) const;

  double size;
  std::unique_ptr<RTCDeviceTy, decltype(&rtcReleaseDevice)> device;
  std::unique_ptr<RTCSceneTy, decltype(&rtcReleaseScene)> scene;
};

} // namespace mote::geometry
