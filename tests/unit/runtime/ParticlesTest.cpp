#include "tests/unit/runtime/Rig.h"

#include <map>
#include <random>

namespace mote::runtime {
namespace {

using Kind = abi::Event::Kind;
using testing::HasSubstr;

class Particles : public testing::TestWithParam<abi::SetLayout> {
protected:
  enum : int32_t { kEmit, kRemove };
  enum : int { kValue = 1, kMark, kHidden };

  void start(int64_t count, int threads = 3) {
    abi::Set set = makeSet(count, {Scalar::F64, Scalar::I32, Scalar::F64}, GetParam());
    set.record.columns[kValue].initialBits = toBits(0.3);
    set.record.columns[kHidden].initialBits = toBits(2.5);
    set.record.fields.back().hidden = true;
    rig.description.sets = {set};
    rig.description.events = {{Kind::Emit, {}, abi::OwnerId::set(0), 0, "", {Scalar::F64, Scalar::I32}},
                              {Kind::Remove, {}, abi::OwnerId::set(0), 0, "", {Scalar::I32}}};
    rig.description.loops = {makeLoop(abi::Loop::Kind::Particles, 0)};
    rig.description.loops[0].scatters = {{abi::OwnerId::set(0), kValue, abi::Combiner::Add},
                                         {abi::OwnerId::set(0), kMark, abi::Combiner::Min}};
    rig.description.loops[0].accesses = {{abi::OwnerId::set(0), abi::Mode::Add, {kValue}},
                                         {abi::OwnerId::set(0), abi::Mode::Min, {kMark}}};
    rig.start(threads);
  }

  Rig rig;
};

TEST_P(Particles, StartWithTheirInitialValuesAndHideHiddenFields) {
  start(37);
  Snapshot set = rig.program->read(abi::OwnerId::set(0));
  EXPECT_EQ(set.indices.back(), 36);
  EXPECT_EQ(set.fields.size(), 2);
  EXPECT_EQ(valuesOf<double>(set, 0), std::vector(37, 0.3));
}

TEST_P(Particles, RandomEmitsAndRemovalsAgreeWithAMap) {
  start(0);
  std::map<int32_t, double> expected;
  std::mt19937 random(1);
  rig.serial([&](abi::Worker *worker) {
    for (int32_t step = 0, next = 0; step < 60'000; ++step) {
      bool growing = step / 10'000 % 2 == 0;
      auto id = int32_t(random() % (next + 2)) - 1;
      if (random() % 10 < (growing ? 7 : 1)) {
        ASSERT_EQ(worker->services->event(worker, kEmit, 1, rowsOf(step + 0.5, step).data()), next);
        expected[next++] = step + 0.5;
      } else if (auto victim = expected.lower_bound(id); victim != expected.end()) {
        worker->services->event(worker, kRemove, 1, rowsOf(victim->first).data());
        expected.erase(victim);
      }
      int32_t slot = slotOf(worker, id);
      ASSERT_EQ(slot >= 0, expected.contains(id));
      ASSERT_EQ(worker->sets[0].count, expected.size());
      if (slot >= 0) {
        ASSERT_EQ(rig.particle<double>(worker, slot, kValue), expected[id]);
        ASSERT_EQ(rig.particle<double>(worker, slot, kHidden), 2.5);
      }
      if (step % 1000 == 500)
        for (int64_t position = 0; auto [live, value] : expected) {
          Id nth = -1;
          worker->services->nth(worker, abi::OwnerId::set(0).pack(), position++, &nth);
          ASSERT_EQ(nth, live);
        }
    }
    worker->services->event(worker, kEmit, 1, rowsOf(1.0, 1).data());
  });
  Snapshot set = rig.program->read(abi::OwnerId::set(0));
  ASSERT_EQ(set.count, expected.size() + 1);
  std::vector<double> values = valuesOf<double>(set, 0);
  for (size_t position = 0; auto [id, value] : expected) {
    ASSERT_EQ(set.indices[position], id);
    ASSERT_EQ(values[position++], value);
  }
}

TEST_P(Particles, CopyFillsTheTargetColumn) {
  start(5000);
  rig.serial([](abi::Worker *worker) {
    worker->services->copy(worker, 0, abi::OwnerId::set(0).pack(), kHidden, kValue, 1);
    EXPECT_TRUE(worker->sets[0].written[kValue]);
  });
  EXPECT_EQ(valuesOf<double>(rig.program->read(abi::OwnerId::set(0)), 0), std::vector(5000, 2.5));
}

TEST_P(Particles, QueuedScattersAreAppliedInElementOrder) {
  constexpr int32_t kCount = 50'000, kTargets = 7;
  auto share = [](int32_t id) { return 1.0 / (id + 1); };
  std::vector<double> sums(kCount, 0.3);
  std::vector<int32_t> least(kCount);
  for (int32_t id = 0; id < kCount; ++id) {
    sums[id % kTargets] += share(id);
    least[id % kTargets] = -id;
  }
  Body body = [&](abi::Worker *worker, const abi::Task &task) {
    forEachParticle(task, [&](int32_t slot, int64_t) {
      int32_t id = rig.particle<int32_t>(worker, slot, 0);
      scatter(worker, 0, slotOf(worker, id % kTargets), share(id));
      scatter(worker, 1, slotOf(worker, id % kTargets), -id);
    });
  };
  std::vector<double> first;
  for (int threads : {1, 2, 5}) {
    start(kCount, threads);
    rig.serial([&](abi::Worker *worker) { runLoop(worker, 0, body); });
    const auto values = valuesOf<double>(rig.program->read(abi::OwnerId::set(0)), 0);
    first = first.empty() ? values : first;
    EXPECT_EQ(values, first);
    // Each of the two orders rounds once a term.
    EXPECT_THAT(values, testing::Pointwise(testing::DoubleNear(2.0 * kCount / kTargets * 0x1p-52), sums));
    EXPECT_EQ(valuesOf<int32_t>(rig.program->read(abi::OwnerId::set(0)), 1), least);
  }
}

TEST_P(Particles, TooManyForMemoryIsAnErrorThatNamesTheSet) {
  EXPECT_THAT([&] { start(int64_t{1} << 62); },
              failsWith(HasSubstr("set `body` needs 110680464442257310080 bytes")));
}

INSTANTIATE_TEST_SUITE_P(Layouts, Particles,
                         testing::Values(abi::SetLayout::Aosoa, abi::SetLayout::Soa, abi::SetLayout::Aos));

} // namespace
} // namespace mote::runtime
