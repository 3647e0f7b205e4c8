// MLS-MPM speed yardstick: the naive formulation and a hand-tuned AVX2+FMA one, in 2D and 3D.
//
//   clang++-22 -std=c++20 -O3 -march=native -ffast-math -pthread mpm_yardstick.cpp -o mpm_yardstick
//
//   mpm_yardstick --dim D --particles N --grid G --dt DT --steps S --warmup W --threads T
//                 --variant naive|tuned [--check K]
//
// Prints one JSON line. Steps run in frames of 50, after each of which x, v, C and J are in memory.
// --check K then runs K more steps next to the naive variant and reports the largest position error.

#include <immintrin.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <memory>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

#define UNROLL _Pragma("clang loop unroll(full)")
#define INLINE __attribute__((always_inline))

namespace {

constexpr float kYoung = 400;
constexpr float kGravity = 9.8f;
constexpr int kBound = 3;
constexpr int kFrameSteps = 50;

[[noreturn]] void fail(const char *message) {
  std::fprintf(stderr, "mpm_yardstick: %s\n", message);
  std::_Exit(1);
}

constexpr int power(int base, int exponent) { return exponent ? base * power(base, exponent - 1) : 1; }

// Offset (0..2) along `axis` of entry `n` of a row-major 3^D stencil.
template <int D>
constexpr int stencilOffset(int n, int axis) {
  for (int a = D - 1; a > axis; --a)
    n /= 3;
  return n % 3;
}

template <class T, int D>
using Matrix = std::array<std::array<T, D>, D>;

template <int D>
struct Particle {
  std::array<float, D> x{}, v{};
  Matrix<float, D> C{};
  float J = 1;
};

struct Physics {
  int grid;
  float dt, dx, mass; // density is 1, so mass is also the particle volume
};

// Fork/join over spinning workers; the caller is thread 0.
class Pool {
public:
  explicit Pool(int threads) : size_(threads) {
    for (int t = 1; t < size_; ++t)
      workers_.emplace_back([this, t] { work(t); });
  }
  ~Pool() { epoch_.store(kStop, std::memory_order_release); }

  int size() const { return size_; }

  static void spinUntil(auto done) {
    for (int spins = 0; !done();) {
      if (spins < 20000)
        ++spins, _mm_pause();
      else
        std::this_thread::yield();
    }
  }

  template <class F>
  void run(const F &body) {
    body_ = &body;
    invoke_ = [](const void *f, int thread) { (*static_cast<const F *>(f))(thread); };
    running_.store(size_ - 1, std::memory_order_relaxed);
    epoch_.fetch_add(1, std::memory_order_release);
    body(0);
    spinUntil([&] { return running_.load(std::memory_order_acquire) == 0; });
  }

  void forEach(std::size_t count, const auto &body) {
    run([&](int t) {
      const auto local = body; // keeps by-value captures in registers
      for (std::size_t i = count * t / size_, end = count * (t + 1) / size_; i < end; ++i)
        local(i);
    });
  }

private:
  static constexpr std::int64_t kStop = -1;

  void work(int thread) {
    for (std::int64_t seen = 0;; ++seen) {
      spinUntil([&] { return epoch_.load(std::memory_order_acquire) != seen; });
      if (epoch_.load(std::memory_order_relaxed) == kStop)
        return;
      invoke_(body_, thread);
      running_.fetch_sub(1, std::memory_order_release);
    }
  }

  alignas(64) std::atomic<std::int64_t> epoch_ = 0;
  const void *body_ = nullptr;
  void (*invoke_)(const void *, int) = nullptr;
  alignas(64) std::atomic<int> running_ = 0;
  alignas(64) const int size_;
  std::vector<std::jthread> workers_;
};

// ---------------------------------------------------------------------------------------------
// Naive: unsorted AoS particles, dense grid, four passes; CAS float atomics when threaded.

template <int D>
class Naive {
public:
  Naive(Physics physics, std::vector<Particle<D>> particles, Pool &pool)
      : physics_(physics), pool_(pool), particles_(std::move(particles)), nodes_(power(physics.grid, D)) {}

  void advance(int steps) {
    while (steps--) {
      pool_.forEach(nodes_.size(), [nodes = nodes_.data()](std::size_t i) { nodes[i] = {}; });
      pool_.size() > 1 ? particlesToGrid<true>() : particlesToGrid<false>();
      updateGrid();
      gridToParticles();
    }
  }

  std::vector<Particle<D>> particles() const { return particles_; }

private:
  struct Node {
    std::array<float, D> v{};
    float m = 0;
  };

  template <bool Atomic>
  static void add(float &target, float value) {
    if constexpr (Atomic) {
      std::atomic_ref<float> cell(target);
      for (float old = cell.load(std::memory_order_relaxed); !cell.compare_exchange_weak(old, old + value);) {
      }
    } else {
      target += value;
    }
  }

  // Calls visit(node index, weight, dpos) for the 3^D nodes around x.
  INLINE static void forStencil(Physics ph, std::array<float, D> x, auto visit) {
    int base[D];
    float fx[D], w[D][3];
    UNROLL for (int a = 0; a < D; ++a) {
      const float cell = x[a] / ph.dx;
      base[a] = static_cast<int>(cell - 0.5f);
      if (base[a] < 0 || base[a] > ph.grid - 3)
        fail("a particle left the grid; reduce --dt");
      fx[a] = cell - base[a];
      w[a][0] = 0.5f * (1.5f - fx[a]) * (1.5f - fx[a]);
      w[a][1] = 0.75f - (fx[a] - 1) * (fx[a] - 1);
      w[a][2] = 0.5f * (fx[a] - 0.5f) * (fx[a] - 0.5f);
    }
    UNROLL for (int n = 0; n < power(3, D); ++n) {
      std::ptrdiff_t index = 0;
      float weight = 1;
      std::array<float, D> dpos;
      UNROLL for (int a = 0; a < D; ++a) {
        const int offset = stencilOffset<D>(n, a);
        index = index * ph.grid + base[a] + offset;
        weight *= w[a][offset];
        dpos[a] = (offset - fx[a]) * ph.dx;
      }
      visit(index, weight, dpos);
    }
  }

