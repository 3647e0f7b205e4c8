#pragma once

#include "runtime/base/Team.h"

namespace mote::geometry {

/// The threads that a long job may use, and a way for its caller to end it by throwing.
struct Work {
  template <class Task>
  void forEach(int64_t count, Task task) const {
    const int64_t wave = 8 * int64_t{team.size()};
    for (int64_t first = 0; first < count; first += wave) {
      team.forEach(std::min(wave, count - first), true, [&](int, int64_t number) { task(first + number); });
      if (poll)
        poll();
    }
  }

  runtime::Team &team;
  std::function<void()> poll;
};

} // namespace mote::geometry
