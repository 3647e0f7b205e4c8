#include "runtime/core/Totals.h"

#include "runtime/base/Scalars.h"
#include "runtime/base/Simd.h"

#include <cmath>
#include <limits>

namespace mote::runtime {

Partial::Partial(abi::Total total)
    : total(total), compensates(total.combiner == abi::Combiner::Add &&
                                (total.type == abi::Scalar::F32 || total.type == abi::Scalar::F64)) {
  heldType = compensates ? abi::Scalar::F64 : total.type;
  if (total.combiner == abi::Combiner::Add)
    return;
  bits = withType(heldType, [&]<class T>(T) { return toBits(identityOf<T>(total.combiner)); });
}

void Partial::fillLanes(abi::Row *rows) const {
  uint64_t pair = abi::sizeOf(heldType) == 8 ? bits : bits << 32 | bits;
  for (int lane = 0; lane < abi::kChunkLanes; ++lane)
    setLane(rows[0], lane, pair);
  rows[1] = {};
}

/// Adds the two halves of some lanes, and so on down to one, with Knuth's two-sum.
template <class Values>
[[gnu::always_inline]] static inline std::pair<double, double> sumLanes(Values values, Values errors) {
  const auto a = values.lo, b = values.hi, sum = a + b, fromB = sum - a;
  const auto error = (errors.lo + errors.hi) + ((a - (sum - fromB)) + (b - fromB));
  if constexpr (sizeof sum == sizeof(double))
    return {sum, error};
  else
    return sumLanes(sum, error);
}

void Partial::takeLanes(const abi::Row *rows) {
  if (!compensates) {
    for (int lane = 0; lane < abi::kChunkLanes; ++lane)
      add(laneBits(rows[0], lane, abi::sizeOf(heldType)));
    return;
  }
  const auto [sum, correction] = withWidestVectors(
      [&] { return sumLanes(load<Lanes<double>>(&rows[0]), load<Lanes<double>>(&rows[1])); });
  bits = toBits(sum);
  error = correction;
}

/// Of two zeros or two NaNs it keeps the same one, whichever comes first.
void Partial::add(uint64_t otherBits) {
  const auto [lower, higher] = std::minmax(bits, otherBits);
  bits = withType(heldType, [&]<class T>(T) {
    return toBits(combine(total.combiner, fromBits<T>(lower), fromBits<T>(higher)));
  });
}

void LoopTotal::add(uint64_t bits, double error) {
  if (!others.compensates)
    return others.add(bits);
  floatSum.add(fromBits<double>(bits));
  // Next to an infinite term, the correction means nothing.
  if (std::isfinite(error))
    floatSum.add(error);
}

void LoopTotal::add(const LoopTotal &other) {
  others.compensates ? floatSum.add(other.floatSum) : others.add(other.others.bits);
}

uint64_t LoopTotal::result() const {
  if (!others.compensates)
    return others.bits;
  const double sum = floatSum.rounded();
  return others.total.type == abi::Scalar::F32 ? toBits(float(sum)) : toBits(sum);
}

} // namespace mote::runtime
