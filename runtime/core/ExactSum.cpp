#include "runtime/core/ExactSum.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace mote::runtime {

void ExactSum::add(double term) {
  if (!std::isfinite(term))
    nonFinite += term;
  if (!std::isfinite(term) || term == 0)
    return;
  constexpr int kFractionBits = 52;
  constexpr uint64_t kLeadingOne = uint64_t{1} << kFractionBits;
  const auto bits = std::bit_cast<uint64_t>(std::abs(term));
  const auto exponent = int(bits >> kFractionBits);
  const int place = std::max(exponent - 1, 0), limb = place / kLimbBits;
  const auto digits = __int128(bits % kLeadingOne | (exponent ? kLeadingOne : 0)) << place % kLimbBits;
  limbs[limb] += term < 0 ? -digits : digits;
  lowest = std::min(lowest, limb);
  highest = std::max(highest, limb);
}

void ExactSum::add(const ExactSum &other) {
  for (int limb = other.lowest; limb <= other.highest; ++limb)
    limbs[limb] += other.limbs[limb];
  lowest = std::min(lowest, other.lowest);
  highest = std::max(highest, other.highest);
  nonFinite += other.nonFinite;
}

double ExactSum::rounded() const {
  // Which NaN a sum of several gives depends on their order.
  if (!std::isfinite(nonFinite))
    return std::isnan(nonFinite) ? NAN : nonFinite;
  std::array<uint32_t, kLimbs> digits;
  __int128 head = 0;
  int limb = lowest;
  for (; limb <= highest; ++limb) {
    head += limbs[limb];
    digits[limb] = uint32_t(head);
    head >>= kLimbBits;
  }
  // Past 64 bits, the rest only decides ties.
  while (limb > lowest && head == int64_t(head))
    head = head * (__int128{1} << kLimbBits) + digits[--limb];
  head |= std::any_of(digits.begin() + lowest, digits.begin() + limb, [](uint32_t digit) { return digit; });
  return std::ldexp(double(head), kLeastExponent + limb * kLimbBits);
}

} // namespace mote::runtime