  template <bool Atomic>
  void particlesToGrid() {
    pool_.forEach(
        particles_.size(), [ph = physics_, all = particles_.data(), nodes = nodes_.data()](std::size_t i) {
          const Particle<D> p = all[i];
          const float stress = -ph.dt * 4 * kYoung * ph.mass * (p.J - 1) / (ph.dx * ph.dx);
          Matrix<float, D> affine;
          for (int c = 0; c < D; ++c)
            for (int a = 0; a < D; ++a)
              affine[c][a] = (a == c ? stress : 0) + ph.mass * p.C[c][a];
          forStencil(ph, p.x, [&](std::ptrdiff_t index, float weight, std::array<float, D> dpos) INLINE {
            UNROLL for (int c = 0; c < D; ++c) {
              float momentum = ph.mass * p.v[c];
              UNROLL for (int a = 0; a < D; ++a) momentum += affine[c][a] * dpos[a];
              add<Atomic>(nodes[index].v[c], weight * momentum);
            }
            add<Atomic>(nodes[index].m, weight * ph.mass);
          });
        });
  }

  void updateGrid() {
    pool_.forEach(nodes_.size() / physics_.grid, [ph = physics_, nodes = nodes_.data()](std::size_t row) {
      std::array<int, D> at{};
      at[0] = static_cast<int>(row / ph.grid);
      at[D - 2] = static_cast<int>(row % ph.grid);
      for (int k = 0; k < ph.grid; ++k) {
        at[D - 1] = k;
        Node &node = nodes[row * ph.grid + k];
        if (node.m > 0)
          for (float &v : node.v)
            v /= node.m;
        node.v[1] -= ph.dt * kGravity;
        UNROLL for (int a = 0; a < D; ++a) if ((at[a] < kBound && node.v[a] < 0) ||
                                               (at[a] > ph.grid - kBound && node.v[a] > 0)) node.v[a] = 0;
      }
    });
  }

  void gridToParticles() {
    pool_.forEach(
        particles_.size(), [ph = physics_, all = particles_.data(), nodes = nodes_.data()](std::size_t i) {
          Particle<D> p{.x = all[i].x, .J = all[i].J};
          forStencil(ph, p.x, [&](std::ptrdiff_t index, float weight, std::array<float, D> dpos) INLINE {
            UNROLL for (int c = 0; c < D; ++c) {
              p.v[c] += weight * nodes[index].v[c];
              UNROLL for (int a = 0; a < D; ++a) p.C[c][a] +=
                  4 * weight * nodes[index].v[c] * dpos[a] / (ph.dx * ph.dx);
            }
          });
          float trace = 0;
          for (int c = 0; c < D; ++c) {
            p.x[c] += ph.dt * p.v[c];
            trace += p.C[c][c];
          }
          p.J *= 1 + ph.dt * trace;
          all[i] = p;
        });
  }

  Physics physics_;
  Pool &pool_;
  std::vector<Particle<D>> particles_;
  std::vector<Node> nodes_;
};

// ---------------------------------------------------------------------------------------------
// SIMD vocabulary. The arithmetic below is already factorised, so reassociation is switched off.

#pragma float_control(precise, on, push)
#pragma clang fp contract(fast)

using F4 = float __attribute__((ext_vector_type(4))); // one grid node: D components, then mass
using F8 = float __attribute__((ext_vector_type(8))); // eight particles, or two nodes
using I8 = int __attribute__((ext_vector_type(8)));
using Quad = std::array<F8, 4>;

INLINE inline F8 join(F4 low, F4 high) { return __builtin_shufflevector(low, high, 0, 1, 2, 3, 4, 5, 6, 7); }
INLINE inline F8 halves(float low, float high) { return {low, low, low, low, high, high, high, high}; }
INLINE inline F8 min(F8 a, F8 b) { return _mm256_min_ps(a, b); }
INLINE inline F8 max(F8 a, F8 b) { return _mm256_max_ps(a, b); }
INLINE inline F8 mulAdd(F8 a, F8 b, F8 c) { return _mm256_fmadd_ps(a, b, c); }
INLINE inline F8 permuteHalves(F8 v, I8 index) {
  return _mm256_permutevar_ps(v, std::bit_cast<__m256i>(index));
}
INLINE inline unsigned laneMask(I8 condition) { return _mm256_movemask_ps(std::bit_cast<F8>(condition)); }

INLINE inline F8 loadPair(const F4 *nodes) {
  F8 pair;
  std::memcpy(&pair, nodes, sizeof pair);
  return pair;
}
INLINE inline void storePair(F4 *nodes, F8 pair) { std::memcpy(nodes, &pair, sizeof pair); }

// 4x4 transpose in each half: component vectors <-> vectors holding particles l and l + 4.
INLINE inline Quad transpose(const Quad &q) {
  const F8 a = _mm256_unpacklo_ps(q[0], q[1]), b = _mm256_unpackhi_ps(q[0], q[1]);
  const F8 c = _mm256_unpacklo_ps(q[2], q[3]), d = _mm256_unpackhi_ps(q[2], q[3]);
  return {_mm256_shuffle_ps(a, c, 0x44), _mm256_shuffle_ps(a, c, 0xee), _mm256_shuffle_ps(b, d, 0x44),
          _mm256_shuffle_ps(b, d, 0xee)};
}

// Eight values written as one vector and read back one lane at a time.
template <class T>
struct alignas(32) Lanes : std::array<T, 8> {
  using Vector = T __attribute__((ext_vector_type(8)));
  INLINE Vector load() const { return std::bit_cast<Vector>(*this); }
  INLINE void store(Vector v) { std::memcpy(this->data(), &v, sizeof v); }
};

// A node-shaped value for each of eight particles.
struct alignas(32) NodeLanes {
  std::array<F4, 8> nodes;
  INLINE void store(const Quad &components) {
    const Quad pairs = transpose(components);
    UNROLL for (int l = 0; l < 4; ++l) storePair(&nodes[2 * l], pairs[l]);
  }
  INLINE F8 twice(int lane) const {
    const F4 node = nodes[lane % 4 * 2 + lane / 4];
    return join(node, node);
  }
};

// Quadratic B-spline along one axis, for eight particles.
struct Spline {
  I8 base;
  F8 centre; // position relative to the middle node, in cells
  std::array<F8, 3> w;

