#include "runtime/geometry/Scene.h"

#include "runtime/formats/Text.h"
#include <utility>

namespace mote::geometry {
namespace {

Point nearestOnSegment(const Point &point, const Point &from, const Point &to) {
  const Point along = to - from;
  const double share = dot(point - from, along), whole = dot(along, along);
  return share <= 0 ? from : share >= whole ? to : from + along * (share / whole);
}

struct LineContext : RTCIntersectContext {
  std::vector<Scene::Crossing> *crossings;
};

/// Turns each hit down, so that the ray goes on.
void collectCrossing(const RTCFilterFunctionNArguments *arguments) {
  const RTCRay ray = rtcGetRayFromRayN(arguments->ray, arguments->N, 0);
  const RTCHit hit = rtcGetHitFromHitN(arguments->hit, arguments->N, 0);
  const float facing = ray.dir_x * hit.Ng_x + ray.dir_y * hit.Ng_y + ray.dir_z * hit.Ng_z;
  static_cast<LineContext *>(arguments->context)
      ->crossings->push_back({ray.tfar, hit.primID, facing < 0 ? 1 : -1});
  arguments->valid[0] = 0;
}

} // namespace

Point nearestOnTriangle(const Point &point, const std::array<Point, 3> &corners) {
  const Point normal = cross(corners[1] - corners[0], corners[2] - corners[0]);
  const double area = dot(normal, normal);
  Point nearest{};
  double least = INFINITY;
  for (size_t side = 0; side < 3; ++side) {
    const Point &from = corners[side], &to = corners[(side + 1) % 3];
    if (area > 0 && dot(cross(to - from, point - from), normal) >= 0)
      continue;
    const Point candidate = nearestOnSegment(point, from, to);
    if (const double square = dot(candidate - point, candidate - point); square < least) {
      least = square;
      nearest = candidate;
    }
  }
  return least < INFINITY ? nearest : point - normal * (dot(point - corners[0], normal) / area);
}

// With one thread Embree starts none of its own, and builds the same tree every time.
Scene::Scene(const Mesh &mesh)
    : mesh(mesh), bounds(mesh.bounds()), size(std::max(bounds.longestSide(), 1 / kMaxCoordinate)),
      device(rtcNewDevice("threads=1"), rtcReleaseDevice), scene(nullptr, rtcReleaseScene) {
  constexpr double kBytesPerTriangle = 200;
  io::checkFitsInMemory(kBytesPerTriangle * double(mesh.triangles.size()));
  const auto check = [&] {
    if (const RTCError error = rtcGetDeviceError(device.get()); error == RTC_ERROR_OUT_OF_MEMORY)
      throw std::bad_alloc();
    else if (error != RTC_ERROR_NONE)
      io::refuse("Embree cannot index the surface: its error is {}", int(error));
  };
  check();
  scene.reset(rtcNewScene(device.get()));
  const std::unique_ptr<RTCGeometryTy, decltype(&rtcReleaseGeometry)> geometry(
      rtcNewGeometry(device.get(), RTC_GEOMETRY_TYPE_TRIANGLE), rtcReleaseGeometry);
  auto *coordinates = static_cast<float *>(rtcSetNewGeometryBuffer(
      geometry.get(), RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, 3 * sizeof(float), mesh.vertices.size()));
  auto *corners = static_cast<uint32_t *>(rtcSetNewGeometryBuffer(geometry.get(), RTC_BUFFER_TYPE_INDEX, 0,
                                                                  RTC_FORMAT_UINT3, 3 * sizeof(uint32_t),
                                                                  mesh.triangles.size()));
  check();
  for (const Point &vertex : mesh.vertices)
    for (const double coordinate : toScene(vertex))
      *coordinates++ = float(std::clamp(coordinate, -1.0, 1.0));
  for (const auto &triangle : mesh.triangles)
    corners = std::ranges::copy(triangle, corners).out;
  rtcCommitGeometry(geometry.get());
  rtcAttachGeometry(scene.get(), geometry.get());
  rtcSetSceneFlags(scene.get(), RTC_SCENE_FLAG_ROBUST | RTC_SCENE_FLAG_CONTEXT_FILTER_FUNCTION);
  rtcCommitScene(scene.get());
  check();
}

void Scene::findCrossings(const Point &through, const Point &direction,
                          std::vector<Crossing> &crossings) const {
  crossings.clear();
  const Point local = toScene(through);
  const double back = dot(local, direction) + 1;
  const Point start = local - direction * back;
  if (!(dot(start, start) < 2))
    return;
  LineContext context{{}, &crossings};
  rtcInitIntersectContext(&context);
  context.filter = collectCrossing;
  RTCRayHit ray{.ray = {.org_x = float(start[0]),
                        .org_y = float(start[1]),
                        .org_z = float(start[2]),
                        .dir_x = float(direction[0]),
                        .dir_y = float(direction[1]),
                        .dir_z = float(direction[2]),
                        .tfar = 2,
                        .mask = ~0U},
                .hit = {.geomID = RTC_INVALID_GEOMETRY_ID}};
  rtcIntersect1(scene.get(), &context, &ray);
  for (Crossing &crossing : crossings)
    crossing.along = (crossing.along - back) * size;
  std::ranges::sort(crossings, {}, [](const Crossing &each) { return std::pair(each.along, each.triangle); });
}

void Scene::forEachNear(const Point &point, double radius, runtime::FunctionRef<double(size_t)> visit) const {
  // Embree's own squares must stay finite.
  static constexpr double kFarthest = 1e15;
  const Point local = toScene(point);
  const auto narrow = [](double number) { return float(std::clamp(number, -kFarthest, kFarthest)); };
  // The margin covers Embree's rounding.
  const auto toRadius = [&](double left) { return left < 0 ? 0 : narrow(left / size * (1 + 1e-6) + 1e-6); };
  auto shrink = [&](RTCPointQuery &query, size_t triangle) {
    const float before = std::exchange(query.radius, std::min(query.radius, toRadius(visit(triangle))));
    return query.radius < before;
  };
  RTCPointQuery query{narrow(local[0]), narrow(local[1]), narrow(local[2]), 0,
                      std::isinf(radius) ? INFINITY : toRadius(radius)};
  RTCPointQueryContext context;
  rtcInitPointQueryContext(&context);
  rtcPointQuery(
      scene.get(), &query, &context,
      [](RTCPointQueryFunctionArguments *arguments) {
        return (*static_cast<decltype(shrink) *>(arguments->userPtr))(*arguments->query, arguments->primID);
      },
      &shrink);
}

bool Scene::mayBeWithin(const Point &point, double radius) const {
  bool found = false;
  forEachNear(point, radius, [&](size_t triangle) {
    found = found || length(nearestOnTriangle(point, mesh.cornersOf(triangle)) - point) <= radius;
    return found ? -1 : radius;
  });
  return found;
}

std::optional<Foot> Scene::findNearest(const Point &point, double radius, const std::optional<Foot> &guess,
                                       runtime::FunctionRef<bool(const Foot &)> counts) const {
  std::optional<Foot> nearest;
  const auto consider = [&](size_t triangle) {
    const Foot foot{nearestOnTriangle(point, mesh.cornersOf(triangle)), triangle};
    if (const double square = dot(foot.at - point, foot.at - point);
        square < radius * radius && counts(foot)) {
      nearest = foot;
      radius = std::sqrt(square);
    }
    return radius;
  };
  forEachNear(point, guess ? consider(guess->triangle) : radius, consider);
  return nearest;
}

} // namespace mote::geometry
