#include "harness.h"
const int n = 512;
struct C {
  float u, v;
  V dye;
};
vector<C> g(n *n), old(n *n);
vector<float> p(n *n), p2(n *n), dv(n *n);
inline int at(int i, int j) { return std::clamp(i, 0, n - 1) * n + std::clamp(j, 0, n - 1); }
inline C mix(C a, C b, float t) {
  return {a.u + t * (b.u - a.u), a.v + t * (b.v - a.v), a.dye + t * (b.dye - a.dye)};
}
inline C sample(float x, float y) {
  int i = floorf(x), j = floorf(y);
  return mix(mix(old[at(i, j)], old[at(i + 1, j)], x - i),
             mix(old[at(i, j + 1)], old[at(i + 1, j + 1)], x - i), y - j);
}
#define CELLS _Pragma("omp parallel for") for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
int main() {
  CELLS {
    float x = 2 * M_PI * (i + .5) / n, y = 2 * M_PI * (j + .5) / n;
    V d{sinf(3 * x), cosf(4 * y), sinf(x + y)};
    g[at(i, j)] = {3 * sinf(2 * x) * cosf(2 * y) + sinf(5 * y) * sinf(x),
                   -3 * cosf(2 * x) * sinf(2 * y),
                   {d.x * d.x, d.y * d.y, d.z * d.z}};
  }
  run([] {
    for (int s = 0; s < 8; s++) {
      g.swap(old);
      CELLS {
        C c = old[i * n + j], m = sample(i - .5f * c.u, j - .5f * c.v);
        g[i * n + j] = sample(i - m.u, j - m.v);
      }
      CELLS dv[i * n + j] =
          .5f * (g[at(i + 1, j)].u - g[at(i - 1, j)].u + g[at(i, j + 1)].v - g[at(i, j - 1)].v);
      for (int k = 0; k < 40; k++, p.swap(p2))
#pragma omp parallel for
        for (int i = 0; i < n; i++) {
          float *a = &p[at(i - 1, 0)], *b = &p[at(i + 1, 0)], *c = &p[i * n],
                *d = &dv[i * n], *__restrict out = &p2[i * n];
          for (int j = 1; j < n - 1; j++)
            out[j] = .25f * (a[j] + b[j] + c[j - 1] + c[j + 1] - d[j]);
          out[0] = .25f * (a[0] + b[0] + c[0] + c[1] - d[0]);
          out[n - 1] = .25f * (a[n - 1] + b[n - 1] + c[n - 2] + c[n - 1] - d[n - 1]);
        }
      CELLS {
        g[i * n + j].u -= .5f * (p[at(i + 1, j)] - p[at(i - 1, j)]);
        g[i * n + j].v -= .5f * (p[at(i, j + 1)] - p[at(i, j - 1)]);
      }
    }
    double t = 0;
    for (C &c : g)
      t += c.u * c.u + c.v * c.v + dot(c.dye, c.dye);
    return t;
  });
}
