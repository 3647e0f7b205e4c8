// Contributions that bypass tiles.
//
// A task queues them, and sums each full queue into *runs* of 16 neighbouring targets. What lies too far
// apart for that stays as single *items*. Both are filed in a parcel by *stripe*, a range of targets. After a
// wave of tasks, one thread per stripe adds the parcels, in task order, to sums that reach the fields when
// the loop ends. So nothing depends on the number of threads, and reads see none of it.
//
// A run whose targets are known to be all different skips that, and adds each queue to the fields as it
// fills. That gives the same bits.
//
// f32 is summed in f64: added one by one, a million equal terms would come out 1% short.
#pragma once

#include "runtime/cpu/Collisions.h"
#include "runtime/cpu/World.h"

#include <tsl/robin_map.h>

namespace mote::runtime {

class Scatters {
public:
  using Parcels = std::span<const uint64_t>;

  /// What each worker needs of its own.
  struct Outbox {
    abi::ScatterQueue *makeQueues(size_t count);

    Mapping queues, scratch;
    Buffer<uint64_t> parcels;
  };

  explicit Scatters(World &world);

  void beginKernel() { collisions.beginKernel(); }
  /// Must come before a loop, once its particles have stopped moving.
  void begin(const LoopCall &call, int64_t elements, bool shared);
  /// Makes a parcel of one queue.
  void drain(Outbox &outbox, int scatter);
  void drainAll(Outbox &outbox);
  /// Takes the parcels of each task of a wave. The last wave must come before any element moves or goes.
  void apply(std::span<const Parcels> tasks, bool isLast);

  /// A parcel's runs and then its items. Each starts with its first target, as an i64.
  struct Contents {
    int scatter;
    std::array<std::span<const std::byte>, 2> entries;
    std::array<int64_t, 2> entryBytes;
    Parcels whole;
    /// No target lies outside these.
    int64_t firstTarget, lastTarget;
  };
  static constexpr std::array<int64_t, 2> kTargetsPerEntry{abi::kChunkLanes, 1};
  void forEachParcel(Parcels task, FunctionRef<void(const Contents &)> visit) const;
  std::array<int64_t, 2> entryBytesOf(int scatter) const {
    return {routes[scatter].runBytes, routes[scatter].itemBytes};
  }
  /// Makes a parcel of entries that another rank has sent.
  void repost(int scatter, std::array<std::span<const std::byte>, 2> entries, Buffer<uint64_t> &into) const;
  /// A few parcels without items are added straight to their fields, which rounds differently. So the loop's
  /// parcels on all ranks decide that.
  static bool goDirectly(size_t parcels, bool haveItems);
  void forbidDirect() { mayBeDirect = false; }

private:
  struct Route;
  struct Sums;
  struct Parcel;
  template <class T, int Columns>
  struct Steps;

  struct Route {
    bool tracksCells() const;

    abi::Combiner combiner;
    int number, stripeBits, stripes;
    DenseGrid *denseGrid;
    bool isSparse;
    /// Whether its targets have the same numbers however memory was handed out.
    bool hasSteadyTargets;
    /// The first column, whose targets count as slots.
    ColumnView column;
    int64_t columnBytes, runBytes, itemBytes;

    void (*pack)(const Route &, abi::ScatterQueue &, Outbox &);
    void (*addAtOnce)(const Route &, const abi::ScatterQueue &);
    void (*add)(const Route &, const Parcel &, int stripe, Sums &, bool isDirect);
    void (*deliver)(const Route &, int64_t firstTarget, uint64_t used, const uint64_t *sums);
  };

  /// Targets get their sums a page at a time.
  struct alignas(2 * kCacheLineBytes) Sums {
    struct Page {
      int64_t firstTarget;
      int route;
      uint64_t used;
      size_t firstWord;
    };
    /// Rows of a grid are often a power of two apart, so the high bits must reach the low ones.
    struct Hash {
      size_t operator()(std::pair<int64_t, int> key) const {
        return uint64_t(key.first + key.second) * 0x9e3779b97f4a7c15 >> 32;
      }
    };

    std::vector<Page> pages;
    Buffer<uint64_t> words;
    tsl::robin_map<std::pair<int64_t, int>, size_t, Hash> pageAt;
    /// Guesses at `pageAt`.
    std::array<uint32_t, 1024> recent{};
    /// Delivered pages whose cells a dense grid has yet to hear of.
    std::vector<Page> touched;
  };

  Route routeOf(const abi::Scatter &scatter) const;
  int64_t targetsOf(abi::OwnerId owner) const;
  void prefetch(const Parcel &parcel, int stripe) const;
  void deliver(Sums &sums) const;

  World &world;
  std::vector<Route> routes;
  /// How many each route could reach, for `collisions`.
  std::vector<int64_t> targets;
  Collisions collisions;
  Collisions::Verdict verdict{};
  int stripes = 1;
  bool isShared = false, mayBeDirect = false;
  /// The parcels of earlier waves, until it is known whether they go directly.
  Buffer<uint64_t> waiting;
  std::vector<Sums> sumsOfStripe, sumsOfThread;
  std::vector<const Parcel *> parcels;
};

} // namespace mote::runtime