  INLINE explicit Spline(F8 cell) : base(__builtin_convertvector(cell - 0.5f, I8)) {
    centre = cell - __builtin_convertvector(base, F8) - 1.0f;
    w = {0.5f * (0.5f - centre) * (0.5f - centre), 0.75f - centre * centre,
         0.5f * (0.5f + centre) * (0.5f + centre)};
  }
};

// Moments over K stencil axes: [0] = sum w g, and [1 + a] = sum w (offset_a - 1) g.
template <int K>
using Moments = std::array<F8, K + 1>;

// Sum factorisation: folds the next axis into the moments of its three slices.
template <std::size_t N>
INLINE inline Moments<N> foldAxis(const std::array<F8, 3> &w, const std::array<F8, N> &s0,
                                  const std::array<F8, N> &s1, const std::array<F8, N> &s2) {
  Moments<N> out;
  const F8 first = w[0] * s0[0];
  out[0] = mulAdd(w[1], s1[0], mulAdd(w[2], s2[0], first));
  out[N] = mulAdd(w[2], s2[0], -first);
  UNROLL for (std::size_t k = 1; k < N; ++k) out[k] = mulAdd(w[2], s2[k], mulAdd(w[1], s1[k], w[0] * s0[k]));
  return out;
}

// Moments over the first two axes of value(i, j).
INLINE inline Moments<2> foldPlane(const std::array<F8, 3> &wi, const std::array<F8, 3> &wj, auto value) {
  const auto line = [&](int j)
                        INLINE { return foldAxis<1>(wi, {value(0, j)}, {value(1, j)}, {value(2, j)}); };
  return foldAxis(wj, line(0), line(1), line(2));
}

// Zeroed node storage on transparent huge pages.
struct Free {
  void operator()(F4 *p) const { std::free(p); }
};
using NodeArray = std::unique_ptr<F4[], Free>;

NodeArray allocateNodes(std::size_t count) {
  constexpr std::size_t kPage = 2 << 20;
  const std::size_t bytes = (count * sizeof(F4) / kPage + 1) * kPage;
  NodeArray nodes(static_cast<F4 *>(std::aligned_alloc(kPage, bytes)));
  if (!nodes)
    fail("out of memory");
  madvise(nodes.get(), bytes, MADV_HUGEPAGE);
  std::uninitialized_fill_n(nodes.get(), count, F4{});
  return nodes;
}

// ---------------------------------------------------------------------------------------------
// Tuned: particles binned by block in chunks of eight, G2P fused with the next P2G, no atomics on
// the grid. Neighbouring blocks scatter in a fixed order, so any thread count gives the same bits.

template <int D>
class Tuned {
public:
  Tuned(Physics physics, const std::vector<Particle<D>> &particles, Pool &pool)
      : physics_(physics), pool_(pool), count_(particles.size()),
        blocksPerAxis_((physics.grid + kSide - 1) / kSide + 2), patchesPerAxis_(physics.grid / kPatch + 2),
        blocks_(power(blocksPerAxis_, D)), state_(blocks_.size()), wanted_(blocks_.size()),
        touched_(power(patchesPerAxis_, D)) {
    // Rows are an odd number of cache lines apart, which avoids cache-set conflicts.
    stride_[D - 1] = 1;
    stride_[D - 2] = (patchesPerAxis_ | 1) * kPatch;
    if constexpr (D == 3)
      stride_[0] = stride_[1] * (patchesPerAxis_ * kPatch + 1);
    const std::size_t nodes = stride_[0] * (blocksPerAxis_ * kSide);
    storage_ = allocateNodes(2 * nodes);
    velocity_ = storage_.get();
    momentum_ = velocity_ + nodes;

    for (int n = 0; n < kNeighbours; ++n)
      for (int a = 0; a < D; ++a)
        neighbour_[n] = neighbour_[n] * blocksPerAxis_ + stencilOffset<D>(n, a) - 1;
    for (int b = 0; Block &block : blocks_) {
      for (int a = 0; a < D; ++a) {
        const int i = b / power(blocksPerAxis_, D - 1 - a) % blocksPerAxis_ - 1;
        block.origin[a] = i * kSide;
        block.rank = block.rank * (blocksPerAxis_ + 2) + (i & 1 ? i + 2 : i);
      }
      ++b;
    }
    for (int id = 0; const Particle<D> &p : particles) {
      int b = 0;
      for (const float x : p.x)
        b = b * blocksPerAxis_ + static_cast<int>(x * physics.grid - 0.5f) / kSide + 1;
      Block &block = blocks_[b];
      const int slot = block.count;
      block.push({p.x, p.J, id++});
      block.motion.resize(block.chunks.size());
      for (int c = 0; c < D; ++c) {
        block.motion[slot / 8].v[c][slot % 8] = p.v[c];
        for (int a = 0; a < D; ++a)
          block.motion[slot / 8].C[c][a][slot % 8] = p.C[c][a];
      }
      wanted_[b] = true;
    }
    collectActive();
  }

  // The step loop, rotated: v and C live only in registers between the first and last pass.
  void advance(int steps) {
    if (steps == 0)
      return;
    particlePass<false, true>();
    while (--steps)
      particlePass<true, true>();
    particlePass<true, false>();
  }

