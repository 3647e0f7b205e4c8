#include "harness.h"
struct Level {
  int n, s;
  vector<float> z, r;
  Level(int n) : n(n), s(n + 2), z(s * s * s), r(s * s * s) {}
  int at(int i, int j, int k) { return ((i + 1) * s + j + 1) * s + k + 1; }
};
vector<Level> L;
inline float around(const float *z, int s) { return z[-s * s] + z[s * s] + z[-s] + z[s] + z[-1] + z[1]; }
void smooth(Level &g, int sweeps) {
  for (int c = 0; c < 2 * sweeps; c++)
#pragma omp parallel for if (g.n > 16)
    for (int i = 0; i < g.n; i++)
      for (int j = 0; j < g.n; j++) {
        float *z = &g.z[g.at(i, j, 0)], *r = &g.r[g.at(i, j, 0)], row[128];
        int n = g.n, s = g.s;
        for (int k = 0; k < n; k++)
          row[k] = (i + j + k + c) & 1 ? z[k] : (r[k] + around(z + k, s)) / 6;
        std::copy(row, row + n, z);
      }
}
void cycle(int l) {
  Level &g = L[l];
  if (l == 4)
    return smooth(g, 10);
  Level &c = L[l + 1];
  smooth(g, 2);
  std::fill(c.z.begin(), c.z.end(), 0);
  std::fill(c.r.begin(), c.r.end(), 0);
#pragma omp parallel for schedule(static, 2)
  for (int i = 0; i < g.n; i++)
    for (int j = 0; j < g.n; j++) {
      float *z = &g.z[g.at(i, j, 0)], *r = &g.r[g.at(i, j, 0)], *out = &c.r[c.at(i / 2, j / 2, 0)], row[128];
      int n = g.n, s = g.s;
      for (int k = 0; k < n; k++)
        row[k] = r[k] - 6 * z[k] + around(z + k, s);
      for (int k = 0; k < n / 2; k++)
        out[k] += .25f * (row[2 * k] + row[2 * k + 1]);
    }
  cycle(l + 1);
#pragma omp parallel for
  for (int i = 0; i < g.n; i++)
    for (int j = 0; j < g.n; j++) {
      float *z = &g.z[g.at(i, j, 0)], *from = &c.z[c.at(i / 2, j / 2, 0)];
      for (int k = 0, n = c.n; k < n; k++)
        z[2 * k] += from[k], z[2 * k + 1] += from[k];
    }
  smooth(g, 2);
}
int main() {
  const int n = 128;
  for (int l = 0; l < 5; l++)
    L.emplace_back(n >> l);
  for (int i = 0; i < n * n * n; i++)
    L[0].r[L[0].at(i / (n * n), i / n % n, i % n)] = rnd(i, 0) - .5f;
  run([] {
    std::fill(L[0].z.begin(), L[0].z.end(), 0);
    for (int c = 0; c < 4; c++)
      cycle(0);
    double t = 0;
    for (float z : L[0].z)
      t += z * z;
    return t;
  });
}
