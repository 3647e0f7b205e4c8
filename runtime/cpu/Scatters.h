// Contributions that bypass tiles. Tasks queue them, and then each thread applies those for its own share of
// the targets. So every target gets its contributions in task order, however many threads there are.
#pragma once

#include "runtime/cpu/WideSums.h"
#include "runtime/cpu/World.h"

namespace mote::runtime {

class Scatters {
public:
  /// Batches one after another: a header, and then for each lane a target and its values.
  using Queue = Buffer<uint64_t>;
  /// A task's part of one.
  using Batches = std::span<const uint64_t>;

  explicit Scatters(World &world);

  /// Must come before a loop that queues, once its particles have stopped moving.
  void begin(const abi::Loop &loop, bool shared);
  /// See abi::Services::scatter.
  void enqueue(Queue &queue, int32_t scatter, uint32_t mask, const abi::Row *rows) const;
  void apply(std::span<const Batches> tasks);
  /// Must come after a loop's last `apply`, before any element moves or goes.
  void finish();

private:
  struct Route;
  struct Share;
  using Packer = void (*)(uint64_t *items, uint32_t mask, const int64_t *targets, const abi::Row *values);
  using Applier = void (*)(const Route &, Share &, const uint64_t *items, int count, uint64_t stripes);

  /// Some columns of one owner, and what is done to them. A target is a slot, a dense cell's position, or a
  /// sparse cell's distance from the block of zeros.
  struct Route {
    std::byte *address(int64_t target, int column) const {
      return first + floorDiv(target, abi::kChunkLanes) * chunkBytes +
             floorMod(target, abi::kChunkLanes) * laneBytes + column * columnBytes;
    }

    abi::Scatter scatter;
    int number, size, itemWords;
    Packer pack;
    Applier apply;
    Grid *grid;
    std::byte *first;
    int64_t chunkBytes, laneBytes, columnBytes;
  };

  /// Targets lie in 64 stripes, which are dealt out to the shares.
  struct alignas(2 * kCacheLineBytes) Share {
    uint64_t stripes = 0;
    /// Per route, made on first use.
    std::vector<std::unique_ptr<WideSums>> sums;
  };

  template <class T, int Columns>
  static void applyItems(const Route &route, Share &share, const uint64_t *items, int count,
                         uint64_t stripes);
  template <class Visit>
  void forEachBatch(std::span<const Batches> tasks, Visit visit) const;
  void locate(Route &route) const;

  World &world;
  std::vector<Route> routes;
  /// Scatters that do the same to the same columns have one route, and so one sum.
  std::vector<int> routeOfScatter;
  std::vector<Share> shares;
  int sharesInUse = 1;
  std::vector<Route *> routesInUse;
};

} // namespace mote::runtime
