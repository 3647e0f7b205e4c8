#include "runtime/gpu/kernels/SortKernels.h"

#include "runtime/gpu/kernels/Jobs.h"

namespace mote::abi::gpu {
namespace {

template <class Visit>
void forEachRun(int64_t count, Visit visit) {
  forEach((count + kScannedRun - 1) / kScannedRun,
          [&](int64_t run) { visit(run, run * kScannedRun, lesser((run + 1) * kScannedRun, count)); });
}

/// Of the block's stretch. It is -1 past the last key.
int32_t digitAt(const Digits &digits, int64_t offset) {
  const int64_t item = blockNumber() * digits.stretch + offset;
  return item < digits.count ? int32_t(digits.pairs.keys[item] >> digits.shift) & digits.mask : -1;
}

} // namespace

MOTE_KERNEL moteSumRuns(SumRuns job) {
  forEachRun(job.count, [&](int64_t run, int64_t item, int64_t end) {
    int32_t sum = 0;
    for (; item < end; ++item)
      sum += job.values[item];
    job.sums[run] = sum;
  });
}

MOTE_KERNEL moteScanRuns(ScanRuns job) {
  forEachRun(job.count, [&](int64_t run, int64_t item, int64_t end) {
    for (int32_t sum = run > 0 ? job.sums[run - 1] : 0; item < end; ++item)
      job.totals[item] = sum += job.values[item];
  });
}

MOTE_KERNEL moteCountDigits(CountDigits job) {
  auto &counts = sharedMemory<int32_t[kBlockThreads]>();
  counts[threadNumber()] = 0;
  barrier();
  for (int64_t offset = threadNumber(); offset < job.digits.stretch; offset += kBlockThreads)
    if (const int32_t digit = digitAt(job.digits, offset); digit >= 0)
      __atomic_fetch_add(&counts[digit], 1, __ATOMIC_RELAXED);
  barrier();
  job.digits.counts[threadNumber() * blockCount() + blockNumber()] = counts[threadNumber()];
}

/// In each round the threads mark which of them have each digit. Counting the earlier marks keeps their
/// order.
MOTE_KERNEL moteOrderByDigit(OrderByDigit job) {
  struct Shared {
    int32_t next[kBlockThreads];
    uint32_t marks[OrderByDigit::kMaskWords][kBlockThreads];
  };
  auto &[next, marks] = sharedMemory<Shared>();
  const int thread = threadNumber(), own = thread * blockCount() + blockNumber();
  next[thread] = own > 0 ? job.digits.counts[own - 1] : 0;
  for (auto &words : marks)
    words[thread] = 0;
  for (int64_t round = 0; round < job.digits.stretch; round += kBlockThreads) {
    const int32_t digit = digitAt(job.digits, round + thread);
    barrier();
    if (digit >= 0)
      __atomic_fetch_or(&marks[thread / 32][digit], 1U << thread % 32, __ATOMIC_RELAXED);
    barrier();
    if (digit >= 0) {
      int32_t place = next[digit] + __builtin_popcount(marks[thread / 32][digit] & ((1U << thread % 32) - 1));
      for (int word = 0; word < thread / 32; ++word)
        place += __builtin_popcount(marks[word][digit]);
      const int64_t item = blockNumber() * job.digits.stretch + round + thread;
      job.target.keys[place] = job.digits.pairs.keys[item];
      job.target.values[place] = job.digits.pairs.values[item];
    }
    barrier();
    for (auto &words : marks) {
      next[thread] += __builtin_popcount(words[thread]);
      words[thread] = 0;
    }
  }
}

} // namespace mote::abi::gpu
