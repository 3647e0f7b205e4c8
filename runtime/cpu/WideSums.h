// Sums what a loop adds to some f32 columns in f64 until it ends. Added one by one in f32, a million equal
// terms come out 1% short.
#pragma once

#include "runtime/base/Memory.h"
#include "runtime/base/Scalars.h"

#include <tsl/robin_map.h>

namespace mote::runtime {

/// Elements are named by any numbers, and get their sums a page at a time.
class WideSums {
public:
  explicit WideSums(int columns) : columns(columns) {}

  /// The element's sums, which stay in place until the next call.
  template <int Columns>
  double *of(int64_t element) {
    const int64_t number = element >> kPageBits, inPage = element & (kPageElements - 1);
    const Recent &known = recent[number & (kRecentPages - 1)];
    const size_t page = known.number == number ? known.page : findPage(number);
    pages[page].used |= uint64_t{1} << inPage;
    return sums.data() + (page * kPageElements + inPage) * Columns;
  }

  /// Calls `deliver(element, its sums)` for each that has some, and forgets them.
  template <class Deliver>
  void finish(Deliver deliver) {
    for (double *first = sums.data(); const Page page : pages) {
      forEachBit(page.used, [&](int inPage) {
        deliver(page.number * kPageElements + inPage, first + int64_t{inPage} * columns);
      });
      recent[page.number & (kRecentPages - 1)] = {};
      first += kPageElements * columns;
    }
    positions.clear();
    pages.clear();
    sums.clear();
  }

private:
  static constexpr int64_t kPageBits = 6, kPageElements = 1 << kPageBits, kRecentPages = 1024;

  struct Page {
    int64_t number;
    uint64_t used;
  };
  struct Recent {
    int64_t number = std::numeric_limits<int64_t>::min();
    size_t page = 0;
  };
  /// Rows of a grid are often a power of two apart, so the high bits must reach the low ones.
  struct Hash {
    size_t operator()(int64_t number) const { return uint64_t(number) * 0x9e3779b97f4a7c15 >> 32; }
  };

  size_t findPage(int64_t number);

  int columns;
  std::vector<Page> pages;
  Buffer<double> sums;
  tsl::robin_map<int64_t, size_t, Hash> positions;
  /// A direct-mapped cache in front of `positions`.
  std::array<Recent, kRecentPages> recent;
};

} // namespace mote::runtime
