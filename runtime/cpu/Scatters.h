// Contributions that bypass tiles. Threads work out their addresses, and one thread applies them in task
// order.
#pragma once

#include "runtime/cpu/WideSums.h"
#include "runtime/cpu/World.h"

namespace mote::runtime {

class Scatters {
public:
  struct Contribution {
    std::byte *address;
    uint64_t bits;
    int32_t scatter;
  };
  using Queue = Buffer<Contribution>;

  explicit Scatters(World &world);

  /// Must come before a loop that queues, once its particles have stopped moving.
  void prepare();
  /// See abi::Services::scatter.
  void enqueue(Queue &queue, int32_t scatter, uint32_t mask, const abi::Row *rows) const {
    const Route &route = routes[scatter];
    if (!route.dense)
      return enqueueByLookUp(queue, route, scatter, mask, rows);
    forEachBit(mask, [&](int lane) {
      *queue.extend(1) = {route.plane + getLane<int64_t>(rows[0], lane) * route.size,
                          laneBits(rows[1], lane, route.size), scatter};
    });
  }
  void apply(std::span<const Contribution> contributions);
  /// Must come after a loop's last `apply`, before any element moves or goes.
  void finish() { wideSums.finish(); }

private:
  /// One of the three owners is set.
  struct Route {
    abi::Scalar type;
    abi::Combiner combiner;
    int column, size;
    DenseGrid *dense = nullptr;
    std::byte *plane = nullptr;
    SparseGrid *sparse = nullptr;
    ParticleSet *set = nullptr;
  };

  static void enqueueByLookUp(Queue &queue, const Route &route, int32_t scatter, uint32_t mask,
                              const abi::Row *rows);

  std::vector<Route> routes;
  WideSums wideSums;
};

} // namespace mote::runtime
