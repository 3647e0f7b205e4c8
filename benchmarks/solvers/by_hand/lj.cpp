// Full Verlet lists with a skin of 0.5, as lj.py. The compiler vectorizes the loop over a list.
#include "harness.h"
const int side = 20, N = 4 * side * side * side;
const float a = cbrt(4 / .8442), L = side * a, dt = .005, reach = 3;
float x[N], y[N], z[N], sx[N], sy[N], sz[N];
V v[N], listed[N];
int count[N], near[N][160];
inline float image(float d) { return d - L * rintf(d * (1 / L)); }
int main() {
  float basis[4][3] = {{0, 0, 0}, {.5, .5, 0}, {.5, 0, .5}, {0, .5, .5}};
  for (int p = 0; p < N; p++) {
    int c = p / 4;
    float *b = basis[p % 4];
    x[p] = a * (c / 400 + b[0] + .25f), y[p] = a * (c / 20 % 20 + b[1] + .25f),
    z[p] = a * (c % 20 + b[2] + .25f);
    v[p] = sqrtf(12 * 1.44f) * (rnd3(p, 0) - V{.5, .5, .5});
  }
  const int M = L / reach;
  Cells cells{M, L / M};
  float moved = 1e9;
  run([&] {
    for (int s = 0; s < 20; s++) {
      if (moved >= .25f * .25f) {
        cells.build(N, [](int p) { return V{x[p], y[p], z[p]}; });
        for (int s = 0; s < N; s++) {
          int q = cells.order[s];
          sx[s] = x[q], sy[s] = y[q], sz[s] = z[q];
        }
#pragma omp parallel for
        for (int p = 0; p < N; p++) {
          int k = 0, i = cells.axis(x[p]), j = cells.axis(y[p]), l = cells.axis(z[p]);
          V at = listed[p] = {x[p], y[p], z[p]};
          for (int o = 0; o < 27; o++) {
            int c = cells.flat((i + o / 9 + M - 1) % M, (j + o / 3 % 3 + M - 1) % M, (l + o % 3 + M - 1) % M),
                first = cells.start[c], m = cells.start[c + 1] - first, hit[128];
#pragma clang loop vectorize_width(16) interleave_count(1) vectorize_predicate(enable)
            for (int t = 0; t < m; t++) {
              V d{image(at.x - sx[first + t]), image(at.y - sy[first + t]), image(at.z - sz[first + t])};
              hit[t] = dot(d, d) < reach * reach && cells.order[first + t] != p;
            }
            for (int t = 0; t < m; t++)
              near[p][k] = cells.order[first + t], k += hit[t];
          }
          count[p] = k;
        }
      }
#pragma omp parallel for
      for (int p = 0; p < N; p++) {
        float fx = 0, fy = 0, fz = 0;
#pragma clang loop vectorize_width(16) interleave_count(1) vectorize_predicate(enable)
        for (int k = 0; k < count[p]; k++) {
          int q = near[p][k];
          float dx = image(x[p] - x[q]), dy = image(y[p] - y[q]), dz = image(z[p] - z[q]),
                r2 = dx * dx + dy * dy + dz * dz;
          float s2 = r2 < 6.25f ? 1 / r2 : 0, s6 = s2 * s2 * s2, f = 48 * s6 * (s6 - .5f) * s2;
          fx += f * dx, fy += f * dy, fz += f * dz;
        }
        v[p] += dt * V{fx, fy, fz};
      }
      moved = 0;
      for (int p = 0; p < N; p++) {
        auto wrap = [](float x) { return x - L * floorf(x / L); };
        x[p] = wrap(x[p] + dt * v[p].x), y[p] = wrap(y[p] + dt * v[p].y), z[p] = wrap(z[p] + dt * v[p].z);
        V d{image(x[p] - listed[p].x), image(y[p] - listed[p].y), image(z[p] - listed[p].z)};
        moved = std::max(moved, dot(d, d));
      }
    }
    double t = 0;
    for (V u : v)
      t += dot(u, u);
    return t;
  });
}
