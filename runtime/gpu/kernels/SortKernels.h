// A radix sort and a scan, for drivers that bring none. Each kernel is the struct that it takes.
#pragma once

#include "runtime/gpu/kernels/Kernels.h"

namespace mote::abi::gpu {

/// A thread scans so many values.
inline constexpr int kScannedRun = 32;

struct SumRuns {
  static constexpr const char *kName = "moteSumRuns";
  const int32_t *values;
  int64_t count;
  int32_t *sums;
};

/// `sums` has the running totals of the runs. `totals` may be `values`.
struct ScanRuns {
  static constexpr const char *kName = "moteScanRuns";
  const int32_t *values;
  int64_t count;
  const int32_t *sums;
  int32_t *totals;
};

/// One digit of some keys, of which each block takes a stretch. A block has a thread for each digit.
struct Digits {
  static constexpr int kBits = 8;
  Pairs pairs;
  int64_t count, stretch;
  int32_t shift, mask;
  /// As [digit][block].
  int32_t *counts;
};
static_assert(1 << Digits::kBits == kBlockThreads);

struct CountDigits {
  static constexpr const char *kName = "moteCountDigits";
  static constexpr int kSharedBytes = 4 * kBlockThreads;
  Digits digits;
};

/// Takes the running totals of the counts.
struct OrderByDigit {
  static constexpr const char *kName = "moteOrderByDigit";
  static constexpr int kMaskWords = kBlockThreads / 32, kSharedBytes = 4 * kBlockThreads * (1 + kMaskWords);
  Digits digits;
  Pairs target;
};

} // namespace mote::abi::gpu
