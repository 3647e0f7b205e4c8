// The order of a SearchTree: by orthant, then along a Hilbert curve through cubes whose sides are powers of
// two, then by id. Which of two particles comes first is thus decided by those two alone.
#pragma once

#include "runtime/base/Box.h"
#include "runtime/base/Scalars.h"
#include "runtime/base/Team.h"

#include <cmath>
#include <numeric>

namespace mote::runtime {

template <class T, int Rank>
class HilbertSort {
public:
  using Position = std::array<T, Rank>;
  struct Point {
    Position position;
    int32_t slot;
  };

  explicit HilbertSort(FunctionRef<Id(int32_t slot)> idAt) : idAt(idAt) {}

  /// Leaves the points with their coordinates' magnitudes.
  void sort(std::span<Point> points, Team &team) const {
    constexpr size_t kSerialPoints = 2048;
    const auto spare = std::make_unique_for_overwrite<Point[]>(points.size());
    std::vector<Part> parts = splitByOrthant({points, spare.get()});
    while (!parts.empty()) {
      std::vector<Part> children(kChildren * parts.size());
      team.forEach(std::ssize(parts), points.size() > kSerialPoints, [&](int, int64_t index) {
        if (parts[index].points.size() <= kSerialPoints)
          return sortSerially(parts[index]);
        Part *next = &children[kChildren * index];
        split(parts[index], [&](const Part &child) { *next++ = child; });
      });
      std::erase_if(children, [](const Part &child) { return child.points.empty(); });
      parts = std::move(children);
    }
  }

private:
  static constexpr unsigned kChildren = 1 << Rank;

  /// The curve enters a cube at a corner, and leaves at the next one along an axis. See Hamilton, "Compact
  /// Hilbert indices" (2006).
  struct Turn {
    uint8_t place, corner, axis;
  };
  /// By a cube's axis, its corner and a child: the child's place in the cube, and its own corner and axis.
  static constexpr auto kTurns = [] {
    std::array<std::array<std::array<Turn, kChildren>, kChildren>, Rank> turns{};
    const auto gray = [](unsigned number) { return number ^ number >> 1; };
    for (int axis = 0; axis < Rank; ++axis) {
      const auto turned = [&](unsigned bits) {
        return (bits << (axis + 1) | bits >> (Rank - axis - 1)) % kChildren;
      };
      for (unsigned corner = 0; corner < kChildren; ++corner)
        for (unsigned place = 0; place < kChildren; ++place)
          turns[axis][corner][corner ^ turned(gray(place))] = {
              uint8_t(place), uint8_t(corner ^ (place ? turned(gray((place - 1) & ~1U)) : 0)),
              uint8_t((axis + 1 + (place ? std::countr_one((place - 1) | 1) : 0)) % Rank)};
    }
    return turns;
  }();

  struct Cube {
    unsigned childAt(const Position &position) const {
      unsigned child = 0;
      for (int along = 0; along < Rank; ++along)
        child |= unsigned(position[along] >= low[along] + half) << along;
      return child;
    }
    Cube child(unsigned number) const {
      Cube inner{low, half / 2, kTurns[turn.axis][turn.corner][number]};
      for (int along = 0; along < Rank; ++along)
        inner.low[along] += number >> along & 1 ? half : 0;
      return inner;
    }

    Position low;
    T half;
    Turn turn;
  };

  struct Part {
    std::span<Point> points;
    Point *spare;
    Cube cube;
  };

  using Starts = std::array<size_t, kChildren + 1>;

  template <class PlaceOf>
  static Starts distribute(const Part &part, PlaceOf placeOf) {
    Starts starts{};
    for (const Point &point : part.points)
      ++starts[placeOf(point) + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (Starts next = starts; const Point &point : part.points)
      part.spare[next[placeOf(point)]++] = point;
    std::copy_n(part.spare, part.points.size(), part.points.begin());
    return starts;
  }

  static Part partOf(const Part &whole, const Starts &starts, unsigned place, const Cube &cube) {
    return {whole.points.subspan(starts[place], starts[place + 1] - starts[place]),
            whole.spare + starts[place], cube};
  }

  static std::vector<Part> splitByOrthant(const Part &all) {
    const Starts starts = distribute(all, [](const Point &point) {
      unsigned orthant = 0;
      for (const T coordinate : point.position)
        orthant = 2 * orthant + (coordinate >= 0);
      return orthant;
    });
    T largest = std::numeric_limits<T>::min();
    for (Point &point : all.points)
      for (T &coordinate : point.position)
        largest = std::max(largest, coordinate = std::abs(coordinate));
    // Towards the origin the curve repeats itself every Rank levels, so it does not matter where we start.
    constexpr int kTop = std::numeric_limits<T>::max_exponent - 1;
    const Cube root{.half = std::ldexp(T(1), kTop - (kTop - std::ilogb(largest)) / Rank * Rank)};
    std::vector<Part> parts;
    for (unsigned orthant = 0; orthant < kChildren; ++orthant)
      parts.push_back(partOf(all, starts, orthant, root));
    return parts;
  }

  /// Visits the children that need sorting, of the least cube around the points.
  template <class Visit>
  void split(const Part &part, Visit visit) const {
    if (part.points.empty())
      return;
    Position low = part.points.front().position, high = low;
    for (const Point &point : part.points)
      for (int axis = 0; axis < Rank; ++axis) {
        low[axis] = std::min(low[axis], point.position[axis]);
        high[axis] = std::max(high[axis], point.position[axis]);
      }
    Cube cube = part.cube;
    while (low != high && cube.half > 0 && cube.childAt(low) == cube.childAt(high))
      cube = cube.child(cube.childAt(low));
    if (low == high || cube.half == 0) {
      std::ranges::sort(part.points, {}, [&](const Point &point) { return idAt(point.slot); });
      return;
    }
    const auto &turns = kTurns[cube.turn.axis][cube.turn.corner];
    const Starts starts =
        distribute(part, [&](const Point &point) { return turns[cube.childAt(point.position)].place; });
    for (unsigned child = 0; child < kChildren; ++child)
      if (const unsigned place = turns[child].place; starts[place + 1] - starts[place] > 1)
        visit(partOf(part, starts, place, cube.child(child)));
  }

  /// Points at every power of two would nest too deep for recursion.
  void sortSerially(const Part &whole) const {
    for (std::vector<Part> parts{whole}; !parts.empty();) {
      const Part part = parts.back();
      parts.pop_back();
      split(part, [&](const Part &child) { parts.push_back(child); });
    }
  }

  FunctionRef<Id(int32_t slot)> idAt;
};

} // namespace mote::runtime
