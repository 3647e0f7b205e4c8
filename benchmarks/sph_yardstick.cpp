// SPH speed yardstick: one 3D weakly compressible density + force evaluation, binning included.
// Cubic spline with support 2h, h = 1.2 dx, Tait pressure, Monaghan viscosity. Needs AVX2 and FMA.
//
//   clang++-22 -std=c++20 -O3 -march=native -ffast-math -pthread sph_yardstick.cpp -o sph_yardstick
//
//   sph_yardstick --particles N --steps S --warmup W --threads T --variant naive|tuned
//                 [--order shuffled|lattice]
//
// Prints one JSON line, including the largest errors against the naive variant.

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <numbers>
#include <numeric>
#include <random>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

#define INLINE __attribute__((always_inline))

namespace {

constexpr float kSpacing = 0.01f;
constexpr float kH = 1.2f * kSpacing;
constexpr float kSupport = 2 * kH;
constexpr float kRestDensity = 1000;
constexpr float kSoundSpeed = 20;
constexpr float kViscosity = 2 * 0.1f * kSoundSpeed * kH; // 2 alpha c h
constexpr float kSoftening = 0.01f * kH * kH;
constexpr float kMass = kRestDensity * kSpacing * kSpacing * kSpacing;
constexpr float kDensityScale = kMass / (std::numbers::pi_v<float> * kH * kH * kH);
constexpr float kForceScale = -kDensityScale / kH;

using Vec3 = std::array<float, 3>;

struct Particle {
  Vec3 x, v;
};
struct Result {
  float density;
  Vec3 acceleration;
};

// Tait pressure divided by density squared.
float pressureTerm(float density) {
  const float r = density / kRestDensity, r2 = r * r;
  return kRestDensity * kSoundSpeed * kSoundSpeed / 7 * (r2 * r2 * r2 * r - 1) / (density * density);
}

// Calls body(thread, begin, end) on equal shares of 0..count.
void parallel(int threads, int count, const auto &body) {
  const auto share = [&](int t) {
    body(t, int(1LL * count * t / threads), int(1LL * count * (t + 1) / threads));
  };
  std::vector<std::jthread> workers;
  for (int t = 1; t < threads; ++t)
    workers.emplace_back(share, t);
  share(0);
}

// Counting sort into cells one support wide, each cut into Slices along z, with an empty border.
template <int Slices>
struct CellList {
  int side;
  std::vector<int> key, start, order;

  explicit CellList(float extent) : side(static_cast<int>(extent / kSupport) + 4) {}

  int columnStride() const { return side * Slices; }

  void build(std::span<const Particle> particles) {
    key.resize(particles.size());
    order.resize(particles.size());
    start.assign(side * side * columnStride() + 2, 0);
    for (std::size_t i = 0; i < particles.size(); ++i) {
      const Vec3 &x = particles[i].x;
      const int column = (int(x[0] / kSupport) + 1) * side + int(x[1] / kSupport) + 1;
      key[i] = column * columnStride() + int(x[2] * (Slices / kSupport)) + Slices;
      ++start[key[i] + 2];
    }
    std::partial_sum(start.begin(), start.end(), start.begin());
    for (std::size_t i = 0; i < particles.size(); ++i)
      order[start[key[i] + 1]++] = static_cast<int>(i);
  }

  // Calls visit(begin, end) on the nine runs of `order` near keys first..last of one column.
  INLINE void forRuns(int first, int last, auto visit) const {
    for (int i = -1; i <= 1; ++i)
      for (int j = -1; j <= 1; ++j) {
        const int shift = (i * side + j) * columnStride();
        visit(start[first + shift - Slices], start[last + shift + Slices + 1]);
      }
  }
};

// ---------------------------------------------------------------------------------------------
// Naive: unsorted AoS particles, scalar loops over the 27 surrounding cells.

class Naive {
public:
  Naive(float extent, int threads) : cells_(extent), threads_(threads) {}