  std::vector<Particle<D>> particles() const {
    std::vector<Particle<D>> all(count_);
    for (const Block &block : blocks_)
      for (int slot = 0; slot < block.count; ++slot) {
        const Record record = block.get(slot);
        Particle<D> &p = all[record.id] = {.x = record.x, .J = record.J};
        for (int c = 0; c < D; ++c) {
          p.v[c] = block.motion[slot / 8].v[c][slot % 8];
          for (int a = 0; a < D; ++a)
            p.C[c][a] = block.motion[slot / 8].C[c][a][slot % 8];
        }
      }
    return all;
  }

private:
  static constexpr int kSide = D == 2 ? 16 : 8; // cells per block edge
  static constexpr int kStrip = 4;              // chunks per run of each fissioned loop
  static constexpr int kPatch = 4;              // nodes per edge of a unit of grid activity
  static constexpr int kNeighbours = power(3, D);
  static constexpr int kRows = kNeighbours / 3; // stencil rows along the last, contiguous axis

  using Coord = std::array<int, D>; // node i is stored at coordinate i + 1
  using Strides = std::array<std::ptrdiff_t, D>;

  struct Record {
    std::array<float, D> x;
    float J;
    int id;
  };
  struct Chunk {
    std::array<Lanes<float>, D> x;
    Lanes<float> J;
    Lanes<int> id;
  };
  struct Motion {
    std::array<F8, D> v;
    Matrix<F8, D> C;
  };
  struct Leaver {
    Record record;
    int direction;
  };
  struct Outbox {
    int step = -1;
    unsigned directions = 0;
    std::vector<Leaver> leavers;
  };

  struct alignas(64) Block {
    int count = 0;
    int rank = 0;                  // sorts each axis as 0 2 1 4 3 ..., an order that satisfies mayScatter
    Coord origin{}, low{}, high{}; // low..high bounds the nodes last scattered to
    std::vector<Chunk> chunks;
    std::vector<Motion> motion;               // valid between frames only
    alignas(64) std::array<Outbox, 2> outbox; // by step parity

    Record get(int slot) const {
      const Chunk &chunk = chunks[slot / 8];
      Record record{{}, chunk.J[slot % 8], chunk.id[slot % 8]};
      for (int a = 0; a < D; ++a)
        record.x[a] = chunk.x[a][slot % 8];
      return record;
    }
    void set(int slot, const Record &record) {
      Chunk &chunk = chunks[slot / 8];
      for (int a = 0; a < D; ++a)
        chunk.x[a][slot % 8] = record.x[a];
      chunk.J[slot % 8] = record.J;
      chunk.id[slot % 8] = record.id;
    }
    void push(const Record &record) {
      if (count == 8 * std::ssize(chunks))
        chunks.emplace_back();
      set(count++, record);
    }
  };

  struct Gather {
    Lanes<int> node;
    std::array<std::array<Lanes<float>, 3>, D> w;
    std::array<F8, D> centre;
    std::array<Moments<D>, D> moments; // by velocity component
  };

  // Stencil node (row, k) receives rowWeight[row] * lastWeight[k] * (value + sum (offset_a - 1) slope[a]).
  struct Scatter {
    Lanes<int> node;
    std::array<Lanes<float>, kRows> rowWeight;
    NodeLanes lastWeight, value;
    std::array<NodeLanes, D> slope;
    unsigned leavers;
  };

  struct Run {
    int first, length; // in patches
  };

  enum class State : std::uint8_t { Done, Waiting, Running };

  // Calls visit(first, length) on each run of set flags and clears it. The last flag is never set.
  static void takeRuns(std::vector<std::uint8_t> &flags, auto visit) {
    std::uint8_t *at = flags.data(), *const end = at + flags.size();
    while ((at = static_cast<std::uint8_t *>(std::memchr(at, 1, end - at)))) {
      int length = 0;
      while (at[length])
        at[length++] = 0;
      visit(static_cast<int>(at - flags.data()), length);
      at += length;
    }
  }

  void collectActive() {
    active_.clear();
    takeRuns(wanted_, [&](int first, int length) {
      for (int b = first; b < first + length; ++b)
        active_.push_back(b);
    });
  }

  INLINE static void prepareGather(const Chunk &chunk, float cells, Strides stride, Gather &g) {
    I8 node = 0;
    UNROLL for (int a = 0; a < D; ++a) {
      const Spline s(chunk.x[a].load() * cells);
      node += (s.base + 1) * static_cast<int>(stride[a]);
      g.centre[a] = s.centre;
      UNROLL for (int i = 0; i < 3; ++i) g.w[a][i].store(s.w[i]);
    }
    g.node.store(node);
  }

  INLINE static void gather(const F4 *grid, Strides stride, Gather &g) {
    const auto weights = [&](int a) INLINE {
      return std::array{g.w[a][0].load(), g.w[a][1].load(), g.w[a][2].load()};
    };
    if constexpr (D == 2) {
      // Whole-node loads, transposed to one particle per lane.
      const auto line = [&](int j) INLINE {
        std::array<Quad, 3> n;
        UNROLL for (int i = 0; i < 3; ++i) {
          const F4 *at = grid + i * stride[0] + j;
          UNROLL for (int l = 0; l < 4; ++l) n[i][l] = join(at[g.node[l]], at[g.node[l + 4]]);
          n[i] = transpose(n[i]);
        }
        return std::array{foldAxis<1>(weights(0), {n[0][0]}, {n[1][0]}, {n[2][0]}),
                          foldAxis<1>(weights(0), {n[0][1]}, {n[1][1]}, {n[2][1]})};
      };
      const auto l0 = line(0), l1 = line(1), l2 = line(2);
      UNROLL for (int c = 0; c < D; ++c) g.moments[c] = foldAxis(weights(1), l0[c], l1[c], l2[c]);
    } else {
      // Particles l and l + 4 together, with SIMD across nodes and components; only results are transposed.
      std::array<Quad, D + 1> pairs;
      _Pragma("nounroll") for (int l = 0; l < 4; ++l) {
        const F4 *p = grid + g.node[l], *q = grid + g.node[l + 4];
        const auto splat = [&](int a, int lane) INLINE {
          return std::array<F8, 3>{g.w[a][0][lane], g.w[a][1][lane], g.w[a][2][lane]};
        };
        const auto both = [&](int a) INLINE {
          auto w = weights(a);
          UNROLL for (F8 &v : w) v = permuteHalves(v, l);
          return w;
        };
        const auto at = [&](int i, int j) INLINE { return i * stride[0] + j * stride[1]; };
        const auto mp =
            foldPlane(splat(0, l), splat(1, l), [&](int i, int j) INLINE { return loadPair(p + at(i, j)); });
        const auto mq = foldPlane(splat(0, l + 4), splat(1, l + 4),
                                  [&](int i, int j) INLINE { return loadPair(q + at(i, j)); });
        const auto k2 = foldPlane(
            both(0), both(1), [&](int i, int j) INLINE { return join(p[at(i, j) + 2], q[at(i, j) + 2]); });
        Moments<2> k0, k1;
        UNROLL for (int m = 0; m < 3; ++m) k0[m] = join(mp[m].lo, mq[m].lo), k1[m] = join(mp[m].hi, mq[m].hi);
        const Moments<3> total = foldAxis(both(2), k0, k1, k2);
        UNROLL for (int m = 0; m <= D; ++m) pairs[m][l] = total[m];
      }
      UNROLL for (int m = 0; m <= D; ++m) {
        const Quad components = transpose(pairs[m]);
        UNROLL for (int c = 0; c < D; ++c) g.moments[c][m] = components[c];
      }
    }
  }

