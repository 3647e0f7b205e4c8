#include "runtime/cpu/particles/SearchTree.h"
#include "tests/unit/runtime/Rig.h"

#include <cmath>
#include <numeric>
#include <random>
#include <set>

namespace mote::runtime {
namespace {

using testing::Each;
using testing::HasSubstr;
using Point = std::array<double, kMaxSearchRank>;
using Lists = std::vector<std::vector<int32_t>>;

/// A set whose columns are the position and then a radius, with two searches over it.
template <class T>
class Cloud {
public:
  Cloud(int rank, const std::vector<Point> &points, double radius, int threads = 3)
      : rank(rank), radii(points.size(), T(radius)) {
    rig.description.sets = {
        makeSet(std::ssize(points), std::vector(rank + 1, sizeof(T) == 4 ? Scalar::F32 : Scalar::F64))};
    abi::Search search{{{"a.mote", 4, 2}}, 0, 1, rank, std::vector<int>(rank + 2)};
    std::iota(search.columns.begin(), search.columns.end() - 1, 1);
    search.recordBytes = roundUp(4 + (rank + 1) * sizeof(T), 16);
    search.loop = 0;
    search.lanes = abi::kChunkLanes;
    rig.description.searches = {search, search};
    rig.description.events = {{abi::Event::Kind::Remove, {}, abi::OwnerId::set(0), 0, "", {Scalar::I32}}};
    rig.description.loops.assign(2, makeLoop(abi::Loop::Kind::Particles, 0));
    rig.description.loops[1].accesses = {{abi::OwnerId::set(0), abi::Mode::Find}};
    rig.description.loops[0].orderColumn = 1;
    rig.description.loops[0].orderSearch = 0;
    rig.start(threads);
    place(points);
  }

  void place(const std::vector<Point> &points) {
    positions.resize(points.size());
    rig.serial([&](abi::Worker *worker) {
      for (int32_t id = 0; id < std::ssize(points); ++id) {
        int32_t slot = slotOf(worker, id);
        for (int axis = 0; axis < rank; ++axis)
          rig.particle<T>(worker, slot, 1 + axis) = positions[id][axis] = T(points[id][axis]);
        rig.particle<T>(worker, slot, 1 + rank) = radii[id];
      }
      std::fill_n(worker->sets[0].written + 1, rank + 1, 1);
    });
  }

  void removeLast() {
    positions.pop_back();
    rig.serial([&](abi::Worker *worker) {
      worker->services->event(worker, 0, 1, rowsOf(int32_t(positions.size())).data());
    });
  }

  /// Each particle's neighbours, in the order in which they are listed. Batches follow the tree or the ids.
  Lists search(bool inTreeOrder = true, int32_t which = 0) {
    Lists lists(positions.size());
    listAddresses.assign(ceilDiv(std::ssize(positions), abi::kChunkLanes), nullptr);
    candidates = 0;
    Body body = [&](abi::Worker *worker, const abi::Task &task) {
      std::vector<int32_t> slots(task.count);
      for (int64_t at = 0; at < task.count; ++at)
        slots[at] = inTreeOrder ? task.items[at] : slotOf(worker, int32_t(task.low[0] + at));
      for (int64_t first = 0; first < task.count; first += abi::kChunkLanes)
        searchBatch(worker, which, task.low[0] + first,
                    std::span(slots).subspan(first, std::min<int64_t>(abi::kChunkLanes, task.count - first)),
                    lists);
    };
    rig.serial([&](abi::Worker *worker) {
      for (int32_t search : {0, 1})
        worker->services->prepareSearch(worker, search, period.data());
      runLoop(worker, inTreeOrder ? 0 : 1, body);
    });
    return lists;
  }

  void expectSameAsBruteForce(bool inTreeOrder = true) {
    Lists lists = search(inTreeOrder);
    for (int32_t id = 0; id < std::ssize(positions); ++id) {
      std::vector<int32_t> expected;
      for (int32_t other = 0; other < std::ssize(positions); ++other)
        if (isNear(id, positions[other]))
          expected.push_back(other);
      std::ranges::sort(lists[id]);
      ASSERT_EQ(lists[id], expected) << "particle " << id;
    }
  }

  int rank;
  Rig rig;
  Period period{};
  std::vector<T> radii;
  std::atomic<int64_t> candidates = 0;
  std::vector<const int32_t *> listAddresses;

private:
  using Position = std::array<T, kMaxSearchRank>;

  bool isNear(int32_t id, const Position &other) const {
    T square = 0;
    for (int axis = 0; axis < rank; ++axis) {
      T offset = positions[id][axis] - other[axis];
      if (period[axis] != 0)
        offset -= T(period[axis]) * std::nearbyint(offset / T(period[axis]));
      square += offset * offset;
    }
    return std::sqrt(square) < radii[id];
  }

