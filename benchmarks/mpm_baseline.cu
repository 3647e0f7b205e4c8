// The 3-D fluid of mpm.mote in plain CUDA: a thread per particle or cell, and atomics on global memory.
// Usage: mpm_baseline PARTICLES GRID DT STEPS FRAMES [presorted]. It times FRAMES frames after a warm-up one.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

constexpr int kThreads = 256;
/// A particle's columns: position, velocity, affine velocity and volume ratio.
constexpr int kX = 0, kV = 3, kC = 6, kJ = 15, kColumns = 16;

struct World {
  float *columns;
  float4 *cells; ///< Momentum or velocity, and mass.
  int particles, side;
  float dt;

  __device__ float &at(int column, int particle) const {
    return columns[size_t(column) * particles + particle];
  }
};

struct Stencil {
  int base[3];
  float fraction[3], weights[3][3];

  __device__ Stencil(const World &world, int particle) {
    for (int axis = 0; axis < 3; ++axis) {
      const float along = world.at(kX + axis, particle) * world.side;
      base[axis] = int(floorf(along - 0.5f));
      const float f = fraction[axis] = along - base[axis];
      weights[axis][0] = 0.5f * (1.5f - f) * (1.5f - f);
      weights[axis][1] = 0.75f - (f - 1) * (f - 1);
      weights[axis][2] = 0.5f * (f - 0.5f) * (f - 0.5f);
    }
  }

  template <class Visit>
  __device__ void forEachNode(const World &world, Visit visit) const {
#pragma unroll
    for (int node = 0; node < 27; ++node) {
      const int i = node / 9, j = node / 3 % 3, k = node % 3;
      const float offset[3] = {i - fraction[0], j - fraction[1], k - fraction[2]};
      visit(world.cells[((base[0] + i) * world.side + base[1] + j) * world.side + base[2] + k],
            weights[0][i] * weights[1][j] * weights[2][k], offset);
    }
  }
};

__global__ void particlesToGrid(World world) {
  const int p = blockIdx.x * kThreads + threadIdx.x;
  if (p >= world.particles)
    return;
  const float dx = 1.0f / world.side, mass = dx * dx * dx / 8;
  const float pressure = 4 * world.dt * world.side * 400 * (world.at(kJ, p) - 1);
  float momentum[3], affine[3][3];
  for (int row = 0; row < 3; ++row) {
    momentum[row] = mass * world.at(kV + row, p);
    for (int column = 0; column < 3; ++column)
      affine[row][column] = mass * (world.at(kC + 3 * row + column, p) * dx - (row == column ? pressure : 0));
  }
  Stencil(world, p).forEachNode(world, [&](float4 &cell, float weight, const float *offset) {
    const auto share = [&](int row) {
      return weight * (momentum[row] + affine[row][0] * offset[0] + affine[row][1] * offset[1] +
                       affine[row][2] * offset[2]);
    };
    atomicAdd(&cell.x, share(0));
    atomicAdd(&cell.y, share(1));
    atomicAdd(&cell.z, share(2));
    atomicAdd(&cell.w, weight * mass);
  });
}

__global__ void updateGrid(World world) {
  const int n = world.side, c = blockIdx.x * kThreads + threadIdx.x;
  if (c >= n * n * n || world.cells[c].w <= 0)
    return;
  const float4 cell = world.cells[c];
  const auto bounded = [&](float v, int index) {
    return (index < 3 && v < 0) || (index > n - 3 && v > 0) ? 0 : v;
  };
  world.cells[c] = {bounded(cell.x / cell.w, c / n / n),
                    bounded(cell.y / cell.w - world.dt * 9.8f, c / n % n), bounded(cell.z / cell.w, c % n),
                    cell.w};
}

__global__ void gridToParticles(World world) {
  const int p = blockIdx.x * kThreads + threadIdx.x;
  if (p >= world.particles)
    return;
  float v[3] = {}, moment[3][3] = {};
  Stencil(world, p).forEachNode(world, [&](float4 cell, float weight, const float *offset) {
    const float part[3] = {weight * cell.x, weight * cell.y, weight * cell.z};
    for (int row = 0; row < 3; ++row) {
      v[row] += part[row];
      for (int column = 0; column < 3; ++column)
        moment[row][column] += part[row] * offset[column];
    }
  });
  for (int row = 0; row < 3; ++row) {
    world.at(kV + row, p) = v[row];
    world.at(kX + row, p) += world.dt * v[row];
    for (int column = 0; column < 3; ++column)
      world.at(kC + 3 * row + column, p) = 4 * world.side * moment[row][column];
  }
  world.at(kJ, p) *= 1 + world.dt * 4 * world.side * (moment[0][0] + moment[1][1] + moment[2][2]);
}

