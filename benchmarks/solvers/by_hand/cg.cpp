#include "harness.h"
const int n = 128, s = n + 2, N = n * n * n;
vector<float> b(N), x(N), r(N), Ad(N), D(s * s * s);
#define ROWS(...)                                                                                            \
  for (int i = 0; i < n; i++)                                                                                \
    for (int j = 0; j < n; j++) {                                                                            \
      float *d = &D[((i + 1) * s + j + 1) * s + 1], t = 0;                                                   \
      _Pragma("omp simd reduction(+:t)") for (int k = 0; k < n; k++) {                                       \
        int c = (i * n + j) * n + k;                                                                         \
        __VA_ARGS__;                                                                                         \
      }                                                                                                      \
      sum += t;                                                                                              \
    }
int main() {
  for (int i = 0; i < N; i++)
    b[i] = rnd(i, 0) - .5f;
  run([] {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    ROWS(x[c] = 0; r[c] = d[k] = b[c]; t += b[c] * b[c])
    for (int it = 0; it < 30; it++) {
      double rr = sum;
      sum = 0;
#pragma omp parallel for reduction(+ : sum)
      ROWS(Ad[c] = 6 * d[k] - (d[k - s * s] + d[k + s * s] + d[k - s] + d[k + s] + d[k - 1] + d[k + 1]);
           t += d[k] * Ad[c])
      float alpha = rr / sum;
      sum = 0;
#pragma omp parallel for reduction(+ : sum)
      ROWS(x[c] += alpha * d[k]; r[c] -= alpha * Ad[c]; t += r[c] * r[c])
      float beta = sum / rr;
#pragma omp parallel for reduction(+ : sum)
      ROWS(d[k] = r[c] + beta * d[k])
    }
    double t = 0;
    for (float u : x)
      t += u * u;
    return t;
  });
}
