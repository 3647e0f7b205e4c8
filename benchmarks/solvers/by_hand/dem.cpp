// Scalar. Contact candidates within a skin of 0.1, found with a cell list per size and remade after a move of
// half the skin.
#include "harness.h"
const int blocks = 8, N = 126 * blocks * blocks * blocks / 2;
const float wall = 40, dt = .002, stiffness = 2e4, damping = 10, skin = .1;
V x[N], v[N], spin[N], force[N], torque[N], listed[N];
float radius[N], mass[N];
vector<int> near[N], kind[2];
int main() {
  for (int p = 0; p < N; p++) {
    int pair = p / 126, k = p % 126, i = pair / 32, j = pair / 4 % 8;
    bool big = k == 125;
    x[p] = 5.f * V{float(i), float(j), float(pair % 4 * 2 + (i + j + big) % 2)} +
           (big ? V{2.5, 2.5, 2.5} : V{.5f + k / 25, .5f + k / 5 % 5, .5f + k % 5});
    radius[p] = big ? 2.5 : .5;
    mass[p] = powf(radius[p], 3);
    v[p] = 2 * rnd3(p, 0) - V{1, 1, 1};
    kind[big].push_back(p);
  }
  Cells cells[2] = {{37, 1.1}, {8, 5}};
  float moved = 1e9;
  run([&] {
    for (int s = 0; s < 4; s++) {
      if (moved >= skin * skin / 4) {
        for (int b : {0, 1})
          cells[b].build(kind[b].size(), [&](int p) { return x[kind[b][p]]; });
#pragma omp parallel for
        for (int p = 0; p < N; p++) {
          near[p].clear();
          V at = listed[p] = x[p];
          for (int b : {0, 1}) {
            Cells &c = cells[b];
            float r = radius[p] + (b ? 2.5f : .5f) + skin;
            int lo = c.axis(at.z - r), hi = c.axis(at.z + r) + 1;
            for (int i = c.axis(at.x - r); i <= c.axis(at.x + r); i++)
              for (int j = c.axis(at.y - r); j <= c.axis(at.y + r); j++)
                for (int s = c.start[c.flat(i, j, lo)]; s < c.start[c.flat(i, j, hi)]; s++) {
                  int q = kind[b][c.order[s]];
                  V d = at - x[q];
                  if (dot(d, d) < r * r && q != p)
                    near[p].push_back(q);
                }
          }
        }
      }
#pragma omp parallel for
      for (int p = 0; p < N; p++) {
        auto press = [&](float x) {
          return stiffness * (fmaxf(radius[p] - x, 0) - fmaxf(x + radius[p] - wall, 0));
        };
        V F = mass[p] * V{press(x[p].x), press(x[p].y) - 9.8f, press(x[p].z)}, T{};
        for (int q : near[p]) {
          V d = x[p] - x[q];
          float len = sqrtf(dot(d, d)), overlap = radius[p] + radius[q] - len;
          if (overlap <= 0)
            continue;
          V nm = 1 / len * d, slip = v[p] - v[q] - cross(radius[p] * spin[p] + radius[q] * spin[q], nm),
            sliding = slip - dot(slip, nm) * nm;
          float m = mass[p] * mass[q] / (mass[p] + mass[q]),
                push = m * fmaxf(stiffness * overlap - damping * dot(slip, nm), 0);
          V f = push * nm - fminf(m * damping, .5f * push / (sqrtf(dot(sliding, sliding)) + 1e-9f)) * sliding;
          F += f;
          T -= radius[p] * cross(nm, f);
        }
        force[p] = F, torque[p] = T;
      }
      moved = 0;
      for (int p = 0; p < N; p++) {
        v[p] += dt / mass[p] * force[p];
        spin[p] += dt / (.4f * mass[p] * radius[p] * radius[p]) * torque[p];
        x[p] += dt * v[p];
        moved = std::max(moved, dot(x[p] - listed[p], x[p] - listed[p]));
      }
    }
    double t = 0;
    for (int p = 0; p < N; p++)
      t += mass[p] * (dot(v[p], v[p]) + .4f * radius[p] * radius[p] * dot(spin[p], spin[p]));
    return t;
  });
}
