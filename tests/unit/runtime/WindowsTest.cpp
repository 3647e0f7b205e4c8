// Particles wander and jump while they gather from and add to a grid through tiles. A plain map does the
// same.
#include "tests/unit/runtime/Rig.h"

#include <map>
#include <optional>
#include <set>

namespace mote::runtime {
namespace {

using abi::Boundary;
using testing::Combine;
using testing::Values;

constexpr int64_t kExtent = 3, kOrigin = -6;
/// The set's columns; a particle's cell starts at `kCell`.
enum : int { kId, kGathered, kCell };
enum : int32_t { kStep, kOtherFamily, kSweep };
enum : int32_t { kEmit, kRemove };
enum class Storage : uint8_t { Dense, Tree, OddTree, Hash };

int64_t noise(int64_t a, int64_t b, int64_t c) {
  uint64_t bits = uint64_t(a * 1'000'003 + b * 10'007 + c) * 0x9e3779b97f4a7c15;
  return int64_t((bits ^ bits >> 31) * 0xbf58476d1ce4e5b9 >> 40);
}

/// Grid 0 has three columns and grid 1 has one, all of type T. A step reads them at each particle's cell,
/// moves the particle, clears them and adds to them at the new cell, as a fused transfer does.
template <class T>
class Walk {
public:
  Walk(int rank, Boundary boundary, Storage storage, abi::SetLayout layout, int64_t count)
      : rank(rank), boundary(boundary), bounded(storage != Storage::Hash),
        shape(Box::cube({}, rank, abi::binSide(rank) * 5 / 2 + 1)) {
    Scalar type = std::is_same_v<T, float>    ? Scalar::F32
                  : std::is_same_v<T, double> ? Scalar::F64
                                              : Scalar::I64;
    std::vector<Scalar> fields(1 + rank, Scalar::I32);
    fields[0] = type;
    rig.description.sets = {makeSet(count, fields, layout)};
    rig.description.events = {{abi::Event::Kind::Emit, {}, abi::OwnerId::set(0)},
                              {abi::Event::Kind::Remove, {}, abi::OwnerId::set(0), 0, "", {Scalar::I32}}};

    std::vector<int64_t> origin(rank, kOrigin), sizes(bounded ? rank : 0, shape.size(0));
    for (int axis = 0; axis < rank; ++axis) {
      shape.low[axis] += kOrigin;
      shape.high[axis] += kOrigin;
    }
    std::vector<int64_t> levels =
        storage == Storage::OddTree ? std::vector<int64_t>{3} : std::vector<int64_t>{2, 4};
    for (size_t columns : {3, 1})
      rig.description.grids.push_back(
          storage == Storage::Dense
              ? makeDenseGrid(origin, sizes, std::vector(columns, type), boundary)
              : makeSparseGrid(origin, sizes, levels, std::vector(columns, type), boundary));

    abi::Loop loop = makeLoop(abi::Loop::Kind::Particles, 0);
    for (int axis = 0; axis < rank; ++axis)
      loop.keyColumns.push_back(kCell + axis);
    addWindow(loop, {false, type, kColumns}, 0);
    addWindow(loop, {true, type, kColumns}, 1);
    loop.accesses = {{abi::OwnerId::grid(0), abi::Mode::Clear}, {abi::OwnerId::grid(1), abi::Mode::Clear}};
    loop.family = 0;
    rig.description.loops = {loop, loop, makeLoop(abi::Loop::Kind::Cells, 0, rank)};
    rig.description.loops[kOtherFamily].family = 1;
    rig.description.loops[kSweep].touchedOnly = true;
    for (int32_t id = 0; id < count; ++id)
      particles[id] = {};
  }

  /// Puts every particle somewhere new, within `side` cells on each axis.
  void scatterParticles(int seed, int64_t side) {
    rig.serial([&](abi::Worker *worker) {
      for (auto &[id, particle] : particles) {

        for (int axis = 0; axis < rank; ++axis) {
          particle.cell[axis] = kOrigin - 3 + noise(id, -seed, axis) % side;
          rig.particle<int32_t>(worker, slotOf(worker, id), kCell + axis) = int32_t(particle.cell[axis]);
          worker->sets[0].written[kCell + axis] = 1;
        }
      }
    });
  }

  void replaceParticles(int count) {
    rig.serial([&](abi::Worker *worker) {
      for (int done = 0; done < count; ++done) {
        auto victim = particles.lower_bound(int32_t(noise(done, time, 0) % particles.rbegin()->first));
        worker->services->event(worker, kRemove, 1, rowsOf(victim->first).data());
        particles.erase(victim);
        particles[worker->services->event(worker, kEmit, 1, nullptr)] = {};
      }
    });
  }

  void step(int32_t loop = kStep) {
    ++time;
    strays = 0;
    // The other family's key is a poor guess, which sends many particles to spare patches.
    Body key = [&](abi::Worker *worker, const abi::Task &task) {
      keysComputed += task.count;
      forEachParticle(task, [&](int32_t slot, int64_t position) {
        for (int axis = 0; axis < rank; ++axis)
          store(task.data + 4 * ((position / 16 * rank + axis) * 16 + position % 16),
                int32_t(cellOf(worker, slot)[axis] + (loop == kStep ? 0 : 5)));
      });
    };
    rig.serial([&](abi::Worker *serial) {
      runWindowedLoop(serial, loop, key, [&](abi::Worker *worker, const abi::Task &task) {
        forEachParticle(task, [&](int32_t slot, int64_t) { transfer(worker, slot); });
      });
      std::fill_n(serial->sets[0].written + kGathered, 1 + rank, 1);
    });
  }

  void stepModel() {
    std::map<Index, Node> next;
    for (auto &[id, particle] : particles) {
      particle.gathered = 0;
      forStencil([&](const Index &offset, int weight) {
        if (std::optional<Index> cell = resolve(particle.cell, offset); cell && grid.contains(*cell))
          particle.gathered += sample(grid[*cell], weight);
      });
      particle.cell = moved(id, particle.cell);
      forStencil([&](const Index &offset, int weight) {
        if (std::optional<Index> cell = resolve(particle.cell, offset))
          deposit(next[*cell], id, weight);
      });
    }
    grid = next;
  }

  void expectSameAsModel() {
    Snapshot set = rig.program->read(abi::OwnerId::set(0));
    ASSERT_EQ(set.count, particles.size());
    std::vector<T> gathered = valuesOf<T>(set, 0);
    for (size_t position = 0; auto [id, particle] : particles) {
      ASSERT_EQ(set.indices[position], id);
      ASSERT_EQ(gathered[position++], particle.gathered) << "particle " << id << " at step " << time;
    }
    ASSERT_EQ(readCells(), grid) << "at step " << time;

    std::atomic<size_t> swept = 0;
    rig.serial([&](abi::Worker *serial) {
      runLoop(serial, kSweep, [&](abi::Worker *, const abi::Task &task) {
        forEachPoint({task.low, task.high}, [&](const Index &cell) { swept += grid.contains(cell); });
      });
    });
    ASSERT_EQ(swept, grid.size());
  }

  using Node = std::array<T, abi::kNodeColumns>;

  std::map<Index, Node> readCells() const {
    std::map<Index, Node> cells;
    for (size_t column = 0; column < kColumns.size(); ++column) {
      Snapshot snapshot = rig.program->read(abi::OwnerId::grid(kColumns[column].grid));
      for (int64_t position = 0; T value : valuesOf<T>(snapshot, kColumns[column].column)) {
        Index index = shape.at(position);
        if (!snapshot.indices.empty())
          std::copy_n(&snapshot.indices[position * rank], rank, index.begin());
        if (value != 0)
          cells[index][column] = value;
        ++position;
      }
    }
    return cells;
  }

  Rig rig;
  /// Whole numbers add up exactly in any order.
  T unit = 1;
  int jumpsPerThousand = 20;
  std::atomic<int64_t> strays = 0, keysComputed = 0;

private:
  static inline const std::vector<abi::GridColumn> kColumns{{0, 2}, {0, 0}, {1, 0}, {0, 1}};

  struct Particle {
    Index cell{};
    T gathered = 0;
  };

  void addWindow(abi::Loop &loop, abi::Tile tile, int64_t shift) const {
    Box nodes = Box::cube({}, rank, abi::binSide(rank) + 2 * abi::kBinMargin + 2 * shift + kExtent - 1);
    nodes.high[rank - 1] += 3;
    Index strides = nodes.strides();
    int64_t spareStride = kExtent * strides[0];
    tile.byteOffset = loop.tileBytes;
    loop.windows.push_back({std::vector(rank, kExtent),
                            std::vector(rank, -shift),
                            std::vector(rank, shift),
                            std::vector(nodes.high.begin(), nodes.high.begin() + rank),
                            std::vector(strides.begin(), strides.begin() + rank),
                            nodes.volume(),
                            spareStride,
                            {tile}});
    loop.tileBytes +=
        roundUp((nodes.volume() + abi::kSparePatches * spareStride) * int64_t{sizeof(Node)}, 64);
  }

  template <class Visit>
  void forStencil(Visit visit) const {
    Box stencil = Box::cube({}, rank, kExtent);
    for (int position = 0; position < stencil.volume(); ++position)
      visit(stencil.at(position), 1 + position % 5);
  }

  static T sample(const Node &node, int weight) {
    return T(weight) * (node[0] + 2 * node[1] - node[2] + node[3]);
  }

  void deposit(Node &node, int32_t id, int weight) const {
    for (int column = 0; column < abi::kNodeColumns; ++column)
      node[column] += unit * T(1 + (id + weight * column) % 3);
  }

  Index moved(int32_t id, Index cell) const {
    bool jumps = noise(id, time, 9) % 1000 < jumpsPerThousand;
    for (int axis = 0; axis < rank; ++axis)
      cell[axis] += jumps ? noise(id, time, axis) % 81 - 40 : noise(id, time, axis) % 3 - 1;
    return cell;
  }

  std::optional<Index> resolve(Index cell, const Index &offset) const {
    for (int axis = 0; axis < rank; ++axis) {
      cell[axis] += offset[axis];
      if (bounded && boundary == Boundary::Periodic)
        cell[axis] = kOrigin + floorMod(cell[axis] - kOrigin, shape.size(axis));
      if (bounded && boundary == Boundary::Clamp)
        cell[axis] = std::clamp(cell[axis], kOrigin, shape.high[axis] - 1);
    }
    return !bounded || shape.contains(cell) ? std::optional(cell) : std::nullopt;
  }

  Index cellOf(abi::Worker *worker, int32_t slot) const {
    Index cell{};
    for (int axis = 0; axis < rank; ++axis)
      cell[axis] = rig.particle<int32_t>(worker, slot, kCell + axis);
    return cell;
  }

  /// Calls `visit(node, weight)` over the stencil at a corner.
  template <class Visit>
  void inWindow(abi::Worker *worker, int number, const Index &corner, Visit visit) {
    const abi::Window &window = rig.description.loops[kStep].windows[number];
    const abi::WindowState &state = worker->windows[number];
    bool inside = true;
    int64_t node = 0;
    for (int axis = 0; axis < rank; ++axis) {
      inside &= uint32_t(corner[axis] - state.low[axis]) <= uint32_t(state.span[axis]);
      node += int32_t(corner[axis] - state.origin[axis]) * window.strides[axis];
    }
    if (!inside) {
      abi::Row nodes;
      worker->services->locate(worker, number, 1, indexRows(corner).data(), &nodes);
      node = getLane<int32_t>(nodes, 0);
      strays += node >= window.firstSpare;
    }
    Node *tile = reinterpret_cast<Node *>(worker->tiles + window.tiles[0].byteOffset);
    Index strides = toIndex(window.strides);
    forStencil(
        [&](const Index &offset, int weight) { visit(tile[node + offsetOf(offset, {}, strides)], weight); });
  }

  void transfer(abi::Worker *worker, int32_t slot) {
    int32_t id = rig.particle<int32_t>(worker, slot, kId);
    T gathered = 0;
    inWindow(worker, 0, cellOf(worker, slot),
             [&](Node &node, int weight) { gathered += sample(node, weight); });
    rig.particle<T>(worker, slot, kGathered) = gathered;
    Index cell = moved(id, cellOf(worker, slot));
    for (int axis = 0; axis < rank; ++axis)
      rig.particle<int32_t>(worker, slot, kCell + axis) = int32_t(cell[axis]);
    inWindow(worker, 1, cell, [&](Node &node, int weight) { deposit(node, id, weight); });
  }

  int rank;
  Boundary boundary;
  bool bounded;
  Box shape;
  int time = 0;
  std::map<int32_t, Particle> particles;
  std::map<Index, Node> grid;
};

template <class T>
void expectAgreementWithModel(Walk<T> &walk, int rank) {
  walk.rig.start();
  walk.scatterParticles(1, 3 * abi::binSide(rank));
  for (int step = 0; step < 10 && !testing::Test::HasFailure(); ++step) {
    if (step == 4)
      walk.replaceParticles(40);
    if (step == 6)
      walk.scatterParticles(2, 2 * abi::binSide(rank));
    walk.step(step == 8 ? kOtherFamily : kStep);
    walk.stepModel();
    walk.expectSameAsModel();
  }
}

class Windows : public testing::TestWithParam<std::tuple<int, Boundary, Storage>> {};

TEST_P(Windows, AgreeWithAMap) {
  auto [rank, boundary, storage] = GetParam();
  auto layout = abi::SetLayout((rank + int(storage)) % 3);
  Walk<float> walk(rank, boundary, storage, layout, 600 / rank / rank + 60);
  expectAgreementWithModel(walk, rank);
}

INSTANTIATE_TEST_SUITE_P(Bounded, Windows,
                         Combine(Values(1, 2, 3, 4),
                                 Values(Boundary::Zero, Boundary::Periodic, Boundary::Clamp),
                                 Values(Storage::Dense, Storage::Tree, Storage::OddTree)));
INSTANTIATE_TEST_SUITE_P(Unbounded, Windows,
                         Combine(Values(1, 2, 3), Values(Boundary::Error), Values(Storage::Hash)));

TEST(Tiles, HoldWideTypes) {
  Walk<double> reals(2, Boundary::Periodic, Storage::Dense, {}, 500);
  expectAgreementWithModel(reals, 2);
  Walk<int64_t> integers(2, Boundary::Clamp, Storage::Tree, {}, 500);
  integers.unit = int64_t{1} << 33;
  expectAgreementWithModel(integers, 2);
}

TEST(Bins, LargeOnesAreCutIntoPiecesAndRebinnedInWaves) {
  Walk<int64_t> walk(1, Boundary::Periodic, Storage::Dense, abi::SetLayout::Soa, 70'000);
  expectAgreementWithModel(walk, 1);
}

TEST(Bins, KeepSlowParticlesOffSparePatchesEvenAfterATeleport) {
  Walk<float> walk(2, Boundary::Periodic, Storage::Dense, {}, 3000);
  walk.jumpsPerThousand = 0;
  walk.rig.start();
  for (int step = 0; step < 30; ++step) {
    if (step % 10 == 0)
      walk.scatterParticles(step, 100);
    walk.step();
    ASSERT_EQ(walk.strays, 0) << "at step " << step;
  }
}

TEST(Bins, AreNotSortedAgainWhileNoKeyHasUsedUpTheMargin) {
  Walk<float> walk(2, Boundary::Periodic, Storage::Dense, {}, 30'000);
  walk.jumpsPerThousand = 0;
  walk.rig.start();
  walk.scatterParticles(1, 100);
  walk.step();
  walk.keysComputed = 0;
  walk.step();
  constexpr int kBins = 8 * 8;
  EXPECT_LE(walk.keysComputed, kBins * abi::kChunkLanes);
}

TEST(Merges, GiveTheSameBitsAtAnyThreadCountAndWhateverIsRead) {
  auto run = [](Storage storage, int threads) {
    Walk<float> walk(2, Boundary::Clamp, storage, {}, 6000);
    walk.unit = 0.1F;
    walk.rig.start(threads);
    walk.scatterParticles(1, 45);
    for (int step = 0; step < 12; ++step) {
      walk.step();
      if (threads == 3) {
        walk.rig.program->read(abi::OwnerId::set(0));
        walk.readCells();
      }
    }
    return std::pair(walk.readCells(), valuesOf<float>(walk.rig.program->read(abi::OwnerId::set(0)), 0));
  };
  for (Storage storage : {Storage::Dense, Storage::Hash})
    for (auto expected = run(storage, 1); int threads : {2, 3, 5})
      EXPECT_EQ(run(storage, threads), expected);
}

TEST(Merges, DropWhatIsAddedAtTheIndexOfANaN) {
  Walk<float> walk(2, Boundary::Periodic, Storage::Tree, {}, 100);
  walk.rig.start();
  walk.jumpsPerThousand = 0;
  walk.rig.serial([&](abi::Worker *worker) {
    for (int32_t slot = 0; slot < 100; ++slot)
      walk.rig.particle<int32_t>(worker, slot, kCell) = slot % 2 ? INT32_MIN : INT32_MAX;
  });
  walk.step();
  walk.step();
  EXPECT_EQ(walk.rig.program->gridUsage(0).activeBlocks, 0);
  EXPECT_EQ(walk.rig.program->read(abi::OwnerId::set(0)).count, 100);
}

} // namespace
} // namespace mote::runtime
