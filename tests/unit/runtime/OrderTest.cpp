// What makes the order of sums independent of how work is split.
#include "runtime/core/ExactSum.h"
#include "runtime/cpu/particles/HilbertSort.h"

#include <gmock/gmock.h>
#include <random>

namespace mote::runtime {
namespace {

double sumOf(const std::vector<double> &terms) {
  ExactSum sum;
  for (const double term : terms)
    sum.add(term);
  return sum.rounded();
}

TEST(ExactSum, RoundsOnceWithTiesToEven) {
  EXPECT_EQ(sumOf({}), 0);
  EXPECT_EQ(sumOf({1, 0x1p-53}), 1);
  EXPECT_EQ(sumOf({1, 0x1p-53, 0x1p-900}), 1 + 0x1p-52);
  EXPECT_EQ(sumOf({-1, -0x1p-53, -0x1p-900}), -1 - 0x1p-52);
  EXPECT_EQ(sumOf({1 + 0x1p-52, 0x1p-53, -0x1p-900}), 1 + 0x1p-52);
  EXPECT_EQ(sumOf({1e308, 1e308, -1e308, -1e308, -0x1p-1074}), -0x1p-1074);
  EXPECT_EQ(sumOf({1e308, 1e308}), INFINITY);
  EXPECT_TRUE(std::isnan(sumOf({INFINITY, 1, -INFINITY})));
}

TEST(ExactSum, HasNoOrder) {
  std::mt19937 random(1);
  std::vector<double> terms{0.1};
  for (int pair = 0; pair < 1000; ++pair) {
    terms.push_back(std::ldexp(double(random()), int(random() % 1900) - 1000));
    terms.push_back(-terms.back());
  }
  std::ranges::shuffle(terms, random);
  EXPECT_EQ(sumOf(terms), 0.1);
}

template <class Sort>
std::vector<int32_t> sortedIds(std::vector<typename Sort::Point> points) {
  Team team(3);
  Sort([](int32_t slot) { return Id{slot}; }).sort(points, team);
  std::vector<int32_t> ids;
  std::ranges::transform(points, std::back_inserter(ids), &Sort::Point::slot);
  return ids;
}

template <int Rank>
void expectStepsToNeighbours() {
  using Sort = HilbertSort<float, Rank>;
  const Box lattice = Box::cube({}, Rank, 32);
  std::vector<typename Sort::Point> points(lattice.volume());
  for (int32_t id = 0; id < std::ssize(points); ++id) {
    points[id].slot = id;
    std::copy_n(lattice.at(id).begin(), Rank, points[id].position.begin());
  }
  const std::vector<int32_t> ids = sortedIds<Sort>(points);
  for (size_t next = 1; next < ids.size(); ++next) {
    float distance = 0;
    for (int axis = 0; axis < Rank; ++axis)
      distance += std::abs(points[ids[next]].position[axis] - points[ids[next - 1]].position[axis]);
    ASSERT_EQ(distance, 1) << "at " << next;
  }
}

TEST(HilbertSort, StepsFromEachCellToANeighbour) {
  expectStepsToNeighbours<1>();
  expectStepsToNeighbours<2>();
  expectStepsToNeighbours<3>();
}

TEST(HilbertSort, OrdersTwoPointsWhateverTheOthersAre) {
  using Sort = HilbertSort<double, 3>;
  std::mt19937 random(1);
  std::vector<Sort::Point> points;
  const auto coordinate = [&] { return 0.1 * (int(random() % 24) - 8); };
  for (int32_t id = 0; id < 9000; ++id)
    points.push_back({{coordinate(), coordinate(), coordinate()}, id});
  const std::vector<int32_t> alone = sortedIds<Sort>(points);
  for (const double far : {5.0, 9.0, 17.0, -1e-300, 1.7e308}) {
    points.push_back({{far, 0, 1}, -1});
    std::ranges::shuffle(points, random);
    std::vector<int32_t> ids = sortedIds<Sort>(points);
    std::erase(ids, -1);
    EXPECT_EQ(ids, alone) << far;
  }
}

} // namespace
} // namespace mote::runtime