  INLINE static Motion advect(Physics ph, const Gather &g, Chunk &chunk) {
    Motion m;
    F8 trace = 0;
    UNROLL for (int c = 0; c < D; ++c) {
      m.v[c] = g.moments[c][0];
      UNROLL for (int a = 0; a < D; ++a) m.C[c][a] =
          (4.0f * ph.grid) * (g.moments[c][1 + a] - g.centre[a] * m.v[c]);
      trace += m.C[c][c];
      chunk.x[c].store(chunk.x[c].load() + ph.dt * m.v[c]);
    }
    chunk.J.store(chunk.J.load() * (1.0f + ph.dt * trace));
    return m;
  }

  // Also widens low..high, the range of stencil bases in each lane.
  INLINE static void prepareScatter(Physics ph, Strides stride, Coord origin, const Chunk &chunk,
                                    const Motion &m, std::array<I8, D> &low, std::array<I8, D> &high,
                                    Scatter &s) {
    const float cells = static_cast<float>(ph.grid);
    const F8 stress = (-ph.dt * 4 * kYoung * ph.mass * cells) * (chunk.J.load() - 1.0f);
    std::array<std::array<F8, 3>, D> w;
    std::array<Quad, D> slope{};
    Quad value{};
    I8 node = 0, outside = 0;
    value[D] = ph.mass;
    UNROLL for (int c = 0; c < D; ++c) value[c] = ph.mass * m.v[c];
    UNROLL for (int a = 0; a < D; ++a) {
      const Spline spline(chunk.x[a].load() * cells);
      w[a] = spline.w;
      node += (spline.base + 1) * static_cast<int>(stride[a]);
      outside |= spline.base ^ origin[a];
      low[a] = __builtin_elementwise_min(low[a], spline.base);
      high[a] = __builtin_elementwise_max(high[a], spline.base);
      UNROLL for (int c = 0; c < D; ++c) {
        slope[a][c] = (ph.mass * ph.dx) * m.C[c][a];
        if (a == c)
          slope[a][c] += stress;
        value[c] -= slope[a][c] * spline.centre;
      }
      s.slope[a].store(slope[a]);
    }
    // Widen each row to two aligned node pairs, so that later loads forward from earlier stores.
    const I8 odd = (node & 1) != 0;
    const F8 zero = 0;
    const auto &last = w[D - 1];
    s.lastWeight.store(
        {odd ? zero : last[0], odd ? last[0] : last[1], odd ? last[1] : last[2], odd ? last[2] : zero});
    UNROLL for (int c = 0; c < D; ++c) value[c] -= odd ? slope[D - 1][c] : zero;
    s.value.store(value);
    s.node.store(node & ~1);
    UNROLL for (int r = 0; r < kRows; ++r) s.rowWeight[r].store(D == 3 ? w[0][r / 3] * w[1][r % 3]
                                                                       : w[0][r % 3]);
    s.leavers = laneMask((outside & -kSide) != 0);
  }

  // One particle, with SIMD across two nodes and their components.
  INLINE static void scatter(F4 *grid, Strides stride, const Scatter &s, int lane) {
    I8 pick[2] = {{0, 0, 0, 0, 1, 1, 1, 1}, {2, 2, 2, 2, 3, 3, 3, 3}};
    asm("" : "+x"(pick[0]), "+x"(pick[1])); // keeps the permutes from becoming slower cross-lane ones
    F8 middle[2], step[2][D - 1];
    UNROLL for (int h = 0; h < 2; ++h) {
      const F8 w = permuteHalves(s.lastWeight.twice(lane), pick[h]);
      middle[h] = w * (s.value.twice(lane) + halves(2.0f * h - 1, 2.0f * h) * s.slope[D - 1].twice(lane));
      UNROLL for (int a = 0; a < D - 1; ++a) step[h][a] = w * s.slope[a].twice(lane);
    }
    F4 *const first = grid + s.node[lane];
    UNROLL for (int r = 0; r < kRows; ++r) {
      const F8 weight = s.rowWeight[r][lane];
      UNROLL for (int h = 0; h < 2; ++h) {
        F4 *pair = first + 2 * h;
        F8 value = middle[h];
        UNROLL for (int a = 0; a < D - 1; ++a) {
          const int offset = stencilOffset<D - 1>(r, a);
          pair += offset * stride[a];
          if (offset != 1)
            value = offset ? value + step[h][a] : value - step[h][a];
        }
        storePair(pair, mulAdd(weight, value, loadPair(pair)));
      }
    }
  }

