// Sums what a loop adds to any f32 in f64 until it ends. Added one by one in f32, a million equal terms come
// out 1% short.
#pragma once

#include "runtime/base/Memory.h"

#include <array>
#include <cstdint>

#include <tsl/robin_map.h>

namespace mote::runtime {

/// Each page of memory that is added to gets a page of doubles. Addresses never affect the result.
class WideSums {
public:
  void add(float *target, float term) {
    const uintptr_t entry = reinterpret_cast<uintptr_t>(target) / sizeof(float), inPage = entry % kPageFloats;
    const Recent &known = recent[recentSlot(target - inPage)];
    const size_t number = known.first == target - inPage ? known.page : findPage(target - inPage);
    Page &page = pages.data()[number];
    page.sums[inPage] += term;
    page.usedGroups |= uint64_t{1} << inPage / kGroupFloats;
  }

  /// Adds the sums to their targets, and forgets them.
  void finish();

private:
  static constexpr size_t kGroupFloats = 16, kPageFloats = 64 * kGroupFloats, kRecentPages = 4096;

  /// Its sums are zero between loops.
  struct Page {
    float *first;
    uint64_t usedGroups;
    std::array<double, kPageFloats> sums;
  };
  struct Recent {
    float *first;
    size_t page;
  };
  /// The planes of a grid are often a power of two apart, so the high bits must reach the low ones.
  struct Hash {
    size_t operator()(float *first) const {
      return reinterpret_cast<uintptr_t>(first) / (kPageFloats * sizeof(float)) * 0x9e3779b97f4a7c15 >> 32;
    }
  };

  static size_t recentSlot(float *first) { return Hash()(first) % kRecentPages; }
  size_t findPage(float *first);

  Buffer<Page> pages;
  tsl::robin_map<float *, size_t, Hash> positions;
  /// A direct-mapped cache in front of `positions`.
  std::array<Recent, kRecentPages> recent{};
};

} // namespace mote::runtime