void check(cudaError_t error) {
  if (error == cudaSuccess)
    return;
  std::fprintf(stderr, "mpm_baseline: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

/// The start that workloads.py describes.
std::vector<float> startingColumns(int particles, int side, bool presorted) {
  constexpr std::array kStrides{0.8191725133961645, 0.6710436067037893, 0.5497004779019703};
  using Point = std::array<double, 3>;
  std::vector<Point> points(particles);
  for (int p = 0; p < particles; ++p)
    for (int axis = 0; axis < 3; ++axis)
      points[p][axis] = std::fmod(0.5 + p * kStrides[axis], 1) - 0.5;
  const auto positionOf = [](double u) { return 0.2 + 0.4 * (u + 0.5); };
  const auto cellOf = [&](const Point &u) {
    return std::array{int(positionOf(u[0]) * side), int(positionOf(u[1]) * side),
                      int(positionOf(u[2]) * side)};
  };
  if (presorted)
    std::sort(points.begin(), points.end(),
              [&](const Point &a, const Point &b) { return cellOf(a) < cellOf(b); });

  std::vector<float> columns(size_t(kColumns) * particles);
  for (size_t p = 0; p < points.size(); ++p) {
    const Point &u = points[p], v{-u[0] - 2 * u[1], -u[1] + 2 * u[0] - 1, -u[2]};
    for (int axis = 0; axis < 3; ++axis) {
      columns[(kX + axis) * points.size() + p] = float(positionOf(u[axis]));
      columns[(kV + axis) * points.size() + p] = float(v[axis]);
    }
    columns[kJ * points.size() + p] = 1;
  }
  return columns;
}

} // namespace

int main(int argc, char **argv) {
  if (argc < 6) {
    std::fprintf(stderr, "Usage: mpm_baseline PARTICLES GRID DT STEPS FRAMES [presorted]\n");
    return 2;
  }
  World world{nullptr, nullptr, std::atoi(argv[1]), std::atoi(argv[2]), float(std::atof(argv[3]))};
  const int steps = std::atoi(argv[4]), frames = std::atoi(argv[5]),
            cells = world.side * world.side * world.side;
  std::vector<float> columns = startingColumns(world.particles, world.side, argc > 6);
  check(cudaMalloc(&world.columns, columns.size() * sizeof(float)));
  check(cudaMalloc(&world.cells, cells * sizeof(float4)));
  check(cudaMemcpy(world.columns, columns.data(), columns.size() * sizeof(float), cudaMemcpyHostToDevice));

  const auto blocksFor = [](int items) { return (items + kThreads - 1) / kThreads; };
  const auto runFrame = [&] {
    for (int step = 0; step < steps; ++step) {
      check(cudaMemsetAsync(world.cells, 0, cells * sizeof(float4)));
      particlesToGrid<<<blocksFor(world.particles), kThreads>>>(world);
      updateGrid<<<blocksFor(cells), kThreads>>>(world);
      gridToParticles<<<blocksFor(world.particles), kThreads>>>(world);
      check(cudaGetLastError());
    }
    check(cudaDeviceSynchronize());
  };
  runFrame();
  const auto start = std::chrono::steady_clock::now();
  for (int frame = 0; frame < frames; ++frame)
    runFrame();
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;

  check(cudaMemcpy(columns.data(), world.columns, columns.size() * sizeof(float), cudaMemcpyDeviceToHost));
  double squares = 0;
  for (size_t entry = size_t(kV) * world.particles; entry < size_t(kC) * world.particles; ++entry)
    squares += double(columns[entry]) * columns[entry];
  std::printf("{\"seconds_per_frame\": %g, \"mean_v2\": %.7f}\n", seconds.count() / frames,
              squares / world.particles);
}