  void receiveArrivals(int b) {
    for (int n = 0; n < kNeighbours; ++n) {
      const Outbox &box = blocks_[b - neighbour_[n]].outbox[(step_ - 1) & 1];
      if (box.step != step_ - 1 || !(box.directions >> n & 1))
        continue;
      for (const Leaver &leaver : box.leavers)
        if (leaver.direction == n)
          blocks_[b].push(leaver.record);
    }
  }

  // Scattering is safe only for stencil bases inside the grid and within one cell of the block.
  void checkReach(const Block &block, int slot) const {
    for (int a = 0; a < D; ++a) {
      const int base = _mm_cvtt_ss2si(_mm_set_ss(block.get(slot).x[a] * physics_.grid - 0.5f));
      if (base < std::max(block.origin[a] - 1, 0) || base > block.origin[a] + kSide)
        fail("a particle moved more than one cell in a step; reduce --dt");
    }
  }

  void sendLeavers(Block &block, std::span<const int> slots) {
    Outbox &box = block.outbox[step_ & 1];
    box.step = step_;
    box.directions = 0;
    box.leavers.clear();
    for (auto slot = slots.rbegin(); slot != slots.rend(); ++slot) {
      Leaver leaver{block.get(*slot), 0};
      block.set(*slot, block.get(--block.count));
      for (int a = 0; a < D; ++a) {
        const int local = static_cast<int>(leaver.record.x[a] * physics_.grid - 0.5f) - block.origin[a];
        leaver.direction = leaver.direction * 3 + 1 + (local >= kSide) - (local < 0);
      }
      box.directions |= 1u << leaver.direction;
      box.leavers.push_back(leaver);
    }
  }

  // Row `index` of the grid under `next`, requested while the current block computes.
  INLINE void prefetch(const Block &next, int index) const {
    constexpr int kSpan = kSide + 2;
    if (index >= power(kSpan, D - 1))
      return;
    std::ptrdiff_t node =
        D == 3 ? index / kSpan * stride_[0] + index % kSpan * stride_[1] : index * stride_[0];
    UNROLL for (int a = 0; a < D; ++a) node += (next.origin[a] + 1) * stride_[a];
    UNROLL for (int k = 0; k < kSpan; k += 4) {
      __builtin_prefetch(velocity_ + node + k, 0, 2);
      __builtin_prefetch(momentum_ + node + k, 0, 2);
    }
  }

  template <bool G2P, bool P2G>
  void processBlock(int b, const Block &next, std::vector<int> &leavers) {
    if constexpr (G2P)
      receiveArrivals(b);
    Block &block = blocks_[b];
    const Physics ph = physics_;
    const Coord origin = block.origin;
    Strides stride = stride_;
    stride[D - 1] = 1;
    const F4 *const velocity = velocity_;
    F4 *const momentum = momentum_;
    const int count = block.count, chunkCount = (count + 7) / 8;
    // Spare lanes compute on a copy of a real particle and are never scattered.
    for (int slot = count; slot < 8 * chunkCount; ++slot)
      block.set(slot, block.get(count - 1));
    if constexpr (!P2G)
      block.motion.resize(chunkCount);

    std::array<I8, D> low, high;
    for (int a = 0; a < D; ++a)
      low[a] = origin[a] + kSide, high[a] = origin[a] - 1;
    leavers.clear();
    std::array<Gather, kStrip> gathers;
    std::array<Scatter, kStrip> scatters;

    // Loop fission over a short strip gives the core independent work in every stage.
    for (int first = 0; first < chunkCount; first += kStrip) {
      Chunk *const chunks = &block.chunks[first];
      const int strip = std::min(kStrip, chunkCount - first);
      if constexpr (G2P) {
        _Pragma("nounroll") for (int c = 0; c < strip; ++c)
            prepareGather(chunks[c], ph.grid, stride, gathers[c]);
        _Pragma("nounroll") for (int c = 0; c < strip; ++c) {
          prefetch(next, first + c);
          const Chunk &ahead = chunks[std::min(c + kStrip, chunkCount - 1 - first)];
          __builtin_prefetch(&ahead.x[0]);
          __builtin_prefetch(&ahead.x[D - 1]);
          __builtin_prefetch(&ahead.J);
          gather(velocity, stride, gathers[c]);
        }
      }
      _Pragma("nounroll") for (int c = 0; c < strip; ++c) {
        const Motion motion = G2P ? advect(ph, gathers[c], chunks[c]) : block.motion[first + c];
        if constexpr (P2G)
          prepareScatter(ph, stride, origin, chunks[c], motion, low, high, scatters[c]);
        else
          block.motion[first + c] = motion;
      }
      if constexpr (P2G) {
        _Pragma("nounroll") for (int c = 0; c < strip; ++c) {
          const int slot = 8 * (first + c), lanes = std::min(8, count - slot);
          for (unsigned mask = scatters[c].leavers & ((1u << lanes) - 1); mask; mask &= mask - 1) {
            leavers.push_back(slot + std::countr_zero(mask));
            checkReach(block, leavers.back());
          }
          if (D == 2 && lanes == 8) {
            UNROLL for (int l = 0; l < 8; ++l) scatter(momentum, stride, scatters[c], l);
          } else {
            _Pragma("nounroll") for (int l = 0; l < lanes; ++l) scatter(momentum, stride, scatters[c], l);
          }
        }
      }
    }
    if constexpr (P2G) {
      for (int a = 0; a < D; ++a) {
        block.low[a] = __builtin_reduce_min(low[a]) + 1;
        block.high[a] = __builtin_reduce_max(high[a]) + 3;
        if (block.high[a] > ph.grid)
          fail("a particle left the grid; reduce --dt");
      }
      sendLeavers(block, leavers);
    }
  }

  // 2^D colouring without barriers: of two neighbours, the one that is even along the first axis
  // on which they differ scatters first.
  bool mayScatter(int b) const {
    UNROLL for (int n = 0; n < kNeighbours; ++n) {
      int a = 0;
      while (a < D && stencilOffset<D>(n, a) == 1)
        ++a;
      if (a < D && (blocks_[b].origin[a] & kSide) &&
          state_[b + neighbour_[n]].load(std::memory_order_acquire) != State::Done)
        return false;
    }
    return true;
  }

