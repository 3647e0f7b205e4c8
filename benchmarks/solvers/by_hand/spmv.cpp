#include "harness.h"
const int n = 200000;
vector<int> start(n + 1), column(24 * n);
vector<float> value(24 * n), b(n), x(n), y(n);
int main() {
  for (int i = 0; i < n; i++) {
    start[i + 1] = start[i] + 5 + int(20 * rnd(i, 0));
    b[i] = rnd(i, 1);
    for (int k = start[i]; k < start[i + 1]; k++)
      column[k] = std::clamp(i - 1024 + int(2048 * rnd(k, 2)), 0, n - 1), value[k] = rnd(k, 3) / 8.5f;
  }
  run([] {
    for (int s = 0; s < 30; s++, x.swap(y))
#pragma omp parallel for
      for (int i = 0; i < n; i++) {
        float t = 0;
#pragma clang loop vectorize_width(16) interleave_count(1) vectorize_predicate(enable)
        for (int k = start[i]; k < start[i + 1]; k++)
          t += value[k] * x[column[k]];
        y[i] = b[i] + t;
      }
    double t = 0;
    for (float u : x)
      t += u * u;
    return t;
  });
}
