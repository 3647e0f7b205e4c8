#include "tests/unit/runtime/Rig.h"

namespace mote::runtime {
namespace {

using Kind = abi::Event::Kind;
using testing::ElementsAre;

class Events : public testing::Test {
protected:
  enum : int32_t { kPrint, kLaterPrint, kFail, kLaterFail, kEmit, kRemove };

  void SetUp() override {
    rig.description.sets = {makeSet(100, {Scalar::I32})};
    rig.description.loops = {makeLoop(abi::Loop::Kind::Particles, 0), makeLoop(abi::Loop::Kind::Box)};
    rig.description.events = {{Kind::Print, {}, {}, 0, "{}", {Scalar::I32}},
                              {Kind::Print, {}, {}, 1, "later {}", {Scalar::I32}},
                              {Kind::Fail, {{"a.mote", 7, 3}}, {}, 0, "bad {}", {Scalar::I32}},
                              {Kind::Fail, {}, {}, 1, "later bad {}", {Scalar::I32}},
                              {Kind::Emit, {}, abi::OwnerId::set(0), 0, "", {Scalar::I32}},
                              {Kind::Remove, {}, abi::OwnerId::set(0), 0, "", {Scalar::I32}}};
    rig.start();
  }

  using Raise = std::function<void(int32_t event, int32_t value)>;

  /// Visits each task's particles backwards, so that element order is the runtime's doing.
  void forParticles(const std::function<void(int32_t id, const Raise &)> &visit) const {
    Body body = [&](abi::Worker *worker, const abi::Task &task) {
      std::vector<int32_t> ids;
      forEachParticle(task, [&](int32_t slot, int64_t) {
        ids.insert(ids.begin(), rig.particle<int32_t>(worker, slot, 0));
      });
      for (int32_t id : ids)
        visit(id, [&](int32_t event, int32_t value) {
          worker->services->event(worker, event, 1, rowsOf(int64_t{id}, value).data());
        });
    };
    rig.serial([&](abi::Worker *worker) { runLoop(worker, 0, body); });
  }

  Rig rig;
};

TEST_F(Events, PrintsComeByPhaseThenElementThenAsWritten) {
  forParticles([](int32_t id, const Raise &raise) {
    if (id != 3 && id != 4 && id != 90)
      return;
    raise(kPrint, id);
    raise(kPrint, -id);
    raise(kLaterPrint, id);
  });
  EXPECT_THAT(rig.printed, ElementsAre("3", "-3", "4", "-4", "90", "-90", "later 3", "later 4", "later 90"));
}

TEST_F(Events, TheFirstFailureOfTheFirstPhaseWinsAndEndsThePrinting) {
  try {
    forParticles([](int32_t id, const Raise &raise) {
      if (id % 20 == 0)
        raise(kPrint, id);
      if (id >= 40) {
        raise(kFail, 1);
        raise(kFail, 2);
        raise(kPrint, -1);
      }
      raise(kLaterPrint, id);
      raise(kLaterFail, id);
    });
    FAIL();
  } catch (const RunError &error) {
    EXPECT_STREQ(error.what(), "bad 1 (particle 40 of `body`)");
    EXPECT_EQ(error.trace.at(0).line, 7);
  }
  EXPECT_THAT(rig.printed, ElementsAre("0", "20", "40"));
}

TEST_F(Events, OnlyEarlierElementsStayAliveAndAHugeLoopStopsEarly) {
  Body body = [](abi::Worker *worker, const abi::Task &task) {
    if (task.low[0] != 0)
      return;
    std::array<abi::Row, 2> rows{};
    for (int lane = 0; lane < abi::kChunkLanes; ++lane)
      setLane<int64_t>(rows[0], lane, lane);
    EXPECT_FALSE(worker->failed);
    worker->services->event(worker, kFail, 0b1'0010'0000, rows.data());
    EXPECT_TRUE(worker->failed);
    EXPECT_EQ(worker->services->alive(worker, 0, rows.data()), 0b1'1111);
    EXPECT_EQ(worker->services->alive(worker, 1, rows.data()), 0);
  };
  auto run = [&](abi::Worker *worker) { runLoop(worker, 1, body, {{}, {int64_t{1} << 60, 1, 1, 1}}); };
  EXPECT_THAT([&] { rig.serial(run); }, failsWith("bad 0 (iteration 5)"));
}

TEST_F(Events, EmitsGetIdsInElementOrderAndComeBeforeRemovals) {
  forParticles([](int32_t id, const Raise &raise) {
    raise(kRemove, id);
    raise(kRemove, 101);
    if (id == 5 || id == 6 || id == 70) {
      raise(kEmit, id);
      raise(kEmit, -id);
    }
  });
  Snapshot set = rig.program->read(abi::OwnerId::set(0));
  EXPECT_THAT(set.indices, ElementsAre(100, 102, 103, 104, 105));
  EXPECT_THAT(valuesOf<int32_t>(set, 0), ElementsAre(5, 6, -6, 70, -70));
}

} // namespace
} // namespace mote::runtime