  // Gives each thread a contiguous range of blocks of about equal cost, sorted by rank.
  void schedule() {
    const auto cost = [&](int b) { return blocks_[b].count + 32; };
    std::int64_t total = 0, sum = 0;
    for (const int b : active_)
      total += cost(b);
    cuts_.assign(pool_.size() + 1, 0);
    for (const int b : active_) {
      ++cuts_[(sum + cost(b) / 2) * pool_.size() / total + 1];
      sum += cost(b);
      state_[b].store(State::Waiting, std::memory_order_relaxed);
    }
    for (int t = 0; t < pool_.size(); ++t) {
      cuts_[t + 1] += cuts_[t];
      std::sort(active_.begin() + cuts_[t], active_.begin() + cuts_[t + 1],
                [&](int a, int b) { return blocks_[a].rank < blocks_[b].rank; });
    }
  }

  template <bool G2P, bool P2G>
  void particlePass() {
    schedule();
    pool_.run([&](int thread) {
      thread_local std::vector<int> leavers;
      // Returns false if block i has to be tried again later.
      const auto attempt = [&](int i, int next) {
        const int b = active_[i];
        State waiting = State::Waiting;
        if (state_[b].load(std::memory_order_relaxed) != waiting)
          return true;
        if (P2G && pool_.size() > 1 && !mayScatter(b))
          return false;
        if (state_[b].compare_exchange_strong(waiting, State::Running, std::memory_order_relaxed)) {
          processBlock<G2P, P2G>(b, blocks_[active_[next]], leavers);
          state_[b].store(State::Done, std::memory_order_release);
        }
        return true;
      };
      Pool::spinUntil([&, end = cuts_[thread + 1]] {
        bool finished = true;
        for (int i = cuts_[thread]; i < end; ++i)
          finished &= attempt(i, std::min(i + 1, end - 1));
        return finished;
      });
      const int victim = (thread + 1) % pool_.size();
      for (int i = cuts_[victim + 1]; victim != thread && i-- > cuts_[victim];)
        attempt(i, i);
    });

    for (const int b : active_) {
      const Block &block = blocks_[b];
      if (block.count)
        wanted_[b] = true;
      if constexpr (P2G) {
        for (unsigned mask = block.outbox[step_ & 1].directions; mask; mask &= mask - 1)
          wanted_[b + neighbour_[std::countr_zero(mask)]] = true;
        markTouched(block);
      }
    }
    collectActive();
    if constexpr (P2G) {
      updateGrid();
      ++step_;
    }
  }

  void markTouched(const Block &block) {
    const auto from = [&](int a) { return a < 0 ? 0 : block.low[a] / kPatch; };
    const auto to = [&](int a) { return a < 0 ? 0 : block.high[a] / kPatch; };
    for (int i = from(D - 3); i <= to(D - 3); ++i)
      for (int j = from(D - 2); j <= to(D - 2); ++j)
        for (int k = from(D - 1); k <= to(D - 1); ++k)
          touched_[(i * patchesPerAxis_ + j) * patchesPerAxis_ + k] = true;
  }

  // Turns momentum into velocity and clears it, over runs of touched patches.
  void updateGrid() {
    runs_.clear();
    takeRuns(touched_, [&](int first, int length) { runs_.push_back({first, length}); });
    pool_.forEach(runs_.size(), [this](std::size_t i) {
      const Run run = runs_[i];
      const int line = run.first / patchesPerAxis_;
      for (int r = 0; r < power(kPatch, D - 1); ++r) {
        Coord at;
        at[0] = line / patchesPerAxis_ * kPatch + r / kPatch;
        at[D - 2] = line % patchesPerAxis_ * kPatch + r % kPatch;
        at[D - 1] = run.first % patchesPerAxis_ * kPatch;
        updateRow(at, run.length * kPatch);
      }
    });
  }

  INLINE void updateRow(Coord at, int length) {
    const int lastLow = kBound, firstHigh = physics_.grid - kBound + 2; // the wall coordinates
    std::ptrdiff_t start = at[D - 1];
    F4 floor = -1e30f, ceiling = 1e30f;
    UNROLL for (int a = 0; a < D - 1; ++a) {
      start += at[a] * stride_[a];
      floor[a] = at[a] <= lastLow ? 0 : floor[a];
      ceiling[a] = at[a] >= firstHigh ? 0 : ceiling[a];
    }
    const F4 fall = {0, physics_.dt * kGravity, 0, 0};
    F4 *const velocity = velocity_ + start, *const momentum = momentum_ + start;
    _Pragma("nounroll") for (int patch = 0; patch < length; patch += kPatch)
        UNROLL for (int k = patch; k < patch + kPatch; k += 2) {
      const F8 p = loadPair(momentum + k);
      const F8 v = p / max(halves(p[D], p[D + 4]), 1e-36f) - join(fall, fall);
      storePair(velocity + k, min(max(v, join(floor, floor)), join(ceiling, ceiling)));
      storePair(momentum + k, 0);
    }
    for (int k = 0; at[D - 1] + k <= lastLow; ++k)
      velocity[k][D - 1] = std::max<float>(velocity[k][D - 1], 0);
    for (int k = std::max(firstHigh - at[D - 1], 0); k < length; ++k)
      velocity[k][D - 1] = std::min<float>(velocity[k][D - 1], 0);
  }

