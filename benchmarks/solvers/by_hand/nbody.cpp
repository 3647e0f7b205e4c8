#include "harness.h"
const int n = 8192;
alignas(64) float x[n], y[n], z[n], m[n];
V v[n];
int main() {
  for (int p = 0; p < n; p++)
    x[p] = rnd(p, 0), y[p] = rnd(p, 1), z[p] = rnd(p, 2), m[p] = (.5f + rnd(p, 3)) / n;
  run([] {
    for (int s = 0; s < 4; s++) {
#pragma omp parallel for
      for (int p = 0; p < n; p++) {
        float ax = 0, ay = 0, az = 0;
        for (int q = 0; q < n; q++) {
          float dx = x[q] - x[p], dy = y[q] - y[p], dz = z[q] - z[p],
                r = 1 / std::sqrt(dx * dx + dy * dy + dz * dz + 1e-3f);
          r = m[q] * r * r * r;
          ax += r * dx;
          ay += r * dy;
          az += r * dz;
        }
        v[p] += .01f * V{ax, ay, az};
      }
      for (int p = 0; p < n; p++)
        x[p] += .01f * v[p].x, y[p] += .01f * v[p].y, z[p] += .01f * v[p].z;
    }
    double t = 0;
    for (int p = 0; p < n; p++)
      t += m[p] * dot(v[p], v[p]);
    return t;
  });
}