  void evaluate(std::span<const Particle> particles, std::span<Result> results) {
    const int count = static_cast<int>(particles.size());
    cells_.build(particles);
    pressure_.resize(count);
    const auto forNeighbours = [&](int i, auto visit) INLINE {
      const Vec3 x = particles[i].x;
      cells_.forRuns(cells_.key[i], cells_.key[i], [&](int begin, int end) INLINE {
        for (int slot = begin; slot < end; ++slot) {
          const int j = cells_.order[slot];
          const Vec3 d = {x[0] - particles[j].x[0], x[1] - particles[j].x[1], x[2] - particles[j].x[2]};
          const float r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
          if (r2 < kSupport * kSupport)
            visit(j, d, r2);
        }
      });
    };
    parallel(threads_, count, [&](int, int begin, int end) {
      for (int i = begin; i < end; ++i) {
        float sum = 0;
        forNeighbours(i, [&](int, const Vec3 &, float r2) {
          const float q = std::sqrt(r2) / kH;
          sum += q < 1 ? 1 - 1.5f * q * q + 0.75f * q * q * q : 0.25f * (2 - q) * (2 - q) * (2 - q);
        });
        results[i].density = kDensityScale * sum;
        pressure_[i] = pressureTerm(results[i].density);
      }
    });
    parallel(threads_, count, [&](int, int begin, int end) {
      for (int i = begin; i < end; ++i) {
        Vec3 sum{};
        forNeighbours(i, [&](int j, const Vec3 &d, float r2) {
          if (j == i)
            return;
          float vr = 0, term = pressure_[i] + pressure_[j];
          for (int a = 0; a < 3; ++a)
            vr += (particles[i].v[a] - particles[j].v[a]) * d[a];
          if (vr < 0)
            term -= kViscosity * vr / ((r2 + kSoftening) * (results[i].density + results[j].density));
          const float r = std::sqrt(r2), q = r / kH;
          const float slope = q < 1 ? -3 * q + 2.25f * q * q : -0.75f * (2 - q) * (2 - q);
          for (int a = 0; a < 3; ++a)
            sum[a] += term * slope / r * d[a];
        });
        for (int a = 0; a < 3; ++a)
          results[i].acceleration[a] = kForceScale * sum[a];
      }
    });
  }

private:
  CellList<1> cells_;
  int threads_;
  std::vector<float> pressure_;
};

// ---------------------------------------------------------------------------------------------
// Tuned: sorted particles in clusters of eight, one per lane, against one broadcast neighbour at a
// time. Each cluster's neighbours are filtered by its bounding box, pruned during the density pass
// and reused by the force pass.

#pragma float_control(precise, on, push) // hardware sqrt and divide rather than Newton steps
#pragma clang fp contract(fast)

using F8 = float __attribute__((ext_vector_type(8)));
using I8 = int __attribute__((ext_vector_type(8)));

constexpr I8 kLane = {0, 1, 2, 3, 4, 5, 6, 7};

INLINE inline F8 min(F8 a, F8 b) { return _mm256_min_ps(a, b); }
INLINE inline F8 max(F8 a, F8 b) { return _mm256_max_ps(a, b); }
INLINE inline F8 sqrt(F8 a) { return _mm256_sqrt_ps(a); }
INLINE inline F8 load(const float *p) { return _mm256_loadu_ps(p); }
INLINE inline unsigned laneMask(I8 condition) { return _mm256_movemask_ps(std::bit_cast<F8>(condition)); }

// For each mask, the indices of its set bits.
alignas(32) constexpr auto kSetBits = [] {
  std::array<std::array<int, 8>, 256> table{};
  for (int mask = 0; mask < 256; ++mask)
    for (int lane = 0, n = 0; lane < 8; ++lane)
      if (mask >> lane & 1)
        table[mask][n++] = lane;
  return table;
}();

class Tuned {
public:
  Tuned(float extent, int threads) : cells_(extent), threads_(threads), lists_(threads) {}

  void evaluate(std::span<const Particle> particles, std::span<Result> results) {
    const int count = static_cast<int>(particles.size());
    cells_.build(particles);
    records_.resize(count);
    for (auto &axis : x_)
      axis.resize(count + 8);
    parallel(threads_, count, [&](int, int begin, int end) {
      for (int slot = begin; slot < end; ++slot) {
        const Particle &p = particles[cells_.order[slot]];
        records_[slot] = {.x = p.x, .v = p.v};
        for (int a = 0; a < 3; ++a)
          x_[a][slot] = p.x[a];
      }
    });
    clusters_.clear();
    for (int column = 0, stride = cells_.columnStride(); column < cells_.side * cells_.side; ++column)
      for (int slot = cells_.start[column * stride], end = cells_.start[(column + 1) * stride]; slot < end;
           slot += 8)
        clusters_.push_back({.first = slot, .size = std::min(8, end - slot)});

    const int clusters = static_cast<int>(clusters_.size());
    parallel(threads_, clusters, [&](int thread, int begin, int end) {
      for (int c = begin; c < end; ++c) {
        clusters_[c].listBegin = c == begin ? 0 : clusters_[c - 1].listEnd;
        density(clusters_[c], lists_[thread]);
      }
    });
    parallel(threads_, clusters, [&](int thread, int begin, int end) {
      for (int c = begin; c < end; ++c)
        force(clusters_[c], lists_[thread], results);
    });
  }

private:
  struct alignas(32) Record {
    Vec3 x, v;
    float density = 0, pressure = 0;
  };
  struct Cluster {
    int first, size; // consecutive slots of one column
    std::size_t listBegin = 0, listEnd = 0;
  };

