// Runs MPM88 inside a C++ program, which stirs the water between frames, and prints where the particles end.
//
//   stir [FRAMES [STRENGTH]]
//
// With a strength of 0 it leaves the water alone, and gives the same bits as `mote run`.
#include "water.h"

#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

void check(MoteStatus status) {
  if (status != MOTE_OK)
    throw std::runtime_error(water_last_error());
}

/// Two numbers per particle, in the order of their ids.
std::vector<float> readVectors(water_program *water, decltype(water_fluid_read_x) readField) {
  size_t count = 0;
  check(water_fluid_count(water, &count));
  std::vector<float> values(2 * count);
  check(readField(water, values.data(), values.size()));
  return values;
}

/// Adds a rotation about the middle of the box.
void stir(water_program *water, float strength) {
  const std::vector<float> x = readVectors(water, water_fluid_read_x);
  std::vector<float> v = readVectors(water, water_fluid_read_v);
  for (size_t i = 0; i < v.size(); i += 2) {
    v[i] -= strength * (x[i + 1] - 0.5f);
    v[i + 1] += strength * (x[i] - 0.5f);
  }
  check(water_fluid_write_v(water, v.data(), v.size()));
}

void simulate(int frames, float strength) {
  water_program *water = nullptr;
  check(water_create(nullptr, &water));
  const std::unique_ptr<water_program, decltype(&water_destroy)> owner(water, water_destroy);

  check(water_init(water));
  for (int frame = 0; frame < frames; ++frame) {
    if (strength != 0)
      stir(water, strength);
    check(water_frame(water));
  }

  const std::vector<float> x = readVectors(water, water_fluid_read_x);
  for (size_t i = 0; i < x.size(); i += 2)
    std::printf("%.9g %.9g\n", x[i], x[i + 1]);
}

} // namespace

int main(int argc, char **argv) {
  try {
    simulate(argc > 1 ? std::stoi(argv[1]) : 20, argc > 2 ? std::stof(argv[2]) : 0.2f);
  } catch (const std::exception &error) {
    std::fprintf(stderr, "stir: %s\n", error.what());
    return 1;
  }
}
