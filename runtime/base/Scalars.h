// Values whose type is known only at run time. They travel as 64 bits, a 4-byte value in the low half.
#pragma once

#include "runtime/abi/Abi.h"
#include "runtime/abi/Description.h"
#include "runtime/base/Memory.h"

#include <bit>
#include <cmath>
#include <limits>

namespace mote::runtime {

using abi::Id;

static_assert(std::endian::native == std::endian::little);

inline uint64_t loadBits(const void *address, int size) {
  return size == 4 ? load<uint32_t>(address) : load<uint64_t>(address);
}

inline void storeBits(void *address, int size, uint64_t bits) {
  if (size == 4)
    store(address, uint32_t(bits));
  else
    store(address, bits);
}

template <class T>
T fromBits(uint64_t bits) {
  return load<T>(&bits);
}
template <class T>
uint64_t toBits(T value) {
  return loadBits(&value, sizeof value);
}

inline int64_t integerFromBits(abi::Scalar type, uint64_t bits) {
  return type == abi::Scalar::I64 ? fromBits<int64_t>(bits) : fromBits<int32_t>(bits);
}

template <class T>
T getLane(const abi::Row &row, int lane) {
  return load<T>(&row.bytes[lane * sizeof(T)]);
}
template <class T>
void setLane(abi::Row &row, int lane, T value) {
  store(&row.bytes[lane * sizeof(T)], value);
}
inline uint64_t laneBits(const abi::Row &row, int lane, int size) {
  return loadBits(&row.bytes[size_t(lane) * size], size);
}

/// Calls `visit` with the position of each set bit, lowest first.
template <class Mask, class Visit>
[[gnu::always_inline]] inline void forEachBit(Mask mask, Visit visit) {
  for (; mask; mask &= mask - 1) [[clang::always_inline]]
    visit(std::countr_zero(mask));
}

/// Calls `visit` with a zero of the C++ type that holds `type`.
template <class Visit>
[[gnu::always_inline]] inline auto withType(abi::Scalar type, Visit visit) {
  switch (type) {
  case abi::Scalar::F32:
    return visit(float{});
  case abi::Scalar::F64:
    return visit(double{});
  case abi::Scalar::I64:
    return visit(int64_t{});
  default:
    return visit(int32_t{});
  }
}

/// What `combine` leaves any value alone with.
template <class T>
T identityOf(abi::Combiner combiner) {
  using Limits = std::numeric_limits<T>;
  if (combiner == abi::Combiner::Min)
    return Limits::has_infinity ? Limits::infinity() : Limits::max();
  if (combiner == abi::Combiner::Max)
    return Limits::has_infinity ? -Limits::infinity() : Limits::min();
  return combiner == abi::Combiner::And ? T(-1) : -T(0);
}

/// Integers wrap, and a minimum or maximum passes a NaN on.
template <class T>
T combine(abi::Combiner combiner, T old, T value) {
  if (combiner == abi::Combiner::Add) {
    if constexpr (std::is_integral_v<T>)
      return T(uint64_t(old) + uint64_t(value));
    else
      return old + value;
  }
  if constexpr (std::is_integral_v<T>)
    if (combiner == abi::Combiner::Or || combiner == abi::Combiner::And)
      return combiner == abi::Combiner::Or ? old | value : old & value;
  if (combiner == abi::Combiner::Store || std::isnan(value))
    return value;
  return (combiner == abi::Combiner::Min ? value < old : value > old) ? value : old;
}

} // namespace mote::runtime
