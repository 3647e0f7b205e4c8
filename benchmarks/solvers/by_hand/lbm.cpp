// Two copies. The 19 directions of a row lie together, [i][j][direction][k], so a sweep has few memory
// streams.
#include "harness.h"
const int n = 96;
const float omega = 1.6;
constexpr int e[19][3] = {{0, 0, 0},  {1, 0, 0},   {-1, 0, 0},  {0, 1, 0},   {0, -1, 0},
                          {0, 0, 1},  {0, 0, -1},  {1, 1, 0},   {-1, -1, 0}, {1, -1, 0},
                          {-1, 1, 0}, {1, 0, 1},   {-1, 0, -1}, {1, 0, -1},  {-1, 0, 1},
                          {0, 1, 1},  {0, -1, -1}, {0, 1, -1},  {0, -1, 1}};
alignas(64) float F[2][n * n][19][n];
char solid[n * n][n], anySolid[n * n];
[[gnu::always_inline]] inline float eq(int k, float rho, float x, float y, float z) {
  float eu = e[k][0] * x + e[k][1] * y + e[k][2] * z;
  return (k == 0  ? 1.f / 3
          : k < 7 ? 1.f / 18
                  : 1.f / 36) *
         rho * (1 + 3 * eu + 4.5f * eu * eu - 1.5f * (x * x + y * y + z * z));
}
int main() {
  for (int r = 0; r < n * n; r++)
    for (int k = 0; k < n; k++) {
      int i = r / n - 48, j = r % n - 48;
      anySolid[r] |= solid[r][k] = i * i + j * j + (k - 48) * (k - 48) < 256;
      for (int q = 0; q < 19; q++)
        F[0][r][q][k] = eq(q, 1, .05f, .03f * sinf(2 * M_PI * (i + 48) / n), 0);
    }
  run([] {
    for (int s = 0; s < 6; s++) {
      auto *A = F[s & 1], *B = F[~s & 1];
#pragma omp parallel for
      for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
          int r = i * n + j;
          alignas(64) float f[19][n];
#pragma unroll
          for (int q = 0; q < 19; q++) {
            int from = (i - e[q][0] + n) % n * n + (j - e[q][1] + n) % n,
                o = q == 0  ? 0
                    : q % 2 ? q + 1
                            : q - 1,
                z = e[q][2];
            __builtin_memcpy(f[q] + (z > 0), A[from][q] + (z < 0), 4 * (n - (z != 0)));
            if (z)
              f[q][z > 0 ? 0 : n - 1] = A[from][q][z > 0 ? n - 1 : 0];
            if (anySolid[from])
              for (int k = 0; k < n; k++)
                if (solid[from][(k - z + n) % n])
                  f[q][k] = A[r][o][k];
          }
#pragma clang loop vectorize(assume_safety) vectorize_width(16) interleave_count(1)
          for (int k = 0; k < n; k++) {
            float rho = 0, ux = 0, uy = 0, uz = 0;
#pragma unroll
            for (int q = 0; q < 19; q++)
              rho += f[q][k], ux += e[q][0] * f[q][k], uy += e[q][1] * f[q][k], uz += e[q][2] * f[q][k];
#pragma unroll
            for (int q = 0; q < 19; q++)
              B[r][q][k] = f[q][k] + omega * (eq(q, rho, ux / rho, uy / rho, uz / rho) - f[q][k]);
          }
        }
    }
    double t = 0;
#pragma omp parallel for reduction(+ : t)
    for (int r = 0; r < n * n; r++)
      for (int k = 0; k < n; k++) {
        float ux = 0, uy = 0, uz = 0;
#pragma unroll
        for (int q = 0; q < 19; q++)
          ux += e[q][0] * F[0][r][q][k], uy += e[q][1] * F[0][r][q][k], uz += e[q][2] * F[0][r][q][k];
        t += solid[r][k] ? 0 : ux * ux + uy * uy + uz * uz;
      }
    return t;
  });
}
