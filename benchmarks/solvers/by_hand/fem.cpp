// Scalar, with one force array per thread.
#include "harness.h"
const int n = 32, N = 33 * 33 * 33, T = 6 * n * n * n;
const float h = 1.f / n, dt = 1e-4, mu = 400, lam = 400;
V x[N], v[N], f[2][N];
float m[N];
struct Tet {
  int node[4];
  V B[3];
  float volume;
} tets[T]; // B by rows
int main() {
  int stride[] = {33 * 33, 33, 1},
      orders[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
  for (int i = 0; i < N; i++) {
    x[i] = h * V{float(i / 1089), float(i / 33 % 33), float(i % 33)};
    v[i] = 4 * (x[i].y - .5f) * V{x[i].z - .5f, 0, .5f - x[i].x};
  }
  for (int i = 0; i < T; i++) {
    Tet &t = tets[i];
    int c = i / 6;
    t.node[0] = c / (n * n) * 1089 + c / n % n * 33 + c % n;
    V e[3];
    for (int k = 0; k < 3; k++)
      t.node[k + 1] = t.node[k] + stride[orders[i % 6][k]], e[k] = x[t.node[k + 1]] - x[t.node[0]];
    float det = dot(e[0], cross(e[1], e[2]));
    t.volume = fabsf(det) / 6;
    for (int k = 0; k < 3; k++)
      t.B[k] = 1 / det * cross(e[(k + 1) % 3], e[(k + 2) % 3]);
    for (int k : t.node)
      m[k] += t.volume / 4;
  }
  run([] {
#pragma omp parallel num_threads(2)
    for (int s = 0; s < 20; s++) {
      V *mine = f[omp_get_thread_num()];
#pragma omp for
      for (int i = 0; i < T; i++) {
        Tet &t = tets[i];
        V o = x[t.node[0]], a = x[t.node[1]] - o, b = x[t.node[2]] - o, c = x[t.node[3]] - o;
        V F[3] = {t.B[0].x * a + t.B[1].x * b + t.B[2].x * c, t.B[0].y * a + t.B[1].y * b + t.B[2].y * c,
                  t.B[0].z * a + t.B[1].z * b + t.B[2].z * c},
          P[3], sum{};
        float J = dot(F[0], cross(F[1], F[2])), g = (lam * logf(J) - mu) / J;
        for (int k = 0; k < 3; k++)
          P[k] = -t.volume * (mu * F[k] + g * cross(F[(k + 1) % 3], F[(k + 2) % 3]));
        for (int k = 0; k < 3; k++) {
          V H = t.B[k].x * P[0] + t.B[k].y * P[1] + t.B[k].z * P[2];
          mine[t.node[k + 1]] += H;
          sum += H;
        }
        mine[t.node[0]] -= sum;
      }
#pragma omp for
      for (int i = 0; i < N; i++)
        v[i] += dt / m[i] * (f[0][i] + f[1][i]), x[i] += dt * v[i], f[0][i] = f[1][i] = {};
    }
    double t = 0;
    for (int i = 0; i < N; i++)
      t += m[i] * dot(v[i], v[i]);
    return t;
  });
}