  Physics physics_;
  Pool &pool_;
  std::size_t count_;
  int blocksPerAxis_;
  int patchesPerAxis_; // includes a spare patch that ends every run
  int step_ = 0;
  Strides stride_{};
  NodeArray storage_;
  F4 *velocity_ = nullptr, *momentum_ = nullptr;
  std::array<int, kNeighbours> neighbour_{};
  std::vector<Block> blocks_; // includes a ring of empty blocks
  std::vector<std::atomic<State>> state_;
  std::vector<std::uint8_t> wanted_, touched_; // flags by block and by patch
  std::vector<int> active_, cuts_;
  std::vector<Run> runs_;
};

#pragma float_control(pop)

// ---------------------------------------------------------------------------------------------
// Driver.

struct Options {
  int dim = 2, particles = 8192, grid = 128, steps = 500, warmup = 50, threads = 1, check = 0;
  float dt = 2e-4f;
  std::string_view variant = "tuned";
};

Options parse(std::span<char *> args) {
  constexpr const char *kUsage = "usage: --dim 2|3 --particles N --grid G --dt DT --steps S --warmup W "
                                 "--threads T --variant naive|tuned [--check K]";
  Options o;
  if (args.size() % 2)
    fail(kUsage);
  for (std::size_t i = 0; i < args.size(); i += 2) {
    const std::string_view key = args[i], text = args[i + 1];
    const auto read = [&](std::string_view name, auto &value) {
      const char *const end = text.data() + text.size();
      if (key != name)
        return false;
      const auto result = std::from_chars(text.data(), end, value);
      return result.ec == std::errc{} && result.ptr == end && text.find_first_of("nN") == text.npos;
    };
    if (key == "--variant" && (text == "naive" || text == "tuned"))
      o.variant = text;
    else if (!(read("--dim", o.dim) || read("--particles", o.particles) || read("--grid", o.grid) ||
               read("--dt", o.dt) || read("--steps", o.steps) || read("--warmup", o.warmup) ||
               read("--threads", o.threads) || read("--check", o.check)))
      fail(kUsage);
  }
  if ((o.dim != 2 && o.dim != 3) || o.particles < 1 || o.dt <= 0 || o.steps < 1 || o.warmup < 0 ||
      o.threads < 1 || o.check < 0)
    fail(kUsage);
  if (o.grid < 16 || o.grid > (o.dim == 2 ? 16384 : 640))
    fail("--grid must be 16..16384 in 2D and 16..640 in 3D");
  return o;
}

template <int D>
std::vector<Particle<D>> initialParticles(int count) {
  // The start that workloads.py defines: a scattered block that falls, spins and contracts.
  constexpr double kStrides[2][3] = {{0.7548776662466927, 0.5698402909980532},
                                     {0.8191725133961645, 0.6710436067037893, 0.5497004779019703}};
  std::vector<Particle<D>> particles(count);
  for (int id = 0; Particle<D> &p : particles) {
    std::array<double, D> u;
    for (int a = 0; a < D; ++a) {
      u[a] = std::fmod(0.5 + id * kStrides[D - 2][a], 1.0) - 0.5;
      p.x[a] = static_cast<float>(0.2 + 0.4 * (u[a] + 0.5));
      p.v[a] = static_cast<float>(-u[a]);
    }
    p.v[0] -= static_cast<float>(2 * u[1]);
    p.v[1] += static_cast<float>(2 * u[0] - 1);
    ++id;
  }
  return particles;
}

double nanoseconds(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return 1e9 * now.tv_sec + now.tv_nsec;
}

template <template <int> class Solver, int D>
void benchmark(const Options &o) {
  const float dx = 1.0f / o.grid;
  const Physics physics{o.grid, o.dt, dx, std::pow(dx / 2, float{D})};
  Pool pool(o.threads);
  Solver<D> solver(physics, initialParticles<D>(o.particles), pool);

  // Returns the time per step of the fastest frame: CPU time on one thread, otherwise wall time.
  const auto runFrames = [&, clock = o.threads == 1 ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC](int steps) {
    double best = 1e300;
    for (int frame; steps > 0; steps -= frame) {
      frame = std::min(steps, kFrameSteps);
      const double start = nanoseconds(clock);
      solver.advance(frame);
      best = std::min(best, (nanoseconds(clock) - start) / frame);
    }
    return best;
  };
  runFrames(o.warmup);
  const double wallStart = nanoseconds(CLOCK_MONOTONIC), cpuStart = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  const double best = runFrames(o.steps);
  const double wall = nanoseconds(CLOCK_MONOTONIC) - wallStart,
               cpu = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - cpuStart;

  const std::vector<Particle<D>> result = solver.particles();
  std::array<double, D> centre{};
  std::uint64_t hash = 0;
  for (const Particle<D> &p : result)
    for (int a = 0; a < D; ++a) {
      centre[a] += p.x[a];
      hash = hash * 1000003 + std::bit_cast<std::uint32_t>(p.x[a]);
    }

  float error = 0;
  if (o.check) {
    Pool serial(1);
    Naive<D> reference(physics, result, serial);
    reference.advance(o.check);
    runFrames(o.check);
    const auto expected = reference.particles(), actual = solver.particles();
    for (std::size_t i = 0; i < actual.size(); ++i)
      for (int a = 0; a < D; ++a)
        error = std::max(error, std::abs(actual[i].x[a] - expected[i].x[a]));
  }

  const double work = double(o.particles) * o.steps;
  std::printf(
      R"({"variant":"%s","dim":%d,"particles":%d,"grid":%d,"dt":%g,"steps":%d,"warmup":%d,"threads":%d,)",
      o.variant.data(), D, o.particles, o.grid, o.dt, o.steps, o.warmup, o.threads);
  std::printf(
      R"("ns_per_particle_step":%.2f,"best_frame_ns":%.2f,"main_thread_cpu_ns":%.2f,"centre_of_mass":)",
      wall / work, best / o.particles, cpu / work);
  for (int a = 0; a < D; ++a)
    std::printf("%c%.7f", a ? ',' : '[', centre[a] / o.particles);
  std::printf(R"(],"position_hash":"%016llx")", static_cast<unsigned long long>(hash));
  if (o.check)
    std::printf(R"(,"max_position_error":%.2e)", error);
  std::puts("}");
}

} // namespace

int main(int argc, char **argv) {
  const Options o = parse({argv + 1, argv + argc});
  if (o.variant == "naive")
    o.dim == 2 ? benchmark<Naive, 2>(o) : benchmark<Naive, 3>(o);
  else
    o.dim == 2 ? benchmark<Tuned, 2>(o) : benchmark<Tuned, 3>(o);
}
