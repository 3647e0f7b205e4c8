#include "runtime/gpu/kernels/Jobs.h"

namespace mote::abi::gpu {
namespace {

using Total = FoldTotals::Total;

double asReal(uint64_t bits) { return __builtin_bit_cast(double, bits); }
uint64_t bitsOf(double value) { return __builtin_bit_cast(uint64_t, value); }

/// Totals are folded as f64 or i64.
uint64_t widen(const Total &total, uint64_t bits) {
  if (total.size == 8)
    return bits;
  return total.isFloat ? bitsOf(__builtin_bit_cast(float, uint32_t(bits))) : uint64_t(int32_t(bits));
}

uint64_t narrow(const Total &total, uint64_t bits) {
  if (total.size == 8)
    return bits;
  return total.isFloat ? __builtin_bit_cast(uint32_t, float(asReal(bits))) : uint32_t(bits);
}

bool isFloatSum(const Total &total) { return total.isFloat && total.combiner == FoldTotals::Add; }

uint64_t identityOf(const Total &total) {
  const uint64_t most = total.size == 8 ? INT64_MAX : INT32_MAX;
  if (total.combiner == FoldTotals::Min)
    return total.isFloat ? bitsOf(__builtin_inf()) : most;
  if (total.combiner == FoldTotals::Max)
    return total.isFloat ? bitsOf(-__builtin_inf()) : ~most;
  return total.combiner == FoldTotals::And ? ~uint64_t{0} : 0;
}

uint64_t combine(const Total &total, uint64_t left, uint64_t right) {
  const double a = asReal(left), b = asReal(right);
  if (total.combiner == FoldTotals::Add)
    return total.isFloat ? bitsOf(a + b) : left + right;
  if (total.combiner == FoldTotals::Min)
    return total.isFloat ? bitsOf(__builtin_elementwise_minimum(a, b)) : lesser<int64_t>(left, right);
  if (total.combiner == FoldTotals::Max)
    return total.isFloat ? bitsOf(__builtin_elementwise_maximum(a, b)) : greater<int64_t>(left, right);
  return total.combiner == FoldTotals::Or ? left | right : left & right;
}

void add(const Total &total, PartialTotal &sum, uint64_t bits, double error) {
  const double a = asReal(sum.bits), b = asReal(bits);
  sum.bits = combine(total, sum.bits, bits);
  // Knuth's two-sum.
  if (const double fromB = asReal(sum.bits) - a; isFloatSum(total))
    sum.error += error + ((a - (asReal(sum.bits) - fromB)) + (b - fromB));
}

void keep(const Total &total, const PartialTotal &sum, KeptTotal *kept) {
  // Next to an infinite term, the correction means nothing.
  const bool corrects = isFloatSum(total) && __builtin_isfinite(sum.error);
  uint64_t value = narrow(total, corrects ? bitsOf(asReal(sum.bits) + sum.error) : sum.bits);
  if (total.global >= 0) {
    const uint64_t start = total.continues ? kept[total.global].value : total.start;
    value = kept[total.global].value =
        narrow(total, combine(total, widen(total, start), widen(total, value)));
  }
  kept[total.slot].value = value;
  kept[total.slot].share.bits = isFloatSum(total) ? sum.bits : narrow(total, sum.bits);
  kept[total.slot].share.error = sum.error;
}

} // namespace

MOTE_KERNEL moteFoldTotals(FoldTotals job) {
  const Total total = job.totals[blockNumber()];
  // A loop that follows a failure has left nothing.
  const int64_t warps = job.shares && mayRun(*job.status, 0) ? int64_t(job.shares->bits) : 0;
  PartialTotal sum{identityOf(total), 0};
  for (int64_t warp = threadNumber(); warp < warps; warp += kBlockThreads) {
    const PartialTotal &share = job.shares[1 + warp * job.perWarp + job.first + blockNumber()];
    add(total, sum, isFloatSum(total) ? share.bits : widen(total, share.bits), share.error);
  }
  auto &sums = sharedMemory<PartialTotal[kBlockThreads]>();
  for (int left = kBlockThreads / 2; left > 0; left /= 2) {
    if (threadNumber() >= left && threadNumber() < 2 * left) {
      sums[threadNumber()].bits = sum.bits;
      sums[threadNumber()].error = sum.error;
    }
    barrier();
    if (threadNumber() < left)
      add(total, sum, sums[threadNumber() + left].bits, sums[threadNumber() + left].error);
  }
  if (threadNumber() == 0)
    keep(total, sum, reinterpret_cast<KeptTotal *>(job.status + 1));
}

} // namespace mote::abi::gpu