  void searchBatch(abi::Worker *worker, int32_t which, int64_t batch, std::span<const int32_t> slots,
                   Lists &lists) {
    std::array<abi::Row, kMaxSearchRank + 1> rows{};
    for (int lane = 0; lane < std::ssize(slots); ++lane)
      for (int row = 0; row <= rank; ++row)
        setLane<T>(rows[row], lane, rig.particle<T>(worker, slots[lane], 1 + row));
    abi::Candidates found;
    worker->services->findCandidates(worker, which, batch, (1U << slots.size()) - 1, rows.data(), &found);
    listAddresses[batch / abi::kChunkLanes] = found.positions;
    for (int64_t row = 0; row < found.count; ++row)
      for (int lane = 0; lane < std::ssize(slots); ++lane) {
        const std::byte *record = found.records + found.positions[row * abi::kChunkLanes + lane] *
                                                      rig.description.searches[which].recordBytes;
        Position other{};
        std::memcpy(other.data(), record, rank * sizeof(T));
        candidates += !std::isnan(other[0]);
        if (int32_t id = rig.particle<int32_t>(worker, slots[lane], 0); isNear(id, other))
          lists[id].push_back(load<int32_t>(record + (rank + 1) * sizeof(T)));
      }
  }

  std::vector<Position> positions;
};

std::vector<Point> randomPoints(size_t count, double low, double high, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform(low, high);
  std::vector<Point> points(count);
  for (Point &point : points)
    std::ranges::generate(point, [&] { return uniform(random); });
  return points;
}

template <class T>
class Near : public testing::Test {};
using Reals = testing::Types<float, double>;
TYPED_TEST_SUITE(Near, Reals);

TYPED_TEST(Near, CloudsOfAnySizeOnBothSidesOfZero) {
  for (int rank : {1, 2, 3})
    for (size_t count : {0, 1, 15, 16, 17, 256, 257, 1500})
      Cloud<TypeParam>(rank, randomPoints(count, -1, 1), 0.2).expectSameAsBruteForce();
}

TYPED_TEST(Near, RadiiThatDifferPerParticle) {
  std::vector<Point> points = randomPoints(1000, 0, 1);
  Cloud<TypeParam> cloud(2, points, 0);
  for (size_t id = 0; id < points.size(); ++id)
    cloud.radii[id] = id == 7 ? std::numeric_limits<TypeParam>::max() : TypeParam(id % 10) / 50;
  cloud.place(points);
  cloud.expectSameAsBruteForce();
}

TYPED_TEST(Near, AFarOutlierCostsNothing) {
  std::vector<Point> points = randomPoints(4200, 0, 1);
  Cloud<TypeParam> cloud(3, points, 0.1);
  cloud.search();
  int64_t before = cloud.candidates;
  points[5] = {1e30, -1e30, 3e38};
  cloud.place(points);
  cloud.expectSameAsBruteForce();
  EXPECT_LE(cloud.candidates, before + 1);
}

TYPED_TEST(Near, FiveHundredParticlesAtOnePoint) {
  Cloud<TypeParam> cloud(3, std::vector<Point>(500, {0.3, -2, 7}), 1e-30);
  EXPECT_THAT(cloud.search(), Each(testing::SizeIs(500)));
}

TYPED_TEST(Near, ADriftingPeriodicLatticeHas27Each) {
  std::vector<Point> points(1000);
  Cloud<TypeParam> cloud(3, points, 0.18);
  cloud.period = {1, 1, 1};
  for (int step = 0; step < 25; ++step) {
    for (int id = 0; id < 1000; ++id)
      for (int axis = 0, rest = id; axis < 3; ++axis, rest /= 10)
        points[id][axis] = 0.1 * (rest % 10) + 0.05 * step * (axis - 0.7);
    cloud.place(points);
    ASSERT_THAT(cloud.search(), Each(testing::SizeIs(27))) << "at step " << step;
  }
}

TYPED_TEST(Near, PeriodsWrapPositionsFromAnywhereWithRadiiUpToHalf) {
  for (int rank : {1, 2, 3}) {
    Cloud<TypeParam> cloud(rank, randomPoints(600, -3, 40), 0.35);
    for (Period period : {Period{0.7, 0, 2}, Period{1, 0.9, 0.8}, Period{}}) {
      cloud.period = period;
      cloud.expectSameAsBruteForce();
      cloud.expectSameAsBruteForce(/*inTreeOrder=*/false);
    }
  }
}

TYPED_TEST(Near, FollowsMovesAndRemovals) {
  std::vector<Point> points = randomPoints(800, 0, 1);
  Cloud<TypeParam> cloud(2, points, 0.06);
  for (unsigned step = 0; step < 20; ++step) {
    std::vector<Point> moves = randomPoints(points.size(), -0.01, 0.01, step);
    for (size_t id = 0; id < points.size(); ++id)
      std::ranges::transform(points[id], moves[id], points[id].begin(), std::plus());
    if (step % 7 == 6) {
      points.pop_back();
      cloud.removeLast();
    } else {
      cloud.place(points);
    }
    cloud.expectSameAsBruteForce();
  }
}

TYPED_TEST(Near, KeptListsMissNoParticleThatApproaches) {
  for (const Period period : {Period{}, Period{1, 1, 0}}) {
    std::vector<Point> points = randomPoints(700, 0, 1);
    const std::vector<Point> velocities = randomPoints(points.size(), -0.001, 0.001, 2);
    Cloud<TypeParam> cloud(2, points, 0.1);
    cloud.period = period;
    std::set<int64_t> listSizes;
    constexpr int kSteps = 40;
    for (int step = 0; step < kSteps; ++step) {
      for (size_t id = 0; id < points.size(); ++id)
        std::ranges::transform(points[id], velocities[id], points[id].begin(), std::plus());
      cloud.radii[3] += TypeParam(0.001);
      cloud.place(points);
      cloud.expectSameAsBruteForce();
      listSizes.insert(cloud.candidates);
    }
    EXPECT_LT(listSizes.size(), kSteps / 2) << "the lists should last for several steps";
  }
}

TEST(NearCost, ATeleportRenewsTheOrder) {
  Cloud<float> moved(3, randomPoints(5000, 0, 1, 1), 0.1), fresh(3, randomPoints(5000, 0, 1, 2), 0.1);
  moved.search();
  moved.place(randomPoints(5000, 0, 1, 2));
  const auto firstLeaf = [](Cloud<float> &cloud) {
    cloud.search();
    std::set<int32_t> ids;
    cloud.rig.serial([&](abi::Worker *worker) {
      for (int32_t slot = 0; slot < abi::kChunkLanes; ++slot)
        ids.insert(cloud.rig.particle<int32_t>(worker, slot, 0));
    });
    return ids;
  };
  EXPECT_EQ(firstLeaf(moved), firstLeaf(fresh));
}

TEST(NearCost, LanesFarApartGetOnlyTheirOwnNeighbours) {
  Cloud<float> cloud(3, randomPoints(5000, 0, 1), 0.05);
  int64_t pairs = 0;
  for (const auto &list : cloud.search(/*inTreeOrder=*/false))
    pairs += std::ssize(list);
  EXPECT_LE(cloud.candidates, pairs);
}

TEST(NearCost, SearchesShareListsUntilTheQueryChanges) {
  std::vector<Point> points = randomPoints(1000, 0, 1);
  Cloud<float> cloud(3, points, 0.1);
  Lists first = cloud.search(true, 0);
  std::vector<const int32_t *> addresses = cloud.listAddresses;
  EXPECT_EQ(cloud.search(true, 1), first);
  EXPECT_EQ(cloud.listAddresses, addresses);

  std::ranges::fill(cloud.radii, 0.2F);
  cloud.rig.serial([&](abi::Worker *worker) {
    for (int32_t slot = 0; slot < 1000; ++slot)
      cloud.rig.particle<float>(worker, slot, 4) = 0.2F;
    worker->sets[0].written[4] = 1;
  });
  cloud.expectSameAsBruteForce();
}

TEST(NearOrder, IsTheSameAtAnyThreadCount) {
  std::vector<Point> points = randomPoints(20'000, 0, 1);
  Lists expected = Cloud<float>(3, points, 0.04, 1).search();
  for (int threads : {2, 5})
    EXPECT_EQ(Cloud<float>(3, points, 0.04, threads).search(), expected);
}

TEST(NearErrors, NameTheFirstParticleWhosePositionIsNotFinite) {
  std::vector<Point> points = randomPoints(1000, 0, 1);
  Cloud<float> cloud(2, points, 0.1);
  cloud.search();
  points[900][0] = NAN;
  points[321][1] = INFINITY;
  cloud.place(points);
  EXPECT_THAT([&] { cloud.search(); }, failsWith(HasSubstr("not finite (particle 321 of `body`)")));
}

TEST(NearErrors, RefuseANegativePeriod) {
  Cloud<float> cloud(2, randomPoints(10, 0, 1), 0.1);
  cloud.period = {1, -1};
  EXPECT_THAT([&] { cloud.search(); }, failsWith(HasSubstr("but it is -1")));
}

} // namespace
} // namespace mote::runtime