  // Spare lanes repeat the last particle.
  INLINE F8 lanes(const Cluster &cluster, auto field) const {
    F8 v;
    for (int l = 0; l < 8; ++l)
      v[l] = field(records_[cluster.first + std::min(l, cluster.size - 1)]);
    return v;
  }

  void density(Cluster &cluster, std::vector<int> &list) {
    std::array<F8, 3> x;
    Vec3 centre, halfWidth;
    for (int a = 0; a < 3; ++a) {
      x[a] = kLane < cluster.size ? load(&x_[a][cluster.first]) : F8(x_[a][cluster.first]);
      const float low = __builtin_reduce_min(x[a]), high = __builtin_reduce_max(x[a]);
      centre[a] = (low + high) / 2;
      halfWidth[a] = (high - low) / 2;
    }

    std::size_t candidates = cluster.listBegin;
    const std::array axes = {x_[0].data(), x_[1].data(), x_[2].data()};
    const auto key = [&](int lane) { return cells_.key[cells_.order[cluster.first + lane]]; };
    cells_.forRuns(key(0), key(cluster.size - 1), [&](int begin, int end) INLINE {
      if (const std::size_t room = candidates + (end - begin) + 8; room > list.size())
        list.resize(2 * room);
      int *const out = list.data();
      for (int j = begin; j < end; j += 8) {
        F8 r2 = 0;
        for (int a = 0; a < 3; ++a) {
          const F8 gap = max(__builtin_elementwise_abs(load(axes[a] + j) - centre[a]) - halfWidth[a], 0);
          r2 += gap * gap;
        }
        const unsigned mask = laneMask((r2 < kSupport * kSupport) & (kLane < end - j));
        const I8 slots = std::bit_cast<I8>(kSetBits[mask]) + j;
        std::memcpy(out + candidates, &slots, sizeof slots);
        candidates += std::popcount(mask);
      }
    });

    F8 sum = 0;
    std::size_t kept = cluster.listBegin;
    for (std::size_t n = kept; n < candidates; ++n) {
      const int j = list[n];
      F8 r2 = 0;
      for (int a = 0; a < 3; ++a)
        r2 += (x[a] - records_[j].x[a]) * (x[a] - records_[j].x[a]);
      const F8 outer = max(2.0f - sqrt(r2) * (1 / kH), 0), inner = max(outer - 1.0f, 0);
      sum += 0.25f * outer * outer * outer - inner * inner * inner;
      list[kept] = j;
      kept += laneMask(r2 < kSupport * kSupport) != 0;
    }
    cluster.listEnd = kept;
    for (int l = 0; l < cluster.size; ++l) {
      Record &record = records_[cluster.first + l];
      record.density = kDensityScale * sum[l];
      record.pressure = pressureTerm(record.density);
    }
  }

  void force(const Cluster &cluster, const std::vector<int> &list, std::span<Result> results) const {
    std::array<F8, 3> x, v, sum{};
    for (int a = 0; a < 3; ++a) {
      x[a] = lanes(cluster, [a](const Record &r) { return r.x[a]; });
      v[a] = lanes(cluster, [a](const Record &r) { return r.v[a]; });
    }
    const F8 density = lanes(cluster, [](const Record &r) { return r.density; });
    const F8 pressure = lanes(cluster, [](const Record &r) { return r.pressure; });
    for (std::size_t n = cluster.listBegin; n < cluster.listEnd; ++n) {
      const Record &other = records_[list[n]];
      std::array<F8, 3> d;
      F8 r2 = 0, vr = 0;
      for (int a = 0; a < 3; ++a) {
        d[a] = x[a] - other.x[a];
        r2 += d[a] * d[a];
        vr += d[a] * (v[a] - other.v[a]);
      }
      // The clamped kernel is zero beyond the support; both quotients share one division.
      const F8 r = sqrt(r2), outer = max(2.0f - r * (1 / kH), 0), inner = max(outer - 1.0f, 0);
      const F8 denominator = (r2 + kSoftening) * (density + other.density);
      const F8 numerator = (pressure + other.pressure) * denominator - kViscosity * min(vr, 0);
      const F8 scale =
          numerator * (3.0f * inner * inner - 0.75f * outer * outer) / (denominator * max(r, 1e-9f));
      for (int a = 0; a < 3; ++a)
        sum[a] += scale * d[a];
    }
    for (int l = 0; l < cluster.size; ++l)
      results[cells_.order[cluster.first + l]] = {
          density[l], {kForceScale * sum[0][l], kForceScale * sum[1][l], kForceScale * sum[2][l]}};
  }

