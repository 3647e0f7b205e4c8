// Tasks, totals and the life of a Program.
#include "runtime/base/Team.h"
#include "tests/unit/runtime/Rig.h"

#include <cmath>

namespace mote::runtime {
namespace {

using abi::Combiner;
using testing::Each;
using testing::HasSubstr;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Box range(int64_t low, int64_t high) { return {{low}, {high, 1, 1, 1}}; }

Rig boxRig(int rank, const std::vector<abi::Total> &totals = {}) {
  Rig rig;
  rig.description.loops = {makeLoop(abi::Loop::Kind::Box, -1, rank)};
  rig.description.loops[0].totals = totals;
  return rig;
}

/// Reduces value(i) over a range, keeping partial results of type `Held` in 16 lanes.
template <class T, class Held = T, class Value>
T reduce(abi::Total total, int64_t count, Value value, int threads = 3) {
  Rig rig = boxRig(1, {total});
  rig.start(threads);
  Body body = [&](abi::Worker *worker, const abi::Task &task) {
    for (int64_t index = task.low[0]; index < task.high[0]; ++index) {
      int lane = int(index % abi::kChunkLanes);
      setLane(worker->partials[0], lane,
              combine<Held>(total.combiner, getLane<Held>(worker->partials[0], lane), value(index)));
    }
  };
  T result{};
  rig.serial(
      [&](abi::Worker *worker) { result = fromBits<T>(runLoop(worker, 0, body, range(0, count))[0]); });
  return result;
}

TEST(Team, RunsEachTaskOnceWhateverTheWeights) {
  Team team(5);
  std::vector<int64_t> workBefore{0};
  for (int task = 0; task < 1000; ++task)
    workBefore.push_back(workBefore.back() + (task == 3 ? 1'000'000 : task % 3));
  std::vector<int> runs(1000);
  team.forEach(1000, true, [&](int, int64_t task) { ++std::atomic_ref(runs[task]); }, workBefore);
  EXPECT_THAT(runs, Each(1));
}

TEST(Team, ThrowsATasksExceptionAfterTheJoin) {
  Team team(3);
  auto failAtSeven = [](int, int64_t task) {
    if (task == 7)
      throw RunError("seven", {});
  };
  EXPECT_THAT([&] { team.forEach(100, true, failAtSeven); }, failsWith("seven"));
  EXPECT_NO_THROW(team.forEach(7, true, failAtSeven));
}

TEST(Team, RefusesAnAbsurdSize) {
  EXPECT_THAT([] { Team team(1'000'000); }, failsWith(HasSubstr("limit is 1024")));
}

TEST(BoxLoop, VisitsEachPointOnce) {
  for (Box box : {Box{{-3, 0, 5, -2}, {4, 9, 8, 21}}, Box{{0, 0, 0, 0}, {5000, 1, 1, 1}},
                  Box{{0, 0, 0, -7}, {2, 1, 1, 9000}}}) {
    Rig rig = boxRig(4);
    rig.start();
    std::vector<int> visits(box.volume());
    Body body = [&](abi::Worker *, const abi::Task &task) {
      forEachPoint({task.low, task.high}, [&](const Index &point) {
        ++std::atomic_ref(visits.at(offsetOf(point, box.low, box.strides())));
      });
    };
    rig.serial([&](abi::Worker *worker) { runLoop(worker, 0, body, box); });
    EXPECT_THAT(visits, Each(1));
  }
}

TEST(BoxLoop, CountsBeyond32BitsUpToTheLargestIndex) {
  constexpr int64_t kCount = 5'000'000'001, kEnd = std::numeric_limits<int64_t>::max();
  Rig rig = boxRig(1, {{Scalar::I64, Combiner::Add}});
  rig.start();
  Body body = [](abi::Worker *worker, const abi::Task &task) {
    setLane(worker->partials[0], 3, task.high[0] - task.low[0]);
  };
  rig.serial([&](abi::Worker *worker) {
    EXPECT_EQ(runLoop(worker, 0, body, range(kEnd - kCount, kEnd))[0], kCount);
  });
  EXPECT_EQ(rig.program->loopTimes()[0].elements, kCount);
}

TEST(BoxLoop, RefusesACountThatOverflowsUnlessAnAxisIsEmpty) {
  Rig rig = boxRig(3);
  rig.start();
  auto run = [&](int64_t lastSize) {
    rig.serial([&](abi::Worker *worker) {
      runLoop(worker, 0, [](auto...) { ADD_FAILURE(); },
              {{}, {int64_t{1} << 40, int64_t{1} << 40, lastSize, 1}});
    });
  };
  run(-1);
  EXPECT_THAT([&] { run(1); }, failsWith(HasSubstr("more iterations than")));
}

TEST(Totals, OfNothingAreIdentities) {
  auto none = [](int64_t) { return 0; };
  EXPECT_EQ(reduce<float>({Scalar::F32, Combiner::Max}, 0, none), -kInfinity);
  EXPECT_EQ(reduce<double>({Scalar::F64, Combiner::Min}, 0, none), kInfinity);
  EXPECT_EQ(reduce<int32_t>({Scalar::I32, Combiner::Max}, 0, none), std::numeric_limits<int32_t>::min());
  EXPECT_EQ(reduce<int64_t>({Scalar::I64, Combiner::Min}, 0, none), std::numeric_limits<int64_t>::max());
  EXPECT_EQ(reduce<double>({Scalar::F64, Combiner::Add}, 0, none), 0);
}

TEST(Totals, MaximumOfAFewNegativeValues) {
  EXPECT_EQ(reduce<float>({Scalar::F32, Combiner::Max}, 3, [](int64_t i) { return float(-5 - i); }), -5);
  EXPECT_EQ(reduce<int32_t>({Scalar::I32, Combiner::Max}, 3, [](int64_t i) { return int32_t(i - 9); }), -7);
}

TEST(Totals, MinimumPassesANaNOn) {
  auto value = [](int64_t i) { return i == 500 ? NAN : float(-i); };
  EXPECT_TRUE(std::isnan(reduce<float>({Scalar::F32, Combiner::Min}, 1000, value)));
}

TEST(Totals, IntegersWrap) {
  EXPECT_EQ(reduce<int32_t>({Scalar::I32, Combiner::Add}, 1001, [](int64_t) { return 1 << 30; }), 1 << 30);
}

TEST(Totals, FloatSumsAreCompensated) {
  auto value = [](int64_t i) { return i == 0 ? 1e18 : i == 999 ? -1e18 : 1.0; };
  EXPECT_EQ(reduce<double>({Scalar::F64, Combiner::Add}, 1000, value), 998);
  EXPECT_EQ((reduce<float, double>({Scalar::F32, Combiner::Add}, 1000, value)), 998);
  EXPECT_EQ(
      reduce<double>({Scalar::F64, Combiner::Add}, 1000, [](int64_t i) { return i == 5 ? kInfinity : 1; }),
      kInfinity);
}

TEST(Totals, HaveTheSameBitsAtAnyThreadCount) {
  auto value = [](int64_t i) { return std::sin(double(i)) * std::exp(double(i % 40)); };
  for (int threads : {2, 3, 5})
    EXPECT_EQ(reduce<double>({Scalar::F64, Combiner::Add}, 100'000, value, threads),
              reduce<double>({Scalar::F64, Combiner::Add}, 100'000, value, 1));
}

TEST(Program, RefusesItsStateAfterAnErrorUntilInitStartsANewOne) {
  Rig rig;
  rig.description.globals = makeRecord({Scalar::I32, Scalar::F64});
  rig.description.globals.columns[1].initialBits = toBits(0.3);
  rig.description.events = {{.kind = abi::Event::Kind::Fail, .format = "stop"}};
  rig.start();
  auto fail = [](abi::Worker *worker) {
    store(worker->globals + 4, 7.0);
    worker->services->event(worker, 0, 1, nullptr);
  };
  EXPECT_THAT([&] { rig.serial(fail); }, failsWith("stop"));
  EXPECT_THAT([&] { rig.program->read({}); }, failsWith(HasSubstr("invalid")));
  EXPECT_THAT([&] { rig.serial([](auto) {}); }, failsWith(HasSubstr("invalid")));
  rig.serial([](auto) {}, "init");
  EXPECT_EQ(valuesOf<double>(rig.program->read({}), 1), std::vector{0.3});
}

TEST(Program, RefusesAnUnknownKernelOrTheWrongArguments) {
  Rig rig;
  rig.start();
  EXPECT_THROW(rig.program->call("missing"), std::invalid_argument);
  EXPECT_THROW(rig.program->call("step"), std::invalid_argument);
}

} // namespace
} // namespace mote::runtime
