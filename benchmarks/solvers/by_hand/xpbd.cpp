#include "harness.h"
const int n = 256, per = (n / 2 - 1) * (n - 2);
const float h = 1.f / n, dt = 1e-3, alpha = .1;
struct P {
  V x;
  float w;
} p[n * n];
V before[n * n], v[n * n];
struct E {
  int a, b;
  float rest, lambda;
} e[8 * per];
int main() {
  for (int i = 0; i < n * n; i++) {
    p[i] = {{i / n * h, 0, i % n * h}, float(i >= n)};
    v[i] = {0, p[i].w * sinf(12 * p[i].x.x) * cosf(9 * p[i].x.z), 0};
  }
  int o[4][2] = {{1, 0}, {0, 1}, {1, 1}, {1, -1}};
  for (int i = 0; i < 8 * per; i++) {
    int c = i / per, k = i % per, *l = o[c / 2], along = 2 * (k / (n - 2)) + c % 2, across = 1 + k % (n - 2);
    int a = l[0] ? along * n + across : across * n + along, b = a + l[0] * n + l[1];
    V d = p[a].x - p[b].x;
    e[i] = {a, b, sqrtf(dot(d, d)), 0};
  }
  run([] {
#pragma omp parallel
    for (int s = 0; s < 8; s++) {
#pragma omp for
      for (int i = 0; i < n * n; i++)
        before[i] = p[i].x, v[i].y -= dt * 9.8f * p[i].w, p[i].x += dt * v[i];
#pragma omp for
      for (int i = 0; i < 8 * per; i++)
        e[i].lambda = 0;
      for (int k = 0; k < 80; k++)
#pragma omp for
        for (int i = k % 8 * per; i < (k % 8 + 1) * per; i++) {
          P &a = p[e[i].a], &b = p[e[i].b];
          V d = a.x - b.x;
          float len = sqrtf(dot(d, d));
          float change = (e[i].rest - len - alpha * e[i].lambda) / (a.w + b.w + alpha);
          e[i].lambda += change;
          a.x += a.w * change / len * d;
          b.x -= b.w * change / len * d;
        }
#pragma omp for
      for (int i = 0; i < n * n; i++)
        v[i] = 1 / dt * (p[i].x - before[i]);
    }
    double t = 0;
    for (V u : v)
      t += dot(u, u);
    return t;
  });
}