  CellList<8> cells_;
  int threads_;
  std::vector<Record> records_;
  std::array<std::vector<float>, 3> x_; // positions again, as SoA for the box filter
  std::vector<Cluster> clusters_;
  std::vector<std::vector<int>> lists_; // by thread
};

#pragma float_control(pop)

// ---------------------------------------------------------------------------------------------
// Driver.

struct Options {
  int particles = 103823, steps = 10, warmup = 1, threads = 1;
  std::string_view variant = "tuned", order = "shuffled";
};

[[noreturn]] void usage() {
  std::fputs("usage: --particles N --steps S --warmup W --threads T --variant naive|tuned [--order "
             "shuffled|lattice]\n",
             stderr);
  std::exit(1);
}

Options parse(std::span<char *> args) {
  Options o;
  if (args.size() % 2)
    usage();
  for (std::size_t i = 0; i < args.size(); i += 2) {
    const std::string_view key = args[i], text = args[i + 1];
    const auto read = [&](std::string_view name, int &value) {
      const char *const end = text.data() + text.size();
      if (key != name)
        return false;
      const auto result = std::from_chars(text.data(), end, value);
      return result.ec == std::errc{} && result.ptr == end;
    };
    if (key == "--variant" && (text == "naive" || text == "tuned"))
      o.variant = text;
    else if (key == "--order" && (text == "shuffled" || text == "lattice"))
      o.order = text;
    else if (!(read("--particles", o.particles) || read("--steps", o.steps) || read("--warmup", o.warmup) ||
               read("--threads", o.threads)))
      usage();
  }
  if (o.particles < 2 || o.steps < 1 || o.warmup < 0 || o.threads < 1)
    usage();
  return o;
}

double nanoseconds(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return 1e9 * now.tv_sec + now.tv_nsec;
}

template <class Solver>
void benchmark(const Options &o) {
  int side = 1;
  while (1LL * side * side * side < o.particles)
    ++side;
  std::mt19937 random(1);
  const auto centred = [&] { return static_cast<float>(random() >> 8) * 0x1p-24f - 0.5f; };
  std::vector<Particle> particles(o.particles);
  for (int i = 0; Particle &p : particles) {
    const std::array site = {i / side / side, i / side % side, i % side};
    for (int a = 0; a < 3; ++a) {
      p.x[a] = (site[a] + 0.5f + 0.5f * centred()) * kSpacing;
      p.v[a] = centred();
    }
    ++i;
  }
  if (o.order == "shuffled")
    std::shuffle(particles.begin(), particles.end(), random);

  std::vector<Result> results(o.particles), expected(o.particles);
  Solver solver(side * kSpacing, o.threads);
  for (int step = 0; step < o.warmup; ++step)
    solver.evaluate(particles, results);
  double wall = 0, best = 1e300;
  const double cpuStart = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
  for (int step = 0; step < o.steps; ++step) {
    const double start = nanoseconds(CLOCK_MONOTONIC);
    solver.evaluate(particles, results);
    const double elapsed = nanoseconds(CLOCK_MONOTONIC) - start;
    wall += elapsed;
    best = std::min(best, elapsed);
  }
  const double cpu = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - cpuStart;

  Naive(side * kSpacing, 1).evaluate(particles, expected);
  float densityError = 0, forceError = 0, largestForce = 0;
  for (int i = 0; i < o.particles; ++i) {
    densityError = std::max(densityError, std::abs(results[i].density / expected[i].density - 1));
    for (int a = 0; a < 3; ++a) {
      forceError = std::max(forceError, std::abs(results[i].acceleration[a] - expected[i].acceleration[a]));
      largestForce = std::max(largestForce, std::abs(expected[i].acceleration[a]));
    }
  }
  const double work = double(o.particles) * o.steps;
  std::printf(
      R"({"variant":"%s","particles":%d,"order":"%s","steps":%d,"threads":%d,"ns_per_particle_step":%.1f,)"
      R"("best_step_ns":%.1f,"main_thread_cpu_ns":%.1f,"density_error":%.1e,"acceleration_error":%.1e})"
      "\n",
      o.variant.data(), o.particles, o.order.data(), o.steps, o.threads, wall / work, best / o.particles,
      cpu / work, densityError, forceError / largestForce);
}

} // namespace

int main(int argc, char **argv) {
  const Options o = parse({argv + 1, argv + argc});
  o.variant == "naive" ? benchmark<Naive>(o) : benchmark<Tuned>(o);
}
