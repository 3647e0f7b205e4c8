// Scalar, unsorted, with one current array per thread.
#include "harness.h"
const int n = 512, N = 2 * n * n;
const float dt = .5, charge = -.02;
struct P {
  float x, y;
  V u;
} ps[N];
struct C {
  V E, B;
} g[n * n];
V J[2][n * n];
inline int at(int i, int j) { return (i & n - 1) * n + (j & n - 1); }
template <class F>
inline void corners(float x, float y, F f) {
  int i = floorf(x), j = floorf(y);
  x -= i, y -= j;
  f(at(i, j), (1 - x) * (1 - y));
  f(at(i, j + 1), (1 - x) * y);
  f(at(i + 1, j), x * (1 - y));
  f(at(i + 1, j + 1), x * y);
}
void halfStepB() {
#pragma omp for
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      C &c = g[at(i, j)];
      V x = g[at(i + 1, j)].E - c.E, y = g[at(i, j + 1)].E - c.E;
      c.B -= .5f * dt * V{y.z, -x.z, x.y - y.x};
    }
}
int main() {
  for (int p = 0; p < N; p++)
    ps[p] = {p / 2 / n + rnd(p, 0), p / 2 % n + rnd(p, 1), 2 * rnd3(p, 2) - V{1, 1, 1}};
  for (C &c : g)
    c.B.z = .02;
  run([] {
#pragma omp parallel num_threads(2)
    for (int s = 0; s < 8; s++) {
      V *mine = J[omp_get_thread_num()];
#pragma omp for
      for (int i = 0; i < N; i++) {
        P &p = ps[i];
        V E{}, B{};
        corners(p.x - .5f, p.y, [&](int c, float w) { E.x += w * g[c].E.x, B.y += w * g[c].B.y; });
        corners(p.x, p.y - .5f, [&](int c, float w) { E.y += w * g[c].E.y, B.x += w * g[c].B.x; });
        corners(p.x, p.y, [&](int c, float w) { E.z += w * g[c].E.z; });
        corners(p.x - .5f, p.y - .5f, [&](int c, float w) { B.z += w * g[c].B.z; });
        V u = p.u - .5f * dt * E, t = -.5f * dt / sqrtf(1 + dot(u, u)) * B;
        u += cross(u + cross(u, t), 2 / (1 + dot(t, t)) * t) - .5f * dt * E;
        V v = 1 / sqrtf(1 + dot(u, u)) * u;
        float x = p.x + .5f * dt * v.x, y = p.y + .5f * dt * v.y;
        corners(x - .5f, y, [&](int c, float w) { mine[c].x += charge * v.x * w; });
        corners(x, y - .5f, [&](int c, float w) { mine[c].y += charge * v.y * w; });
        corners(x, y, [&](int c, float w) { mine[c].z += charge * v.z * w; });
        x = p.x + dt * v.x, y = p.y + dt * v.y;
        p = {x - n * floorf(x / n), y - n * floorf(y / n), u};
      }
      halfStepB();
#pragma omp for
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
          int c = at(i, j);
          V x = g[c].B - g[at(i - 1, j)].B, y = g[c].B - g[at(i, j - 1)].B;
          g[c].E += dt * (V{y.z, -x.z, x.y - y.x} - J[0][c] - J[1][c]);
          J[0][c] = J[1][c] = {};
        }
      halfStepB();
    }
    double t = 0;
    for (C &c : g)
      t += dot(c.E, c.E) + dot(c.B, c.B);
    return t;
  });
}
