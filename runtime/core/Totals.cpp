#include "runtime/core/Totals.h"

#include "runtime/base/Scalars.h"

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

void Partial::addLanes(const abi::Row *rows) {
  for (int lane = 0; lane < abi::kChunkLanes; ++lane)
    add(laneBits(rows[0], lane, abi::sizeOf(heldType)), getLane<double>(rows[1], lane));
}

void Partial::add(uint64_t otherBits, double otherError) {
  if (!compensates) {
    bits = withType(heldType, [&]<class T>(T) {
      return toBits(combine(total.combiner, fromBits<T>(bits), fromBits<T>(otherBits)));
    });
    return;
  }
  // Knuth's two-sum.
  double a = fromBits<double>(bits), b = fromBits<double>(otherBits), sum = a + b, fromB = sum - a;
  error += (a - (sum - fromB)) + (b - fromB) + otherError;
  bits = toBits(sum);
}

void LoopTotal::add(uint64_t bits, double error) {
  if (!others.compensates)
    return others.add(bits, error);
  floatSum.add(fromBits<double>(bits));
  // Next to an infinite term, the correction means nothing.
  if (std::isfinite(error))
    floatSum.add(error);
}

uint64_t LoopTotal::result() const {
  if (!others.compensates)
    return others.bits;
  const double sum = floatSum.rounded();
  return others.total.type == abi::Scalar::F32 ? toBits(float(sum)) : toBits(sum);
}

} // namespace mote::runtime
